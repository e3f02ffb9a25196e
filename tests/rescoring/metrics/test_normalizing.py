"""normalize=whisper against transformers' normalisers and jiwer, and characters=true against jiwer."""

import json
import random
from importlib.resources import files

import jiwer
import pytest

from cslm.errors import InputError
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.normalizing import normalizer_named
from tests.rescoring.metrics.test_settling import BARE, CHINESE, ESCAPED, RAW, scored

WORDS = (
    "the the red door Door and and a a half one two twenty Twenty-one oh hundred million point double minus "
    "per cent percent dollars cents first second s th st Mr. dr uh um won't it's 's 'd been got do n't kinda "
    "sorta dunno cause gonna colour café it’s 40 1,000 3.5 $5 $0.07 5% 1 . , - (aside) ( ) [noise] [ ] <unk>"
)
GERMAN = ["Er hat 20 Äpfel, und sie ist müde.", "Das ist um zehn Uhr fällig"]
HINDI = ["मुझे किताब चाहिए।", "वह घर जा रही है"]


@pytest.fixture(scope="module")
def theirs():
    return pytest.importorskip("transformers.models.whisper.english_normalizer")


@pytest.fixture(scope="module")
def english(theirs):
    spellings = files("whisper_normalizer").joinpath("normalizers/english.json").read_text()
    return theirs.EnglishTextNormalizer(json.loads(spellings))


def random_texts(seed, count):
    rng = random.Random(seed)
    words = [*WORDS.split(), *["we", "see", "red", "doors"] * 12]
    return [" ".join(rng.choices(words, k=rng.randint(0, 14))) for _ in range(count)]


def test_texts_are_normalised_in_pieces_as_transformers_does_them_whole(theirs, english):
    for name, whole in ("whisper_english", english), ("whisper_basic", theirs.BasicTextNormalizer()):
        for text in random_texts(0, 3000):
            assert normalizer_named(name)(text) == " ".join(whole(text).split()), text


def test_wer_and_cer_equal_jiwer_after_whispers_normaliser(english):
    references = random_texts(1, 200)
    hypotheses = [text.replace("red", "read").replace("two", "2") + " uh" for text in references]
    figures = scored(hypotheses, references, normalize="whisper")
    sides = [[english(text) for text in side] for side in (references, hypotheses)]
    assert figures["wer"] == pytest.approx(100 * jiwer.wer(*sides))
    assert figures["cer"] == pytest.approx(100 * jiwer.cer(*sides))
    assert figures["wer_signature"] == "nrefs:1|case:lc|tok:none|norm:whisper_english"
    assert figures["signature"].endswith("|norm:whisper_english")


@pytest.mark.parametrize("keys", [{}, {"ignore_case": True, "ignore_punctuation": True}])
def test_numbers_and_hyphens_are_no_errors_and_nothing_is_guessed(keys):
    heard, said = (
        ["We need 40 keys.", "Twenty-one red doors."],
        ["we need forty keys", "twenty one red doors"],
    )
    figures = scored(heard, said, normalize="whisper", **keys)
    assert (figures["wer"], figures["said"]) == (0, "")
    assert scored(heard, said, **keys)["wer"] > 0


@pytest.mark.parametrize(
    ("references", "name"),
    [
        (BARE, "whisper_english"),
        (["las vegas to los angeles", "a café on the way"], "whisper_english"),
        (["aspirin", "ibuprofen"], "whisper_english"),
        (GERMAN, "whisper_basic"),
        (["saya tidak tahu apa yang terjadi dan kenapa"], "whisper_basic"),
        (CHINESE, "whisper_basic"),
        (HINDI, "whisper_marks"),
    ],
)
def test_the_normaliser_suits_the_references_language(references, name):
    figures = scored(references, references, normalize="whisper")
    assert figures["wer_signature"].endswith(f"norm:{name}")
    assert ("normalize=" in figures["said"]) == (name != "whisper_english")


def test_other_languages_keep_the_errors_that_the_wrong_normaliser_would_hide():
    heard = ["er hat 20 Apfel und sie ist müde", "das ist zehn Uhr fällig"]
    assert scored(heard, GERMAN, normalize="whisper")["wer"] == pytest.approx(100 * 2 / 14)
    assert scored(heard, GERMAN, normalize="whisper_english")["wer"] == 0
    heard = ["मुझे किताब चाहिए", "वह घर जा रहा है"]
    assert scored(heard, HINDI, normalize="whisper")["wer"] == 100 / 8
    assert scored(heard, HINDI, normalize="whisper_basic")["wer"] == 0


def test_words_count_as_inserted_where_nothing_is_left_of_a_reference():
    figures = scored(["go left", "oh no", "um"], ["go left", "Hmm.", "[cough]"], normalize="whisper")
    assert figures["wer"] == 100 and "no word of 2 of the references" in figures["said"]
    with pytest.raises(InputError, match="leaves no word of the references"):
        scored(["go left"], ["(go left)"], normalize="whisper")


@pytest.mark.parametrize(
    ("heard", "said"),
    [
        (["twenty@@ -one do@@ ors"], ["21 doors"]),
        ([ESCAPED[0]], [RAW[0]]),
        (["21 doors ++UM++ {breath}"], ["twenty one doors"]),
        (["give me 21", "21 doors"], ["give me { twenty one / twenty }", "twenty one { doors / drawers }"]),
    ],
)
def test_other_tools_marks_are_undone_first(heard, said):
    assert scored(heard, said, normalize="whisper")["wer"] == 0


def test_a_number_too_long_for_python_is_only_an_error():
    assert scored([f"go {'9' * 5000}"], ["go left"], normalize="whisper")["wer"] == 50


def test_characters_are_words_of_wer_and_other_scripts_stay_whole():
    heard, said = ["我 用iPhone 打电话", "他在写字"], ["我用 iPad 打 电话", "他 在 写信"]
    figures = scored(heard, said, characters=True)
    expected = jiwer.wer(["我 用 iPad 打 电 话", "他 在 写 信"], ["我 用 iPhone 打 电 话", "他 在 写 字"])
    assert figures["wer"] == pytest.approx(100 * expected)
    assert figures["wer_signature"] == "nrefs:1|case:mixed|tok:none|chars:split"
    assert metric_named("wer", Conventions(characters=True)).units(["お茶をtea"]) == [
        ["お", "茶", "を", "tea"]
    ]


def test_characters_split_segmented_text_too_and_leave_bleu_alone():
    heard = [CHINESE[0].replace("火车", "汽车"), CHINESE[1]]
    words, characters = scored(heard, CHINESE), scored(heard, CHINESE, characters=True)
    assert (words["wer"], characters["wer"]) == pytest.approx((100 / 11, 100 / 16))
    assert words["bleu"] == characters["bleu"]
    assert "CER counts any letters" in scored(BARE, BARE, characters=True)["said"]
