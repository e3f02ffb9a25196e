"""A pretrained model is right or refused: its weights, its kind, its tokeniser and its revision."""

import json
import math
import os
import shutil
import sys
from pathlib import Path

import pytest
import torch
from numpy.testing import assert_allclose

import cslm
from cslm import InputError
from cslm.disk.pretrained_files import scoring_files
from cslm.pretrained.checkpoint import read_checkpoint
from cslm.runtime.decisions import recorded_decisions
from cslm.text.sentences import Text
from tests.cslm import samples

pytest.importorskip("transformers")
import transformers
from huggingface_hub import constants, try_to_load_from_cache
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tests.cslm.pretrained import tiny_models

LINES = [*samples.sentences(5, 4), "w1 w2", ""]
TURNS = ("<|im_start|>", "<|im_end|>")


def assert_scores(folder, twin=None, decision=None, **frame):
    with recorded_decisions() as said:
        model = samples.load(folder)
    scores = model.score(LINES)
    assert_allclose(scores, tiny_models.one_at_a_time(twin or folder, LINES, **frame), rtol=0, atol=1e-3)
    assert [decision in line for line in said] == [True] * bool(decision)
    for line, words, score in zip(LINES, model.word_scores(LINES), scores, strict=True):
        assert [each.word for each in words] == [*line.split(), "</s>"]
        assert sum(each.log_prob for each in words) == pytest.approx(score, abs=1e-3)


def assert_refused(folder, cause):
    with pytest.raises(InputError, match=rf"\A.*{cause}.*; .*\Z"):
        samples.load(folder)


def change_weights(folder, change):
    save_file(change(load_file(folder / "model.safetensors")), folder / "new", {"format": "pt"})
    (folder / "new").replace(folder / "model.safetensors")


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
@pytest.mark.parametrize("prefix", ["", "_orig_mod.", "module.", "module._orig_mod.", "_orig_mod.module."])
def test_weights_saved_inside_a_wrapper_are_found(kind, prefix, tmp_path):
    plain = tiny_models.write(kind, tmp_path / "plain")
    wrapped = shutil.copytree(plain, tmp_path / "wrapped")
    change_weights(wrapped, lambda weights: {prefix + name: each for name, each in weights.items()})
    assert_scores(wrapped, plain, prefix and "wrapper")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda weights: {name: each for name, each in weights.items() if "lm_head" not in name}, "missing"),
        (lambda weights: {f"mine.{name}": each for name, each in weights.items()}, "missing weights"),
        (lambda weights: weights | {"model.norm.weight": torch.ones(3)}, "other shapes"),
        (lambda weights: weights | {"model.norm.weight": torch.full([32], math.nan)}, "NaN"),
    ],
)
def test_unsound_weights_are_refused(change, cause, tmp_path):
    change_weights(tiny_models.write("llama", tmp_path), change)
    assert_refused(tmp_path, cause)


def test_another_head_beside_the_model_does_no_harm(tmp_path):
    change_weights(
        tiny_models.write("llama", tmp_path), lambda weights: weights | {"value.bias": torch.ones(1)}
    )
    assert_scores(tmp_path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"n_layer": 1}, "more layers"),
        ({"n_layer": 3}, "missing weights"),
        ({"vocab_size": 400}, "other shapes"),
    ],
)
def test_a_config_that_is_not_the_weights_own_is_refused(changes, cause, tmp_path):
    change_config(tiny_models.write("gpt2", tmp_path), **changes)
    assert_refused(tmp_path, cause)


@pytest.mark.parametrize(
    ("kind", "auto", "cause"),
    [
        ("whisper", "AutoModelForSpeechSeq2Seq", "speech model"),
        ("whisper", "AutoModelForCausalLM", "speech model"),
        ("bart", "AutoModelForSequenceClassification", "another task"),
        ("bert", "AutoModel", "missing weights"),
        ("bert", "AutoModelForMaskedLM", "no mask token"),
        ("roberta", "AutoModelForCausalLM", "masked model"),
        ("gpt2", "AutoModelForSequenceClassification", "another task"),
    ],
)
def test_other_kinds_of_model_are_refused(kind, auto, cause, tmp_path):
    assert_refused(tiny_models.write(kind, tmp_path, auto=getattr(transformers, auto)), cause)


@pytest.mark.parametrize(("kind", "settings"), [("bert", {"is_decoder": True}), ("bart", {})])
def test_their_causal_variants_are_scored(kind, settings, tmp_path):
    assert_scores(tiny_models.write(kind, tmp_path, **settings))


