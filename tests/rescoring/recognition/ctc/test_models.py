"""Word models in the search, against `cslm score`."""

from dataclasses import replace

import numpy as np
import pytest

import cslm
from cslm import InputError
from cslm.mixture.interpolation import Mixture
from cslm.runtime.decisions import recorded_decisions
from rescoring import CtcDecoder
from rescoring.recognition.ctc import search
from tests.cslm import samples
from tests.cslm.backoff.twins import DATA
from tests.rescoring.recognition.ctc.twins import (
    LETTERS,
    SENTENCES,
    noisy,
    random_logits,
    saying,
    searched,
    sums_over_paths,
    texts,
)

UPPER = [label.upper() for label in LETTERS]
DIGITS = ["<pad>", "|", "w", *"0123456789"]


class Counted:
    """A word model that is no table, and keeps the size of each batch."""

    def __init__(self, table):
        self.table, self.vocabulary, self.order, self.batches = table, table.vocabulary, table.order, []

    def log_probs(self, ngrams):
        self.batches.append(len(ngrams))
        return self.table.log_probs(ngrams)


def through_the_seam(model):
    return replace(model, mixture=Mixture({"counted": Counted(model.mixture.members["backoff"])}, [1.0]))


def check_against_score(decoder, logits, model, tmp_path):
    """The feature is what `cslm score` gives, and the search itself arrived at the same total."""
    found = decoder.decode(logits)
    scores = cslm.score(text=samples.write(tmp_path / "texts", texts(found)), model=model, ids=False).scores
    assert [each.features["LM0"] for each in found] == pytest.approx(scores[:, 0], abs=1e-4)
    own = searched(decoder, logits)
    assert [own[each.text] for each in found] == pytest.approx([each.score for each in found], abs=1e-4)
    return found


@pytest.mark.parametrize("is_table", [True, False])
@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("labels", [["", " ", "a", "b"], ["", "▁a", "b", "▁b▁a"]])
def test_a_wide_beam_ranks_all_texts_by_their_weighted_features(arpa_of, labels, order, is_table):
    model = cslm.load(arpa_of("a ab b", "b a a", "ab bb a b", order=order))
    logits, weights = (
        random_logits(order, 5, 4),
        {"LM0": 0.7, "LMOOV0": -1.5, "LMOOVLetters0": -0.2, "WordPenalty0": -0.4},
    )
    decoder = CtcDecoder(
        labels, model if is_table else through_the_seam(model), hypotheses=999, weights=weights
    )
    totals = {}
    for text, log_prob in sums_over_paths(logits, [label.replace("▁", " ") for label in labels]).items():
        unknown = [word for word in text.split() if word not in ("a", "b", "ab", "bb")]
        penalty = 1.5 * len(unknown) + 0.2 * len("".join(unknown))
        totals[text] = log_prob + 0.7 * model.score([text])[0] - penalty + 0.4 * len(text.split())
    assert {each.text: each.score for each in decoder.decode(logits)} == pytest.approx(totals)
    assert searched(decoder, logits) == pytest.approx(totals)


def test_the_model_settles_a_doubt_and_leaves_a_clear_unknown_word(model):
    logits = saying("the kat sat on the zebra", doubts=[(4, "c", 1.0)], certainty=20)
    assert CtcDecoder(LETTERS).decode(logits)[0].text == "the kat sat on the zebra"
    best = CtcDecoder(LETTERS, model).decode(logits)[0]
    assert (best.text, best.features["LMOOV0"], best.features["WordPenalty0"]) == (
        "the cat sat on the zebra",
        1,
        -6,
    )


def test_an_unknown_word_does_not_swallow_its_neighbour(model):
    logits = saying("the zebra bank", doubts=[(9, "<pad>", 0.05)], certainty=20)
    best = CtcDecoder(LETTERS, model).decode(logits)[0]
    assert (best.text, best.features["LMOOVLetters0"]) == ("the zebra bank", 5)
    free = CtcDecoder(LETTERS, model, weights={"LMOOVLetters0": 0}).decode(logits)[0]
    assert free.text == "the zebrabank"


def test_look_ahead_keeps_a_known_word_before_it_ends(model):
    logits = saying("xyzk", doubts=[(place, letter, 0.3) for place, letter in enumerate("bank")][:3])
    assert texts(CtcDecoder(LETTERS, model, beam=2, hypotheses=1).decode(logits)) == ["bank"]


