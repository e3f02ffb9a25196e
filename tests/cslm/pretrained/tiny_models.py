"""Tiny Hugging Face models with random weights, and the plainest way to score with one."""

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from tests.cslm import samples

END = "<|endoftext|>"
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
LLAMA = SIZES | {"intermediate_size": 48, "num_key_value_heads": 2}
GEMMA = LLAMA | {"head_dim": 8, "sliding_window": 12}
ENCODER = SIZES | {"intermediate_size": 48}
TWO_PARTS = {"d_model": 32} | {
    f"{part}_{key}": 2 for part in ("encoder", "decoder") for key in ("layers", "attention_heads", "ffn_dim")
}
KINDS = {
    "gpt2": SIZES | {"max_position_embeddings": 128},
    "llama": LLAMA,
    "mistral": LLAMA | {"sliding_window": 12},
    "bloom": SIZES,  # ALiBi
    "cohere": LLAMA,  # scales its logits
    "gemma2": GEMMA | {"final_logit_softcapping": 2.0},
    "gemma3": {"text_config": GEMMA, "vision_config": ENCODER | {"image_size": 28, "patch_size": 14}},
    "gpt_neo": SIZES | {"attention_types": [[["global", "local"], 1]], "window_size": 12},
    "xglm": SIZES | {"ffn_dim": 48},
    "mpt": SIZES | {"max_seq_len": 128},
    "roberta": ENCODER,  # reads in both directions
    "bert": ENCODER,
    "bart": TWO_PARTS,
    "marian": TWO_PARTS | {"decoder_start_token_id": 0},
    "whisper": TWO_PARTS,
}


def tokenizer(special=(), size=300, **options):
    pieces = ByteLevelBPETokenizer()
    special = [END, *special]
    pieces.train_from_iterator(samples.sentences(0, 100), size, special_tokens=special, show_progress=False)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, **{"eos_token": END} | options
    )


def network(kind, auto=transformers.AutoModelForCausalLM, **changes):
    tokens = {"vocab_size": 300, "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
    settings = tokens | {"initializer_range": 0.3} | KINDS[kind] | changes
    if "text_config" in settings:
        settings["text_config"] = settings["text_config"] | tokens | {"initializer_range": 0.3}
    torch.manual_seed(0)
    return auto.from_config(transformers.AutoConfig.for_model(kind, **settings))


def write(kind, folder, its_tokenizer=None, **changes):
    network(kind, **changes).save_pretrained(folder)
    (its_tokenizer or tokenizer()).save_pretrained(folder)
    return folder


def one_at_a_time(name, lines, start=END, end=END):
    """`start` and `end` are spelled out."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32").eval()
    start, end = (tokenizer.encode(text, add_special_tokens=False) for text in (start, end))
    scores = []
    for line in lines:
        inner = tokenizer.encode(line, add_special_tokens=False, split_special_tokens=True)
        tokens = torch.tensor([*start, *inner, *end])
        with torch.no_grad():
            log_probs = network(tokens[None, :-1]).logits[0].double().log_softmax(1)
        scores.append(log_probs.gather(1, tokens[1:, None])[len(start) - 1 :].sum().item())
    return scores
