"""A LoRA folder scores as peft's own model does, or is refused."""

import json
import shutil
import sys

import pytest
import torch
from numpy.testing import assert_allclose

from cslm import InputError
from cslm.disk.guard import guarding
from cslm.disk.links import Origin, follow
from tests.cslm import samples

pytest.importorskip("peft")
import peft
import transformers
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

from tests.cslm.pretrained import tiny_models

LINES = [*samples.sentences(5, 4), "w1 w2", ""]

pytestmark = pytest.mark.filterwarnings("ignore:::peft")


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """An empty cache, and no network."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "hub"


@pytest.fixture
def adapter(tmp_path):
    return write_adapter(tiny_models.write("llama", tmp_path / "base"), tmp_path / "adapter")


def write_adapter(base, folder, auto=transformers.AutoModelForCausalLM, **settings):
    config = peft.LoraConfig(r=2, init_lora_weights=False, **settings)
    adapted = peft.get_peft_model(auto.from_pretrained(base), config)
    adapted.save_pretrained(folder, save_embedding_layers=False)
    return folder


def change_settings(adapter, **changes):
    path = adapter / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def assert_refused(adapter, cause):
    with pytest.raises(InputError, match=rf"\A.*{cause}.*; .*\Z"):
        samples.load(adapter)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("gpt2", {"task_type": "CAUSAL_LM"}),
        ("gpt2", {"target_modules": ["lm_head"]}),  # which is tied to the embeddings
        ("gpt2", {"target_modules": ["wte"]}),
        ("llama", {"use_dora": True, "modules_to_save": ["lm_head"]}),
    ],
)
def test_scores_equal_those_with_the_adapter_unmerged(kind, settings, tmp_path):
    base = tiny_models.write(kind, tmp_path / "base")
    adapter = write_adapter(base, tmp_path / "adapter", **settings)
    scores = samples.load(adapter).score(LINES)
    assert_allclose(scores, tiny_models.one_at_a_time(base, LINES, adapter=adapter), rtol=0, atol=1e-3)
    assert abs(scores - samples.load(base).score(LINES)).max() > 0.1


def test_the_base_tells_the_kind(tmp_path):
    base = tiny_models.write_masked("bert", tmp_path / "base")
    adapter = write_adapter(base, tmp_path / "adapter", transformers.AutoModelForMaskedLM)
    expected = tiny_models.one_token_at_a_time(base, LINES[-3:], adapter=adapter)
    assert_allclose(samples.load(adapter).score(LINES[-3:]), expected, rtol=0, atol=1e-3)


def test_an_adapter_and_its_base_may_be_beside_each_other_or_on_the_hub(adapter, hub):
    expected = samples.load(adapter).score(LINES)
    change_settings(adapter, base_model_name_or_path="base")
    assert_allclose(samples.load(adapter).score(LINES), expected)
    change_settings(adapter, base_model_name_or_path="someone/base")
    for name, commit in ("base", "a" * 40), ("adapter", "b" * 40):
        shutil.copytree(adapter.with_name(name), hub / f"models--someone--{name}/snapshots/{commit}")
        (hub / f"models--someone--{name}/refs").mkdir()
        (hub / f"models--someone--{name}/refs/main").write_text(commit)
    assert_allclose(samples.load(adapter).score(LINES), expected)
    fetched = samples.load("hf:someone/adapter")
    assert_allclose(fetched.score(LINES), expected)
    assert fetched.origin.hub_name == f"hf:someone/adapter@{'b' * 40}"


def test_a_link_to_an_adapter_holds_its_base_too(adapter, tmp_path):
    link = Origin(adapter).link_from(tmp_path)
    assert follow(link, tmp_path / "run.json") == adapter
    with (
        pytest.raises(InputError, match="would overwrite"),
        guarding([("model", adapter), ("out", tmp_path / "base/config.json")]),
    ):
        pass
    tiny_models.write("llama", tmp_path / "base", initializer_range=0.2)
    with pytest.raises(InputError, match="has changed"):
        follow(link, tmp_path / "run.json")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"base_model_name_or_path": "/gone/base"}, "base model /gone/base is missing"),
        ({"base_model_name_or_path": "someone/gone"}, "base model someone/gone is missing"),
        ({"base_model_name_or_path": None}, "names no base"),
        ({"peft_type": "PROMPT_TUNING"}, "only LoRA"),
        ({"task_type": "SEQ_CLS"}, "another task"),
        ({"target_modules": ["q_proj"]}, "the base lacks"),
        ({"target_modules": ["q_proj", "v_proj", "k_proj"]}, "it lacks"),
        ({"target_modules": ["c_attn"]}, "does not fit its base"),
        ({"r": 3}, "does not fit its base"),
    ],
)
def test_an_adapter_that_cannot_be_applied_is_refused(adapter, changes, cause):
    change_settings(adapter, **changes)
    assert_refused(adapter, cause)


def test_other_mistakes(adapter, monkeypatch):
    both = shutil.copytree(adapter, adapter.with_name("both"))
    assert_refused(tiny_models.write("llama", both), "may already include")
    expected, file = samples.load(adapter).score(LINES), adapter / "adapter_model.safetensors"
    weights = {name: each.clone() for name, each in load_file(file).items()}
    save_file({f"other.{name}": each for name, each in weights.items()}, file)
    assert_refused(adapter, "does not fit its base")
    file.unlink()
    assert_refused(adapter, "has no adapter_model")
    torch.save(weights, adapter / "adapter_model.bin")
    assert_refused(adapter, "only in a pickle")
    assert_allclose(samples.load(adapter, allow_pickle=True).score(LINES), expected)
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(InputError, match="pip install peft"):
        samples.load(adapter, allow_pickle=True)
