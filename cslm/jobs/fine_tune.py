"""Fine-tuning a pretrained model, which `train` does when `init=` names one."""

import gc
import time
from pathlib import Path
from typing import Any

from cslm.disk.outputs import check_replaceable, scratch_folder
from cslm.disk.pretrained_files import TUNING_MANIFEST
from cslm.errors import InputError
from cslm.jobs.options import TrainOptions
from cslm.jobs.perplexity import perplexity_figures
from cslm.runtime.options import declared_keys
from cslm.scorers.loading import load_scorer
from cslm.text.bitexts import read_texts
from cslm.text.corpus import read_corpora
from cslm.text.sentences import Text
from cslm.training.recipe import Recipe

_ENSEMBLE_KEYS = ("train.source", "dev.source", "train.weights", "vocabulary", "backoff")


def check_keys(options: TrainOptions) -> None:
    """Refuse the keys of fine-tuning for an ensemble, and those of an ensemble for fine-tuning."""
    if not options.fine_tunes:
        for key, declared in declared_keys(TrainOptions).items():
            if key.startswith(("lora", "fine_tune.")) and options.value_of(key) != declared.default:
                raise InputError(f"{key}=: is for fine-tuning; name a pretrained model too, as init=hf:NAME")
        return
    if options.ensemble != Recipe():
        raise InputError("ensemble: is not used in fine-tuning; give its own keys, such as fine_tune.epochs=")
    if given := [key for key in _ENSEMBLE_KEYS if options.value_of(key) is not None]:
        raise InputError(f"{given[0]}=: is not used in fine-tuning; leave it out")
    if options.shards > 1 or len(options.devices) > 1:
        raise InputError(f"init={options.init}: is fine-tuned by one job on one device; give one of each")


def fine_tuned(options: TrainOptions) -> Any:
    """Fine-tune and save the model. It is returned as `cslm.load` opens it, with its `figures` on dev."""
    start, out = time.perf_counter(), options.out
    check_replaceable(out, TUNING_MANIFEST.lists_all_of)
    with scratch_folder(out) as folder:
        texts = read_corpora(options.train_text, folder, has_ids=options.ids)
        dev = Text.join(read_texts(options.dev_text, None, options.ids))
        from cslm.runtime.compute import Compute  # torch and Lightning take seconds to import
        from cslm.training.fine_tuning import FineTuning
        from cslm.training.loggers import training_log

        tuning = FineTuning(texts, dev, options, Compute.from_options(options))
        with tuning.work_dir(out) as work, training_log(options.logger, Path(out), "", Path(out).name) as log:
            tuning.fit(work, log)
            tuning.save(work, out, log)
            work.discard()
            dev = tuning.dev
            del tuning
            gc.collect()  # Lightning's cycles hold the weights, and a second copy may not fit
            model = load_scorer(out, options)
            figures = perplexity_figures(model, dev)
            log.mixture(figures["mixture"]["without_unknown"])
    model.figures = figures | {"seconds": {"train": time.perf_counter() - start}}
    return model
