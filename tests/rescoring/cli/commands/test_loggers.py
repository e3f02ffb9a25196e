import csv
from pathlib import Path

import pytest

from cslm.disk.outputs import write_lines
from tests.rescoring.cli.conftest import lines

SMALL = "train.text=dev.txt ensemble=fast ensemble.projections=[8] ensemble.epochs=1 threads=1"
TRAIN = f"train {SMALL} dev.text=test.txt out=new"


def last_values(path):
    rows = csv.DictReader(lines(path))
    return {name: float(value) for row in rows for name, value in row.items() if value}


def test_train_takes_loggers_by_name(cslm):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    perplexity = cslm.figures(f"{TRAIN} logger=[csv,tensorboard]")["mixture"]["without_unknown"]
    assert last_values("new.logs/csv/version_0/metrics.csv")["mixture/dev_perplexity"] == perplexity
    board = events.EventAccumulator("new.logs/tensorboard/version_0").Reload()
    assert board.Scalars("mixture/dev_perplexity")[0].value == pytest.approx(perplexity)


def test_train_takes_a_class_and_its_keywords(cslm):
    cslm(f"{TRAIN} logger._target_=pytorch_lightning.loggers.CSVLogger logger.save_dir=logs logger.name=mine")
    assert last_values("logs/mine/version_0/metrics.csv")["network1/dev_perplexity"] > 1
    assert "give csv, tensorboard" in cslm.refusal(f"{TRAIN} logger=cvs")


def test_both_models_of_a_run_share_one_log(cslm):
    write_lines("few.txt", lines("train.txt")[:40])
    for part in ("few", "dev", "test"):
        write_lines(f"{part}.src", map(str.upper, lines(f"{part}.txt")))
    lists = "dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest restarts=1"
    sources = "train.source=few.src dev.source=dev.src test.source=test.src"
    cslm(f"run {SMALL.replace('dev.txt', 'few.txt')} {lists} {sources} out=run logger=csv")
    (log,) = Path("run.logs").rglob("metrics.csv")
    assert {"mixture/dev_perplexity", "source_model/mixture/dev_perplexity"} <= last_values(log).keys()
