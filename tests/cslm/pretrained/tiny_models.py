"""Tiny Hugging Face models with random weights, and the plainest way to score with one."""

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer, processors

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
    "mbart": TWO_PARTS,
    "m2m_100": TWO_PARTS | {"decoder_start_token_id": 0},
    "t5": {
        "d_model": 32,
        "d_kv": 8,
        "d_ff": 48,
        "num_layers": 2,
        "num_heads": 4,
        "decoder_start_token_id": 0,
    },
    "distilbert": SIZES | {"hidden_dim": 48},
    "mobilebert": ENCODER
    | {"embedding_size": 16, "intra_bottleneck_size": 16},  # never calls its output layer
}


def tokenizer(special=(), size=300, **options):
    pieces = ByteLevelBPETokenizer()
    special = [END, *special]
    pieces.train_from_iterator(samples.sentences(0, 100), size, special_tokens=special, show_progress=False)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, **{"eos_token": END} | options
    )


def framing_tokenizer(frame="<s> $A </s>", **options):
    """It puts special tokens around a text, as those of masked and encoder-decoder models do."""
    framing = tokenizer(["<s>", "</s>", "<mask>"], 270, **{"mask_token": "<mask>"} | options)
    special = [("<s>", 1), ("</s>", 2)]
    framing.backend_tokenizer.post_processor = processors.TemplateProcessing(frame, None, special)
    return framing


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


def write_masked(kind, folder, its_tokenizer=None, **changes):
    auto = transformers.AutoModelForMaskedLM
    return write(kind, folder, its_tokenizer or framing_tokenizer(), auto=auto, **changes)


def write_encoder_decoder(kind, folder, its_tokenizer=None, **changes):
    auto, changes = transformers.AutoModelForSeq2SeqLM, {"init_std": 0.3} | changes
    return write(kind, folder, its_tokenizer or framing_tokenizer("$A </s>"), auto=auto, **changes)


def _opened(auto, name, adapter=None):
    """Any adapter stays unmerged."""
    network = auto.from_pretrained(name, dtype="float32")
    if adapter:
        import peft

        network = peft.PeftModel.from_pretrained(network, adapter)
    return network.eval()


@torch.no_grad()
def one_token_at_a_time(name, lines, room=10**6, adapter=None):
    """Pseudo-log-likelihoods. Besides its frame of two, a token sees the `room` tokens around it."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    network = _opened(transformers.AutoModelForMaskedLM, name, adapter)
    scores = []
    for line in lines:
        encoded, total = tokenizer(line, split_special_tokens=True), 0.0
        (first, *tokens, last), words = encoded["input_ids"], encoded.word_ids()[1:-1]
        for place, token in enumerate(tokens):
            masked = [
                tokenizer.mask_token_id if other >= place and words[other] == words[place] else tokens[other]
                for other in range(len(tokens))
            ]
            start = max(0, min(place - room // 2, len(tokens) - room))
            logits = network(torch.tensor([[first, *masked[start : start + room], last]])).logits
            total += logits[0, 1 + place - start].double().log_softmax(0)[token].item()
        scores.append(total)
    return scores


@torch.no_grad()
def one_pair_at_a_time(name, lines, sources):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    network = _opened(transformers.AutoModelForSeq2SeqLM, name)
    scores = []
    for line, source in zip(lines, sources, strict=True):
        pair = tokenizer(source, text_target=line, split_special_tokens=True, return_tensors="pt")
        logits = network(input_ids=pair["input_ids"], labels=pair["labels"]).logits[0]
        scores.append(logits.double().log_softmax(1).gather(1, pair["labels"].T).sum().item())
    return scores


def one_at_a_time(name, lines, start=END, end=END, adapter=None):
    """`start` and `end` are spelled out."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    network = _opened(transformers.AutoModelForCausalLM, name, adapter)
    start, end = (tokenizer.encode(text, add_special_tokens=False) for text in (start, end))
    scores = []
    for line in lines:
        inner = tokenizer.encode(line, add_special_tokens=False, split_special_tokens=True)
        tokens = torch.tensor([*start, *inner, *end])
        with torch.no_grad():
            log_probs = network(tokens[None, :-1]).logits[0].double().log_softmax(1)
        scores.append(log_probs.gather(1, tokens[1:, None])[len(start) - 1 :].sum().item())
    return scores
