"""Each guess about how to compare texts, beside a clean twin on which it must not fire."""

import unicodedata

import jiwer
import pytest
import sacrebleu

from cslm.arrays.strings import Strings
from cslm.runtime.decisions import recorded_decisions
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.evaluation import scores_by_metric
from rescoring.metrics.references import References
from rescoring.metrics.settling import settle

BARE = ["we're late for the night train", "she can't find her well-worn map", "is the harbour far from here"]
RAW = [
    "We're late, for the night train.",
    'She can\'t find her "well-worn" map.',
    "Is the harbour far from here?",
]
TOKENS = [
    "We 're late , for the night train .",
    'She can \'t find her " well-worn " map .',
    "Is the harbour far from here ?",
]
ESCAPED = [line.replace("'", "&apos;").replace('"', "&quot;") for line in TOKENS]
CHINESE = ["他 明天 坐 火车 回 上海", "这 本 书 非常 有趣"]
JAPANESE = ["私 は 毎朝 お茶 を 飲み ます", "駅 まで 歩い て 行き ます"]
THAI = ["ฉัน ชอบ กิน ข้าว ผัด", "วันนี้ อากาศ ดี มาก"]


def each(change, lines):
    return [change(line) for line in lines]


def replaced(lines, old, new):
    return [line.replace(old, new) for line in lines]


def scored(hypotheses, references, **keys):
    """The figures, with what was announced."""
    texts, wanted = Strings.of(hypotheses), References.of(zip(references))
    with recorded_decisions() as said:
        figures = scores_by_metric(texts, wanted, settle(Conventions(**keys), (texts, wanted)), resamples=100)
    return figures | {"said": " ".join(said)}


SAME_WORDS = {
    "capitals": (each(str.upper, BARE), BARE, "ignore_case", "case:lc"),
    "lower case": (each(str.lower, TOKENS), TOKENS, "ignore_case", "case:lc"),
    "prose": (RAW, BARE, "ignore_punctuation", "punct:ignored"),
    "curly prose": (replaced(RAW, "'", "’"), each(str.upper, BARE), "ignore_punctuation", "punct:ignored"),
    "no apostrophes": (RAW, replaced(BARE, "'", ""), "ignore_punctuation", "punct:ignored"),
    "tokens and bare": (TOKENS, BARE, "tokenize", "detok:yes"),
    "tokens and raw": (TOKENS, RAW, "tokenize", "detok:yes"),
    "hyphens": (replaced(ESCAPED, "-", " @-@ "), RAW, "tokenize", "detok:yes"),
    "treebank": (["I do n't know him ."], ["I don't know him."], "tokenize", "detok:yes"),
    "french": (["Il boit de l' eau , « ici » ."], ["Il boit de l'eau, «ici»."], "tokenize", "detok:yes"),
    "escapes": (ESCAPED, TOKENS, "unescape", "escapes:undone"),
    "bpe": (replaced(BARE, "ar", "a@@ r"), BARE, "join_subwords", "subwords:joined"),
    "wordpiece": (replaced(BARE, "ar", "a ##r"), BARE, "join_subwords", "subwords:joined"),
    "sentencepiece": (["▁Sit ▁do wn , ▁Tom ."], ["Sit down, Tom."], "join_subwords", "subwords:joined"),
    "end marks": (
        ["we</w> sa t</w> do wn</w> here</w>"],
        ["we sat down here"],
        "join_subwords",
        "subwords:joined",
    ),
    "bytes": (["we Ġsa t Ġin Ġthe Ġcaf Ã©"], ["we sat in the café"], "join_subwords", "subwords:joined"),
    "glued tags": ([f"<pad>{line}</s><pad>" for line in BARE], BARE, "ignore_noise", "noise:ignored"),
    "noise": ([f"<SIL> {line} [door slams]" for line in BARE], BARE, "ignore_noise", "noise:ignored"),
    "special tokens": (
        [f"<|en|><|0.00|>{line} </s>" for line in BARE],
        BARE,
        "ignore_noise",
        "noise:ignored",
    ),
    "abbreviations": (
        ["Mr. Lee flew to the U.S."],
        ["mr. lee flew to the u.s"],
        "ignore_punctuation",
        "punct:ignored",
    ),
    "rare tags": ([f"{line} [bell]" for line in BARE], BARE, "ignore_noise", "noise:ignored"),
    "chinese": (replaced(CHINESE, " ", ""), CHINESE, "tokenize", "tok:zh"),
    "characters": (each(" ".join, replaced(CHINESE, " ", "")), CHINESE, "tokenize", "tok:zh"),
    "chinese prose": (["他明天坐火车，回上海。"], CHINESE[:1], "ignore_punctuation", "punct:ignored"),
    "japanese": (replaced(JAPANESE, " ", ""), JAPANESE, "tokenize", "tok:char"),
    "thai": (replaced(THAI, " ", ""), THAI, "tokenize", "tok:char"),
}


@pytest.mark.parametrize("is_swapped", [False, True])
@pytest.mark.parametrize("name", SAME_WORDS)
def test_the_same_words_written_two_ways_are_perfect_unless_the_key_says_no(name, is_swapped):
    *sides, key, field = SAME_WORDS[name]
    sides = sides[::-1] if is_swapped else sides
    figures = scored(*sides)
    assert (figures["wer"], figures["cer"], figures["bleu"]) == (0, 0, pytest.approx(100))
    assert (
        f"{key}=" in figures["said"] and field in figures["signature"] and field in figures["wer_signature"]
    )
    assert scored(*sides, **{key: "none" if key == "tokenize" else False})["wer"] > 0


