import math
import re
from functools import cache
from random import Random

import pytest
import torch
from numpy.testing import assert_allclose

import cslm
from cslm import InputError
from cslm.pretrained.prefixes import Forest, cut_into_trees
from cslm.pretrained.windows import sliding_windows
from cslm.runtime.decisions import recorded_decisions
from cslm.text.sentences import Text
from cslm.text.units import Units
from tests.cslm import samples

pytest.importorskip("transformers")
import transformers

from tests.cslm.pretrained import tiny_models

FIRST = samples.sentences(5, 25)
LINES = [
    *FIRST,
    *(f"{line} w1" for line in FIRST),
    *(line.replace("w1", "w2") for line in FIRST),
    *("", FIRST[0], "é 中", f"w1 {tiny_models.END} w2"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return cache(lambda kind: tiny_models.write(kind, tmp_path_factory.mktemp(kind)))


@pytest.mark.parametrize(
    ("kind", "shares"),
    [
        *(
            (kind, True)
            for kind in ("gpt2", "llama", "mistral", "cohere", "gemma2", "gemma3", "gpt_neo", "xglm")
        ),
        *((kind, False) for kind in ("bloom", "mpt")),
    ],
)
def test_scores_equal_those_of_one_sentence_at_a_time(folder, kind, shares):
    model = samples.load(folder(kind), threads=2)
    assert_allclose(model.score(LINES), tiny_models.one_at_a_time(folder(kind), LINES), rtol=0, atol=1e-3)
    assert model.transformer.shares_prefixes == shares


def test_distilgpt2_by_name():
    name = "distilbert/distilgpt2"
    try:
        model = samples.load(f"hf:{name}")
    except InputError as error:
        pytest.skip(str(error))
    lines = ["he hoped there would be stew", "he hoped there would be stew for dinner", "he hope there", ""]
    assert_allclose(model.score(lines), tiny_models.one_at_a_time(name, lines), rtol=0, atol=1e-3)
    assert model.transformer.shares_prefixes
    assert re.fullmatch(f"hf:{name}@[0-9a-f]{{40}}", model.origin.hub_name)
    assert samples.load(model.origin.hub_name).origin.hub_name == model.origin.hub_name


def spelled_edges(forest):
    """For each edge, the tokens that its node sees and then its own."""
    spelled = []
    for node, token in forest.edges.T:
        row, column = divmod(node, forest.width)
        tokens, depths, ends = forest.nodes[:, row]
        seen = [other for other in range(column + 1) if column < ends[other]]
        assert depths[seen].tolist() == list(range(len(seen)))
        spelled.append([*tokens[seen], token])
    return spelled


@pytest.mark.parametrize("is_padded", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_a_tree_has_a_node_for_each_prefix_and_keeps_to_its_size(seed, is_padded):
    random = Random(seed)
    inner = {tuple(random.choices((1, 2, 3), k=random.randint(0, 6))) for _ in range(40)}
    sequences = [[0, *tokens, 0] for tokens in sorted(inner)]
    cuts = cut_into_trees(sequences, 15, is_padded)
    assert [tokens for cut in cuts for tokens in sequences[cut]] == sequences
    forest, paths = Forest.of(sequences, [cut.start for cut in cuts])
    edges = spelled_edges(forest)
    prefixes = [tokens[: end + 1] for tokens in sequences for end in range(1, len(tokens))]
    assert [edges[edge] for edge in paths] == prefixes
    for number, cut in enumerate(cuts):
        tree = Forest.of(sequences[cut], [0])[0]
        distinct = {tuple(tokens[:end]) for tokens in sequences[cut] for end in range(1, len(tokens))}
        assert tree.width == len(distinct) <= 15
        assert spelled_edges(forest.part(slice(number, number + 1))) == spelled_edges(tree)


def test_words_and_next_tokens(folder):
    model = samples.load(folder("gpt2"))
    for line, words, score in zip(LINES, model.word_scores(LINES), model.score(LINES), strict=True):
        assert [each.word for each in words] == [*line.split(), "</s>"]
        assert sum(each.log_prob for each in words) == pytest.approx(score, abs=1e-3)
    following = model.next_words("w1 w2")
    assert sum(map(math.exp, following.values())) == pytest.approx(1)
    assert following[tiny_models.END] == pytest.approx(model.word_scores(["w1 w2"])[0][-1].log_prob, abs=1e-3)


def test_markers_are_not_added_twice(folder):
    assert_allclose(*samples.load(folder("gpt2")).score(["<s> w1  w2 </s>", "w1 w2"]))


@pytest.mark.parametrize(
    ("text", "key"), [("THE DOOR", "lowercase"), ("do@@ or", "join_subwords"), ("it &apos;s", "unescape")]
)
def test_a_switch_given_to_load_applies(folder, text, key):
    plain, switched = cslm.load(folder("gpt2")), cslm.load(folder("gpt2"), **{key: True})
    assert (
        switched.score([text])
        == plain.score(Units(**{key: True}).applied(Text.of([text])))
        != plain.score([text])
    )


@pytest.mark.parametrize(("context", "start_tokens"), [(2, 1), (7, 1), (8, 1), (8, 2)])
@pytest.mark.parametrize("length", [3, 8, 9, 10, 30])
def test_windows_predict_each_token_once_after_the_start_and_half_a_context(length, context, start_tokens):
    tokens = list(range(length))
    first, *later = windows = sliding_windows(tokens, context, start_tokens)
    assert [token for each in windows for token in each.tokens[-each.predicted :]] == tokens[1:]
    assert first.tokens == tokens[: context + 1]
    for window in later:
        start, rest = window.tokens[:start_tokens], window.tokens[start_tokens:]
        assert start == tokens[:start_tokens] and rest == tokens[rest[0] : rest[-1] + 1]
        assert context / 2 <= len(window.tokens) - window.predicted and len(window.tokens) <= context + 1


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("gpt2", {"max_position_embeddings": 16}),
        ("mpt", {"max_seq_len": 16}),
        ("roberta", {"max_position_embeddings": 19, "is_decoder": True, "pad_token_id": 2}),
        ("gemma3", {"text_config": tiny_models.GEMMA | {"max_position_embeddings": 16}}),
    ],
)
def test_a_sentence_beyond_the_context_is_scored_in_sliding_windows(kind, settings, tmp_path):
    model = samples.load(tiny_models.write(kind, tmp_path, **settings))
    network = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    short, long = "w1 w2", " ".join(FIRST[:9])
    [tokens], expected = model.sequences([long]), 0
    for place in range(1, len(tokens)):
        first = 1 if place <= 16 else (place - 17) // 8 * 8 + 9
        logits = network(torch.tensor([[0, *tokens[first:place]]])).logits[0, -1]
        expected += logits.log_softmax(0)[tokens[place]].item()
    with recorded_decisions() as said:
        [alone] = model.score([short])
        assert not said
        assert_allclose(model.score([long, short]), [expected, alone], atol=1e-3)
    assert len(tokens) > 40 and "16 tokens at most" in said[0]
    end = model.word_scores([long])[0][-1].log_prob
    assert model.next_words(long)[tiny_models.END] == pytest.approx(end, abs=1e-3)
