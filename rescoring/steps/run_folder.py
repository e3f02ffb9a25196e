"""The folder that `cslm run` leaves, with all that is needed to rerank new lists in the same way."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.links import follow, link_to
from cslm.manifest import MODEL_MANIFEST, checksum
from cslm.units import Units
from rescoring.features.chosen import SourceSide, with_all_features
from rescoring.features.scoring import Scoring
from rescoring.lexicon import Lexicon, read_lexicon
from rescoring.report.page import Report
from rescoring.steps.rerank import Ranking
from rescoring.tuning import Weights, read_weights

MANIFEST, MODEL, WEIGHTS, LEXICON = "run.json", "model", "weights.json", "model1.safetensors"
SOURCE_MODEL, PAGE = "source_model", "report.html"
OWN_MODELS = (MODEL, SOURCE_MODEL)
FORMAT, VERSION = "cslm-run", 1


class Run(NamedTuple):
    models: list[Path]
    scoring: Scoring
    weights: Weights
    lexicon: Lexicon | None  # if a feature needs it

    def ranking(self, models: Sequence[SentenceScorer], source: SourceSide | None) -> Ranking:
        """For lists as the decoder wrote them, given the run's models opened."""
        return lambda nbest: self.weights.scores(with_all_features(nbest, models, self.scoring, source))


def finish(folder: Path, models: Sequence[Path] | None, scoring: Scoring, report: Report) -> dict[str, Any]:
    """Add the page and the manifest, and return the results. Without `models`, any is the run's own."""
    (folder / PAGE).write_text(report.html(), "utf-8", errors="replace")
    results = {part: judged.figures() for part, judged in report.parts.items()}
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "models": [link_to(path, folder) for path in models or ()],
        "scoring": asdict(scoring),
        "model1_sha256": checksum(folder / LEXICON) if scoring.needs_lexicon else None,
        "files": sorted(path.name for path in folder.iterdir()),
        "results": results,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")
    return results


def read_run(folder: Path) -> Run:
    manifest = _manifest(folder)
    try:
        if manifest["version"] > VERSION:
            raise InputError(
                f"{folder}: the run has format version {manifest['version']}, "
                f"newer than this program's {VERSION}; upgrade cslm"
            )
        models = [follow(link, folder / MANIFEST) for link in manifest["models"]]
        models += [folder / name for name in OWN_MODELS if name in manifest["files"]]
        scoring = Scoring(**manifest["scoring"] | {"units": Units(**manifest["scoring"]["units"])})
        lexicon = (
            _checked_lexicon(folder / LEXICON, manifest["model1_sha256"]) if scoring.needs_lexicon else None
        )
        return Run(models, scoring, read_weights(folder / WEIGHTS), lexicon)
    except (LookupError, TypeError):
        raise _damaged(folder) from None


def protect(folder: Path, output: Path) -> None:
    """New output may go into a run's folder, but not over what the run needs."""
    if any(
        output.resolve().is_relative_to(folder.resolve() / name)
        for name in (MANIFEST, *OWN_MODELS, WEIGHTS, LEXICON)
    ):
        raise InputError(f"out={output}: would overwrite a part of run={folder}; name another place")


def holds_only_a_run(folder: Path) -> bool:
    try:
        ours = {MANIFEST, *_manifest(folder).get("files", ())}
    except InputError:
        return False
    models = filter(Path.exists, (folder / name for name in OWN_MODELS))
    return all(map(MODEL_MANIFEST.lists_all_of, models)) and all(
        path.name in ours for path in folder.iterdir()
    )


def _checked_lexicon(path: Path, sha256: str) -> Lexicon:
    lexicon = read_lexicon(path)
    if checksum(path) != sha256:
        raise InputError(f"{path}: has changed since the run; copy the folder again, or repeat `cslm run`")
    return lexicon


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except OSError:
        raise InputError(f"{folder}: has no {MANIFEST}; name a folder that `cslm run` wrote") from None
    except ValueError:
        raise _damaged(folder) from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise _damaged(folder)
    return manifest


def _damaged(folder: Path) -> InputError:
    return InputError(f"{folder}: its {MANIFEST} is damaged; copy the folder again, or repeat `cslm run`")
