"""The folder that `cslm run` leaves, with all that is needed to rerank new lists in the same way."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from cslm.disk.links import follow, link_to
from cslm.disk.manifest import MODEL_MANIFEST, Manifest
from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.units import Units
from rescoring.features.chosen import SourceSide, with_all_features
from rescoring.features.scoring import Scoring
from rescoring.figures import Figures
from rescoring.lexicon import Lexicon, read_lexicon
from rescoring.report.page import Report
from rescoring.steps.rerank import Ranking
from rescoring.tuning import Weights, read_weights

MODEL, SOURCE_MODEL = OWN_MODELS = ("model", "source_model")
WEIGHTS, CONTROL_WEIGHTS, LEXICON, PAGE = "weights.json", "control.json", "model1.safetensors", "report.html"
_LISTS = ("dev.rescored", "dev.best", "test.rescored", "test.best")
RUN_MANIFEST = Manifest(
    "run", version=1, command="run", unchecked=(*OWN_MODELS, WEIGHTS, CONTROL_WEIGHTS, PAGE, *_LISTS)
)


class Run(NamedTuple):
    models: list[Path]
    scoring: Scoring
    weights: Weights
    lexicon: Lexicon | None  # if a feature needs it

    def ranking(self, models: Sequence[SentenceScorer], source: SourceSide | None) -> Ranking:
        """For lists as the decoder wrote them, given the run's models opened."""
        return lambda nbest: self.weights.scores(with_all_features(nbest, models, self.scoring, source))


def finish(folder: Path, models: Sequence[Path] | None, scoring: Scoring, report: Report) -> Figures:
    """Add the page and the manifest, and return the results. Without `models`, any is the run's own."""
    (folder / PAGE).write_text(report.html(), "utf-8", errors="replace")
    results = {part: judged.figures() for part, judged in report.parts.items()}
    contents = {
        "models": [link_to(path, folder) for path in models or ()],
        "own_models": [name for name in OWN_MODELS if (folder / name).exists()],
        "scoring": asdict(scoring),
        "results": results,
    }
    RUN_MANIFEST.write(folder, contents)
    return results


def read_run(folder: Path) -> Run:
    with RUN_MANIFEST.opened(folder) as manifest:
        models = [follow(link, folder / RUN_MANIFEST.name) for link in manifest["models"]]
        models += [folder / name for name in manifest["own_models"]]
        scoring = Scoring(**manifest["scoring"] | {"units": Units(**manifest["scoring"]["units"])})
    lexicon = read_lexicon(folder / LEXICON) if scoring.needs_lexicon else None
    return Run(models, scoring, read_weights(folder / WEIGHTS), lexicon)


def protect(folder: Path, output: Path) -> None:
    """New output may go into a run's folder, but not over what the run needs."""
    needed = (RUN_MANIFEST.name, *OWN_MODELS, WEIGHTS, LEXICON)
    if any(output.resolve().is_relative_to(folder.resolve() / name) for name in needed):
        raise InputError(f"out={output}: would overwrite a part of run={folder}; name another place")


def holds_only_a_run(folder: Path) -> bool:
    if not RUN_MANIFEST.lists_all_of(folder):
        return False
    own = RUN_MANIFEST.parsed(folder).get("own_models", ())  # a user may have put others there since
    models = filter(Path.exists, (folder / name for name in OWN_MODELS))
    return all(path.name in own and MODEL_MANIFEST.lists_all_of(path) for path in models)
