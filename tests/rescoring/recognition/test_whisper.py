"""Whisper's search, against transformers' own passes."""

from itertools import combinations_with_replacement, pairwise

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from cslm import InputError
from cslm.options import LoadOptions
from cslm.runtime.compute import Compute
from rescoring.recognition.acoustic import read_acoustic
from rescoring.recognition.whisper import model as whisper_module
from rescoring.recognition.whisper import search as search_module
from rescoring.recognition.whisper.decoder import CachedDecoder
from rescoring.recognition.whisper.model import Whisper
from rescoring.recognition.whisper.timing import best_path, timed_words, without_pauses

pytest.importorskip("av")
pytest.importorskip("transformers")
import transformers

from tests.rescoring.recognition.sounds import RATE, babble, silence
from tests.rescoring.recognition.speech_models import write_whisper

CPU = Compute("cpu", 1)


@pytest.fixture(autouse=True)
def _without_gradients():
    with torch.inference_mode():
        yield


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    folders = {kind: write_whisper(tmp_path_factory.mktemp("whisper"), kind) for kind in (True, False)}
    return {kind: read_acoustic(path, CPU, LoadOptions(), print) for kind, path in folders.items()}


@pytest.fixture
def searches(monkeypatch):
    """What each search has found."""
    search, found = whisper_module.beam_search, []
    monkeypatch.setattr(
        whisper_module, "beam_search", lambda *given: found.append(search(*given)) or found[-1]
    )
    return found


def features_of(checkpoint, samples):
    return checkpoint.feature_extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("language", ["fr", None], ids=["multilingual", "English only"])
def test_hypotheses_are_distinct_and_scored_as_a_plain_pass_does(checkpoints, searches, language, seed):
    checkpoint, samples = checkpoints[bool(language)], babble(1.5, seed)
    network, tokenizer, features = checkpoint.network, checkpoint.tokenizer, features_of(checkpoint, samples)
    transcripts, _ = Whisper(checkpoint, CPU, 5, 5, language).transcribe(samples)
    assert len({each.text for each in transcripts}) == 5
    assert [each.score for each in transcripts] == sorted((each.score for each in transcripts), reverse=True)

    names = ["startoftranscript", *(["fr", "transcribe"] if language else []), "notimestamps"]
    prompt, plain = tokenizer.convert_tokens_to_ids([f"<|{name}|>" for name in names]), {}
    for beam in searches[0].beams:
        tokens = torch.tensor([*prompt, *beam.tokens, *[tokenizer.eos_token_id] * beam.has_ended])
        log_probs = network(features, decoder_input_ids=tokens[None, :-1]).logits[0].log_softmax(-1)
        text = " ".join(tokenizer.decode(beam.tokens).split())
        plain[text] = float(log_probs.gather(1, tokens[1:, None])[len(prompt) - 1 :].sum())
    assert {each.text: each.features["Acoustic0"] for each in transcripts} == pytest.approx(plain, abs=1e-3)
    assert transcripts[0].score == transcripts[0].features["Acoustic0"]

    keys = {"language": language} if language else {}
    own = network.generate(features, num_beams=5, max_new_tokens=14 - len(prompt), **keys)[0]
    assert transcripts[0].text.split() == tokenizer.decode(own, skip_special_tokens=True).split()


def test_the_language_is_detected_or_given(checkpoints):
    checkpoint = checkpoints[True]
    for samples in (babble(1, seed) for seed in range(3)):
        [token] = checkpoint.network.detect_language(features_of(checkpoint, samples))
        language = Whisper(checkpoint, CPU, 1, 1, None).transcribe(samples).language
        assert f"<|{language}|>" == checkpoint.tokenizer.convert_ids_to_tokens(int(token))
    for name, code in {"French": "fr", "en-GB": "en"}.items():
        assert Whisper(checkpoint, CPU, 1, 1, name).transcribe(samples).language == code
    with pytest.raises(InputError, match=r"language=fr: .* lacks it; give one of en$"):
        Whisper(checkpoints[False], CPU, 1, 1, "fr")


