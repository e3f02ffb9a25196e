import gzip
import os
import pickle
import threading

import numpy as np
import pytest

from cslm.disk.outputs import scratch_folder
from cslm.errors import InputError
from cslm.text.corpus import Corpus, read_corpora
from cslm.text.files import streaming
from cslm.text.matching import sample_of
from cslm.text.sentences import Text
from cslm.text.units import Units


@pytest.fixture
def paths(tmp_path, monkeypatch):
    """Two files of many parts each. The second is compressed, and has ids."""
    monkeypatch.setattr(streaming, "_PART_BYTES", 1 << 14)
    random = np.random.default_rng(0)
    words = [f"{start}{end}" for start in ("a", "B", "b", "é", "c,") for end in ("", *"xyzXYZ", "x.")]
    words += ["<unk>", "<s>", "</s>"]
    lines = [" ".join(random.choice(words, random.integers(0, 30))) for _ in range(6000)]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    named = "".join(f"utt{number:05} {line} new\n" for number, line in enumerate(lines))
    (tmp_path / "b.gz").write_bytes(gzip.compress(named.encode()))
    return [tmp_path / "a.txt", tmp_path / "b.gz"]


def assert_same(corpus, text):
    assert corpus.vocabulary == text.vocabulary
    assert [line for block in corpus.blocks(5000) for line in block] == list(corpus.whole()) == list(text)
    assert (len(corpus), corpus.words) == (len(text), len(text.tokens))
    assert corpus.counts().tolist() == text.counts().tolist()


def test_a_corpus_equals_the_text_in_memory(paths, tmp_path):
    corpus, text = Corpus.join(read_corpora(paths, tmp_path)), Text.read(*paths)
    assert_same(pickle.loads(pickle.dumps(corpus)), text)
    assert_same(Corpus.of(text), text)
    assert_same(corpus.right_to_left(), text.right_to_left())
    assert_same(corpus.by_frequency(), text.encoded(text.vocabulary_by_frequency()))
    assert list(corpus.sample()) == list(sample_of(text))
    units = Units(lowercase=True, strip_punctuation=True)
    assert_same(corpus.in_units(units), units.applied(text))


def test_only_the_commonest_words_are_kept():
    corpus = Corpus.of(Text.of(["a b b <unk> <unk> <unk> <unk>", "", "c c c d"])).by_frequency(2)
    assert corpus.vocabulary.words[3:] == ["c", "b"]
    assert corpus.counts().tolist() == [6, 0, 0, 3, 2]
    assert list(corpus.whole())[1:] == ["", "c c c <unk>"]


def test_the_digest_tells_texts_apart():
    corpora = [Corpus.of(Text.of(lines)) for lines in (["a b", "a"], ["a", "b a"], ["a c", "a"])]
    corpora += [corpora[0].right_to_left(), corpora[0].by_frequency(1)]
    assert len({corpus.digest() for corpus in corpora}) == len(corpora)
    assert Corpus.of(Text.of(["a b", "a"])).digest() == corpora[0].digest()


def test_a_pipe_is_read_and_nothing_is_left(paths, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[paths[1].read_bytes()], daemon=True).start()
    (killed := tmp_path / ".model.0123abcd.partial").mkdir()
    os.utime(killed, (0, 0))
    with scratch_folder(tmp_path / "model") as folder:
        assert not killed.exists()
        assert_same(Corpus.read(pipe, folder), Text.read(paths[1]))
    assert sorted(tmp_path.iterdir()) == [*paths, pipe]


def test_a_full_disk_gives_one_line(paths, tmp_path, monkeypatch):
    monkeypatch.setattr("cslm.text.token_file.NamedTemporaryFile", lambda **_: open("/dev/full", "wb"))  # noqa: PTH123, SIM115
    with (
        pytest.raises(InputError, match=r"model: cannot be written .* free some space"),
        scratch_folder(tmp_path / "model") as folder,
    ):
        Corpus.read(paths[0], folder)


def test_a_file_without_words_is_refused(tmp_path):
    (tmp_path / "blank").write_text("\n<s> </s>\n")
    with pytest.raises(InputError, match="has no words"):
        Corpus.read(tmp_path / "blank", tmp_path)
