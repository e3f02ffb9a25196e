"""Lists from a mock recogniser with habits: some words are never right in any of its hypotheses."""

import json
from pathlib import Path
from random import Random

from rescoring.sample.grammar import sentence

HABITS = {"castle": "cast all", "please": "police", "would": "wood", "hotel": "motel"}
_SLIPS = {"a": "the", "the": "a", "to": "two", "is": "as", "for": "four"}


def utterances(count, seed=0, habits=HABITS):
    """Entries of a HyPoradise file, of distinct sentences."""
    random, said = Random(seed), {}
    while len(said) < count:
        said[sentence(random)] = None
    return [_entry(text, random, habits) for text in said]


def _entry(said, random, habits):
    words = [habits.get(word, word) for word in said.split()]
    heard = [" ".join(_SLIPS.get(w, w) if random.random() < 0.2 else w for w in words) for _ in range(4)]
    return {"input": heard, "output": said, "score": sorted((-random.random() for _ in heard), reverse=True)}


def save(path, entries):
    Path(path).write_text(json.dumps(entries))
    return Path(path)
