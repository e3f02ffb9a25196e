import math

import pytest
from numpy.testing import assert_allclose

import cslm
from cslm.runtime.decisions import recorded_decisions
from cslm.text.matching import KnownWords, Matching
from cslm.text.sentences import Text
from cslm.text.units import Units
from cslm.text.vocabulary import Vocabulary

BARE = "we take the last train home 's"
CASED = "We we take the The last train home Rome Anna"
RAW = "we take the last train train. home. home, we,"


def settled(lines, words, **keys):
    known = KnownWords(words and Vocabulary(words.split()))
    with recorded_decisions() as decisions:
        matching = Matching.of_keys(Units(**keys)).settled(Text.of(lines), known, "lm")
    return matching.target.switches_on, decisions


@pytest.mark.parametrize(
    ("line", "words", "switches"),
    [
        ("WE TAKE THE TRAIN", BARE, "lowercase"),
        ("WE TAKE THE TRAIN", CASED, "lowercase"),
        ("we take the train", BARE.upper() + " [noise]", "uppercase"),
        ("Home.", BARE, "lowercase strip_punctuation"),
        ("we take the train .", BARE, "strip_punctuation"),
        ("we take the train.", BARE + " .", "split_punctuation"),
        ("we take the tr@@ ain", BARE, "join_subwords"),
        ("▁WE ▁TA KE ▁THE", BARE, "lowercase join_subwords"),
        ("we take the train " * 50 + "&apos;s", BARE, "unescape"),
        ("我们回家", "我 们 回 家", "characters"),
        ("我们 回家。", "我 们 回 家", "characters strip_punctuation"),
        ("WE TAKE THE TR@@ AIN", None, "lowercase join_subwords"),
        ("it &apos;s late", None, "unescape"),
    ],
)
def test_the_cure_is_applied_and_said_in_one_line(line, words, switches):
    found, (decision,) = settled([line], words)
    assert found == switches.split()
    assert " ".join(f"{name}=true" for name in found) in decision


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("we take the tram home", BARE),
        ("We take The Train", CASED),  # a cased model keeps its capitals
        ("we take the last.", RAW),
        ("we take the tr@@ ain", BARE + " tr@@ ain"),
        ("我们 回家 们回", "我们 回家 我 们 回"),  # a model of words is not given characters
        ("<unk> <unk> 我", "我"),
        ("zorp", BARE),
        ("I saw NASA, Tom.", None),
        ("", BARE),
    ],
)
def test_no_guess_fires_on_text_that_suits_the_model(line, words):
    assert settled([line], words) == ([], [])


def test_a_key_wins_over_the_guess():
    assert settled(["WE TAKE THE TRAIN"], BARE, lowercase=False) == ([], [])
    assert settled(["we take the train."], BARE + " .", strip_punctuation=False) == ([], [])
    assert settled(["we take the train."], BARE + " .", strip_punctuation=True) == (["strip_punctuation"], [])


@pytest.mark.parametrize(
    ("line", "words", "cause"),
    [
        ("wir nehmen den zug .", BARE + " .", "of this language"),
        ("我们回家 我们走", "我们 回家 走", "segment the text"),
        ("we take the railway homeward", BARE + " rail@@ way home@@ ward", "trained on subwords"),
    ],
)
def test_what_no_switch_cures_is_refused_unless_allowed(line, words, cause):
    with pytest.raises(cslm.InputError, match=f"lm: .*unknown.*{cause}.*allow_unknown=true"):
        settled([line], words)
    assert settled([line], words, allow_unknown=True) == ([], [])


def test_the_source_is_matched_by_itself():
    text = Text.of(["We go"]).translating(Text.of(["NOI ANDIAMO"]))
    known = KnownWords(Vocabulary(["WE", "GO"]), Vocabulary(["noi", "andiamo"]))
    read = Matching.of_keys(Units(uppercase=True)).settled(text, known, "lm").applied(text, known, "lm")
    assert (list(read), list(read.sources.text)) == (["WE GO"], ["noi andiamo"])


