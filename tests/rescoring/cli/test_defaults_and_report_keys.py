"""What programs rely on beside the names in tests/release/interface.txt: defaults, and the figures' keys."""

import inspect
from functools import reduce
from operator import getitem

import pytest
import yaml

import cslm as models
import rescoring
from cslm.runtime.options import REQUIRED
from cslm.runtime.presets import as_keywords
from rescoring.cli import COMMANDS

LISTS = "dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest test.refs=test.txt"
PERPLEXITY = "sentences words unknown_words mixture.with_unknown mixture.without_unknown members"
BITEXT = "train.source=dev.txt train.target=dev.txt dev.source=test.txt dev.refs=test.txt"
TRAIN = "train train.text=dev.txt dev.text=test.txt ensemble.projections=[4] ensemble.epochs=1"
FIGURES = {
    f"{TRAIN} out=new": PERPLEXITY,
    "perplexity model=model text=test.txt": f"model {PERPLEXITY}",
    "mix model=[model,model] dev.text=dev.txt out=new": "weights mixture.without_unknown",
    "estimate text=dev.txt prune=[0,1] vocabulary=20 out=new": "sentences words ngrams",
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


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_a_function_with_the_same_keys_and_defaults(cslm, command):
    keys = as_keywords(yaml.safe_load(cslm(f"{cslm.composable(command)} --cfg job").out))
    function = getattr(rescoring if command in rescoring.__all__ else models, command)
    keywords = inspect.signature(function).parameters
    assert keys.keys() - {"summary"} == keywords.keys() - {"ensemble", "data", "setup", "progress"}
    plain = {key for key in keys if not key.startswith(("ensemble_", "data_"))}
    for key in plain - {"kind", "monotone_phrases", "summary"}:
        assert keywords[key].default == (REQUIRED if keys[key] == "???" else keys[key])
        assert f"    {key}: " in function.__doc__


@pytest.mark.parametrize("line", FIGURES)
def test_a_report_keeps_its_keys(cslm, line):
    figures = cslm.figures(line)
    for path in FIGURES[line].split():
        assert reduce(getitem, path.split("."), figures) is not None
