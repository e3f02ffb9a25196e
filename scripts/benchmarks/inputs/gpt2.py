"""A model with the sizes of distilgpt2 and random weights, which takes as long to score with."""

import json
from pathlib import Path

import torch

_END = "<|endoftext|>"
_TOKENS, _LAYERS, _HEADS, _HEAD_SIZE = 50257, 6, 12, 64
_BYTES = 256


def write_random_gpt2(text: Path, folder: Path, share: float) -> Path:
    """Save it in `folder`, with a tokeniser learned from `text`. A `share` below 1 shrinks it."""
    import transformers
    from tokenizers import ByteLevelBPETokenizer, Tokenizer

    size, heads = max(2 * _BYTES, round(share * _TOKENS)), max(1, round(share * _HEADS))
    pieces = ByteLevelBPETokenizer()
    pieces.train([str(text)], size, special_tokens=[_END], show_progress=False)
    # The text has too few words, so tokens that never occur fill up the vocabulary.
    saved = json.loads(pieces.to_str())
    vocabulary = saved["model"]["vocab"]
    vocabulary |= {f"<spare{token}>": token for token in range(len(vocabulary), size)}
    tokenizer = Tokenizer.from_str(json.dumps(saved))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token=_END).save_pretrained(folder)

    sizes = {"vocab_size": size, "n_layer": _LAYERS, "n_head": heads, "n_embd": heads * _HEAD_SIZE}
    torch.manual_seed(0)
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return folder
