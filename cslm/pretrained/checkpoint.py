"""Loads a Hugging Face model, and refuses one that transformers would load but that cannot score text."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from cslm.disk.files import FilePath
from cslm.disk.links import Origin
from cslm.disk.pretrained_files import HUB_PREFIX, is_hub_name, split_hub_name
from cslm.errors import InputError
from cslm.runtime.decisions import announce

# What torch.compile and DistributedDataParallel put into the names of the weights that they wrap.
_WRAPPERS = {r"_orig_mod\.": "", r"^module\.": ""}
_OTHER_TASK = re.compile(r"For(MaskedLM|\w+Classification|QuestionAnswering|MultipleChoice)$")
_NAME_ANOTHER = "name a model such as GPT-2"
_MOST_MADE_UP_TOKENS = 2  # for a folder without a tokeniser, transformers makes one up of special tokens


class Checkpoint(NamedTuple):
    network: Any
    tokenizer: Any
    origin: Origin  # its `hub_name` is hf:NAME@COMMIT


def read_checkpoint(path: FilePath) -> Checkpoint:
    """The network and the tokeniser of `hf:NAME` or of a folder. No code from the model is run."""
    origin = Origin(path)
    with _loading(path):
        from transformers import AutoConfig, AutoTokenizer

        name, commit = _resolved(path)
        options = {"revision": commit or "main", "trust_remote_code": False}
        if kind := _other_kind(AutoConfig.from_pretrained(name, **options)):
            raise InputError(
                f"{path}: is {kind}, and does not predict text from left to right on its own; {_NAME_ANOTHER}"
            )
        network = _network(path, name, options)
        try:
            tokenizer = AutoTokenizer.from_pretrained(name, **options)
        except Exception as error:
            raise InputError(
                f"{path}: has no tokeniser that loads ({_reason(error)}); save the model's own there, "
                "with its save_pretrained"
            ) from None
        _check_tokeniser(path, tokenizer, network)
    if commit:
        origin.hub_name = f"{HUB_PREFIX}{name}@{commit}"
    return Checkpoint(network, tokenizer, origin)


def misfit(path: FilePath, evidence: str) -> InputError:
    """The refusal of a tokeniser that is not the model's own."""
    return InputError(
        f"{path}: its tokeniser does not fit the model ({evidence}); save the tokeniser that the model was "
        "trained with there"
    )


def _check_tokeniser(path: FilePath, tokenizer: Any, network: Any) -> None:
    ids, added = set(tokenizer.get_vocab().values()), tokenizer.added_tokens_decoder
    special = {*tokenizer.all_special_ids, *(key for key in added if added[key].special)}
    if len(ids - special) <= _MOST_MADE_UP_TOKENS:
        raise InputError(f"{path}: has no tokeniser; save that there too, with its save_pretrained")
    # An added token that the model lacks, as for padding, does no harm until a sentence has it.
    if max(ids - added.keys(), default=0) >= (model_size := len(network.get_input_embeddings().weight)):
        raise misfit(path, f"it has {max(ids) + 1} tokens, and the model {model_size}")


@contextmanager
def _loading(path: FilePath) -> Iterator[None]:
    """Turn any failure into one line, and keep transformers' own tables and advice quiet meanwhile."""
    try:
        from transformers import logging
    except ImportError:
        raise InputError(
            f"{path}: needs the transformers package; add it with `pip install 'transformers>=4.56,<6'`"
        ) from None
    verbosity, hides_bars = (
        logging.get_verbosity(),
        logging.is_progress_bar_enabled() and not sys.stderr.isatty(),
    )
    if hides_bars:
        logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the hub and each format of weights have their own kinds
        remedy = "check the name, and the network" if is_hub_name(path) else "copy or save the model again"
        raise InputError(f"{path}: cannot be loaded ({_reason(error)}); {remedy}") from None
    finally:
        logging.set_verbosity(verbosity)
        if hides_bars:
            logging.enable_progress_bar()


def _reason(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]


def _resolved(path: FilePath) -> tuple[str, str | None]:
    """The name for transformers, and the commit that a hub's revision now stands for."""
    from transformers.utils import cached_file

    name, revision = split_hub_name(path) if is_hub_name(path) else (str(path), "")
    if Path(name).is_dir():
        return name, None
    config = cached_file(name, "config.json", revision=revision)
    if config is None:
        raise InputError(f"{path}: has no config.json; {_NAME_ANOTHER}")
    return name, Path(config).parent.name  # the cache keeps it in snapshots/COMMIT


def _other_kind(config: Any) -> str | None:
    """What the model is, if it is not causal. transformers would load a part of many such models."""
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING

    if hasattr(config, "num_mel_bins") or hasattr(config, "conv_stride"):
        return f"a speech model ({config.model_type})"
    if config.is_encoder_decoder:
        return f"an encoder-decoder model ({config.model_type})"
    is_decoder = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    if type(config) in MODEL_FOR_MASKED_LM_MAPPING and not is_decoder:
        return f"a masked model ({config.model_type})"
    if trained_as := next(filter(_OTHER_TASK.search, config.architectures or []), None):
        return f"trained for another task ({trained_as})"
    return (
        None
        if type(config) in MODEL_FOR_CAUSAL_LM_MAPPING
        else f"another kind of model ({config.model_type})"
    )


def _network(path: FilePath, name: str, options: dict[str, Any]) -> Any:
    from transformers import AutoModelForCausalLM

    options = options | {"dtype": "float32", "output_loading_info": True, "ignore_mismatched_sizes": True}
    network, report = AutoModelForCausalLM.from_pretrained(name, **options)
    is_wrapped = any(re.search(prefix, key) for key in report["unexpected_keys"] for prefix in _WRAPPERS)
    if is_wrapped:
        del network
        network, report = AutoModelForCausalLM.from_pretrained(name, key_mapping=_WRAPPERS, **options)
    if fault := _fault_in_weights(network, report):
        raise InputError(f"{path}: {fault}; save the whole model again, with its save_pretrained")
    if is_wrapped:
        announce(
            f"{path}: was saved inside a wrapper such as torch.compile, whose prefix is left off its weights"
        )
    return network


def _fault_in_weights(network: Any, report: dict[str, Any]) -> str | None:
    """What is wrong with them, if anything: transformers fills in missing weights, and drops surplus ones."""
    if missing := report["missing_keys"]:
        return f"has missing weights, which would be random ({_some(missing)})"
    if misshapen := [key if isinstance(key, str) else key[0] for key in report["mismatched_keys"]]:
        return f"has weights of other shapes than config.json gives them ({_some(misshapen)})"
    # Another head does no harm, and nor do the last layers of a model that also guesses further ahead.
    if not getattr(network.config, "num_nextn_predict_layers", 0):
        places = {_in_any_layer(network, key) for key, _ in network.named_parameters()}
        if surplus := [key for key in report["unexpected_keys"] if _in_any_layer(network, key) in places]:
            return f"has more layers than config.json says ({_some(surplus)})"
    return None


def _in_any_layer(network: Any, key: str) -> str:
    return re.sub(r"\.\d+\.", ".N.", key.removeprefix(f"{network.base_model_prefix}."))


def _some(keys: Any) -> str:
    return min(keys) + (f" and {len(keys) - 1} more" if len(keys) > 1 else "")