@pytest.mark.parametrize("kind", ["gpt2", "llama", "gemma2", "xglm"])
def test_a_missing_tokeniser_is_not_made_up(kind, tmp_path):
    tiny_models.network(kind).save_pretrained(tmp_path)
    assert_refused(tmp_path, "has no tokeniser")


@pytest.mark.parametrize("size", [200, 2000])
def test_a_tokeniser_of_another_size_is_refused(size, tmp_path):
    assert_refused(tiny_models.write("gpt2", tmp_path, vocab_size=size), "does not fit")


def test_a_padded_vocabulary_and_a_stale_config_do_no_harm(tmp_path):
    assert_scores(tiny_models.write("gpt2", tmp_path, vocab_size=384, eos_token_id=77))


def test_a_model_may_have_many_spare_tokens_that_it_never_predicts(tmp_path):
    network = tiny_models.network("bert", vocab_size=2000, is_decoder=True)
    network.get_output_embeddings().bias.data[300:] = -30
    network.save_pretrained(tmp_path)
    tiny_models.tokenizer().save_pretrained(tmp_path)
    assert_scores(tmp_path)


def test_an_added_token_without_weights_is_refused_where_it_occurs(tmp_path):
    tokenizer = tiny_models.tokenizer()
    tokenizer.add_tokens([f"new{number}" for number in range(300)])
    assert_scores(tiny_models.write("gpt2", tmp_path, tokenizer))
    with pytest.raises(InputError, match="no weights for the token 'new299'"):
        samples.load(tmp_path).score(["w1 new299"])


def test_a_trained_model_tells_its_own_tokeniser_from_another_of_its_size(tmp_path):
    try:
        read_checkpoint("hf:distilbert/distilgpt2")
    except InputError as error:
        pytest.skip(str(error))
    source = Path(try_to_load_from_cache("distilbert/distilgpt2", "config.json")).parent
    for file in scoring_files(source):
        (shutil.copy if file.suffix == ".json" else os.symlink)(file, tmp_path / file.name)
    change_config(tmp_path, eos_token_id=2)
    samples.load(tmp_path)  # a stale config raises the doubt, and the model dispels it
    settings = json.loads((tmp_path / "tokenizer.json").read_text())
    ids = settings["model"]["vocab"]
    ids |= {token: (number + 7) % 50256 for token, number in ids.items() if number < 50256}
    (tmp_path / "tokenizer.json").write_text(json.dumps(settings))
    assert_refused(tmp_path, "does not fit")


@pytest.mark.parametrize("prefix", [tiny_models.END, "<b>", "<b> <c>"])
def test_a_sentence_starts_as_its_tokeniser_starts_it(prefix, tmp_path):
    tokenizer = tiny_models.tokenizer(["<b>", "<c>"], bos_token="<b>")
    special = [(tiny_models.END, 0), ("<b>", 1), ("<c>", 2)]
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(f"{prefix} $A", None, special)
    assert_scores(tiny_models.write("xglm", tmp_path, tokenizer), start=prefix.replace(" ", ""))


@pytest.mark.parametrize("turns", [TURNS, ("<speak>", "<over>")])
def test_a_chat_model_scores_a_line_of_plain_text(turns, tmp_path):
    template = "{{ messages[0].content }}".join(turns)
    tokenizer = tiny_models.tokenizer(turns, bos_token=turns[0], eos_token=turns[1], chat_template=template)
    assert_scores(tiny_models.write("llama", tmp_path, tokenizer), decision="chat model", end="\n")


def test_a_base_model_with_a_chat_template_keeps_its_end(tmp_path):
    tokenizer = tiny_models.tokenizer(TURNS, chat_template="".join([*TURNS, tiny_models.END]))
    assert_scores(tiny_models.write("llama", tmp_path, tokenizer))


def test_a_tokeniser_written_in_python_gives_word_scores(tmp_path):
    assert_scores(
        tiny_models.write("gpt2", tmp_path, transformers.ByT5Tokenizer(), vocab_size=384),
        start="</s>",
        end="</s>",
    )


