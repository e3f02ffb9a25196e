"""Measures what hot words gain on LibriSpeech test_clean, and what a long list of them costs.

    .venv/bin/python -m scripts.benchmarks.hotwords DATA BIASING [--fit]

DATA holds ESPnet's lists, as librispeech*.tar.xz. BIASING is is21_deep_bias/ref/test-clean.biasing_100.tsv of
facebookresearch/fbai-speech (Le et al., 2021): each utterance's rare words among 100 others. Speakers with
odd numbers are for tuning, and those with even ones are reported. Errors are counted in jiwer's alignment.
--fit prints the coefficients of rescoring/hotwords/odds.py instead.
"""

import json
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jiwer
import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.optimize import minimize
from scipy.special import expit

import cslm
import rescoring
from rescoring.hotwords.matching import HotWords
from rescoring.hotwords.near_misses import finder_of
from rescoring.hotwords.objects import one_list
from rescoring.hotwords.odds import Evidence
from rescoring.hotwords.units import Keys, keys_of
from rescoring.nbest.reading import read_nbest
from scripts.benchmarks.measuring import CSLM, argument_parser, librispeech, measured, show

_LONG_LIST = 10_000
_REQUESTS = 300
_WEIGHT_OF_RUNNERS_UP = 0.2  # in fitting, beside a near miss in the first hypothesis


class Utterance(NamedTuple):
    hypotheses: list[tuple[str, float]]
    reference: str
    rare: list[str]  # its own rare words
    listed: list[str]  # those, among others


Utterances = Mapping[str, Utterance]


def main() -> None:
    parser = argument_parser(__doc__, "data", "biasing")
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        lists = librispeech(arguments.data, scratch)
        even, odd = by_speaker(lists / "test_clean", arguments.biasing)
        if arguments.fit:
            print(fitted(odd))
        else:
            _show_defaults(even, scratch)
            _show_runs(odd, even, lists / "dev_clean/ref.text", scratch)
            _show_costs(even, lists / "test_clean", scratch)


def by_speaker(lists: Path, biasing: Path) -> tuple[Utterances, Utterances]:
    """Those of the speakers with even numbers, and with odd ones."""
    nbest, halves = read_nbest(lists), (dict[str, Utterance](), dict[str, Utterance]())
    rows = {name: rest for name, *rest in (line.split("\t") for line in biasing.read_text().splitlines())}
    for name, start, stop in zip(nbest.ids, nbest.offsets, nbest.offsets[1:], strict=False):
        hypotheses = zip(nbest.texts.take(slice(start, stop)), nbest.totals[start:stop].tolist(), strict=True)
        reference, rare, listed = rows[name]
        half = halves[int(name.split("-")[0]) % 2]
        half[name] = Utterance(list(hypotheses), reference.upper(), json.loads(rare), json.loads(listed))
    return halves


def long_list(utterances: Utterances) -> list[str]:
    """One list for all: every rare word that is spoken, among others."""
    spoken = sorted({word for each in utterances.values() for word in each.rare})
    others = sorted({word for each in utterances.values() for word in each.listed}.difference(spoken))
    return spoken + random.Random(0).sample(others, _LONG_LIST - len(spoken))


def errors(utterances: Utterances, best: Mapping[str, str]) -> dict[str, float]:
    """Le et al.'s B-WER and U-WER. An error belongs to the reference's word, or else to the inserted one."""
    wrong, words = Counter[bool](), Counter[bool]()
    for name, utterance in utterances.items():
        aligned = jiwer.process_words(utterance.reference.lower(), best[name].lower())
        (said,), (written,), listed = aligned.references, aligned.hypotheses, set(utterance.listed)
        words.update(word in listed for word in said)
        for chunk in aligned.alignments[0]:
            if chunk.type == "insert":
                wrong.update(word in listed for word in written[chunk.hyp_start_idx : chunk.hyp_end_idx])
            elif chunk.type != "equal":
                wrong.update(word in listed for word in said[chunk.ref_start_idx : chunk.ref_end_idx])
    rates = {"B-WER": 100 * wrong[True] / words[True], "U-WER": 100 * wrong[False] / words[False]}
    return {"errors on listed words": wrong[True], "on others": wrong[False], **rates}


def _field(utterances: Utterances, field: str) -> dict[str, object]:
    return {name: getattr(each, field) for name, each in utterances.items()}


