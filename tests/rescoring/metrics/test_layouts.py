"""Ids never count as words: each layout is read or refused, and its clean twin stays plain."""

import random
import string

import pytest

from cslm.errors import InputError
from cslm.text.files import read_sentences
from rescoring.metrics.references import read_references
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.reading import read_nbest
from tests.rescoring.metrics.corpora import outputs_of

TEXTS = [
    f"the {bird} sang {when}" for bird in ("owl", "lark", "wren") for when in ("on", "up", "late", "well")
]
IDS, NUMBERS = [f"utt{row:02}" for row in range(12)], list(map(str, range(12)))
NAMES = ["ann", "bob", "cyd", "dee"]


def rows(pattern, ids=IDS):
    pairs = enumerate(zip(ids, TEXTS, strict=False), 1)
    return [pattern.format(id=name, text=text, n=number) for number, (name, text) in pairs]


@pytest.mark.parametrize(
    "pattern",
    [
        "{id}: {text}",
        "{id}:\t{text}",
        "{text} ({id} -1234)",
        '( {id} "{text}" )',
        "{n}:{text}",
        "{n}. {text}",
    ],
)
def test_common_layouts_are_read(saved, pattern):
    lines = rows(pattern)
    assert list(read_references(saved(lines[::-1]), IDS if "id" in pattern else NUMBERS).texts) == TEXTS
    assert list(read_sentences(saved(lines), has_ids=False).texts) == lines


@pytest.mark.parametrize(
    "pattern",
    [
        '<seg id="{n}">{text}</seg>',
        "{id} 0.10 {n}.55 {text}",
        "{id} spk{n} {text}",
        "['{text}']",
        "[{id}] {text}",
        "{id}:{text}",
        "{text} {id}",
        "from /data/{id}.wav: {text}",
    ],
)
def test_other_layouts_are_refused(saved, pattern):
    with pytest.raises(InputError, match="ids=false"):
        read_references(saved(rows(pattern)), IDS)
    assert list(read_references(saved(rows(pattern)), IDS, False).texts) == rows(pattern)


@pytest.mark.parametrize(
    "pattern",
    [
        "w{n} w7 w3",
        "Ann: {text}",
        "{n}:30 is late",
        "{n}.5 owls",
        "{text} (Psalm {n})",
        "owl {n} sang",
        "{text}",
    ],
)
def test_plain_twins_stay_plain(saved, pattern):
    for ids in IDS, NUMBERS:
        assert list(read_references(saved(rows(pattern)), ids).texts) == rows(pattern)


def test_tagged_words_and_units_are_words(saved):
    tagged = rows("{id}_NNP sang_VBD", NAMES)
    assert list(read_sentences(saved(tagged)).texts) == tagged
    assert set(read_sentences(saved(rows("{id} u12 u7 u3"))).texts) == {"u12 u7 u3"}


def test_a_few_numbered_lines_need_the_key(saved):
    steps = rows("{n}. {text}", NAMES)
    with pytest.raises(InputError, match="ids=true"):
        read_references(saved(steps), NUMBERS[:4])
    assert list(read_references(saved(steps), NUMBERS[:4], True).texts) == TEXTS[:4]
    with pytest.raises(InputError, match="ids=true"):
        outputs_of([saved(TEXTS[:4], "hyp")], saved(steps))
    assert list(outputs_of([saved(TEXTS[:4], "hyp")], saved(steps), True)[1].texts) == TEXTS[:4]
    assert list(outputs_of([saved(steps, "hyp")], saved(steps))[1].texts) == steps


def test_random_ids_are_ids(saved):
    chance = random.Random(0)
    ids = ["".join(chance.choices(string.ascii_letters + "_-7", k=11)) for _ in TEXTS]
    assert list(read_sentences(saved(rows("{id} {text}", ids))).texts) == TEXTS


@pytest.mark.parametrize(
    "pattern", ["{id}_intro {text}", "{id}_intro\t{text}", "{id}\t{text}", "utt{n}: {text}"]
)
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("count", [2, 4])
def test_ids_that_both_files_have_are_no_correct_words(saved, pattern, step, count):
    lines = rows(pattern, NAMES[:count])
    [hypotheses], references = outputs_of([saved(lines[::step], "hyp")], saved(lines))
    assert list(hypotheses) == list(references.texts) == TEXTS[:count][::step]


def test_bare_names_need_the_key(saved):
    lines = rows("{id} {text}", NAMES)
    with pytest.raises(InputError, match="ids=true"):
        outputs_of([saved(lines[::-1], "hyp")], saved(lines))
    assert list(outputs_of([saved(lines[::-1], "hyp")], saved(lines), True)[1].texts) == TEXTS[3::-1]
    assert list(outputs_of([saved(rows("{id} sang", NAMES), "hyp")], saved(lines))[1].texts) == lines


def test_ids_in_nemos_texts_are_refused(saved):
    def beams(pattern):
        lines = (f"{line}\t{score}" for line in rows(pattern) for score in (-1.5, -2.5))
        return read_nbest(saved(lines, "beams.tsv"), ReadingSettings(beam_size=2))

    with pytest.raises(InputError, match="first column starts with an id, such as 'utt00'"):
        beams("{id} {text}")
    for pattern in "{text}", "w{n} w7 w3", "{n} 7 3":
        assert list(beams(pattern).texts)[::2] == rows(pattern)
