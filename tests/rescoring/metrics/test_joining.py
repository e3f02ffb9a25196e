import json
import random

import pytest

from cslm.errors import InputError
from cslm.text.files.joining import read_sources
from rescoring.metrics.references import read_references
from rescoring.nbest.reading import read_nbest
from tests.rescoring.metrics.corpora import outputs_of, references_of

IDS, TEXTS = ["take1", "take2", "take3"], ["an owl sang", "rain fell hard", "the ship left port"]
OTHERS = ["the owl sang", "rain fell heavily", "a ship left the port"]


def rows(pattern, ids=IDS):
    return [pattern.format(*fields) for fields in zip(ids, TEXTS, OTHERS, strict=True)]


@pytest.fixture
def lists(saved):
    def lists(texts, ids=None):
        pairs = zip(ids or range(len(texts)), texts, strict=True)
        return read_nbest(saved((f"{name} ||| {text} ||| A= 0 ||| 0" for name, text in pairs), "list"))

    return lists


@pytest.mark.parametrize(
    "lines",
    [
        rows('{{"audio_filepath": "/data/{}.flac", "text": "{}"}}'),
        rows('{{"id": "x{0}", "audio": "{0}.wav", "text": "{1}"}}'),
        rows("{}.wav {}"),
        rows("{} {}", [name.upper() for name in IDS]),
        rows("{},{}"),
    ],
)
def test_references_are_joined_by_id_in_any_order(saved, lines):
    assert list(read_references(saved(lines[::-1]), IDS).texts) == TEXTS


@pytest.mark.parametrize("pattern", ["{} {}", "{},{}", "{1} ({0})", "{}\t{}\tspk1"])
def test_the_list_shows_that_words_without_digits_are_ids(saved, pattern):
    ids = ["left", "right", "up"]
    assert list(read_references(saved(rows(pattern, ids)[::-1]), ids).texts) == TEXTS


def test_ids_that_differ_only_in_case_stay_apart(saved):
    assert list(read_references(saved(["a_1 owl", "A_1 lark"]), ["A_1", "a_1"]).texts) == ["lark", "owl"]
    with pytest.raises(InputError, match=r"sentence take1 .* such as clip_1"):
        read_references(saved(["clip_1 owl", "clip_2 lark"]), IDS)


def test_a_numbered_list_takes_a_manifest_in_order(saved):
    for ids in ["2", "0", "1"], ["talk"] * 3:
        manifest = rows('{{"audio_filepath": "{}.wav", "offset": 0, "text": "{}"}}', ids)
        assert list(read_references(saved(manifest), ["0", "1", "2"]).texts) == TEXTS


def test_plain_hypotheses_take_the_lines_of_one_recording_in_order(saved):
    manifest = saved(rows('{{"audio_filepath": "{}.wav", "text": "{}"}}', ["talk"] * 3))
    assert outputs_of([saved(TEXTS, "hyp")], manifest)[1].by_sentence() == [[text] for text in TEXTS]


def test_numbers_from_1_fit_a_list_that_counts_from_0(saved):
    assert list(read_references(saved(rows("{}\t{}", "123")[::-1]), ["0", "1", "2"]).texts) == TEXTS


@pytest.mark.parametrize(
    "lines",
    [
        rows("{1}\t{2}"),
        rows("{}\t{}\t{}"),
        ["id,ref1,ref2", *rows("{},{},{}")],
        rows('{{"id": "{}", "references": ["{}", "{}"]}}'),
        [*rows("{} {}"), *rows("{0} {2}")],
    ],
)
def test_several_references_in_one_file(saved, lines):
    expected = list(map(list, zip(TEXTS, OTHERS, strict=True)))
    assert read_references(saved(lines), IDS).by_sentence() == expected
    assert outputs_of([saved(rows("{} {}"), "hyp")], saved(lines))[1].by_sentence() == expected


def test_other_numbers_are_ids_that_must_match(saved):
    ids = list(map(str, range(101, 107)))
    with pytest.raises(InputError, match="has no line for sentence 101"):
        read_references(saved(f"{number} an owl" for number in range(102, 108)), ids)


def test_sources_are_joined_as_references_are(saved):
    path = saved(["id\tsource\treference", *rows("{}\t{}\t{}")[::-1]])
    assert read_sources(path, IDS[:2]) == dict(zip(IDS[:2], TEXTS, strict=False))


