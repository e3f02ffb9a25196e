"""Training an ensemble, from files to a model folder."""

from collections.abc import Sequence
from typing import Any

from cslm.disk.files import FilePath, Files
from cslm.disk.guard import guarded
from cslm.disk.manifest import MODEL_MANIFEST
from cslm.disk.outputs import check_replaceable
from cslm.disk.work_dir import WHOLE
from cslm.mixture.model import LanguageModel
from cslm.runtime.compute import Compute
from cslm.text.bitexts import read_texts
from cslm.text.sentences import Text
from cslm.text.units import Units
from cslm.training.ensemble import Training
from cslm.training.fitting import Progress
from cslm.training.recipe import Recipe


@guarded
def train(
    train_text: Files,
    dev_text: Files,
    out: FilePath,
    *,
    train_source: Files | None = None,
    dev_source: Files | None = None,
    ensemble: str | Recipe = "default",
    train_weights: Sequence[float] | None = None,
    backoff: FilePath | None = None,
    init: FilePath | None = None,
    keep_references: bool = False,
    ids: bool | None = None,
    device: str | Sequence[str] = "auto",
    threads: int | None = None,
    seed: int = 0,
    progress: Progress = lambda name, done, status: None,
    **units: Any,
) -> LanguageModel:
    """Train an ensemble on tokenised text, one sentence a line, and save it as the folder `out`.

    With `train_source` and `dev_source`, whose lines those texts translate, the networks read the source too.
    `train_weights` resample several texts, `backoff` is an ARPA or KenLM file to use instead of estimating a
    model, and `init` is a model folder to adapt. After an interruption, the same call resumes.
    `units` are switches such as `lowercase`. The model records them, and applies them to all that it scores.
    """
    recipe = Recipe.preset(ensemble) if isinstance(ensemble, str) else ensemble
    devices = [Compute.choose(name, threads) for name in ([device] if isinstance(device, str) else device)]
    check_replaceable(out, MODEL_MANIFEST.lists_all_of)
    texts = read_texts(train_text, train_source, ids)
    held_out = Text.join(read_texts(dev_text, dev_source, ids))
    training = Training(
        texts, held_out, recipe, train_weights, backoff, init, seed, Units(**units), keep_references
    )
    with training.workplace(out) as work:
        training.teach(work, WHOLE, devices, progress)
        return training.finish(work, out, devices[0])
