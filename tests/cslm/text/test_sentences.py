import gzip
from collections import Counter

import numpy as np
import pytest

from cslm.errors import InputError
from cslm.text.sentences import Text
from cslm.text.vocabulary import Vocabulary
from tests.cslm import samples


def spelled(text):
    words = [text.vocabulary.words[token] for token in text.tokens]
    return [words[text.offsets[i] : text.offsets[i + 1]] for i in range(len(text))]


def test_words_are_split_on_ascii_white_space_and_composed():
    rng = np.random.default_rng(0)
    pieces = [*"aA \t\r\v\f\x1c\x85\xa0\u3000é", "e\u0301"]
    lines = ["".join(rng.choice(pieces, length)) for length in rng.integers(12, size=500)]
    assert spelled(Text.of(lines)) == [
        [word.decode().replace("e\u0301", "é") for word in line.encode().split()] for line in lines
    ]


def test_markers_are_dropped_at_the_ends_and_unknown_elsewhere():
    text = Text.of(["<s> a </s>", "", "<s>", "<s> </s>", "a <s> b </s> c", "</s> <unk> <s>"])
    assert spelled(text) == [["a"], [], [], [], ["a", "<unk>", "b", "<unk>", "c"], ["<unk>"] * 3]


def test_files_are_concatenated_without_their_blank_lines(tmp_path):
    (tmp_path / "one").write_bytes(b"\xef\xbb\xbf\r\na b\r\n \t\r\nc\rd")
    (tmp_path / "two.gz").write_bytes(gzip.compress(b"\xef\xbb\xbfe a\n\n"))
    assert spelled(Text.read(tmp_path / "one", tmp_path / "two.gz")) == [["a", "b"], ["c", "d"], ["e", "a"]]


def test_a_file_with_no_words_is_refused(tmp_path):
    with pytest.raises(InputError, match="blank: has no words"):
        Text.read(samples.write(tmp_path / "blank", ["", " ", "<s> </s>"]))


def test_the_vocabulary_by_frequency_breaks_ties_by_appearance():
    lines = samples.sentences(0, 200)
    ranked = [word for word, _ in Counter(" ".join(lines).split()).most_common()]
    assert Text.of(lines).vocabulary_by_frequency().words == ["<unk>", "<s>", "</s>", *ranked]


def test_encoding_parts_and_respelling():
    text = Text.of(["a B", "", "b c A", "<S> c"])
    assert spelled(text.encoded(Vocabulary(["c", "a", "z"])).part(slice(1, 3))) == [
        [],
        ["<unk>", "c", "<unk>"],
    ]
    lowered = text.respelled(str.lower)
    assert spelled(lowered) == [["a", "b"], [], ["b", "c", "a"], ["c"]]
    assert lowered.counts().tolist() == [0, 0, 0, 2, 2, 2]


@pytest.mark.parametrize(
    "lines",
    [
        [],
        [""],
        [" a  b ", "", "b c"],
        ["<s> a </s>", "a <s> <unk>"],
        ["cafe\u0301 café \u0301"],
        ["a\tb\xa0c\x1fd"],
    ],
)
def test_a_short_list_is_split_as_the_kernels_split_it(lines):
    short, by_kernels = Text.of(lines), Text.of(iter(lines))
    assert short.vocabulary == by_kernels.vocabulary
    assert short.tokens.tolist() == by_kernels.tokens.tolist()
    assert short.offsets.tolist() == by_kernels.offsets.tolist()
