"""Labels and arrays as users have them, and their mistakes."""

import json

import numpy as np
import pytest
import torch
from scipy.special import log_softmax, softmax

from cslm import InputError
from rescoring import CtcDecoder
from tests.rescoring.recognition.ctc.twins import LETTERS, acoustic_scores, noisy, saying

COLUMNS = {label: column for column, label in reversed(list(enumerate(LETTERS)))}
SAID = "the cat sat on the mat"
LOGITS = noisy(SAID, certainty=10)
BLANK_LAST = np.roll(LOGITS, -1, axis=1)


def best_text(labels, logits=LOGITS, **keys):
    return CtcDecoder(labels, **keys).decode(logits)[0].text


@pytest.mark.parametrize("labels", [COLUMNS, dict(enumerate(LETTERS)), tuple(LETTERS), np.array(LETTERS)])
def test_labels_as_objects(labels):
    assert best_text(labels) == SAID


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(COLUMNS),
        "\ufeff" + json.dumps(LETTERS, indent=1),
        json.dumps({"eng": COLUMNS}),
        json.dumps(dict(enumerate(LETTERS))),
        json.dumps({"labels": ["", " ", *LETTERS[2:]], "is_bpe": False}),
        "\r\n".join(["[PAD]", " ", *LETTERS[2:], "", ""]),
        "".join(f"{label} {column}\n" for label, column in (COLUMNS | {"#0": 29, "#1": 30}).items()),
        "".join(f"{label.replace('|', '▁')}\t{-column / 3}\n" for column, label in enumerate(LETTERS)),
    ],
)
def test_labels_as_files(content, tmp_path):
    (tmp_path / "labels").write_bytes(content.encode())
    assert best_text(tmp_path / "labels") == SAID