def test_a_gap_says_how_many_lines_are_needed(saved):
    with pytest.raises(InputError, match="numbered 0 to 7; 8 lines are needed"):
        read_references(saved(TEXTS), ["0", "3", "7"])


@pytest.mark.parametrize(("lines", "ids"), [(rows("{} {}"), IDS), (TEXTS, ["0", "1", "2"])])
def test_references_without_a_list_are_kept_and_announced(saved, lists, caplog, lines, ids):
    assert not references_of(lists(TEXTS, ids), saved(lines)).undecoded and "deleted" not in caplog.text
    nbest = lists(TEXTS[::2], ids[::2])
    assert not references_of(nbest, saved(lines), ignore_undecoded=True).undecoded
    assert "deleted" not in caplog.text
    assert references_of(nbest, saved(lines)).undecoded == {ids[1]: [TEXTS[1]]}
    assert f"1 sentence, {ids[1]}, has a reference but no list" in caplog.text


def test_a_reference_without_a_hypothesis_gets_an_empty_one(saved):
    paths, refs = (
        [saved(rows("{} {}")[1:], "hyp"), saved(rows("{} {}")[:2], "baseline")],
        saved(rows("{} {}")),
    )
    (hyp, baseline), references = outputs_of(paths, refs)
    assert list(references.texts) == [*TEXTS[1:], TEXTS[0]]
    assert (list(hyp), list(baseline)) == ([*TEXTS[1:], ""], [TEXTS[1], "", TEXTS[0]])
    assert list(outputs_of(paths[:1], refs, ignore_undecoded=True)[1].texts) == TEXTS[1:]


@pytest.mark.parametrize(
    ("first", "ids", "is_id"),
    [("call_07", None, True), ("3", None, False), ("B52", True, True), ("u1", False, False)],
)
def test_a_single_line_may_have_an_id(saved, first, ids, is_id):
    [hyp], references = outputs_of([saved([f"{first} owls"], "hyp")], saved([f"{first} larks"]), ids)
    start = "" if is_id else f"{first} "
    assert (*hyp, *references.texts) == (f"{start}owls", f"{start}larks")


def test_a_single_doubtful_line_is_refused_and_years_are_words(saved):
    with pytest.raises(InputError, match="say ids=true if that is"):
        outputs_of([saved(["B52 owls"], "hyp")], saved(["B52 larks"]))
    lines = ["1990 was dry", "1991 was wet"]
    assert list(outputs_of([saved(lines, "hyp")], saved(lines))[0][0]) == lines


def test_one_manifest_may_hold_hypotheses_and_references(saved):
    path = saved([json.dumps({"audio_filepath": "a.wav", "text": "an owl", "pred_text": "an oil"})])
    [hyp], references = outputs_of([path], path)
    assert (*hyp, *references.texts) == ("an oil", "an owl")


def corpus(seed, letters="abcdefghijklmnoprstu"):
    rng = random.Random(seed)
    words = ["".join(rng.choices(letters, k=5)) for _ in range(150)]
    return [" ".join(rng.choices(words, k=8)) for _ in range(120)]


def spoiled(lines, share):
    rng, words = random.Random(0), " ".join(lines).split()
    return [" ".join(rng.choice(words) if rng.random() < share else w for w in s.split()) for s in lines]


TRUTH = corpus(0)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (TRUTH[1:] + TRUTH[:1], "out of place"),
        (TRUTH[:90] + TRUTH[91:] + TRUTH[90:91], "out of place"),
        (TRUTH[:40][::-1] + TRUTH[40:], "out of place"),
        (spoiled(TRUTH, 1), "about as like"),
        (corpus(1), "another language"),
        (corpus(1, "абвгдежзиклмн"), "another language"),
    ],
)
def test_references_of_other_sentences_are_refused(saved, lists, lines, cause):
    nbest = lists(spoiled(TRUTH, 0.2))
    with pytest.raises(InputError, match=f"{cause}.*check_references=false"):
        references_of(nbest, saved(lines))
    assert list(references_of(nbest, saved(lines), check_references=False).texts) == lines


@pytest.mark.parametrize("texts", [spoiled(TRUTH, 0.85), [" ".join(line.upper()) for line in TRUTH]])
def test_a_poor_system_or_other_units_are_not_refused(saved, lists, texts):
    assert list(references_of(lists(texts), saved(TRUTH)).texts) == TRUTH
