import json
from unicodedata import normalize

import pytest

import cslm
from cslm.errors import InputError
from cslm.runtime.decisions import recorded_decisions
from cslm.text.bitexts import read_pairs, read_texts
from cslm.text.files import Role, read_sentences
from cslm.text.sentences import Text
from cslm.text.vocabulary import Vocabulary

IDS = ["talk_01", "talk_02", "talk_03"]
TEXTS = ["the naïve owl sang", 'well, he said "no" twice', "rain fell all night"]
QUOTED = [TEXTS[0], '"well, he said ""no"" twice"', TEXTS[2]]


def rows(pattern, *header, texts=TEXTS):
    return [*header, *(pattern.format(name, text) for name, text in zip(IDS, texts, strict=True))]


def records(make):
    return [json.dumps(make(name, text)) for name, text in zip(IDS, TEXTS, strict=True)]


FORMS = {
    "kaldi": rows("{} {}"),
    "kaldi with a header": rows("{}  {} ", "id text"),
    "trn": rows("{1} ({0})"),
    "tsv": rows("{}\t{}"),
    "tsv with more columns": rows("{}\t{}\tspk1\t2.5\tfemale"),
    "tsv with the id last": rows("{1}\t{0}"),
    "tsv from pandas": rows("0\t{}\t{}", "\tid\ttext", texts=QUOTED),
    "common voice": rows("ab12\t{}\t{}\t2\t", "client_id\tpath\tsentence\tup_votes\tage"),
    "csv": rows("{},{}", texts=QUOTED),
    "csv without quoting": rows("{},{}"),
    "csv with a title": rows("{},{}", "Exported on Monday", "", "Utterance ID,Transcript", texts=QUOTED),
    "csv with another name": rows("{};{};3", "id;english;votes", texts=QUOTED),
    "csv with a header, without quoting": rows("{},{}", "id,text"),
    "tsv with a title": rows("{}\t{}\tspk1", "Our talks"),
    "tsv with a quoted line end": rows("{}\t{}", texts=['"the naïve\nowl sang"', *QUOTED[1:]]),
    "jsonl in a fence": ["```json", *records(lambda name, text: {name: text}), "```"],
    "bars": rows("{}|{}"),
    "jsonl": records(lambda name, text: {"id": name, "text": text, "source": "radio"}),
    "nemo": records(lambda name, text: {"audio_filepath": name, "duration": 1.5, "text": text}),
    "lhotse": records(lambda name, text: {"id": name, "recording_id": "talk", "start": 0, "text": text}),
    "lhotse cuts": records(lambda name, text: {"id": name, "supervisions": [{"id": "x", "text": text}]}),
    "json by id": [json.dumps(dict(zip(IDS, TEXTS, strict=True)))],
    "json array": [json.dumps(list(map(json.loads, records(lambda n, t: {"key": n, "txt": t}))), indent=1)],
}

