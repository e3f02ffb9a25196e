"""Loads a Hugging Face model, and refuses one that transformers would load but that cannot score text."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

import torch

from cslm.disk.files import FilePath
from cslm.disk.links import Origin
from cslm.disk.pretrained_files import (
    ADAPTER_CONFIG,
    PICKLED_WEIGHTS,
    SAFE_WEIGHTS,
    TUNING_MANIFEST,
    is_hub_name,
)
from cslm.errors import InputError, first_line, one_line_if_out_of_memory
from cslm.options import LoadOptions
from cslm.pretrained.adapters import base_of, merged
from cslm.pretrained.places import Place
from cslm.pretrained.weight_type import weight_type
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import announce
from cslm.text.units import AS_WRITTEN, SWITCHES, Units

# What torch.compile and DistributedDataParallel put into the names of the weights that they wrap.
_WRAPPERS = {r"_orig_mod\.": "", r"^module\.": ""}
_OTHER_TASK = re.compile(r"For(\w+Classification|QuestionAnswering\w*|MultipleChoice)$")
_ONLY_FOR_TRAINING = ".masked_spec_embed"  # stands for masked frames, and wav2vec2's own files lack it
_MOST_MADE_UP_TOKENS = 2  # for a folder without a tokeniser, transformers makes one up of special tokens
_TOO_LARGE = "does not fit in memory; allow the job more, or name a smaller model"
_LFS_POINTER = b"version https://git-lfs"
_CPU, _USUAL_LOADING = Compute("cpu", 1), LoadOptions()


class Kind(Enum):
    """What a model predicts. Each value names the class of transformers that loads it."""

    CAUSAL = "AutoModelForCausalLM"
    MASKED = "AutoModelForMaskedLM"
    ENCODER_DECODER = "AutoModelForSeq2SeqLM"
    CTC = "AutoModelForCTC"
    WHISPER = "AutoModelForSpeechSeq2Seq"


KindOf = Callable[[FilePath, Any], Kind]  # takes a model's name and config, and refuses an unwanted kind


class Checkpoint(NamedTuple):
    network: Any  # still on the CPU
    tokenizer: Any
    origin: Origin  # its `hub_name` is hf:NAME@COMMIT
    kind: Kind
    place: Place | None  # where the network's weights are as they stand; None if an adapter has changed them
    units: Units  # the switches under which it was fine-tuned here
    feature_extractor: Any = None  # which prepares the audio for a speech model


def read_checkpoint(
    path: FilePath,
    compute: Compute = _CPU,
    options: LoadOptions = _USUAL_LOADING,
    kind_of: KindOf | None = None,
) -> Checkpoint:
    """The network and the tokeniser of `hf:NAME` or of a folder, in the precision that suits `compute`.

    An adapter is merged into its base. No code from the model is run. Without `kind_of`, only the
    kinds that score text are taken.
    """
    origin = Origin(path)
    with _loading(path):
        place = Place.of(path)
        is_adapter = place.has(ADAPTER_CONFIG)
        base = base_of(path, place, options.allow_pickle) if is_adapter else place
        if is_adapter and (base.has(ADAPTER_CONFIG) or place.has(*SAFE_WEIGHTS, *PICKLED_WEIGHTS)):
            raise InputError(
                f"{path}: has an adapter and a model that may already include one; keep the adapter and its "
                "plain base in two folders, or keep only the merged model"
            )
        kind, network = _network(
            f"{path}: its base {base.name}" if is_adapter else path, base, compute, options, kind_of or _kind
        )
        if is_adapter:
            network = merged(path, place, network)
        tokenizer = _tokenizer(path, base if is_adapter and not place.has("tokenizer_config.json") else place)
        if kind is not Kind.CTC:  # which reads no tokens
            _check_tokeniser(path, tokenizer, network)
        is_speech = kind in (Kind.CTC, Kind.WHISPER)
        extractor = _feature_extractor(path, place, base) if is_speech else None
        units = _recorded_units(path, place)
    origin.hub_name = place.pinned_name or origin.hub_name
    return Checkpoint(network, tokenizer, origin, kind, None if is_adapter else place, units, extractor)


def misfit(path: FilePath, evidence: str) -> InputError:
    """The refusal of a tokeniser that is not the model's own."""
    return InputError(
        f"{path}: its tokeniser does not fit the model ({evidence}); save the tokeniser that the model was "
        "trained with there"
    )


def _recorded_units(path: FilePath, place: Place) -> Units:
    """No checksum is compared, since a fine-tuned folder may be changed as any other Hugging Face one."""
    if not place.has(TUNING_MANIFEST.name):
        return AS_WRITTEN
    text = place.file(TUNING_MANIFEST.name).read_bytes()
    recorded = TUNING_MANIFEST.decoded(text, path, TUNING_MANIFEST.name)["units"]
    return Units(**{name: recorded.get(name) for name in SWITCHES})