def test_another_word_model_is_asked_in_batches_and_gives_the_tables_result(model, monkeypatch):
    asked, logits = through_the_seam(model), noisy(" ".join(SENTENCES))
    decoder, batches = CtcDecoder(LETTERS, asked), asked.mixture.members["counted"].batches
    batches.clear()
    found, expected = decoder.decode(logits), CtcDecoder(LETTERS, model).decode(logits)
    assert (found[0].text, found[0].words) == (expected[0].text, expected[0].words)
    assert 0 < len(batches) < 1.5 * len(logits) and np.median(batches) > 1
    monkeypatch.setattr(search, "NGRAMS", 2)
    assert decoder.decode(logits) == found


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_a_mixture_of_networks_joins_the_search(tiny_model, preset, tmp_path):
    decoder = CtcDecoder(DIGITS, tiny_model(preset), device="cpu", threads=1)
    logits = noisy("w1 w8 w17 w0 w99999 w3", labels=DIGITS, certainty=9)
    found = check_against_score(decoder, logits, tiny_model(preset), tmp_path)
    stream = decoder.stream()
    for frame in logits:
        stream.add(frame[None])
    assert stream.finish() == found


def test_a_quantised_table_joins_the_search(tmp_path):
    cslm.estimate(samples.write(tmp_path / "text", SENTENCES), tmp_path / "model", bits=8)
    check_against_score(
        CtcDecoder(LETTERS, tmp_path / "model"), noisy(SENTENCES[0]), tmp_path / "model", tmp_path
    )


def test_a_kenlm_binary_joins_the_search(tmp_path):
    pytest.importorskip("kenlm")
    binary = DATA / "phrases.probing"
    words = cslm.load(binary).mixture.vocabulary.words[3:8]
    labels = ["", " ", *sorted(set("".join(words)))]
    logits = noisy(" ".join(words), labels=labels, certainty=12)
    assert check_against_score(CtcDecoder(labels, binary), logits, binary, tmp_path)[0].text == " ".join(
        words
    )


def test_upper_case_labels_read_a_lower_case_model(arpa, model, tmp_path):
    logits = noisy("the cat sat on the mat")
    with recorded_decisions() as decisions:
        found = check_against_score(CtcDecoder(UPPER, arpa), logits, arpa, tmp_path)
    assert "lowercase=true (lowercase=false turns that off)" in decisions[0]
    lower = CtcDecoder(LETTERS, model).decode(logits)
    assert [(each.text, each.score) for each in found] == [(each.text.upper(), each.score) for each in lower]


def test_lower_case_labels_read_an_upper_case_model(arpa_of, tmp_path):
    arpa = arpa_of(*map(str.upper, SENTENCES))
    best = check_against_score(CtcDecoder(LETTERS, arpa), noisy(SENTENCES[0]), arpa, tmp_path)[0]
    assert (best.text, best.features["LMOOV0"]) == (SENTENCES[0], 0)


@pytest.mark.parametrize(
    ("sentences", "said"),
    [
        (("the cat sat", "it's a cat"), "The cat, it's a Cat."),
        (("the cat , sat .", "it 's a cat ."), "The cat, it's a Cat."),
        (("the cat sat", "it &apos;s a cat ."), "it's a cat."),
        (("ο δρόμος μας", "ο δρόμος"), "Ο ΔΡΌΜΟΣ"),
        (("un été", "été un"), "un e\u0301te\u0301"),
        (("我 们 好", "你 们 好"), "我们好"),
    ],
)
def test_the_search_reads_a_text_in_the_models_units(arpa_of, sentences, said, tmp_path):
    labels, arpa = ["", *sorted(set(said))], arpa_of(*sentences)
    decoder = CtcDecoder(labels, arpa, hypotheses=1)
    (best,) = check_against_score(decoder, saying(said, labels, certainty=25), arpa, tmp_path)
    assert (best.text, best.features["LMOOV0"]) == (said, 0)
    assert best.features.get("CharacterPenalty0") == (-3 if "我" in said else None)


@pytest.mark.parametrize(
    ("sentences", "labels", "keys", "cause"),
    [
        (("кот сидел", "на ковре"), LETTERS, {}, "check its language"),
        (tuple(SENTENCES[:4]), UPPER, {"lowercase": False}, "and its case"),
        (("▁the ▁c at", "▁a ▁r at"), LETTERS, {}, "join_subwords=true"),
        (("我们 很好", "你们 很好"), ["", *"我你们很好"], {}, "characters=true"),
    ],
)
def test_a_model_that_cannot_know_the_words_is_refused(arpa_of, sentences, labels, keys, cause):
    with pytest.raises(InputError, match=f"lm.arpa: .*{cause}.*allow_unknown=true"):
        CtcDecoder(labels, arpa_of(*sentences), **keys)
    assert CtcDecoder(labels, arpa_of(*sentences), **keys, allow_unknown=True).decode([])[0].text == ""


@pytest.mark.parametrize("scorer", ["hf:gpt2", lambda sentences: [0.0] * len(sentences)])
def test_a_scorer_of_whole_sentences_is_refused(scorer):
    with pytest.raises(InputError, match=r"needs a model of words.*`cslm run`"):
        CtcDecoder(LETTERS, scorer)