@pytest.mark.parametrize(
    "lines",
    [
        BARE,
        each(str.upper, BARE),
        TOKENS,
        ESCAPED,
        ["mr. lee paid 1.5 to the u. s. bank", "ask mr. lee for the rest"],
        ["call <num> at <unk> today", "call <num> and the bank again"],
        ["the set { 1 / 2 } is small", "the new set is large"],
    ],
)
def test_nothing_is_guessed_where_both_sides_are_written_alike(lines):
    hypotheses = replaced(lines, "the", "a")
    figures = scored(hypotheses, lines)
    assert not figures["said"] and figures["wer_signature"] == "nrefs:1|case:mixed|tok:none"
    assert figures["wer"] == pytest.approx(100 * jiwer.wer(lines, hypotheses))


@pytest.mark.parametrize(
    "lines",
    [["the boat is late .", "is it cold ?", "we sat down ."], ["he lost the ticket.", "is it cold?"]],
)
def test_words_inserted_after_the_last_mark_do_not_hide_the_punctuation(lines):
    hypotheses = [f"{line} yes" for line in lines]
    figures = scored(hypotheses, lines)
    assert "ignore_punctuation" not in figures["said"]
    assert figures["wer"] == pytest.approx(100 * jiwer.wer(lines, hypotheses))


def test_a_few_stray_sentences_flip_no_decision():
    strays = ["Well, THAT is odd.", "an od@@ d one", "it is odd"]
    assert not scored([*BARE * 30, *strays], BARE * 31)["said"]
    figures = scored(RAW * 31, [*BARE * 30, *RAW])
    assert figures["wer"] == 0 and "case:lc" in figures["signature"]


def test_raw_text_gets_sacrebleus_bleu_and_jiwers_wer():
    hypotheses = [*replaced(RAW, ",", ""), "Then came [music] and rain."]
    references = [*RAW, "Then came [music] and snow."]
    figures = scored(hypotheses, references)
    assert figures["bleu"] == pytest.approx(sacrebleu.corpus_bleu(hypotheses, [references]).score)
    spoken = (replaced(lines, "[music] ", "") for lines in (references, hypotheses))
    assert figures["wer"] == pytest.approx(100 * jiwer.wer(*spoken))
    assert "tok:13a" in figures["signature"] and figures["wer_signature"].endswith("tok:none|noise:ignored")


def test_pieces_are_joined_even_where_both_sides_have_them():
    hypotheses = replaced(BARE, "harbour", "harvest")
    pieces = (replaced(lines, "har", "har@@ ") for lines in (hypotheses, BARE))
    assert scored(*pieces)["bleu"] == scored(hypotheses, BARE)["bleu"]


def test_ignoring_punctuation_unasked_keeps_words_apart():
    assert scored(["We're here, it's late."], ["were here its late"])["wer"] == 50
    assert scored(["We're here, it's late."], ["were here its late"], ignore_punctuation=True)["wer"] == 0


def test_an_unknown_word_is_no_noise():
    assert scored(["<sil> a <unk> b"], ["a b"])["wer"] == 50


def test_cer_leaves_out_spaces_only_in_scripts_without_them():
    hypotheses = replaced(CHINESE, "上海", "上山")
    figures = scored(hypotheses, CHINESE)
    assert figures["cer"] == pytest.approx(100 / 16) and "space:no" in figures["cer_signature"]
    assert "tok:none" in figures["signature"]  # the words of both sides are there to see
    assert scored(hypotheses, CHINESE, ignore_spaces=False)["cer"] == pytest.approx(100 / 25)
    assert scored(["a bc"], ["ab c"])["cer"] == 50


@pytest.mark.parametrize("tokenize", [None, "13a", "intl"])
def test_decomposed_letters_change_nothing(tokenize):
    lines = ["él pidió más café aquí", "오늘 날씨 가 좋다"]
    figures = scored([unicodedata.normalize("NFD", line) for line in lines], lines, tokenize=tokenize)
    assert (figures["wer"], figures["cer"], figures["chrf"]) == (0, 0, 100)


def test_what_one_pair_needs_is_done_for_all():
    references = References.of(zip(BARE))
    pairs = [(Strings.of(lines), references) for lines in (BARE, each(str.upper, BARE))]
    assert settle(Conventions(), *pairs).ignore_case and not settle(Conventions(), pairs[0]).ignore_case


def test_blank_hypotheses_decide_nothing():
    assert not scored(["", " ", ""], TOKENS)["said"]


@pytest.mark.parametrize(
    "line", ["Ġanni u Ġorġ marru", "Ġanni ma jafx", "<w>we</w> <w>sat</w> down", "Ġesù u Ġużeppi"]
)
def test_maltese_and_xml_are_no_pieces(line):
    assert "subword" not in scored([line], [line])["said"]


@pytest.mark.parametrize("line", ["die straße ist sehr groß", "kapı dün açık kaldı"])
def test_the_error_rates_fold_case_fully_and_the_others_as_sacrebleu_does(line):
    figures = scored([line.upper()], [line])
    assert figures["wer"] == figures["cer"] == 0
    chrf = sacrebleu.CHRF(lowercase=True).corpus_score([line.upper()], [[line]]).score
    assert scored([line.upper()], [line], ignore_case=True)["chrf"] == pytest.approx(chrf)
    assert scored([line.upper()], [line], ignore_case=False)["wer"] == 100