def test_a_tokenisers_added_labels_may_have_columns_or_not(tmp_path):
    (tmp_path / "vocab.json").write_text(json.dumps(COLUMNS))
    (tmp_path / "added_tokens.json").write_text('{"</s>": 30, "<s>": 29}')
    assert best_text(tmp_path) == best_text(tmp_path / "vocab.json", np.pad(LOGITS, [(0, 0), (0, 2)])) == SAID


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"<pad>": 0, "a": 2}, "no label for column 1"),
        ({"<pad>": "x"}, "does not give each label a column"),
        ({"eng": COLUMNS, "fra": COLUMNS}, "2 languages"),
        (["<pad>", 3], "3 is no label"),
        ({"<pad>", "a"}, "a set gives no labels in order"),
        ([], "has no labels"),
        ("missing.json", "missing.json: no such file"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(InputError, match=message):
        CtcDecoder(labels)


def test_bad_files_of_labels(tmp_path):
    with pytest.raises(InputError, match=r"has none of vocab\.json"):
        CtcDecoder(tmp_path)
    (tmp_path / "vocab.json").write_text('{"<pad>": 0, "a"')
    with pytest.raises(InputError, match=r"vocab\.json: is not valid JSON"):
        CtcDecoder(tmp_path)


@pytest.mark.parametrize(
    ("labels", "logits", "blank"),
    [
        (LETTERS[1:], BLANK_LAST, None),
        (LETTERS[1:], BLANK_LAST, -1),
        (LETTERS[1:], BLANK_LAST, 28),
        (LETTERS[1:], LOGITS, 0),
        (["_", *LETTERS[1:]], LOGITS, None),
        (["-", *LETTERS[1:]], LOGITS, None),
        ([*LETTERS[1:], "_"], BLANK_LAST, None),
        (["-", *LETTERS[1:-1]], LOGITS[:, [28, *range(1, 28), 0]], None),
        (["ε", *LETTERS[1:]], LOGITS, "ε"),
        (["ε", *LETTERS[1:]], LOGITS, np.int64(0)),
        ([*LETTERS[1:], "ε"], BLANK_LAST, -1),
        ([*LETTERS[1:-1], "[PAD]"], BLANK_LAST, -1),
    ],
)
def test_where_the_blank_is(labels, logits, blank):
    assert best_text(labels, logits, blank=blank) == SAID


@pytest.mark.parametrize(
    ("labels", "blank", "message"),
    [
        (["ε", *LETTERS[1:]], None, "utt7: the blank cannot be told.*blank=$"),
        (["<s>", *LETTERS[1:]], None, "utt7: the blank cannot be told.*blank=$"),
        (LETTERS[1:], None, "utt7: the blank cannot be told.*column 0 wins.*blank=$"),
        (LETTERS, "ε", "blank=ε: is none of the 29 labels"),
        (LETTERS, 30, "blank=30: is none of the 29 labels"),
        (LETTERS, 0.5, "blank=0.5: must be"),
        (LETTERS[:-1], None, "utt7: has 29 scores a frame, but there are 28 labels.*blank=-1"),
        (LETTERS[:-1], 0, "utt7: has 29 scores a frame, but there are 28 labels"),
        ([*LETTERS, "é"], None, "utt7: has 29 scores a frame, but there are 30 labels"),
    ],
)
def test_labels_that_do_not_fit(labels, blank, message):
    with pytest.raises(InputError, match=message):
        CtcDecoder(labels, blank=blank).checked(LOGITS, "utt7")


@pytest.mark.parametrize(
    ("scores", "tolerance"),
    [
        (log_softmax(LOGITS, axis=1), 1e-9),
        (softmax(LOGITS, axis=1), 1e-9),
        (softmax(LOGITS, axis=1).astype(np.float32), 1e-4),
        (LOGITS + 1e4, 1e-6),
        (LOGITS[None], 0),
        (LOGITS[:, None], 0),
        (LOGITS.tolist(), 0),
        (np.asfortranarray(LOGITS), 0),
        (LOGITS.astype(">f8"), 0),
        (np.pad(LOGITS, [(0, 9), (0, 0)], constant_values=-100), 0),
        (LOGITS.astype(np.float16), 0.05),
        (torch.tensor(LOGITS, requires_grad=True), 0),
        (torch.tensor(LOGITS).bfloat16()[None], 0.3),
    ],
)
def test_forms_of_the_same_scores(scores, tolerance):
    decoder = CtcDecoder(LETTERS, hypotheses=2)
    expected = acoustic_scores(decoder.decode(LOGITS))
    assert acoustic_scores(decoder.decode(scores)) == pytest.approx(expected, abs=tolerance)
    assert decoder.decode(decoder.checked(scores)) == decoder.decode(scores)


def test_pruned_probabilities_and_frames_of_zeros():
    probs = softmax(LOGITS, axis=1) * 0.98
    assert best_text(LETTERS, np.where(probs > 0.005, probs, 0).round(2)) == SAID
    decoder = CtcDecoder(LETTERS)
    for scores in LOGITS, probs:
        assert decoder.decode(np.pad(scores, [(0, 30), (0, 0)])) == decoder.decode(scores)


def test_zeros_inside_a_stream_count_as_they_do_in_the_whole():
    scores, decoder = np.pad(LOGITS, [(2, 5), (0, 0)]), CtcDecoder(LETTERS)
    scores[10:14] = 0
    stream = decoder.stream()
    for frame in scores:
        stream.add(frame[None])
    assert stream.finish() == decoder.decode(scores)
    expected = acoustic_scores(decoder.decode(scores[:-5] + 1))
    assert acoustic_scores(stream.finish()) == pytest.approx(expected, abs=1e-4)


def changed(place, value):
    logits = LOGITS.copy()
    logits[place] = value
    return logits


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (changed((5, 3), np.nan), "frame 5 has NaN"),
        (changed((6, 3), np.inf).astype(np.float16), r"frame 6 has \+inf"),
        (changed(7, -np.inf), "frame 7 is all -inf"),
        (LOGITS.T, r"has the shape \[29, 44\].*transposed"),
        (log_softmax(LOGITS[:29], axis=1).T, r"has the shape \[29, 29\].*transposed"),
        (np.stack([LOGITS] * 2), r"has the shape \[2, 44, 29\]"),
        (LOGITS.argmax(axis=1), r"has the shape \[44\]"),
        (np.zeros((5, 0)), "has 0 scores a frame"),
        ([[0.0], [0.0, 1.0]], "is no array of numbers"),
        ("logits.npy", "is a str"),
        (LOGITS.astype(object), "is an array of object"),
    ],
)
def test_bad_scores(scores, message):
    with pytest.raises(InputError, match=f"^utt7: {message}"):
        CtcDecoder(LETTERS).checked(scores, "utt7")


def test_a_refused_chunk_leaves_its_stream_as_it_was():
    decoder, probs = CtcDecoder(LETTERS), softmax(saying("a cat"), axis=1)
    stream = decoder.stream()
    stream.add(probs[:4])
    for chunk, message in (
        (np.nan * probs, "frame 4 has NaN"),
        (probs[:, 1:], "earlier chunks had 29"),
        (LOGITS, "the first chunk held probabilities"),
    ):
        with pytest.raises(InputError, match=message):
            stream.add(chunk)
    stream.add(probs[4:])
    assert stream.finish() == decoder.decode(probs)


def test_a_mistaken_keyword_names_the_right_one():
    with pytest.raises(TypeError, match=r"CtcDecoder\(\) has no keyword 'beams' \(did you mean 'beam'"):
        CtcDecoder(LETTERS, beams=5)