def arpa(path, unknown):
    words = f"{unknown}\t<unk>\n-99\t<s>\n-0.6\t</s>\n-0.5\twe\n-1\tgo\n-3.5\tamble\n-99\tunseen\n"
    path.write_text(f"\\data\\\nngram 1=7\n\n\\1-grams:\n{words}\n\\end\\\n")
    return path


def test_a_loaded_model_matches_what_it_is_asked(tmp_path):
    model = cslm.load(path := arpa(tmp_path / "lm.arpa", -5))
    assert_allclose(model.score(["We go."]), -2.1 * math.log(10), rtol=1e-6)
    assert model.perplexity(["WE GO"]) == model.perplexity(["we go"])
    assert_allclose(cslm.load(path, lowercase=False).score(["WE GO"]), -10.6 * math.log(10), rtol=1e-6)


@pytest.mark.parametrize(("unknown", "given"), [(-0.7, -3.5), (-5, -5)])
def test_an_unknown_word_gets_no_more_than_a_rare_one(tmp_path, unknown, given):
    path = arpa(tmp_path / "lm.arpa", unknown)
    for model in cslm.load(path), cslm.mix([path, path], None, tmp_path / "mixed", weights=[1, 1]):
        assert_allclose(model.score(["we zorp"]), (given - 1.1) * math.log(10), rtol=1e-6)
    as_kenlm = cslm.load(path, unknown_mass="whole")
    assert_allclose(as_kenlm.score(["we zorp"]), (unknown - 1.1) * math.log(10), rtol=1e-6)


def test_a_text_without_spaces_is_learnt_as_characters(tmp_path):
    lines = ["我们今天回家吃饭", "他们明天回家"]
    for name, text in ("raw", lines), ("apart", map(" ".join, lines)), ("words", ["我们 今天 回家"]):
        (tmp_path / name).write_text("\n".join(text))
        cslm.estimate(tmp_path / name, tmp_path / f"{name}.arpa", order=2)
    assert (tmp_path / "raw.arpa").read_text() == (tmp_path / "apart.arpa").read_text()
    assert "今天" in cslm.load(tmp_path / "words.arpa").mixture.vocabulary


@pytest.mark.parametrize(
    ("line", "words", "read"),
    [
        ("We take the TRAIN, Anna.", BARE, "we take the train Anna."),
        ("the tr@@ ain &apos;s last", BARE, "the train 's last"),
        ("we, the last.", BARE + " , .", "we , the last."),
        ("<|en|> we [noise] take <sil> the train", BARE, "we take the train"),
        ("we don’t take the tr ##ain", BARE + " don't", "we don't take the train"),
        ("we take home'", BARE, "we take home'"),
        ("We take The Train", CASED, "We take The Train"),
    ],
)
def test_a_stray_word_is_cured_among_any_number_of_clean_ones(line, words, read):
    text, known = Text.of([line, *["we take the train"] * 3000]), KnownWords(Vocabulary(words.split()))
    with recorded_decisions() as decisions:
        found = Matching().settled(text, known, "lm").applied(text, known, "lm")
    assert (next(iter(found)), bool(decisions)) == (read, read != line)


@pytest.mark.parametrize(
    ("line", "read", "neighbour"),
    [("dvd 一", "DVD 一", "Anna 一"), ("OK 一", "ok 一", "anna 一"), ("一 ##1", "一 ##1", "do@@ or")],
)
def test_a_cure_does_not_depend_on_the_other_sentences(line, read, neighbour):
    characters = [chr(ord("一") + number) for number in range(4000)]
    known = KnownWords(Vocabulary(["DVD", "##1", "ok", *characters]))  # too large to be sampled in full
    for lines in [line], [line, neighbour]:
        assert next(iter(Matching().applied(Text.of(lines), known, "lm", say=print))) == read