def test_words_that_a_tokeniser_cannot_spell_are_unknown(tmp_path):
    words = Tokenizer(models.WordLevel({tiny_models.END: 0, "?": 1, "a": 2, "b": 3, "c": 4}, "?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token=tiny_models.END, unk_token="?"
    )
    model = samples.load(tiny_models.write("gpt2", tmp_path, tokenizer, vocab_size=16))
    assert model.score_text(Text.of(["a b", "a x-y b z"])).unknown_words.tolist() == [0, 2]
    report, [(first, _, end)] = model.perplexity(["a x"]), model.word_scores(["a x"])
    assert report.unknown_words == 1
    assert report.mixture.without_unknown == pytest.approx(math.exp(-(first.log_prob + end.log_prob) / 2))


def test_a_pinned_name_outlasts_a_new_commit(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repository, old, new = tmp_path / "models--someone--tiny", "a" * 40, "b" * 40
    folders = [
        tiny_models.write(kind, repository / "snapshots" / commit)
        for kind, commit in (("gpt2", old), ("llama", new))
    ]
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(old)
    pinned = samples.load("hf:someone/tiny").origin.hub_name
    assert pinned == f"hf:someone/tiny@{old}"
    (repository / "refs/main").write_text(new)
    assert_scores(pinned, folders[0])
    assert_scores("hf:someone/tiny", folders[1])
    assert samples.load(folders[0]).origin.hub_name is None


@pytest.mark.parametrize("shard_size", ["1GB", "40KB"])
def test_the_files_that_decide_the_scores(shard_size, tmp_path):
    tiny_models.network("llama").save_pretrained(tmp_path, max_shard_size=shard_size)
    tiny_models.tokenizer().save_pretrained(tmp_path)
    expected = sorted(path for path in tmp_path.iterdir() if path.name != "generation_config.json")
    for name in "README.md", "optimizer.pt", "training_args.bin", "trainer_state.json", "pytorch_model.bin":
        (tmp_path / name).touch()
    tiny_models.write("gpt2", tmp_path / "checkpoint-5")
    assert scoring_files(tmp_path) == expected


def test_a_pickle_is_opened_only_when_that_is_allowed(tmp_path):
    plain = tiny_models.write("gpt2", tmp_path / "plain")
    pickled = shutil.copytree(plain, tmp_path / "pickled")
    torch.save(load_file(plain / "model.safetensors"), pickled / "pytorch_model.bin")
    assert_scores(pickled)
    (pickled / "model.safetensors").unlink()
    assert_refused(pickled, "only in a pickle")
    assert_allclose(samples.load(pickled, allow_pickle=True).score(LINES), samples.load(plain).score(LINES))


def test_a_models_own_code_is_not_run(tmp_path):
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    change_config(tiny_models.write("gpt2", tmp_path), model_type="own", auto_map=classes)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert_refused(tmp_path, "code of its own")
    assert not (tmp_path / "ran").exists()


def test_a_model_too_large_for_memory_is_refused_by_its_config(tmp_path):
    change_config(tiny_models.write("llama", tmp_path), hidden_size=1 << 20, head_dim=1 << 18)
    assert_refused(tmp_path, r"need 2.64e\+04 GB of memory, and cpu has")


def test_a_name_that_cannot_be_fetched(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert_refused("hf:someone/absent", "cannot be loaded")


def test_other_mistakes(tmp_path, monkeypatch):
    (tiny_models.write("gpt2", tmp_path) / "model.safetensors").write_bytes(b"cut short")
    assert_refused(tmp_path, "cannot be loaded")
    (tmp_path / "config.json").write_text("{}")
    assert_refused(tmp_path, "cannot be loaded")
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match="pip install 'transformers"):
        samples.load(tmp_path)


def test_other_ways_to_name_a_model_are_told_the_right_one(tmp_path):
    folder = tiny_models.write("gpt2", tmp_path / "model")
    remedies = {
        "Qwen/Qwen2.5-0.5B": "write a hub's model as hf:NAME",
        "https://huggingface.co/someone/tiny": "write a hub's model as hf:NAME",
        "hf://someone/tiny": "write one as hf:distilbert/distilgpt2",
        "hf:./absent": "is no folder",
        f"{folder}/model.safetensors": "name its folder",
        f"{folder}/config.json": "name its folder",
    }
    for name, remedy in remedies.items():
        with pytest.raises(InputError, match=remedy):
            cslm.load(name)
    with pytest.raises(InputError, match=r"^GPT2LMHeadModel: .* save_pretrained and give that folder"):
        cslm.score(transformers.AutoModelForCausalLM.from_pretrained(folder), ["w1 w2"])


def test_a_clone_without_its_weights_is_told_so(tmp_path):
    tiny_models.write("gpt2", tmp_path)
    (tmp_path / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\nsize 3\n")
    assert_refused(tmp_path, "only a Git LFS pointer")
