"""Tiny Hugging Face models with random weights, and the plainest way to score with one."""

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from tests.cslm import samples

END = "<|endoftext|>"
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
LLAMA = SIZES | {"intermediate_size": 48, "num_key_value_heads": 2}
KINDS = {
    "gpt2": SIZES | {"max_position_embeddings": 128},
    "llama": LLAMA,
    "mistral": LLAMA | {"sliding_window": 12},
    "bloom": SIZES,  # ALiBi
    "cohere": LLAMA,  # scales its logits
    "roberta": SIZES | {"intermediate_size": 48},  # reads in both directions
}


def write(kind, folder):
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(samples.sentences(0, 100), 300, special_tokens=[END], show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer, eos_token=END)
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.3, **tokens, **KINDS[kind])
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def one_at_a_time(name, lines):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    network = transformers.AutoModelForCausalLM.from_pretrained(name).eval()
    scores = []
    for line in lines:
        end = tokenizer.eos_token_id
        tokens = torch.tensor([end, *tokenizer.encode(line, split_special_tokens=True), end])
        with torch.no_grad():
            log_probs = network(tokens[None, :-1]).logits[0].double().log_softmax(1)
        scores.append(log_probs.gather(1, tokens[1:, None]).sum().item())
    return scores