def _show_defaults(test: Utterances, scratch: Path) -> None:
    unspoken = {name: sorted(set(each.listed) - set(each.rare)) for name, each in test.items()}
    for title, hotwords in {
        "first pass": None,
        "100 for each": _field(test, "listed"),
        "10,000 for all": long_list(test),
        "100 that are not spoken": unspoken,
    }.items():
        result = rescoring.rerank(_field(test, "hypotheses"), scratch / "best", hotwords=hotwords)
        show(title, errors(test, result.best))


def _show_runs(dev: Utterances, test: Utterances, text: Path, scratch: Path) -> None:
    """The language model is a small one, of dev_clean's references."""
    model, listed = scratch / "model.arpa", _field({**dev, **test}, "listed")
    cslm.estimate(text, model)
    parts = {"dev": dev, "test": test}
    keys: dict[str, Any] = {f"{part}_nbest": _field(own, "hypotheses") for part, own in parts.items()}
    keys |= {f"{part}_refs": _field(own, "reference") for part, own in parts.items()}
    for title, hotwords in ("run, tuned with them", listed), ("run without hot words", None):
        result = rescoring.run(model=model, out=scratch / "run", metric="wer", hotwords=hotwords, **keys)
        show(title, errors(test, result.best))
    later = rescoring.rerank(keys["test_nbest"], scratch / "best", run=scratch / "run", hotwords=listed)
    show("that run, given them later", errors(test, later.best))


def _show_costs(test: Utterances, lists: Path, scratch: Path) -> None:
    command, words = [*CSLM, "rerank", f"nbest={lists}", f"out={scratch}/best"], long_list(test)
    show("rerank, no hot words", measured(command))
    for count in 10, _LONG_LIST:
        (scratch / "words").write_text("\n".join(random.Random(0).sample(words, count)))
        show(f"rerank, {count:,} hot words", measured([*command, f"hotwords={scratch}/words"]))
    reranker = rescoring.Reranker.load(scratch / "run", threads=1)
    requests = [list(zip(*each.hypotheses, strict=True)) for each in list(test.values())[:_REQUESTS]]
    for count in 0, 10, _LONG_LIST:
        hotwords, seconds = random.Random(0).sample(words, count), []
        for texts, scores in requests:
            start = time.process_time()
            reranker.rerank(texts, scores, hotwords=hotwords)
            seconds.append(time.process_time() - start)
        show(
            f"request, {count:,} hot words",
            {"first ms": 1e3 * seconds[0], "median ms": 1e3 * np.median(seconds)},
        )


def fitted(utterances: Utterances) -> Evidence:
    """Logistic regression, over lists of several depths, and over short and long lists of hot words."""
    for_all = one_list(long_list(utterances), "")
    examples: list[tuple[Evidence, bool, float]] = []
    for each in utterances.values():
        own, hypotheses = one_list(each.listed, ""), [keys_of(text) for text, _ in each.hypotheses]
        for hotwords, depth in (own, 1), (own, 4), (own, 10), (for_all, 10):
            examples += _examples(hotwords, hypotheses[:depth], keys_of(each.reference))
    evidence, labels, weights = map(np.array, zip(*examples, strict=True))

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        odds = evidence @ coefficients
        return weights @ (np.logaddexp(0, odds) - labels * odds), weights * (expit(odds) - labels) @ evidence

    return Evidence(*minimize(loss, np.zeros(evidence.shape[1]), jac=True).x.round(2).tolist())


def _examples(
    hotwords: HotWords, hypotheses: Sequence[Keys], reference: Keys
) -> Iterator[tuple[Evidence, bool, float]]:
    """A near miss is right if its hot word was spoken, and writing it brings the hypothesis nearer."""
    for miss in finder_of(hotwords).near_misses(hypotheses):
        heard, word = (f" {' '.join(keys)} " for keys in (miss.heard, keys_of(miss.word.text)))
        keys = next(keys for keys in hypotheses if heard in f" {' '.join(keys)} ")
        changed = f" {' '.join(keys)} ".replace(heard, word, 1).split()
        is_nearer = Levenshtein.distance(changed, reference) < Levenshtein.distance(keys, reference)
        is_right = is_nearer and word in f" {' '.join(reference)} "
        yield miss.evidence, is_right, 1.0 if keys is hypotheses[0] else _WEIGHT_OF_RUNNERS_UP


if __name__ == "__main__":
    main()
