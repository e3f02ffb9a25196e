from random import Random

import pytest

from cslm.errors import InputError
from cslm.text.sentences import Text
from rescoring.lexicon import Bitext
from rescoring.translation.alignment.jumps import distortion_limit_for, jumps
from rescoring.translation.alignment.links import read_links
from rescoring.translation.alignment.symmetrize import HEURISTICS
from rescoring.translation.corpus import AlignedText, CorpusPairs
from rescoring.translation.recipe import SYMMETRISATIONS
from tests.rescoring.translation import twins


def aligned(sources, targets, lowercase=False, threads=1):
    bitext = Bitext(Text.of(sources), Text.of(targets))
    return AlignedText.of([CorpusPairs(bitext, None, bitext.target, 0, 0)], lowercase, threads)


def test_the_recipe_offers_every_heuristic():
    assert tuple(HEURISTICS) == SYMMETRISATIONS


def test_order_tells_repeated_words_apart_on_any_number_of_threads():
    random = Random(0)
    sources = [twins.words(random, "abcdefgh", 3, 9) for _ in range(300)]
    targets = [" ".join(["the", *(2 * word for word in source.split())]) for source in sources]
    expected = [{(i, i + 1) for i in range(len(source.split()))} for source in sources]
    for threads in (1, 3):
        assert twins.rows_of(aligned(sources, targets, threads=threads).links("intersection")) == expected


def test_case_can_be_left_out_of_the_alignment_alone():
    random = Random(1)
    sources = [twins.words(random, "abcdefgh", 2, 5) for _ in range(200)] + ["A B"]
    targets = [" ".join(2 * word for word in random.sample(s.split(), len(s.split()))) for s in sources[:-1]]
    text = aligned(sources, [*targets, "BB AA"], lowercase=True)
    assert twins.rows_of(text.links("intersection"))[-1] == {(0, 1), (1, 0)}
    assert list(text.bitext.target)[-1] == "BB AA"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "links").write_bytes(text.encode())
        bitext = Bitext(Text.of(["a b", "c", "d"]), Text.of(["x", "y z", "w"]))
        return twins.rows_of(read_links(tmp_path / "links", bitext))

    return read


def test_links_as_users_save_them(read):
    assert read("\ufeff1-0\t0-0 1-0 \r\n\r\n0-0\r\n\r\n") == [{(0, 0), (1, 0)}, set(), {(0, 0)}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0-0\n0-0\n", "has 2 lines, but its bitext has 3"),
        ("0-0\n1-0\n0-0\n", "links:2: 1-0 is outside a pair of 1 and 2 words"),
        ("0-0\n0 0\n0-0\n", "links:2: is not an alignment"),
    ],
)
def test_bad_links_are_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_jumps_are_counted_in_the_order_of_the_target_and_within_each_pair():
    links = twins.links_of([{(0, 2), (1, 3), (3, 0)}, set(), {(2, 0), (3, 0)}])
    assert jumps(links).tolist() == [3, 4, 0, 2, 0]


@pytest.mark.parametrize(("block", "share", "limit"), [(1, 1, 4), (3, 1, 12), (3, 0.05, 4), (9, 1, 14)])
def test_the_distortion_limit_follows_the_usual_reordering_and_not_the_rare(block, share, limit):
    in_order = {(word, word) for word in range(2 * block)}
    swapped = {((word + block) % (2 * block), word) for word in range(2 * block)}
    rows = [swapped if pair < 100 * share else in_order for pair in range(100)]
    assert distortion_limit_for(twins.links_of(rows)) == limit


def test_a_bitext_without_links_gets_the_least_limit():
    assert distortion_limit_for(twins.links_of([set()])) == 4
