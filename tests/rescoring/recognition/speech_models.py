"""Tiny acoustic models with random weights."""

import json

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

LABELS = ["<pad>", "<s>", "</s>", "<unk>", "|", *"ABC"]
SPECIAL = "endoftext startoftranscript en fr translate transcribe startoflm startofprev nospeech notimestamps"
WINDOW_SECONDS = 2
MERGES = [("Ġ", "a"), ("Ġ", "b"), ("a", "b"), ("Ġa", "b")]


def write_ctc(folder, architecture=transformers.Wav2Vec2ForCTC):
    folder.mkdir(exist_ok=True)
    (folder / "vocab.json").write_text(json.dumps({label: number for number, label in enumerate(LABELS)}))
    config = transformers.Wav2Vec2Config(
        vocab_size=len(LABELS),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        conv_dim=(8, 8, 8),
        conv_stride=(5, 8, 8),
        conv_kernel=(10, 8, 8),
        num_conv_pos_embeddings=4,
        num_conv_pos_embedding_groups=2,
        initializer_range=1.0,
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        network = architecture(config)
    # As in wav2vec2-base-960h's own file.
    weights = {name: each for name, each in network.state_dict().items() if "masked_spec_embed" not in name}
    network.save_pretrained(folder, state_dict=weights)
    transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json").save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return folder


def write_whisper(folder, is_multilingual=True, seed=0):
    """It may write only a, b and spaces, and has several ways to spell them."""
    pieces = [
        *sorted(ByteLevel.alphabet()),
        *map("".join, MERGES),
        *(f"<|{name}|>" for name in SPECIAL.split()),
    ]
    ids = {piece: number for number, piece in enumerate(pieces)}
    (folder := folder.absolute()).mkdir(exist_ok=True)
    (folder / "vocab.json").write_text(json.dumps(ids))
    (folder / "merges.txt").write_text("#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in MERGES))
    tokenizer = transformers.WhisperTokenizer.from_pretrained(folder)
    tokenizer.add_special_tokens({"additional_special_tokens": [each for each in pieces if len(each) > 4]})
    end, start = ids["<|endoftext|>"], ids["<|startoftranscript|>"]
    marks = {"bos_token_id": end, "eos_token_id": end, "pad_token_id": end, "decoder_start_token_id": start}
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
    config = transformers.WhisperConfig(
        vocab_size=len(ids),
        d_model=16,
        max_source_positions=50 * WINDOW_SECONDS,
        max_target_positions=14,
        init_std=0.4,
        begin_suppress_tokens=None,
        **{f"{part}_{key}": size for part in ("encoder", "decoder") for key, size in sizes.items()},
        **marks,
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = transformers.WhisperForConditionalGeneration(config)
        torch.nn.init.normal_(network.proj_out.weight[end], std=0.4)  # as padding, it starts at 0
    allowed = {"a", "b", "Ġ", "<|endoftext|>", *map("".join, MERGES)}
    languages = {
        "lang_to_id": {name: ids[name] for name in ("<|en|>", "<|fr|>")},
        "task_to_id": {name: ids[f"<|{name}|>"] for name in ("transcribe", "translate")},
    }
    network.generation_config = transformers.GenerationConfig(
        max_length=14,
        is_multilingual=is_multilingual,
        no_timestamps_token_id=ids["<|notimestamps|>"],
        suppress_tokens=[number for piece, number in ids.items() if piece not in allowed],
        begin_suppress_tokens=[ids["Ġ"], end],
        **marks,
        **(languages if is_multilingual else {}),
    )
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    transformers.WhisperFeatureExtractor(chunk_length=WINDOW_SECONDS).save_pretrained(folder)
    return folder
