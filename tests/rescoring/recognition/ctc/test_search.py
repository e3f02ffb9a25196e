"""The search without a model, against sums over all paths and against torch."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import pytest
import torch

from cslm import InputError
from rescoring import CtcDecoder
from rescoring.recognition.ctc import search
from tests.rescoring.recognition.ctc.twins import (
    LETTERS,
    SENTENCES,
    acoustic_scores,
    noisy,
    random_logits,
    saying,
    sums_over_paths,
    texts,
)

# Labels as toolkits list them, and what each column writes.
ALPHABETS = {
    "letters": (["<pad>", "a", "b", "c"], ["", "a", "b", "c"]),
    "bar": (["a", "|", "b", "[PAD]"], ["a", " ", "b", ""]),
    "pyctcdecode": (["", " ", "a", "⁇"], ["", " ", "a", ""]),
    "nemo": ([" ", "a", "b"], [" ", "a", "b", ""]),
    "special": (["<s>", "<pad>", "</s>", "<unk>", "a"], ["", "", "", "", "a"]),
    "sentencepiece": (["<blk>", "▁a", "▁", "a", "aa"], ["", " a", " ", "a", "aa"]),
    "wordpiece": (["[PAD]", "a", "ab", "##b", "[CLS]"], ["", " a", " ab", "b", ""]),
    "bpe": (["<blank>", "a@@", "a", "aa"], ["", "a", "a ", "aa "]),
    "suffix": (["<blank>", "a", "a</w>", "<space>"], ["", "a", "a ", " "]),
    "byte level": (["<pad>", "Ġa", "Ã©", "Ġ"], ["", " a", "é", " "]),
    "chinese": (["<pad>", "我", "们", "x"], ["", "我", "们", "x"]),
}


@pytest.mark.parametrize("kind", ALPHABETS)
@pytest.mark.parametrize("frames", [1, 2, 5])
def test_a_wide_beam_sums_all_paths_of_each_text(kind, frames):
    labels, spellings = ALPHABETS[kind]
    logits = random_logits(frames, frames, len(spellings), spread=4)
    found = CtcDecoder(labels, hypotheses=2000).decode(logits)
    assert acoustic_scores(found) == pytest.approx(sums_over_paths(logits, spellings), abs=1e-9)
    assert [each.score for each in found] == sorted(acoustic_scores(found).values(), reverse=True)


def test_a_wide_beam_alone_makes_the_best_few_exact():
    logits = random_logits(0, 7, 3, spread=15)
    best = sorted(sums_over_paths(logits, ["", "a", " "]).items(), key=lambda pair: -pair[1])[:10]
    assert acoustic_scores(CtcDecoder(["", "a", " "], beam=500).decode(logits)) == pytest.approx(dict(best))


def test_scores_equal_torchs_loss():
    labels, log_probs = ["<pad>", *"abc"], torch.from_numpy(random_logits(1, 9, 4)).log_softmax(1)
    found = CtcDecoder(labels, hypotheses=200, beam=20_000).decode(log_probs)
    assert len(found) == 200
    for text, score in acoustic_scores(found).items():
        targets = torch.tensor([list(map(labels.index, text))], dtype=torch.long)
        loss = torch.nn.functional.ctc_loss(log_probs[:, None], targets, [9], [len(text)], reduction="sum")
        assert score == pytest.approx(-loss.item(), abs=1e-9)


def test_impossible_labels_give_no_texts():
    logits = random_logits(2, 5, 3)
    logits[[0, 2, 2, 4], [1, 0, 2, 0]] = -np.inf
    found = CtcDecoder(["", "a", "b"], hypotheses=500).decode(logits)
    assert acoustic_scores(found) == pytest.approx(sums_over_paths(logits, ["", "a", "b"]))


@pytest.mark.parametrize("seed", range(5))
def test_a_narrow_beam_finds_the_best_text_and_never_overrates_one(seed):
    logits = random_logits(seed, 6, 4)
    exact = sums_over_paths(logits, ["", "a", "b", " "])
    found = acoustic_scores(CtcDecoder(["", "a", "b", " "]).decode(logits))
    assert next(iter(found)) == max(exact, key=exact.get)
    assert all(exact[text] - 0.5 < score <= exact[text] + 1e-9 for text, score in found.items())


@pytest.mark.parametrize("hypotheses", [1, 10, 100])
@pytest.mark.parametrize("certainty", [0, 7, 60])
def test_lists_are_full_however_sure_the_scores_are(hypotheses, certainty):
    found = CtcDecoder(LETTERS, hypotheses=hypotheses).decode(saying("the cat", certainty=certainty))
    assert len(acoustic_scores(found)) == hypotheses
    assert found[0].text == "the cat" or not certainty


def test_bytes_make_characters_and_broken_ones_make_one_text():
    labels = ["<pad>", "▁", "<0xC3>", "<0xA9>", "<0xFF>"]
    found = CtcDecoder(labels, hypotheses=500).decode(saying(["<0xC3>", "<0xA9>"], labels, certainty=5))
    assert found[0].text == "é"
    assert np.logaddexp.reduce(list(acoustic_scores(found).values())) == pytest.approx(0, abs=1e-9)


def test_words_have_the_frames_of_their_labels():
    path = "__hh_i|_|__yo_ou_"
    logits = 9.0 * np.eye(len(LETTERS))[[LETTERS.index(each.replace("_", "<pad>")) for each in path]]
    best, *others = CtcDecoder(LETTERS).decode(logits)
    assert best.words == [("hi", 2, 6), ("yoou", 11, 16)]
    for each in others:
        assert [word.word for word in each.words] == each.text.split()
        bounds = [frame for word in each.words for frame in word[1:]]
        assert bounds == sorted(bounds) and bounds[0] >= 0 and bounds[-1] <= len(path)


def test_pieces_and_chinese_characters_are_timed():
    labels = ["<blk>", "▁a", "b", "我", "们"]
    best = CtcDecoder(labels).decode(saying(["▁a", "b", "我", "们", "▁a"], labels))[0]
    assert best.text == "ab我们 a"
    assert best.words == [("ab", 0, 3), ("我", 4, 5), ("们", 6, 7), ("a", 8, 9)]


@pytest.mark.parametrize("logits", [np.zeros((0, len(LETTERS))), [], saying(["<pad>"] * 9)])
def test_silence_is_an_empty_text(logits, model):
    best = CtcDecoder(LETTERS, model).decode(logits)[0]
    assert (best.text, best.words, best.features["LM0"]) == ("", [], pytest.approx(model.score([""])[0]))


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_chunks_give_the_result_of_the_whole(size, model):
    decoder, logits = CtcDecoder(LETTERS, model, hotwords=["rat sat"]), noisy(" ".join(SENTENCES))
    stream = decoder.stream()
    assert stream.add(logits[:0]) == ""
    for start in range(0, len(logits), size):
        stream.add(logits[start : start + size])
    assert stream.finish() == decoder.decode(logits) == stream.finish()
    with pytest.raises(InputError, match="has been finished"):
        stream.add(logits)


def test_a_streams_running_text_is_that_of_a_new_one(monkeypatch, model):
    monkeypatch.setattr(search, "STEPS", 200)
    decoder, logits = CtcDecoder(LETTERS, model), noisy(" ".join(SENTENCES[:3]), certainty=4)
    stream = decoder.stream()
    running = [stream.add(logits[end - 1 : end]) for end in range(1, len(logits) + 1)]
    assert running == [decoder.stream().add(logits[:end]) for end in range(1, len(logits) + 1)]
    assert decoder.stream().add(saying(" the  cat s")) == "the cat s"


def test_the_arrays_first_sizes_make_no_difference(monkeypatch, model):
    decoder, logits = CtcDecoder(LETTERS, model), noisy(" ".join(SENTENCES))
    usual = decoder.decode(logits)
    for name in ("CANDIDATES", "NGRAMS", "STEPS"):
        monkeypatch.setattr(search, name, 2)
    assert decoder.decode(logits) == usual


def test_a_long_recording_keeps_its_precision_and_little_else():
    piece, pieces = saying("a b ", ["", "a", "b", " "], certainty=30), 2000
    silence = np.tile([30.0, 0, 0, 0], (100_000, 1))
    decoder, logits = CtcDecoder(["", "a", "b", " "], hypotheses=1), np.vstack([silence, *[piece] * pieces])
    tracemalloc.start()
    (best,) = decoder.decode(logits)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert best.text == " ".join(["a b"] * pieces) and best.words[-1] == (
        "b",
        len(logits) - 4,
        len(logits) - 3,
    )
    assert -3 * len(logits) * np.exp(-30) < best.score < 1e-9
    assert peak < 20e6  # the steps of all frames would take 60 MB


def test_scores_far_below_the_smallest_float_are_summed():
    labels, frames = ["", "a"], 3000
    logits = np.tile([[0.0, -np.inf], [-1.0, -1.0]], (frames, 1))  # each odd frame adds an a, or not
    best = CtcDecoder(labels, hypotheses=1, beam=frames + 1).decode(logits)[0]
    assert best.text == "a" * (frames // 2)
    assert best.score == pytest.approx(-0.5 * np.log(np.pi * frames / 2), abs=1e-3)


def test_old_doubts_do_not_crowd_out_the_word_that_the_model_prefers(model):
    said = "the cat sat on the mat " * 12 + "at the rank"  # an r may yet start "rat"
    toss_ups = [(4 + 23 * sentence, "b", 1e-3) for sentence in range(12)]
    logits = saying(said, doubts=[*toss_ups, (len(said) - 4, "b", 5)], certainty=25)
    decoder = CtcDecoder(LETTERS, model, beam=8, weights={"LM0": 0.01, "LMOOV0": -10})
    assert decoder.decode(logits)[0].text.endswith("on the mat at the bank")


def test_threads_share_a_decoder(model):
    decoder = CtcDecoder(LETTERS, model, threads=3)
    arrays = [noisy(sentence, seed) for seed in range(4) for sentence in SENTENCES]
    alone = list(map(decoder.decode, arrays))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(decoder.decode, arrays)) == alone
    assert list(decoder.decode_many(arrays)) == alone


def test_arrays_by_id_are_refused_with_the_remedy():
    with pytest.raises(InputError, match=r"give arrays\.values\(\)"):
        CtcDecoder(LETTERS).decode_many({"utt1": saying("a")})


@pytest.mark.parametrize("threads", [1, 2])
def test_many_arrays_are_read_as_they_are_needed_and_a_bad_one_is_named(threads):
    decoder = CtcDecoder(LETTERS, threads=threads)
    endless = (saying("a" * (1 + number % 3)) for number in count())
    assert [texts(each)[0] for each in islice(decoder.decode_many(endless), 4)] == ["a", "aa", "aaa", "a"]
    with pytest.raises(InputError, match=r"^array 1: frame 0 has NaN"):
        list(decoder.decode_many([saying("a"), np.nan * saying("a")]))
