"""Seeded text that a network can learn, and recipes small enough to train in a second."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

import cslm
from cslm.text.ngrams import NGrams
from cslm.training.recipe import Recipe

PRESETS = ["paper", "default", "fast"]
KINDS = [
    *PRESETS,
    "blocks",
    "shortlist",
    "arpa",
    "arpa shortlist",
    "adapted paper",
    "adapted fast",
    "adapted arpa shortlist",
]
SHORTLIST = 40


def sentences(seed, count, *, size=2000, prefix="w", step=7):
    """Half the words follow from the one before, by `step`. The rest are drawn with a long tail."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, size + 1)
    drawn = iter(rng.choice(size, 12 * count, p=shares / shares.sum()).tolist())
    lines = []
    for length in rng.integers(2, 12, count):
        words = [next(drawn)]
        while len(words) < length:
            words.append((step * words[-1] + 1) % 20 if rng.random() < 0.5 else next(drawn))
        lines.append(" ".join(f"{prefix}{word}" for word in words))
    return lines


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


class Corpus(NamedTuple):
    train: Path
    dev: Path

    @classmethod
    def written(cls, folder, count, **style):
        train = write(folder / "train.txt", sentences(1, count, **style))
        return cls(train, write(folder / "dev.txt", sentences(2, 60, **style)))


def recipe(preset="fast", **changes):
    """The preset in all but its sizes."""
    full = Recipe.preset(preset)
    sizes = {"projections": [8, 12], "hidden": 16, "cuts": [30, 120] if full.cuts else [], "epochs": 1}
    return replace(full, **sizes | changes)


def train(corpus, out, ensemble=None, **options):
    """By default, of a single network on one core."""
    ensemble = ensemble or recipe(projections=[8])
    return cslm.train(*corpus, out, ensemble=ensemble, **{"device": "cpu", "threads": 1} | options)


def load(path, **options):
    return cslm.load(path, **{"device": "cpu", "threads": 1} | options)


def hypotheses(count):
    """Sentences with repeats, shared beginnings, unknown words, and one with no words."""
    lines = sentences(3, count)
    return [*lines, "", lines[0], f"{lines[1]} w0", "strange", "w1 <unk> étrange w2", " ".join(lines[:9])]


def contexts(model, count=40):
    """Contexts from text, random ones, and those of nothing but one marker."""
    vocabulary, width = model.vocabulary, model.order - 1
    seen = [(["<s>"] * width + line.split()[:4])[-width:] for line in sentences(1, count)]
    marked = [[marker] * width for marker in ("<unk>", "<s>", "</s>")]
    drawn = np.random.default_rng(0).integers(len(vocabulary), size=(count, width), dtype=np.int32)
    return np.vstack([*map(vocabulary.ids, seen + marked), drawn])


def distribution(model, contexts):
    """[contexts, vocabulary]: a word model's log probability of every word after each context."""
    size = len(model.vocabulary)
    rows, words = np.divmod(np.arange(len(contexts) * size, dtype=np.int32), size)
    return model.log_probs(NGrams(np.asarray(contexts, np.int32), rows, words)).reshape(-1, size)


def edit_manifest(folder, change):
    manifest = json.loads((folder / "model.json").read_bytes())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


def edit_arrays(path, change):
    """Change a stored file, and its checksum to match."""
    arrays = safetensors.numpy.load(path.read_bytes())
    path.write_bytes(safetensors.numpy.save(arrays | change(arrays)))
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    edit_manifest(path.parent, lambda manifest: manifest["sha256"].update({path.name: checksum}))


def make_extreme(folder, scale, shift):
    """Give each network logits whose exponentials are beyond float32."""

    def change(arrays):
        scaled = {"word_weight", "narrow.weight"} & arrays.keys()
        shifted = {name: arrays[name] + np.float32(shift) for name in ("word_bias", "class_bias")}
        return shifted | {name: arrays[name] * np.float32(scale) for name in scaled}

    for path in folder.glob("network*.safetensors"):
        edit_arrays(path, change)
