"""Stores a tiny example of each format, from the project's own sample, with what it gives.

    .venv/bin/python -m tests.release.freeze tests/release/stored/NAME

Run it once when a format gets a new version. Never change or remove what it has stored before.
"""

import json
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import cslm
import rescoring
from cslm.disk.outputs import write_lines
from cslm.text.files.joining import read_sources
from rescoring.cli.main import dispatch
from rescoring.features.chosen import SourceSide, with_chosen_features
from rescoring.nbest.reading import read_nbest
from rescoring.reranking.run_folder import read_run
from rescoring.sample import write_bitext
from tests.rescoring.corrections import habits

TINY = "ensemble=fast ensemble.hidden=8 ensemble.epochs=2 ensemble.backoff_order=2 ensemble.order=3"
BITEXT = "train.source=train.xx train.target=train.en dev.source=dev.xx dev.refs=dev.en"
BUILD = (
    f"build {BITEXT} lowercase=true order=2 tuple_order=2 phrase_length=2 stack=10 iterations=1 restarts=1"
)
TRAIN = f"train train.text=train.en dev.text=dev.en {TINY}"
RUN = "dev.nbest=dev.nbest test.nbest=test.nbest test.source=test.xx features=[model1,rank] lowercase=true"
STEPS = [
    f"{BUILD} out=system",
    f"{BUILD} kind=tuple lowercase_models=words.arpa out=tuple_system",
    *(f"translate system=system source={part}.xx hypotheses=5 out={part}.nbest" for part in ("dev", "test")),
    f"{TRAIN} ensemble.projections=[4,6] ensemble.cuts=[20] ensemble.right_to_left=1 out=model",
    f"{TRAIN} ensemble.projections=[4] ensemble.tied=false ensemble.blocks=1 ensemble.shortlist=30 "
    "backoff=words.arpa out=linked_model",
    "rescore nbest=dev.nbest model=model out=dev.rescored",
    "rescore nbest=test.nbest model=model out=test.rescored",
    "tune nbest=dev.rescored refs=dev.en restarts=1 out=weights.json",
    f"run train.text=train.en {BITEXT} {RUN} {TINY} ensemble.projections=[4,4] ensemble.heads=2 out=run",
    "run train.nbest=train.json test.nbest=test.json restarts=1 out=corrected_run",
    "run train.nbest=train.json test.nbest=test.json hotwords=train.hotwords corrections=false restarts=1 "
    "out=hotwords_run",
]
NOT_KEPT = (
    "train.*",
    "dev.*",
    "*run/*.rescored",
    "*run/*.best",
    "*run/*.edits",
    "*run/report.html",
    "**/curves.csv",
)


def behaviour(out):
    """What the stored things in the working folder give. Files are written under `out`."""

    def written(line):
        assert dispatch([*line.split(), f"out={out / 'output'}"]) == 0
        return (out / "output").read_text().splitlines()

    sentences, sources = (Path(name).read_text().splitlines() for name in ("test.en", "test.xx"))
    lists, scores = read_nbest("test.nbest"), {}
    for name, own_sources in ("model", None), ("linked_model", None), ("run/source_model", sources):
        scores[name] = cslm.load(name).score(sentences, own_sources).tolist()
        # So small a network has next to no weight in its mixture, so each is scored alone too.
        written(f"rescore nbest=test.nbest model={name} members=true" + " source=test.xx" * bool(own_sources))
        scores |= _added_columns(name, read_nbest(out / "output"), lists)
    run = read_run(Path("run"))
    side = SourceSide(read_sources("test.xx", lists.ids), run.lexicon)
    scores |= _added_columns("run", with_chosen_features(lists, run.settings.scoring, side), lists)
    for name in ("system", "tuple_system"):
        written(f"translate system={name} source=test.xx hypotheses=1")
        scores[name] = read_nbest(out / "output").features.ravel().tolist()
    texts = {
        "system": written("translate system=system source=test.xx recase=true"),
        "tuple_system": written("translate system=tuple_system source=test.xx"),
        "weights": written("rerank nbest=test.rescored weights=weights.json"),
        "run": written("rerank nbest=test.nbest source=test.xx run=run"),
    }
    if Path("corrected_run").exists():  # release 0.1 had none
        texts["corrected_run"] = written("rerank nbest=test.json run=corrected_run")
        entry = json.loads(Path("test.json").read_text())[0]
        ranked = rescoring.Reranker.load("corrected_run").rerank(entry["input"], entry["score"])
        scores["corrected_run"] = [each.features["CorrectionOdds0"] for each in ranked]
        texts["hotwords_run"] = written("rerank nbest=test.json run=hotwords_run")
        ranked = rescoring.Reranker.load("hotwords_run").rerank(["a motel please", "a hotel"], [-1.0, -2.0])
        scores["hotwords_run"] = [each.score for each in ranked if not each.edits]
    return {"scores": scores, "texts": texts}


def _added_columns(title, rescored, plain):
    """Of each list's first hypothesis."""
    firsts = rescored.features[rescored.offsets[:-1]]
    added = {name: place for name, place in rescored.names.items() if name not in plain.names}
    return {f"{title} {name}": firsts[:, place].ravel().tolist() for name, place in added.items()}


def freeze(folder):
    folder.mkdir(parents=True)
    write_bitext(folder, "xx", "en", training=60, held_out=8)
    with chdir(folder):
        write_lines("train.en", [line.capitalize() for line in Path("train.en").read_text().splitlines()])
        cslm.estimate("train.en", "words.arpa", order=2)
        entries = habits.utterances(68)
        habits.save("train.json", entries[8:])
        habits.save("test.json", entries[:8])
        write_lines("train.hotwords", [*habits.HABITS, "to", "is", "for"])  # enough to be tuned
        for step in STEPS:
            assert dispatch([*step.split(), "threads=1"]) == 0
        for path in [path for pattern in NOT_KEPT for path in Path().glob(pattern)]:
            path.unlink()
        for path in Path().glob("*/*.json"):  # a link's absolute path names the machine
            path.write_text(path.read_text().replace(f'"{Path.cwd()}/', '"/moved/'))
        Path("expected.json").write_text(json.dumps(behaviour(Path("scratch"))) + "\n")
        shutil.rmtree("scratch")


if __name__ == "__main__":
    freeze(Path(sys.argv[1]).absolute())
