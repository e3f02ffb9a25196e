"""Masked and encoder-decoder models score as the plainest computation does."""

import math

import pytest
from numpy.testing import assert_allclose

import cslm
import rescoring
from cslm import InputError
from cslm.runtime.decisions import recorded_decisions
from cslm.text.sentences import Text
from tests.cslm import samples

pytest.importorskip("transformers")
import transformers

from tests.cslm.pretrained import tiny_models

LINES = [*samples.sentences(5, 4), "w1 w2", "w2 w1", "", "w1 w2", "w3 <mask> étrange's </s>w1"]
SOURCES = ["w4", "w4", "w5 w6 w7", "w4", " ".join(LINES[:3]), "w4", "w4 w4", "", "w9"]


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "mobilebert"])
def test_a_masked_model_gives_the_pseudo_log_likelihood(kind, tmp_path):
    model = samples.load(tiny_models.write_masked(kind, tmp_path), threads=2)
    assert_allclose(model.score(LINES), tiny_models.one_token_at_a_time(tmp_path, LINES), rtol=0, atol=1e-3)
    assert model.score([]).shape == (0,) and not model.reads_source


@pytest.mark.parametrize(("kind", "room"), [("bert", 10), ("roberta", 9)])
def test_a_long_sentence_is_scored_in_a_window_around_each_token(kind, room, tmp_path):
    model = samples.load(tiny_models.write_masked(kind, tmp_path, max_position_embeddings=12))
    with recorded_decisions() as said:
        scores = model.score(LINES)
    assert_allclose(scores, tiny_models.one_token_at_a_time(tmp_path, LINES, room), rtol=0, atol=1e-3)
    assert "in a window" in said[0]


@pytest.mark.parametrize("kind", ["bert", "t5"])
def test_a_run_scores_each_line_once(kind, tmp_path, monkeypatch):
    write = tiny_models.write_masked if kind == "bert" else tiny_models.write_encoder_decoder
    model = samples.load(write(kind, tmp_path))
    expected, scored, counts = model.score(LINES, SOURCES), type(model)._scored, []
    monkeypatch.setattr(type(model), "_scored", lambda *given: counts.append(len(given[1])) or scored(*given))
    model = model.remembering()
    for stop in 3, None, None:
        assert_allclose(model.score(LINES[:stop], SOURCES[:stop]), expected[:stop], atol=1e-4)
    assert counts == [3, 5 if kind == "bert" else 6, 0]


def test_a_masked_models_words_and_pseudo_perplexity(tmp_path):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "##b", "-"]
    (tmp_path / "vocab.txt").write_text("\n".join(pieces))
    tokenizer = transformers.BertTokenizerFast.from_pretrained(tmp_path)
    model = samples.load(tiny_models.write_masked("bert", tmp_path, tokenizer, vocab_size=16))
    lines = ["abb x-y b"]
    [words], [score] = model.word_scores(lines), tiny_models.one_token_at_a_time(tmp_path, lines)
    assert [(each.word, each.is_known) for each in words] == [
        *(("abb", True), ("x-y", False), ("b", True), ("</s>", True))
    ]
    assert model.score_text(Text.of(lines)).unknown_words.tolist() == [1]
    with recorded_decisions() as said:
        report = model.perplexity(lines)
    expected = math.exp(-(score - words[1].log_prob) / 3), math.exp(-score / 4)
    assert report.mixture == pytest.approx(expected, rel=1e-4) and "pseudo" in said[0]


@pytest.mark.parametrize("kind", ["t5", "bart", "marian", "mbart", "m2m_100"])
def test_an_encoder_decoder_scores_a_sentence_given_its_source(kind, tmp_path):
    model = samples.load(tiny_models.write_encoder_decoder(kind, tmp_path), threads=2)
    scores = model.score(LINES, SOURCES)
    assert_allclose(scores, tiny_models.one_pair_at_a_time(tmp_path, LINES, SOURCES), rtol=0, atol=1e-3)
    assert abs(scores[4] - scores[7]) > 1e-3  # the same line, for two sources
    assert model.score([], []).shape == (0,)


def test_a_tokeniser_written_in_python_gives_word_scores(tmp_path):
    tiny_models.write_encoder_decoder("t5", tmp_path, transformers.ByT5Tokenizer(), vocab_size=384)
    [words] = samples.load(tmp_path).word_scores(["ab c"], ["d"])
    assert [each.word for each in words] == ["ab", "c", "</s>"] and all(each.log_prob < 0 for each in words)
    [score] = tiny_models.one_pair_at_a_time(tmp_path, ["ab c"], ["d"])
    assert sum(each.log_prob for each in words) == pytest.approx(score, abs=1e-3)


def test_the_jobs_give_an_encoder_decoder_its_sources(tmp_path):
    folder = tiny_models.write_encoder_decoder("t5", tmp_path / "model")
    lines, sources = ["W1 w2.", "W2 w1.", "W1 w2."], ["w4", "w4", "w5 w6"]
    expected = tiny_models.one_pair_at_a_time(folder, lines, sources)
    assert_allclose(cslm.score(folder, lines, source=sources).scores[:, 0], expected, rtol=0, atol=1e-3)
    nbest, out = tmp_path / "nbest", tmp_path / "out"
    nbest.write_text("".join(f"{at // 2} ||| {line} ||| LM0= 0 ||| 0\n" for at, line in enumerate(lines)))
    rescoring.rescore(nbest, folder, out, source=sources[1:])
    found = [float(line.split("CSTM0= ")[1].split()[0]) for line in out.read_text().splitlines()]
    assert_allclose(found, expected, rtol=0, atol=1e-3)


def test_what_an_encoder_decoder_cannot_score_is_refused(tmp_path):
    model = samples.load(tiny_models.write_encoder_decoder("bart", tmp_path, max_position_embeddings=12))
    with pytest.raises(InputError, match="give those with source="):
        model.score(["w1"])
    for line, source in ("w1", "w1 " * 20), ("w1 " * 20, "w1"):
        with pytest.raises(InputError, match="reads 12 tokens at most"):
            model.score([line], [source])


@pytest.mark.parametrize("size", [200, 2000])
@pytest.mark.parametrize("write", [tiny_models.write_masked, tiny_models.write_encoder_decoder])
def test_a_tokeniser_of_another_size_is_refused(write, size, tmp_path):
    with pytest.raises(InputError, match="does not fit"):
        samples.load(write("bert" if write is tiny_models.write_masked else "t5", tmp_path, vocab_size=size))


def test_prose_and_a_prompt_reach_these_kinds_too(tmp_path):
    masked = tiny_models.write_masked("bert", tmp_path / "masked")
    found = cslm.score(masked, ["w1 w2"], prose=True).scores[0]
    assert_allclose(found, tiny_models.one_token_at_a_time(masked, ["W1 w2."]), rtol=0, atol=1e-3)
    paired = tiny_models.write_encoder_decoder("t5", tmp_path / "paired")
    found = cslm.score(paired, ["w1 w2"], source=["w3"], prose=True, prompt="say:").scores[0]
    assert_allclose(found, tiny_models.one_pair_at_a_time(paired, ["W1 w2."], ["say: w3"]), rtol=0, atol=1e-3)
