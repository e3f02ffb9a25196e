import math
import shutil
import sys
from functools import cache
from random import Random

import pytest
from numpy.testing import assert_allclose

from cslm import InputError
from cslm.causal.prefixes import Tree, cut_into_trees
from cslm.text import Text
from tests.cslm import samples

pytest.importorskip("transformers")
from tests.cslm import pretrained

FIRST = samples.sentences(5, 25)
LINES = [
    *FIRST,
    *(f"{line} w1" for line in FIRST),
    *(line.replace("w1", "w2") for line in FIRST),
    *("", FIRST[0], "é 中", f"w1 {pretrained.END} w2"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return cache(lambda kind: pretrained.write(kind, tmp_path_factory.mktemp(kind)))


@pytest.mark.parametrize(
    ("kind", "shares"),
    [("gpt2", True), ("llama", True), ("mistral", True), ("bloom", False), ("cohere", False)],
)
def test_scores_equal_those_of_one_sentence_at_a_time(folder, kind, shares):
    model = samples.load(folder(kind), threads=2)
    assert_allclose(model.score(LINES), pretrained.one_at_a_time(folder(kind), LINES), rtol=0, atol=1e-3)
    assert model.transformer.shares_prefixes == shares


def test_distilgpt2_by_name():
    name = "distilbert/distilgpt2"
    try:
        model = samples.load(f"hf:{name}")
    except InputError as error:
        pytest.skip(str(error))
    lines = ["he hoped there would be stew", "he hoped there would be stew for dinner", "he hope there", ""]
    assert_allclose(model.score(lines), pretrained.one_at_a_time(name, lines), rtol=0, atol=1e-3)
    assert model.transformer.shares_prefixes


@pytest.mark.parametrize("seed", range(10))
def test_a_tree_has_a_node_for_each_prefix_and_keeps_to_its_size(seed):
    random = Random(seed)
    inner = {tuple(random.choices((1, 2, 3), k=random.randint(0, 6))) for _ in range(40)}
    sequences = [[0, *tokens, 0] for tokens in sorted(inner)]
    cuts = cut_into_trees(sequences, 15)
    assert [tokens for cut in cuts for tokens in sequences[cut]] == sequences
    for part in (sequences[cut] for cut in cuts):
        tree = Tree.of(part)
        prefixes = [tokens[:end] for tokens in part for end in range(1, len(tokens))]
        assert [tree.tokens[tree.sees[row]].tolist() for row in tree.rows] == prefixes
        assert len(tree.tokens) == len(set(map(tuple, prefixes))) <= 15


def test_words_and_next_tokens(folder):
    model = samples.load(folder("gpt2"))
    for line, words, score in zip(LINES, model.word_scores(LINES), model.score(LINES), strict=True):
        assert [each.word for each in words] == [*line.split(), "</s>"]
        assert sum(each.log_prob for each in words) == pytest.approx(score, abs=1e-3)
    following = model.next_words("w1 w2")
    assert sum(map(math.exp, following.values())) == pytest.approx(1)
    assert following[pretrained.END] == pytest.approx(model.word_scores(["w1 w2"])[0][-1].log_prob, abs=1e-3)


def test_markers_are_not_added_twice(folder):
    assert_allclose(*samples.load(folder("gpt2")).score(["<s> w1  w2 </s>", "w1 w2"]))


@pytest.mark.parametrize(
    ("text", "key"), [("THE DOOR", "lowercase"), ("do@@ or", "join_subwords"), ("it &apos;s", "unescape")]
)
def test_text_unlike_prose_is_noticed(folder, text, key):
    model = samples.load(folder("gpt2"))
    assert f"give {key}=true" in model.mismatch(Text.of([text]))
    assert model.mismatch(Text.of(["I saw the door"])) is None


def test_mistakes(folder, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="takes 127 tokens at most"):
        samples.load(folder("gpt2")).score(["w1 " * 200])
    with pytest.raises(InputError, match="does not predict text from left to right"):
        samples.load(folder("roberta"))
    with pytest.raises(InputError, match=r"has no tokeniser|cannot be loaded"):
        samples.load(
            shutil.copytree(folder("gpt2"), tmp_path / "bare", ignore=shutil.ignore_patterns("token*"))
        )
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(InputError, match="cannot be loaded"):
        samples.load(tmp_path)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match="pip install 'transformers"):
        samples.load(folder("gpt2"))
