"""What programs rely on beside the names in tests/release/interface.txt: defaults, and the figures' keys."""

import inspect
from functools import reduce
from operator import getitem

import pytest
import yaml

import cslm as models
import rescoring
from cslm.text.units import Units
from rescoring.metrics.conventions import COMPARING_KEYS

FUNCTIONS = [models.train, models.mix]
FUNCTIONS += [getattr(rescoring, name) for name in rescoring.__all__ if not name.endswith("_strings")]
COMPARING = dict.fromkeys(COMPARING_KEYS)
GATHERED_DEFAULTS = {"units": vars(Units()), "comparing": COMPARING, "lattice_and_comparing": COMPARING}
LISTS = "dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest test.refs=test.txt"
PERPLEXITY = "sentences words unknown_words mixture.with_unknown mixture.without_unknown members"
BITEXT = "train.source=dev.txt train.target=dev.txt dev.source=test.txt dev.refs=test.txt"
TRAIN = "train train.text=dev.txt dev.text=test.txt ensemble.projections=[4] ensemble.epochs=1"
FIGURES = {
    f"{TRAIN} out=new": PERPLEXITY,
    "perplexity model=model text=test.txt": f"model {PERPLEXITY}",
    "mix model=[model,model] dev.text=dev.txt out=new": "weights mixture.without_unknown",
    "score model=model text=test.txt": "sentences log_probability",
    "rescore nbest=dev.nbest model=model out=new": "sentences hypotheses features seconds.score",
    "tune nbest=dev.nbest refs=dev.txt restarts=0 out=new": "metric first_pass tuned weights.LM0 frozen",
    "rerank nbest=dev.nbest out=new": "sentences changed",
    "evaluate hyp=dev.txt baseline=test.txt refs=dev.txt": "bleu nist wer mwer mper intervals.bleu signature "
    "baseline.bleu difference.bleu significance.bleu.interval significance.bleu.p_value",
    f"run model=model {LISTS} restarts=0 out=new": "dev.rescored.bleu test.first_pass.wer test.control.wer "
    "test.cheating_lm.wer test.oracle.wer test.intervals.rescored.wer test.significance.wer.difference",
    "confusion input=test.nbest input_format=nbest refs=test.txt": "sentences columns entries "
    "error_rates.consensus error_rates.network",
    f"build {BITEXT} iterations=1 restarts=0 stack=5 out=new": "pairs skipped entries metric dev.tuned",
}


def flattened(keys, prefix=""):
    for key, value in keys.items():
        yield from flattened(value, f"{key}_") if isinstance(value, dict) else [(prefix + key, value)]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_each_keyword_is_a_key_of_its_command_with_the_same_default(cslm, function):
    keys = dict(flattened(yaml.safe_load(cslm(f"{function.__name__} --cfg job").out)))
    for name, each in inspect.signature(function).parameters.items():
        assert GATHERED_DEFAULTS.get(name, {}).items() <= keys.items()
        if each.kind is each.VAR_KEYWORD or name in ("ensemble", "progress"):
            continue
        assert name in keys
        if each.default is not each.empty:
            assert keys[name] == each.default


@pytest.mark.parametrize("line", FIGURES)
def test_a_report_keeps_its_keys(cslm, line):
    figures = cslm.figures(line)
    for path in FIGURES[line].split():
        assert reduce(getitem, path.split("."), figures) is not None