PLAIN = [
    [f"u{number} u7 u{number + 30}" for number in range(20)],
    ["1990 was dry", "2001 was wet", "1066 was worse"],
    ["1 owl", "2 owls", "3 owls"],
    [f"{year} was dry" for year in range(1950, 2000)],
    ["1st place", "2nd place", "3rd place", "10:30 is late", "24-hour shops", "$5 is cheap"],
    ["1,000 owls sang", "2,500 owls sang", "3,100 owls sang", "4,000 left", "5,200 came"],
    ["A320 jets are small", "A380 jets are large"],
    ["mp3 players sold well"],
    ["007 is a spy"],
    ["yes, it rained", "no, it snowed", "well, it hailed"],
    ["words, words, words", "rain, snow, hail"],
    ["the\towl sang", "a\tlark sang", "the\tcrow did not", "no\tbird sang", "the\tend came"],
    ["the owl\tsang well", "rain fell", "a\tb\tc d"],
    ["{laugh} it rained", "{noise} it snowed {cough}"],
    ['{ "no" } he said', "it rained"],
    ['["sic"] he wrote', "it rained"],
    ["it rained (1990)", "it snowed (2001)"],
    ["我有3只猫", "他有5只狗", "你有4只鸟"],
    ["# a heading", "it rained"],
    ["text", "it rained"],
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("role", Role)
def test_every_form_gives_the_same_sentences_and_says_so_once(saved, form, role):
    with recorded_decisions() as decisions:
        file = read_sentences(saved(FORMS[form]), role)
    assert (file.names(), list(file.texts), len(decisions)) == (IDS, TEXTS, 1)


@pytest.mark.parametrize("lines", PLAIN)
def test_plain_text_stays_plain(saved, lines):
    with recorded_decisions() as decisions:
        file = read_sentences(saved(lines))
    assert (file.ids, list(file.texts), decisions) == (None, lines, [])


@pytest.mark.parametrize(
    "ids",
    [
        ["rec_7"],
        ["84-121123-0000"],
        ["a.wav", "b.wav"],
        ["take1", "take2"],
        ["001", "002"],
        list(map(str, range(900))),
        [f"{number:x}k{number}c" for number in range(300, 320)],
    ],
)
def test_ids_as_corpora_spell_them(saved, ids):
    file = read_sentences(saved(f"{name} an owl" for name in ids))
    assert file.names() == ids and set(file.texts) == {"an owl"}


def test_the_key_overrules_the_guess(saved):
    for form in "kaldi", "trn", "tsv", "csv":
        assert list(read_sentences(saved(FORMS[form]), has_ids=False).texts) == FORMS[form]
    file = read_sentences(saved(FORMS["jsonl"]), has_ids=False)
    assert (file.ids, list(file.texts)) == (None, TEXTS)
    assert list(Text.read(saved(["left an owl", "right", "up a lark"]), has_ids=True)) == ["an owl", "a lark"]


@pytest.mark.parametrize("form", ["kaldi", "jsonl", "csv"])
def test_a_model_is_that_of_the_plain_text(saved, tmp_path, form):
    for name, lines in {"plain": TEXTS, "other": FORMS[form]}.items():
        cslm.estimate(saved(lines), tmp_path / f"{name}.arpa", order=2)
    assert (tmp_path / "plain.arpa").read_bytes() == (tmp_path / "other.arpa").read_bytes()


def test_the_role_chooses_among_named_fields(saved):
    path = saved(["id,source,reference,prediction", "a,un hibou,an owl,the owl"])
    found = [read_sentences(path, role).text(0) for role in (Role.SOURCE, Role.REFERENCE, Role.HYPOTHESIS)]
    assert found == ["un hibou", "an owl", "the owl"]
    assert [list(side) for side in read_pairs(path, path)] == [["un hibou"], ["an owl"]]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (rows("{}\t{}\tun hibou chante"), "columns 2 and 3 could each be the reference; .*ids=false"),
        (rows("{}\t{}\tun hibou", "id\ten\tfr"), "'en' and 'fr' could each be the reference"),
        (rows("{1},{0}", "text,id"), "refs:3: has 3 fields, but the header has 2"),
        (["id,text", 'a,"an owl', "b,a lark"], "refs:2: is no row of a table"),
        ([*FORMS["jsonl"], '{"id": "x", "text": "cut sh'], "refs:4: is not JSON"),
        ([*FORMS["jsonl"], '{"id": "x"}'], "refs:4: has no 'text'"),
        (["{'id': 'a', 'text': 'an owl'}"], "refs:1: is not JSON"),
        (['{"audio_filepath": "a.wav", "duration": 2}'], "none of its fields"),
        ([*rows("{1} ({0})") * 2, "an owl"], "refs:7: does not end in its"),
        (rows("{} 1 spk 0.00 1.50 {}"), "as STM and CTM files do"),
        (["owl " * 300_000], "refs:1: is longer than 1 MB"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused(saved, lines, message):
    with pytest.raises(InputError, match=message):
        read_sentences(saved(lines), Role.REFERENCE)


def test_a_bitext_is_joined_by_id(saved):
    sources = saved(["talk_03 pluie", "talk_09 unused", "talk_01 hibou", "talk_02 non"], "source")
    [text] = read_texts(saved(FORMS["jsonl"]), sources)
    assert list(text) == TEXTS and list(text.sources.text) == ["hibou", "non", "pluie"]
    with pytest.raises(InputError, match="source: has no line for sentence talk_03"):
        read_texts(saved(FORMS["kaldi"]), saved(["talk_01 hibou", "talk_02 non"], "source"))


def test_byte_order_marks_and_decomposed_letters_change_no_word(saved):
    text = Text.read(saved(["\ufeffnaïve owl", "\ufeff" + normalize("NFD", "naïve owl")]))
    assert list(text) == ["naïve owl"] * 2 and len(text.vocabulary) == 5


@pytest.mark.parametrize("in_model", ["NFC", "NFD"])
@pytest.mark.parametrize("in_text", ["NFC", "NFD"])
def test_a_model_finds_its_words_in_either_form(saved, tmp_path, in_model, in_text):
    cslm.estimate(saved(TEXTS), path := tmp_path / "model.arpa", order=2)
    expected = list(cslm.load(path).score(TEXTS))
    other = cslm.load(saved([normalize(in_model, path.read_text())], "other.arpa"))
    assert list(other.score([normalize(in_text, text) for text in TEXTS])) == expected


def test_a_vocabulary_keeps_both_forms_apart_and_a_union_adds_neither_twice():
    both = Vocabulary(["e\u0301", "é"])
    assert both.ids(both.words).tolist() == [0, 1, 2, 3, 4]
    assert Vocabulary.union([Vocabulary(["e\u0301"]), Vocabulary(["é", "a"])]).words[3:] == ["e\u0301", "a"]