def test_silence_gives_one_empty_hypothesis(checkpoints, monkeypatch):
    whisper = Whisper(checkpoints[True], CPU, 5, 5, None)
    assert [each.text for each in whisper.transcribe(silence(1)).transcripts] == [""]
    monkeypatch.setattr(whisper_module, "_LIKELY_NO_SPEECH", 0.0)  # as if the model had heard no speech
    monkeypatch.setattr(whisper_module, "_VERY_LIKELY_NO_SPEECH", 0.0)
    assert [each.text for each in whisper.transcribe(babble(1)).transcripts] == [""]


def test_audio_beyond_the_window_is_heard_in_halves(checkpoints):
    whisper = Whisper(checkpoints[True], CPU, 5, 5, "en")
    samples = np.concatenate([babble(1.2), silence(0.6), babble(1.2, 1)])
    head, tail = whisper_module.halves(samples, RATE)
    first, second, both = (whisper.transcribe(each).transcripts for each in (head, tail, samples))
    assert both[0].text == f"{first[0].text} {second[0].text}" and len({each.text for each in both}) == 5
    assert both[0].score == pytest.approx(first[0].score + second[0].score)
    assert both[0].words[-1].end == second[0].words[-1].end + len(head) // 320


def test_a_search_that_runs_out_of_tokens_is_made_again_in_halves(checkpoints, searches, monkeypatch):
    monkeypatch.setattr(whisper_module, "_SHORTEST_RETRIED", 1.6)
    monkeypatch.setattr(checkpoints[True].network.config, "max_target_positions", 5)
    Whisper(checkpoints[True], CPU, 5, 5, "en").transcribe(babble(2))
    assert [each.ran_out for each in searches] == [True] * 3


def test_a_loop_is_given_up_early_only_where_its_text_would_not_be_used(checkpoints, searches, monkeypatch):
    monkeypatch.setattr(search_module, "_SHORTEST_LOOP", 0)
    monkeypatch.setattr(search_module, "_MOST_COMPRESSION", 0)  # so that any text is a loop
    monkeypatch.setattr(whisper_module, "_SHORTEST_RETRIED", 1.6)
    Whisper(checkpoints[True], CPU, 5, 5, "en").transcribe(babble(2))
    assert [max(len(beam.tokens) for beam in each.beams) > 1 for each in searches] == [False, True, True]


def test_attention_equals_transformers(checkpoints):
    checkpoint, tokens = checkpoints[True], torch.tensor([[261, 262, 64, 65, 256]])
    eager = transformers.WhisperForConditionalGeneration.from_pretrained(
        checkpoint.origin.path, attn_implementation="eager"
    )
    plain = eager(features_of(checkpoint, babble(2)), decoder_input_ids=tokens, output_attentions=True)
    decoder = CachedDecoder(checkpoint.network, plain.encoder_last_hidden_state)
    expected = [plain.cross_attentions[layer][:, head] for layer, head in ((0, 1), (1, 0))]
    assert_allclose(decoder.attention(tokens, {(1, 0), (0, 1)}, 100), torch.stack(expected), atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_the_path_is_the_best_of_all(seed):
    scores = np.random.default_rng(seed).normal(size=(4, 6))

    def total(starts):
        return sum(row[a : b + 1].sum() for row, (a, b) in zip(scores, pairwise([*starts, 5]), strict=True))

    paths = [[0, *later] for later in combinations_with_replacement(range(6), 3)]
    assert best_path(scores).tolist() == max(paths, key=total)


def test_words_take_the_times_of_their_tokens():
    pieces = [b" Ye", b"s", b",", b" \xe4\xbd", b"\xa0", "好".encode()]

    def spelling(tokens):
        return b"".join(pieces[token] for token in tokens).decode(errors="replace")

    words = timed_words(range(6), np.arange(0, 70, 10), spelling)
    assert words == [("Yes,", 0, 20), ("你", 30, 50), ("好", 50, 60)]
    powers = np.repeat([0, 1, 1e-4, 1, 0], [5, 30, 2, 8, 15])
    assert without_pauses(words, powers) == [("Yes,", 5, 20), ("你", 30, 45), ("好", 50, 60)]