def _tokenizer(path: FilePath, place: Place) -> Any:
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(place.name, **place.keywords)
    except ImportError as error:  # as for Marian's, which needs sentencepiece
        raise InputError(f"{path}: its tokeniser needs a package ({first_line(error)}); install it") from None
    except Exception as error:
        raise InputError(
            f"{path}: has no tokeniser that loads ({first_line(error)}); save the model's own there, with "
            "its save_pretrained"
        ) from None


def _feature_extractor(path: FilePath, *places: Place) -> Any:
    from transformers import AutoFeatureExtractor

    for place in places:
        if place.has("preprocessor_config.json", "processor_config.json"):
            return AutoFeatureExtractor.from_pretrained(place.name, **place.keywords)
    raise InputError(
        f"{path}: has no preprocessor_config.json; save its processor there, with save_pretrained"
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
def quiet_transformers(path: FilePath) -> Iterator[None]:
    """Keep transformers' own tables and advice quiet. If it is missing, the refusal names `path`."""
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
    finally:
        logging.set_verbosity(verbosity)
        if hides_bars:
            logging.enable_progress_bar()


@contextmanager
def _loading(path: FilePath) -> Iterator[None]:
    """Turn any failure into one line."""
    try:
        with quiet_transformers(path), one_line_if_out_of_memory(f"{path}: {_TOO_LARGE}"):
            yield
    except InputError:
        raise
    except Exception as error:  # the hub and each format of weights have their own kinds
        if "trust_remote_code" in str(error):
            raise InputError(
                f"{path}: needs code of its own, which is never run; upgrade transformers, or open the "
                "model yourself and give a function that scores with it"
            ) from None
        if pointer := next(filter(_is_lfs_pointer, Path(path).glob("*.safetensors")), None):
            raise InputError(
                f"{path}: {pointer.name} is only a Git LFS pointer; run `git lfs pull` there"
            ) from None
        remedy = "check the name, and the network" if is_hub_name(path) else "copy or save the model again"
        raise InputError(f"{path}: cannot be loaded ({first_line(error)}); {remedy}") from None


def _is_lfs_pointer(path: Path) -> bool:
    """Whether it is what `git clone` leaves for a large file, where Git LFS is not installed."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(_LFS_POINTER)) == _LFS_POINTER
    return False


def _kind(path: FilePath, config: Any) -> Kind:
    """transformers would load a part of many other models as one of these kinds, so they are refused here."""
    import transformers

    def refusal(what: str) -> InputError:
        return InputError(f"{path}: is {what}, and does not score text; name a model such as GPT-2 or BERT")

    if hasattr(config, "num_mel_bins") or hasattr(config, "conv_stride"):
        raise refusal(f"a speech model ({config.model_type})")
    trained_as = config.architectures or []
    if other := next(filter(_OTHER_TASK.search, trained_as), None):
        raise refusal(f"trained for another task ({other})")
    is_decoder = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    if config.is_encoder_decoder:
        if type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
            return Kind.ENCODER_DECODER
    elif type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not is_decoder:
        if any(name.endswith(("ForCausalLM", "BertLMHeadModel")) for name in trained_as):
            raise refusal(f"a masked model that was trained as a causal one ({trained_as[0]})")
        return Kind.MASKED
    elif type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return Kind.CAUSAL
    raise refusal(f"another kind of model ({config.model_type})")


def _network(
    path: FilePath, place: Place, compute: Compute, options: LoadOptions, kind_of: KindOf
) -> tuple[Kind, Any]:
    import transformers

    config = transformers.AutoConfig.from_pretrained(place.name, **place.keywords)
    kind = kind_of(path, config)
    auto = getattr(transformers, kind.value)
    with torch.device("meta"):
        outline = auto.from_config(config, trust_remote_code=False)
    keywords = place.keywords | {
        "use_safetensors": place.keeps_safetensors(SAFE_WEIGHTS, PICKLED_WEIGHTS, options.allow_pickle),
        "dtype": weight_type(path, outline, compute, options.precision),
        "output_loading_info": True,
        "ignore_mismatched_sizes": True,
    }
    network, report = auto.from_pretrained(place.name, **keywords)
    is_wrapped = any(re.search(prefix, key) for key in report["unexpected_keys"] for prefix in _WRAPPERS)
    if is_wrapped:
        del network
        network, report = auto.from_pretrained(place.name, key_mapping=_WRAPPERS, **keywords)
    if fault := _fault_in_weights(network, report):
        raise InputError(f"{path}: {fault}; save the whole model again, with its save_pretrained")
    if is_wrapped:
        announce(
            f"{path}: was saved inside a wrapper such as torch.compile, whose prefix is left off its weights"
        )
    return kind, network


def _fault_in_weights(network: Any, report: dict[str, Any]) -> str | None:
    """What is wrong with them, if anything: transformers fills in missing weights, and drops surplus ones."""
    if missing := [key for key in report["missing_keys"] if not key.endswith(_ONLY_FOR_TRAINING)]:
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
