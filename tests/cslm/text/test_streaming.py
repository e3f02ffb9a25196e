"""A text that is streamed gives what it gives when it is read whole."""

import gzip
import json
import os
import random
import threading
import tracemalloc
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import cslm
from cslm.errors import InputError
from cslm.runtime.decisions import recorded_decisions
from cslm.text.files import read_sentences, streaming
from cslm.text.files.streaming import StreamedSentences
from cslm.text.matching import sample_of
from cslm.text.sentences import Text
from cslm.text.streamed import StreamedText

_rng = random.Random(0)
WORDS = [f"{start}{end}" for start in ("owl", "rain", "naïve", "door") for end in "abcdefgh"]
TEXTS = [" ".join(_rng.choices(WORDS, k=_rng.randint(1, 24))) for _ in range(6000)]  # of several runs


def rows(pattern):
    return [pattern.format(number, text) for number, text in enumerate(TEXTS)]


def with_lines(lines, **replaced):
    return [replaced.get(f"at{row}", line) for row, line in enumerate(lines)]


KALDI, TRN = rows("utt{:05} {}"), rows("{1} (utt{0:05})")
STREAMED = {
    "plain": TEXTS,
    "plain with blanks": [*with_lines(TEXTS, at0="", at4000=" ", at4001="<s> </s>", at4002="\u3000"), "", ""],
    "plain with a remark": ["# owls", *TEXTS, "```"],
    "kaldi": with_lines(KALDI, at3000="", at3001="utt03001"),
    "kaldi with a header": ["# owls", "", "id text", *KALDI, "```"],
    "kaldi with a blank ending": [*KALDI, *[""] * 300],
    "kaldi in fences that ends within the head": ["```", *KALDI[:500], "```"],
    "ids only at the top": [*KALDI[:3000], *TEXTS[3000:]],
    "trn": with_lines(TRN, at0="(utt0)", at4000=""),
}
HELD = {
    "numbered": rows("{} {}"),
    "numbers that only seem to count": with_lines(rows("{} {}"), at4000="1000000 owls"),
    "numbered with marks": rows("{}. {}"),
    "table": ["id\ttext", *rows("utt{}\t{}")],
    "json": [json.dumps({"text": text}) for text in TEXTS],
    "trn with a stray": with_lines(TRN, at4000="no id"),
    "trn with a late stray": with_lines(TRN, at5990="no id"),
    "ids in another layout": rows("[utt{:05}] {}"),
    "not UTF-8": with_lines(TEXTS, at5000="\udcff"),
}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(streaming, "_PART_BYTES", 20_000)
    monkeypatch.setattr(streaming, "_HEAD_LINES", 400)


def content_of(lines, end="\n"):
    return "".join(line + end for line in lines).encode(errors="surrogateescape")


def written(path, lines):
    path.write_bytes(content_of(lines))
    return path


def outcome(read):
    with recorded_decisions() as decisions:
        try:
            return read(), decisions
        except InputError as error:
            return str(error), decisions


def streamed(path, has_ids=None):
    with ExitStack() as cleanup:
        file = StreamedSentences(path, has_ids, cleanup)
        first, again = ([text for part in file.parts() for text in part] for _ in range(2))
    assert first == again
    return first


@pytest.mark.parametrize("has_ids", [None, False, True])
@pytest.mark.parametrize("form", STREAMED | HELD)
def test_sentences_guesses_and_refusals_are_those_of_the_whole_file(form, has_ids, tmp_path):
    path = written(tmp_path / "text", (STREAMED | HELD)[form])
    whole = outcome(lambda: list(read_sentences(path, has_ids=has_ids).texts))
    assert outcome(lambda: streamed(path, has_ids)) == whole


@pytest.mark.parametrize("lines", [TEXTS, KALDI], ids=["plain", "kaldi"])
def test_a_file_as_users_save_it_gives_the_same(lines, tmp_path):
    path = tmp_path / "text.gz"
    path.write_bytes(gzip.compress(b"\xef\xbb\xbf" + content_of(lines, "\r\n")[:-2], 1))
    assert streamed(path) == TEXTS


@pytest.mark.parametrize("lines", [TEXTS, TRN, HELD["json"]], ids=["plain", "trn", "json"])
def test_a_pipe_can_be_read_again(lines, tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    writer = threading.Thread(target=written, args=(path, lines), daemon=True)
    writer.start()
    assert streamed(path) == TEXTS
    writer.join()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_pipe_without_room_for_its_copy_names_the_remedy(tmp_path, monkeypatch):
    def write():
        with suppress(BrokenPipeError):
            written(path, TEXTS)

    monkeypatch.setattr(streaming, "TemporaryFile", lambda dir: Path("/dev/full").open("wb"))  # noqa: SIM115
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=write, daemon=True).start()
    with pytest.raises(InputError, match=r"No space left on device.*set TMPDIR"):
        streamed(path)


@pytest.mark.parametrize("parts_before", [0, 1])
def test_a_file_that_changes_between_or_during_readings_is_refused(parts_before, tmp_path):
    path = written(tmp_path / "text", TEXTS)
    with ExitStack() as cleanup:
        parts = StreamedSentences(path, None, cleanup).parts()
        list(islice(parts, parts_before))
        written(path, KALDI)
        with pytest.raises(InputError, match="text: changed while it was read"):
            list(parts)


@pytest.mark.parametrize("lines", [TEXTS, KALDI], ids=["plain", "kaldi"])
def test_memory_does_not_grow_with_the_file(lines, tmp_path):
    def peak(copies):
        path = written(tmp_path / "text", lines * copies)
        tracemalloc.start()
        with ExitStack() as cleanup:
            assert StreamedText([path], None, cleanup, keeps_blanks=False).sentences == copies * len(lines)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)  # loads the kernels
    assert peak(30) < 1.2 * peak(3)


def test_the_sample_is_that_of_the_whole_text(tmp_path):
    paths = [written(tmp_path / "one", STREAMED["plain with blanks"]), written(tmp_path / "two", TRN)]
    with ExitStack() as cleanup:
        text = StreamedText(paths, None, cleanup, keeps_blanks=False)
        assert [line for part in text.parts() for line in Text.of(part)] == list(whole := Text.read(*paths))
        assert list(text.sample()) == list(sample_of(whole))


def test_jobs_give_the_same_in_parts_as_at_once(tmp_path, monkeypatch):
    cslm.estimate(text=written(tmp_path / "train", TEXTS[:300]), out=(model := tmp_path / "lm.arpa"), order=2)
    lines = with_lines([text.upper() for text in TEXTS], at10="", at4000="ZEBRA OWLA")
    path = written(tmp_path / "test", lines)

    def results():
        return cslm.score(model=[model, len_score], text=path), cslm.perplexity(model=model, text=path)

    def len_score(texts):
        return [-len(text) for text in texts]

    (scored, measured), said = outcome(results)
    monkeypatch.setattr(streaming, "_PART_BYTES", 1 << 30)
    monkeypatch.setattr(streaming, "_HEAD_LINES", 1 << 30)
    (scored_whole, measured_whole), said_whole = outcome(results)
    assert said == said_whole
    assert "lowercase=true" in said[0]
    assert np.array_equal(scored.scores, scored_whole.scores)
    assert scored.scores[:, 1].tolist() == len_score(lines)
    for key in "sentences", "words", "unknown_words", "mixture":
        assert measured[key] == pytest.approx(measured_whole[key], rel=1e-12)
    for name, own in measured.members.items():
        assert own == pytest.approx(measured_whole.members[name], rel=1e-12)
    assert (measured.sentences, measured.unknown_words) == (len(lines) - 1, 1)
