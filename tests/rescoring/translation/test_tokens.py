from random import Random

import pytest

from cslm.errors import InputError
from cslm.text.sentences import Text
from rescoring.translation.recipe import language_of
from rescoring.translation.tokens import Tokenizer
from rescoring.translation.word_maps import WordMap


@pytest.mark.parametrize(
    ("language", "line", "words"),
    [
        ("en", "I don't know, Mr. Smith.", "I don 't know , Mr. Smith ."),
        ("it", "Dov'è l'albergo?", "Dov' è l' albergo ?"),
        ("zh", "对不起，他在哪里？", "对 不 起 ， 他 在 哪 里 ？"),
        ("ar", "هل أنت بخير؟", "هل أنت بخير ؟"),
        ("en", "At 12:30, see https://a.org/b?c=1&d.", "At 12:30 , see https://a.org/b?c=1&d ."),
        ("en", "“Ask” me@a.org, snake_case 👍🏽", "“ Ask ” me@a.org , snake_case 👍🏽"),
        (
            "en",
            "AT&T & co | a ||| <s> b </s>",
            "AT&T & co &#124; a &#124;&#124;&#124; &lt;s&gt; b &lt;/s&gt;",
        ),
    ],
)
def test_lines_are_split_and_joined_again(language, line, words):
    tokenizer = Tokenizer("moses", language)
    assert tokenizer.split(line) == words
    assert tokenizer.join(words) == line


def test_curly_apostrophes_and_decomposed_accents_are_the_usual_ones():
    assert Tokenizer("moses", "it").split("Non c’e\u0300 l’acqua") == "Non c' è l' acqua"


def test_any_mix_of_bars_markers_and_escapes_survives():
    random, tokenizer = Random(0), Tokenizer()
    pieces = ["|", "<s>", "</s>", "<unk>", "&", "amp;", "#124;", "lt;", "s", "&gt;", "x"]
    for _ in range(2000):
        line = " ".join("".join(random.choices(pieces, k=random.randint(1, 5))) for _ in range(2))
        (words,) = tokenizer.text([line])
        assert "|" not in words and "<s>" not in words and tokenizer.join(words) == line


@pytest.mark.parametrize(("name", "code"), [("a/train.it.gz", "it"), ("x.zh.txt", "zh"), ("v1.0.src", "en")])
def test_a_file_name_tells_the_language(name, code):
    assert language_of(name) == code


def test_a_word_map_respells_word_for_word(tmp_path):
    (tmp_path / "map").write_bytes("\ufeffParis\tparis\r\n\r\nRome  CITY \r\n".encode())
    text = Text.of(["Paris to Rome", "<S> A"])
    assert list(WordMap.read(tmp_path / "map").applied(text)) == ["paris to CITY", "<S> A"]
    assert list(WordMap(lowercase=True).applied(text)) == ["paris to rome", "<unk> a"]
    (tmp_path / "map").write_text("a b\nc d e\n")
    with pytest.raises(InputError, match="map:2: is not two words"):
        WordMap.read(tmp_path / "map")
