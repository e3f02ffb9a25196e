"""What the commands for speech and translation work out for themselves, beside inputs that need no guess."""

import json
from itertools import product
from pathlib import Path

import pytest

from cslm.disk.outputs import write_lines
from tests.rescoring.cli.conftest import Program, lines

WORDS = {
    "en": (["we", "they", "you"], ["buy", "sell", "want"], ["tea", "rice", "books", "bread"]),
    "de": (["wir", "sie", "ihr"], ["kaufen", "verkaufen", "wollen"], ["tee", "reis", "hefte", "brot"]),
    "ja": (["私たちは", "彼らは", "君は"], ["買う", "売る", "望む"], ["お茶を", "米を", "本を", "パンを"]),
    "th": (["เรา", "พวกเขา", "คุณ"], ["ซื้อ", "ขาย", "ต้องการ"], ["น้ำชา", "ข้าว", "หนังสือ", "ขนมปัง"]),
}
QUICK = "iterations=0 stack=10 distortion_limit=0 keep_references=true threads=1"


def sentences(language, space=" ", end=""):
    return [space.join(words) + end for words in product(*WORDS[language])]


RAW = [line.capitalize() for line in sentences("en", end=".")]


@pytest.fixture
def cslm(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Program(tmp_path, capsys)


def build(cslm, source, target, keys="", names=("a.txt", "b.txt")):
    write_lines(names[0], source)
    write_lines(names[1], target)
    files = "train.source={0} train.target={1} dev.source={0} dev.refs={1}".format(*names)
    return cslm(f"build {files} out=system report=figures.json {QUICK} {keys}").err


def dev_score():
    return json.loads(Path("figures.json").read_text())["dev"]["tuned"]


def translated(cslm, source, keys=""):
    write_lines("input", source)
    said = cslm(f"translate system=system source=input out=output {keys}").err
    return lines("output"), said


@pytest.mark.parametrize(("language", "name"), [("ja", "a.ja"), ("ja", "a.txt"), ("th", "a.th")])
@pytest.mark.parametrize("space", ["", " "])
def test_a_source_is_split_into_characters_only_if_it_lacks_spaces(cslm, language, name, space):
    source = sentences(language, space)
    said = build(cslm, source, sentences("en"), names=(name, "b.en"))
    assert ("split into characters" in said) == (not space)
    assert translated(cslm, source)[0] == sentences("en")
    cslm("tokenize system=system side=source text=input out=words")
    assert (lines("words") == source) == bool(space)


@pytest.mark.parametrize(
    ("language", "keys"), [("ja", ""), ("th", ""), ("ja", "tokenize=none characters=true")]
)
def test_a_split_target_is_joined_again(cslm, language, keys):
    build(cslm, sentences("en"), target := sentences(language, ""), f"{keys} order=6")
    assert translated(cslm, sentences("en"))[0] == target and dev_score() == pytest.approx(100)


@pytest.mark.parametrize("key", ["tokenize=none", "characters=false"])
def test_a_key_keeps_unspaced_text_whole(cslm, key):
    assert "split into" not in build(
        cslm, source := sentences("ja", ""), sentences("en"), key, ("a.ja", "b.en")
    )
    cslm("tokenize system=system side=source text=a.ja out=words")
    assert lines("words") == source


def test_a_source_is_brought_into_the_systems_words(cslm):
    build(cslm, clean := sentences("en", end=" ."), target := sentences("de", end=" ."), "tokenize=none")
    subwords = [line.replace("ea", "e@@ a") for line in clean]
    for source in clean, RAW, list(map(str.upper, clean)), subwords:
        output, said = translated(cslm, source)
        assert output == target and ("respell=false" in said) == (source is not clean)
    assert translated(cslm, RAW[:1], "respell=false")[0] == ["We kaufen tea."]
    assert translated(cslm, ["we buy Oolong ."])[0] == ["wir kaufen Oolong ."]
    write_lines("input", sentences("th"))
    assert "respell=false" in cslm.refusal("translate system=system source=input out=new")


def test_unspaced_input_is_cut_into_a_segmented_systems_words(cslm):
    build(cslm, sentences("ja"), sentences("en"), "tokenize=none")
    assert translated(cslm, sentences("ja", ""))[0] == sentences("en")


def test_ids_and_tables_pass_through_build_and_translate(cslm):
    named = {
        language: [f"utt{number} {line}" for number, line in enumerate(sentences(language, end=" ."))]
        for language in ("en", "de")
    }
    build(cslm, named["en"], named["de"][::-1], "tokenize=none")
    assert dev_score() == pytest.approx(100) and translated(cslm, named["en"])[0] == named["de"]
    assert translated(cslm, ["id\tsource", "a7\twe buy tea ."])[0] == ["a7 wir kaufen tee ."]

    write_lines("half", named["en"][:18])
    line = f"build train.source=a.txt train.target=b.txt dev.source=half dev.refs=b.txt out=system {QUICK}"
    assert cslm.figures(line)["dev"]["tuned"] == pytest.approx(36.79, abs=0.01)  # a brevity penalty of 1/e
    assert cslm.figures(f"{line} ignore_undecoded=true")["dev"]["tuned"] == pytest.approx(100)


def test_tuning_overlooks_case_and_tokenisation_that_only_the_references_have(cslm):
    write_lines("a.de", sentences("de", end=" ."))
    write_lines("a.en", sentences("en", end=" ."))
    write_lines("raw.en", RAW)
    line = f"build train.source=a.de train.target=a.en dev.source=a.de dev.refs=raw.en out=system {QUICK}"
    assert cslm.figures(f"{line} tokenize=none")["dev"]["tuned"] == pytest.approx(100)
    assert cslm.figures(f"{line} ignore_case=false")["dev"]["tuned"] < 70


def write_lattices(utterances):
    for name, words in utterances.items():
        nodes = [f"I={at}" for at in range(len(words.split()) + 1)]
        links = [f"J={at} S={at} E={at + 1} W={word} a=-2" for at, word in enumerate(words.split())]
        write_lines(f"heard/{name}.lat", [*nodes, *links])


def test_ids_survive_every_step_from_lattices_to_translations(cslm):
    build(cslm, RAW, sentences("de", end="."), "lowercase=true")
    write_lattices({"call3": "we buy tea", "call8": "you sell rice"})
    write_lines("refs", ["call8 you sell rice", "call3 we buy tea"])
    for step in "input=heard out=a.cn.gz", "input=a.cn.gz":
        assert cslm.figures(f"confusion {step} refs=refs")["error_rates"]["consensus"] == 0
    cslm("punctuate input=a.cn.gz train.text=a.txt out=b.cn")
    cslm("translate system=system source=b.cn out=output")
    assert lines("output") == ["call3 wir kaufen tee.", "call8 ihr verkaufen reis."]


def test_error_rates_compare_words_as_evaluate_does(cslm):
    write_lattices({"call3": "WE BUY [NOISE] TEA", "call8": "YOU SELL RICE"})
    write_lines("refs", ["call8 You sell bread.", "call3 We buy tea.", "call9 They want books, too."])
    names = ("best_path", "consensus", "lattice", "network")
    for keys, rate in ("", 50), ("ignore_undecoded=true", 100 / 6), ("ignore_case=false", 100):
        rates = cslm.figures(f"confusion input=heard refs=refs {keys}")["error_rates"]
        assert rates == dict.fromkeys(names, pytest.approx(rate))


def test_blank_lines_after_the_last_lattice_need_no_reference(cslm):
    write_lines("a.plf", ["((('tea',-1,1),),)", "", "", ""])
    write_lines("refs", ["tea", "rice"])
    assert cslm.figures("confusion input=a.plf refs=refs")["error_rates"]["lattice"] == 50


@pytest.mark.parametrize(
    ("training", "keys", "text", "expected"),
    [
        (" .", "", "we buy tea", "we buy tea ."),
        (" .", "", "we buy tea .", "we buy tea ."),
        (" .", "", "We buy tea.", "We buy tea."),
        (" .", "tokenize=none", "we buy tea.", "we buy tea."),
        (
            " .",
            "",
            "we buy tea. you sell rice.\nthey want rice",
            "we buy tea. you sell rice.\nthey want rice.",
        ),
        (".", "", "we buy tea", "we buy tea."),
        (".", "", "we buy tea .\nthey want rice", "we buy tea .\nthey want rice ."),
        (".", "", "utt1 we buy tea\nutt2 you sell rice", "utt1 we buy tea.\nutt2 you sell rice."),
    ],
)
def test_marks_are_never_doubled_and_follow_the_texts_style(cslm, training, keys, text, expected):
    write_lines("train", sentences("en", end=training))
    write_lines("input", [text])
    cslm(f"punctuate input=input train.text=train out=output {keys}")
    assert lines("output") == expected.split("\n")


@pytest.mark.parametrize("apart", ["", " "])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("we met tom's ann in rome.", "We met Tom's Ann in Rome."),
        ("we met tom in rome .", "We met Tom in Rome ."),
        ("WE MET TOM IN (SUNNY) ROME", "We met Tom in (sunny) Rome"),
    ],
)
def test_case_is_restored_in_the_texts_own_tokenisation(cslm, apart, text, expected):
    write_lines("train", [f"We met Tom{apart}'s Ann in Rome{apart}.", f"We met Tom in Rome{apart}."])
    write_lines("input", [text])
    cslm("recase text=input train.text=train out=output")
    assert lines("output") == [expected]


@pytest.mark.parametrize("command", ["recase text=input", "punctuate input=input"])
def test_a_text_in_another_language_is_refused(cslm, command):
    write_lines("train", RAW)
    write_lines("input", sentences("de"))
    status, _, said = cslm.attempt(f"{command} train.text=train out=output")
    assert status == 1 and "respell=false" in said and not Path("output").exists()
    cslm(f"{command} train.text=train out=output respell=false")
