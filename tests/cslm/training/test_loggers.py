"""What Lightning's loggers are told, read back from their own files and compared with curves.csv."""

import csv

import pytest
import yaml
from pytorch_lightning.loggers import CSVLogger, Logger
from pytorch_lightning.utilities import rank_zero_only

from cslm import InputError
from tests.cslm import samples

RECIPE = samples.recipe(epochs=2)


class Remembering(Logger):
    """A logger of the user's own."""

    name, version = "remembering", 0

    def __init__(self):
        super().__init__()
        self.points, self.statuses = [], []

    def log_hyperparams(self, params):
        self.settings = params

    @rank_zero_only
    def log_metrics(self, metrics, step=None):
        self.points += [(name, step, value) for name, value in metrics.items()]

    def finalize(self, status):
        self.statuses.append(status)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def csv_points(folder):
    return [
        (name, int(row["step"]), float(value))
        for row in rows(folder / "metrics.csv")
        for name, value in row.items()
        if value and name != "step"
    ]


def assert_has_each_point_once(points, folder, model):
    expected = {
        (f"{row['member']}/{name}", int(row["epoch"])): float(row[name])
        for row in rows(folder / "curves.csv")
        for name in ("train_perplexity", "dev_perplexity", "seconds")
        if row[name]
    }
    expected["mixture/dev_perplexity", RECIPE.epochs] = model.figures["mixture"]["without_unknown"]
    assert len(points) == len(expected)
    assert {(name, epoch): value for name, epoch, value in points} == pytest.approx(expected, abs=2e-4)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return samples.Corpus.written(tmp_path_factory.mktemp("corpus"), 30)


def test_csv_and_tensorboard_by_name(corpus, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    out, logs = tmp_path / "model", tmp_path / "model.logs"
    model = samples.train(corpus, out, RECIPE, logger=["csv", "tensorboard"], threads=2, seed=3)

    assert_has_each_point_once(csv_points(logs / "csv/version_0"), out, model)
    board = events.EventAccumulator(str(logs / "tensorboard/version_0")).Reload()
    points = [(tag, each.step, each.value) for tag in board.Tags()["scalars"] for each in board.Scalars(tag)]
    assert_has_each_point_once(points, out, model)
    for name in "csv", "tensorboard":
        settings = yaml.safe_load((logs / name / "version_0/hparams.yaml").read_text())
        assert settings["seed"] == 3 and settings["ensemble"]["projections"] == RECIPE.projections


def test_objects_and_classes_hear_of_other_processes_in_any_slurm_task(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(rank_zero_only, "rank", 2)  # as Lightning sets it from SLURM_PROCID
    own, out = Remembering(), tmp_path / "model"
    described = {"_target_": "pytorch_lightning.loggers.CSVLogger", "save_dir": tmp_path, "name": "mine"}
    model = samples.train(corpus, out, RECIPE, logger=[own, described], device=["cpu", "cpu"])
    assert_has_each_point_once(own.points, out, model)
    assert_has_each_point_once(csv_points(tmp_path / "mine/version_0"), out, model)
    assert own.statuses == ["success"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine", "model"]


def test_a_resumed_training_logs_the_earlier_epochs_too(corpus, tmp_path, ctrl_c_at):
    first, second, out = Remembering(), Remembering(), tmp_path / "model"
    with pytest.raises(KeyboardInterrupt):
        samples.train(corpus, out, RECIPE, logger=first, progress=ctrl_c_at("network1", 0.5))
    assert first.statuses == ["failed"]
    assert ("network1/dev_perplexity", 1) in {point[:2] for point in first.points}
    model = samples.train(corpus, out, RECIPE, logger=second)
    assert_has_each_point_once(second.points, out, model)


def test_each_shard_has_a_log_of_its_own(corpus, tmp_path):
    out = tmp_path / "model"
    *_, model = (samples.train(corpus, out, RECIPE, logger="csv", shards=2, shard=each) for each in (0, 1))
    first, last = (csv_points(tmp_path / f"model.logs/csv/shard_{each}/version_0") for each in (0, 1))
    assert_has_each_point_once(first + last, out, model)


def test_the_result_holds_the_dev_perplexity(corpus, tmp_path):
    model = samples.train(corpus, tmp_path / "model")
    measured = samples.load(tmp_path / "model").perplexity(corpus.dev.read_text().splitlines()).mixture
    assert model.figures["mixture"] == pytest.approx(measured._asdict())


@pytest.mark.parametrize(
    ("logger", "message"),
    [
        ("wandb", "logger=wandb: give csv, tensorboard, or a Lightning logger's class"),
        (CSVLogger, "give csv, tensorboard"),
        ({"save_dir": "logs"}, "give csv, tensorboard"),
        ({"_target_": "no_such_package.Logger"}, "No module named 'no_such_package'"),
        ({"_target_": "pytorch_lightning.loggers.CSVLogger"}, "save_dir"),
        ({"_target_": "collections.Counter"}, "is not a Lightning logger"),
    ],
)
def test_a_bad_logger_is_refused_before_training(corpus, tmp_path, logger, message):
    with pytest.raises(InputError, match=message):
        samples.train(corpus, tmp_path / "model", logger=logger, progress=lambda *_: pytest.fail("it began"))
    assert not list(tmp_path.iterdir())


def test_a_log_inside_the_model_folder_is_refused_before_training(corpus, tmp_path):
    with pytest.raises(InputError, match="is inside out=, which is replaced whole"):
        samples.train(corpus, tmp_path / "model", logger=CSVLogger(tmp_path, "model"))
    assert not list(tmp_path.iterdir())


def test_a_log_that_cannot_be_written_is_refused_before_training(corpus, tmp_path):
    (tmp_path / "model.logs").write_text("mine")
    with pytest.raises(InputError, match="logger=: cannot write its log"):
        samples.train(corpus, tmp_path / "model", logger="csv", progress=lambda *_: pytest.fail("it began"))
    assert (tmp_path / "model.logs").read_text() == "mine"
