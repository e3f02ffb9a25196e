"""A LoRA adapter (Hu et al., 2022), which peft adds to the weights of its base model."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from cslm.disk.files import FilePath
from cslm.disk.pretrained_files import ADAPTER_CONFIG, HUB_PREFIX, adapter_settings, local_base
from cslm.errors import InputError, first_line
from cslm.pretrained.places import Place
from cslm.runtime.decisions import announce

_TASKS = (None, "CAUSAL_LM", "SEQ_2_SEQ_LM")  # peft has no name for a masked model's
_ALPHA = 16  # an adapter is scaled by this over its rank, so that one learning rate suits any rank
_SAFE, _PICKLED = ("adapter_model.safetensors",), ("adapter_model.bin",)


@contextmanager
def using_peft(subject: FilePath) -> Iterator[Any]:
    """Yield the peft package, without its advice to programmers. A refusal names the `subject`."""
    try:
        import peft
    except ImportError:
        raise InputError(f"{subject}: LoRA needs the peft package; add it with `pip install peft`") from None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="peft")
        yield peft


def base_of(path: FilePath, adapter: Place, allow_pickle: bool) -> Place:
    """The model that the adapter was trained on. An adapter that cannot be used is refused first."""
    file = adapter.file(ADAPTER_CONFIG)
    settings = adapter_settings(file)
    if (method := settings.get("peft_type")) != "LORA":
        raise InputError(f"{path}: is a {method} adapter, and only LoRA is read; name the merged model")
    if (task := settings.get("task_type")) not in _TASKS:
        raise InputError(f"{path}: is trained for another task ({task}); name a language model's adapter")
    if not adapter.has(*_SAFE, *_PICKLED):
        raise InputError(f"{path}: has no {_SAFE[0]}; save the adapter again, with its save_pretrained")
    adapter.keeps_safetensors(_SAFE, _PICKLED, allow_pickle)
    with using_peft(path):
        pass  # before a base is downloaded
    remedy = f'give its folder or its name on the hub as "base_model_name_or_path" in {ADAPTER_CONFIG}'
    if not (name := settings.get("base_model_name_or_path")):
        raise InputError(f"{path}: is an adapter that names no base model; {remedy}")
    if not adapter.commit and (folder := local_base(file.parent)):
        if folder.resolve() != Path(name).resolve():
            announce(f"{path}: its base model {name} is taken from {folder}")
        return Place(str(folder))
    try:
        return Place.of(f"{HUB_PREFIX}{name}@{settings.get('revision') or 'main'}")
    except Exception as error:  # the hub has many kinds
        cause = "no such folder" if name.startswith(("/", ".")) else first_line(error)
        raise InputError(f"{path}: its base model {name} is missing ({cause}); {remedy}") from None


def merged(path: FilePath, adapter: Place, network: Any) -> Any:
    """The base's `network`, with the adapter added to its weights."""
    frozen = {name for name, values in network.named_parameters() if not values.requires_grad}
    with using_peft(path) as peft, torch.random.fork_rng([]):
        config = peft.LoraConfig.from_pretrained(adapter.name, revision=adapter.commit)
        try:
            adapted = peft.PeftModel(network, config)
            report = adapted.load_adapter(
                adapter.name, "default", torch_device="cpu", revision=adapter.commit
            )
        except (RuntimeError, ValueError) as error:
            raise _misfit(path, " ".join(str(error).split())[:200]) from None
        # peft goes on without these, and the scores would be those of the base, or of half an adapter.
        if keys := report.missing_keys or report.unexpected_keys:
            raise _misfit(path, f"{'it' if report.missing_keys else 'the base'} lacks {min(keys)}")
        for layer in adapted.modules():
            if isinstance(layer, peft.tuners.lora.LoraLayer):  # merging must not change a weight's tied twin
                base = layer.get_base_layer()
                if _is_tied(network, getattr(base, "weight", None)):
                    base.weight = torch.nn.Parameter(base.weight.detach().clone())
                    network.config.tie_word_embeddings = False
        network = adapted.merge_and_unload()
    for name, values in network.named_parameters():  # peft has frozen them, and they may be fine-tuned
        values.requires_grad_(name not in frozen)
    return network


def with_new_adapter(network: Any, rank: int, seed: int) -> Any:
    """The causal `network`, frozen, with an adapter on each linear layer but the output's."""
    with using_peft(f"lora={rank}") as peft, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        config = peft.LoraConfig(
            r=rank, lora_alpha=_ALPHA, target_modules="all-linear", task_type="CAUSAL_LM"
        )
        return peft.get_peft_model(network, config)


def _is_tied(network: Any, weight: Any) -> bool:
    return sum(each is weight for _, each in network.named_parameters(remove_duplicate=False)) > 1


def _misfit(path: FilePath, evidence: str) -> InputError:
    return InputError(
        f"{path}: does not fit its base model ({evidence}); name the model that it was trained on in "
        f"{ADAPTER_CONFIG}"
    )
