import gzip
import tracemalloc
from collections import Counter
from itertools import pairwise
from random import Random

import pytest

from cslm import InputError
from cslm.backoff import web_counts
from cslm.backoff.web_counts import count_files, repeated_by_count, select
from cslm.text.sentences import Text


@pytest.fixture
def selected(tmp_path):
    def selection(content, text, order=5, share=0.75, lowercase=False):
        (tmp_path / "counts").write_bytes(content.encode())
        return select([tmp_path / "counts"], Text.of(text), order, share, lowercase)

    return selection


def spelled(selection):
    rows = (" ".join(selection.vocabulary.words[word] for word in row) for row in selection.ngrams)
    return dict(zip(rows, selection.counts.tolist(), strict=True))


def test_table_1_of_the_paper(selected):
    text = repeated_by_count(selected("a b c d e\t42\na b c d a\t122\na b c d b\t3892\n", ["a b c d e"]))
    assert list(text) == [("a b c d e ... " + 2 * "a b c d a ... " + 3 * "a b c d b ... ").strip()]


def test_markers_cut_sentences_and_a_real_ellipsis_is_no_separator(selected):
    counts = "<S> a b\t1000000000000\r\n\r\na b </S>\t99\r\na <UNK> b\t50\r\nb a b\t9"
    sentences = list(repeated_by_count(selected(counts, ["a b ... b a"], order=3, share=0.5)))
    assert sentences == [*["a b <...>"] * 11, "a b <...> a b", "<...>"]


@pytest.mark.parametrize("share", [0, 0.75, 1])
@pytest.mark.parametrize("lowercase", [False, True])
def test_the_filter_equals_a_plain_one(selected, share, lowercase, monkeypatch):
    monkeypatch.setattr(web_counts, "_BLOCK", 64)
    random, fold = Random(0), str.lower if lowercase else str
    text = [" ".join(random.choices("aAbcé", k=4)) for _ in range(4)]
    listed = {" ".join(random.choices("aaAbcéx", k=5)): random.randint(40, 10**12) for _ in range(2000)}
    words = {word for line in text for word in fold(line).split()}
    bigrams, expected = {pair for line in text for pair in pairwise(fold(line).split())}, Counter()
    for ngram, count in listed.items():
        own = fold(ngram).split()
        if set(own) <= words and sum(pair in bigrams for pair in pairwise(own)) >= 4 * share:
            expected[fold(ngram)] += count
    content = "".join(f"{ngram}\t{count}\n" for ngram, count in listed.items())
    assert spelled(selected(content, text, share=share, lowercase=lowercase)) == expected != {}


def test_memory_does_not_grow_with_the_collection(tmp_path, monkeypatch):
    monkeypatch.setattr(web_counts, "_BLOCK", 1 << 16)
    peaks = []
    for lines in (100, 20_000, 200_000):
        (tmp_path / "counts.gz").write_bytes(
            gzip.compress(b"".join(b"a b c d x%d\t50\n" % n for n in range(lines)))
        )
        tracemalloc.start()
        assert select([tmp_path / "counts.gz"], Text.of(["a b c d"]), 5, 0.75, False).lines == lines
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize("line", ["a b c d\t5", "a b c d e\t-5", "a b c d e\t" + "9" * 30, "a b c d e f"])
def test_a_bad_line_is_named(selected, line):
    with pytest.raises(InputError, match="counts:3: is not 5 words and a count"):
        selected(f"a b c d e\t42\n\n{line}\n", ["a"])


def test_an_empty_file_is_not_passed_over(selected):
    with pytest.raises(InputError, match="counts: the file is empty"):
        selected("", ["a"])


def test_the_collections_layout(shared_data):
    folder = shared_data / "formats/web1t"
    found = select(count_files([folder], 3), Text.of([', the ( of the "']), 3, 1, False)
    assert spelled(found) == {", the (": 50, ', the "': 70, "of the (": 50, 'of the "': 80}
    with pytest.raises(InputError, match="give order=2 or 3"):
        count_files([folder], 5)
