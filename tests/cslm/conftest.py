from functools import cache

import pytest

from cslm.backoff.arpa_writing import write_arpa
from cslm.backoff.estimation import estimate_backoff
from cslm.text.sentences import Text
from tests.cslm import samples
from tests.cslm.twin import Twin


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    """For tests that train a model of their own."""
    return samples.Corpus.written(tmp_path_factory.mktemp("small"), 100)


@pytest.fixture(scope="session")
def new_corpus(tmp_path_factory):
    """Another domain: new words, and old ones in new sequences."""
    folder = tmp_path_factory.mktemp("new")
    texts = (samples.sentences(seed, 200, size=150, step=3) for seed in (4, 5))
    train, dev = ([line.replace("w1", "new") for line in lines] for lines in texts)
    return samples.Corpus(samples.write(folder / "train.txt", train), samples.write(folder / "dev.txt", dev))


@pytest.fixture(scope="session")
def other_arpa(tmp_path_factory):
    """It lacks some words of the corpora, common ones too, and has words of its own."""
    path = tmp_path_factory.mktemp("arpa") / "other.arpa"
    lines = [line.replace("w3", "other") for line in samples.sentences(6, 300)]
    write_arpa(estimate_backoff(Text.of(lines), 3), path)
    return path


@pytest.fixture(scope="session")
def model_of(tiny_model, small_corpus, new_corpus, other_arpa, tmp_path_factory):
    """The folder of each of `samples.KINDS`, trained on first use."""

    @cache
    def trained(kind):
        if kind in samples.PRESETS:
            return tiny_model(kind)
        if kind == "shortlist":
            return tiny_model("default", samples.SHORTLIST)
        folder = tmp_path_factory.mktemp("kind") / "model"
        if kind.startswith("adapted "):
            samples.train(new_corpus, folder, samples.recipe(epochs=2), init=trained(kind.split(" ", 1)[1]))
            return folder
        changes, backoff = {
            "arpa": ({}, other_arpa),
            "arpa shortlist": ({"shortlist": samples.SHORTLIST, "order": 2}, other_arpa),
            "blocks": ({"blocks": 2, "activation": "tanh", "tied": False, "precision": "bf16"}, None),
        }[kind]
        samples.train(small_corpus, folder, samples.recipe(projections=[8], **changes), backoff=backoff)
        return folder

    return trained


@pytest.fixture(scope="session")
def twin_of(model_of):
    return cache(lambda kind: Twin(model_of(kind)))
