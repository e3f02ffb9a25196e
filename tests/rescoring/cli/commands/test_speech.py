import math
import shutil
from pathlib import Path
from random import Random

import pytest

import rescoring
from cslm.disk.outputs import write_lines
from rescoring.experiments.studies import write_counts
from rescoring.sample import write_bitext
from rescoring.tuning.weight_files import read_weights
from tests.rescoring.cli.conftest import lines

QUICK = "iterations=2 restarts=1 stack=10 tuning_hypotheses=20 threads=1"
BUILD = f"build train.source=train.xx train.target=train.en dev.refs=dev.en lowercase=true out=system {QUICK}"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """The sample as people write it, and lattices whose likeliest word is often wrong."""
    folder, random = tmp_path_factory.mktemp("speech"), Random(0)
    write_bitext(folder, "xx", "en", training=400, held_out=30)
    words = (folder / "train.xx").read_text().split()
    for part in ("dev", "test"):
        said = [
            [(word, random.choice(words), random.choice([0.4, 0.9, 0.9])) for word in line.split()]
            for line in lines(folder / f"{part}.xx")
        ]
        nodes = (
            [f"(({a!r},{math.log(p)},1),({b!r},{math.log(1 - p)},1),)," for a, b, p in row] for row in said
        )
        write_lines(folder / f"{part}.plf", (f"({''.join(row)})" for row in nodes))
        write_lines(
            folder / f"{part}.1best", (" ".join(a if p > 0.5 else b for a, b, p in row) for row in said)
        )
        shutil.copy(folder / f"{part}.xx", folder / f"{part}.oracle")
    for part in ("train", "dev", "test"):
        marks = [
            "?" if line.startswith(("where", "how", "can", "do", "is")) else "."
            for line in lines(folder / f"{part}.en")
        ]
        for path in folder / f"{part}.xx", folder / f"{part}.en":
            write_lines(
                path, [line.capitalize() + mark for line, mark in zip(lines(path), marks, strict=True)]
            )
    return folder


@pytest.fixture
def cslm(cslm, corpus):
    shutil.copytree(corpus, cslm.folder, dirs_exist_ok=True)
    return cslm


def bleu(path, **keys):
    return rescoring.evaluate(path, "test.en", tokenize="13a", ignore_case=False, resamples=100, **keys)[
        "bleu"
    ]


def test_the_whole_chain_from_lattices_to_cased_text(cslm):
    for part in ("dev", "test"):
        cslm(f"punctuate input={part}.plf train.text=train.xx tokenize=moses out={part}.cn")
    cslm(f"{BUILD} dev.source=dev.cn")
    assert read_weights("system/weights.json").dense["InputFeature0"][0] > 0
    cslm("translate system=system source=test.cn recase=true out=cased")
    cslm("translate system=system source=test.cn out=lower")
    assert list(map(str.lower, lines("cased"))) == lines("lower") and bleu("cased") > bleu("lower")
    cslm("punctuate input=test.1best train.text=train.xx tokenize=moses out=marked")
    cslm("translate system=system source=marked recase=true out=from-text")
    assert bleu("cased") > bleu("from-text")
    cslm("convert system=system out=moses")
    cslm("tokenize system=system text=lower out=words")
    cslm("translate system=moses/moses.ini source=test.cn out=again")
    assert lines("again") == lines("words")


def test_a_system_for_text_takes_lattices_with_empty_ones(cslm):
    cslm(f"{BUILD} dev.source=dev.oracle iterations=0")
    write_lines("some.plf", ["()", lines("test.plf")[0], "", lines("test.plf")[1], ""])
    cslm("confusion input=some.plf out=some.cn")
    for name in ("some.plf", "some.cn"):
        cslm(f"translate system=system source={name} out={name}.out")
    assert lines("some.plf.out") == lines("some.cn.out")
    assert list(map(bool, lines("some.plf.out"))) == [False, True, False, True, False]
    assert "not recased" in cslm.refusal(
        "translate system=system source=some.cn recase=true hypotheses=2 out=new"
    )


def test_named_lattices_keep_their_names_and_join_references_by_them(cslm):
    for number, line in enumerate(lines("dev.oracle")):
        words = line.split()
        nodes = [f"I={at}" for at in range(len(words) + 1)]
        links = [f"J={at} S={at} E={at + 1} W={word} a=-1" for at, word in enumerate(words)]
        write_lines(f"heard/utt{number}.lat", [*nodes, *links])
    write_lines("named", reversed([f"utt{number} {line}" for number, line in enumerate(lines("dev.en"))]))
    by_line = cslm.figures(f"{BUILD} dev.source=dev.oracle iterations=0")["dev"]
    assert cslm.figures(f"{BUILD} dev.source=heard dev.refs=named iterations=0")["dev"] == by_line
    cslm("translate system=system source=heard out=from-lattices")
    cslm("translate system=system source=dev.oracle out=from-text")
    assert lines("from-lattices") == [f"utt{number} {line}" for number, line in enumerate(lines("from-text"))]


def test_markers_and_capitals_do_not_change_the_marks(cslm):
    write_lines("odd", [f"<s> {line.upper()} </s>" for line in lines("test.oracle")])
    for name in ("odd", "test.oracle"):
        cslm(f"punctuate input={name} train.text=train.xx tokenize=moses out={name}.out")
    assert [line[-1] for line in lines("odd.out")] == [line[-1] for line in lines("test.oracle.out")]


def test_names_are_no_words_to_restore(cslm):
    write_lines("named", [f"utt{number} {line[:-1].lower()}" for number, line in enumerate(lines("test.en"))])
    cslm("punctuate input=named train.text=train.en tokenize=moses out=marked")
    cslm("recase text=marked train.text=train.en tokenize=moses out=cased")
    assert [line[:-1] for line in lines("cased")] == [
        f"utt{n} {line[:-1]}" for n, line in enumerate(lines("test.en"))
    ]


def test_confusion_measures_lattices_and_lists(cslm):
    rates = cslm.figures("confusion input=test.plf consensus=best refs=test.oracle")["error_rates"]
    assert lines("best") == lines("test.1best") and rates["lattice"] == rates["network"] == 0
    assert rates["best_path"] == pytest.approx(rescoring.evaluate("best", "test.oracle")["wer"])
    rates = cslm.figures("confusion input=test.nbest input_format=nbest refs=test.txt")["error_rates"]
    assert rates["network"] < rates["consensus"]


def test_punctuation_and_case_with_a_mixture(cslm):
    for part in ("train", "dev"):
        write_lines(f"{part}.words", [f"{line[:-1]} {line[-1]}" for line in lines(f"{part}.en")])
    cslm(f"train train.text=train.words dev.text=dev.words out=cased {cslm.tiny}")
    write_lines("bare", [line[:-1].lower() for line in lines("test.en")])
    cslm("recase model=cased text=bare out=recased")
    cslm("punctuate model=cased input=recased tokenize=moses out=marked", "strong=.?", "weak=,")
    assert [line[:-1] for line in lines("marked")] == [line[:-1] for line in lines("test.en")]
    assert {line[-1] for line in lines("marked")} == {".", "?"}


def test_a_model_from_counts_joins_the_decoder(cslm):
    write_counts([Path("train.txt")], Path("web/5gms/5gm-0000.gz"))
    figures = cslm.figures("web_model counts=web text=dev.txt corpus=corpus out=web.arpa")
    assert 0 < figures["kept"] < figures["lines"] and lines("corpus")[0].endswith(" ...")
    cslm(f"{BUILD} dev.source=dev.xx lowercase_models=web.arpa")
    assert "LM1" in read_weights("system/weights.json").dense


def test_the_2007_papers_comparisons(cslm):
    Path("conf/data").mkdir(parents=True)
    common = "source: xx\ntarget: en\nother_text: [train.txt]\ncounted_text: [train.txt]\n"
    Path("conf/data/written.yaml").write_text(f"name: written\n{common}")
    Path("conf/data/heard.yaml").write_text(
        f"name: heard\n{common}one_best: 1best\nlattices: plf\noracle: oracle\n"
    )
    line = f"experiment --config-dir conf data.root=. out=out {QUICK} iterations=1 hypotheses=20"
    rates, scores = cslm.figures(f"{line} data=heard")["lattices"]["tables"].values()
    assert rates["test"]["network"] == 0 < rates["test"]["1-best"]
    assert (
        scores["oracle path"]["gain"]["difference"]
        == scores["oracle path"]["bleu"] - scores["1-best"]["bleu"]
        > 0
    )
    line += " data=written study=[punctuation,resources]"
    figures = cslm.figures(line)
    marks, case = figures["punctuation"]["tables"].values()
    assert marks["rescored"]["bleu"] > case["lower case"]["bleu"] < case["recased"]["bleu"]
    (resources,) = figures["resources"]["tables"].values()
    assert len(resources) == 7 and all(
        name in Path("out/report.html").read_text() for name in [*resources, *scores]
    )
    assert not cslm.figures(line)["seconds"]
    assert "names no lattices" in cslm.refusal(f"{line} study=lattices")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("confusion input=test.plf", "needs out="),
        ("confusion input=test.plf out=new most_empty=2", "must be from 0 to 1"),
        ("confusion input=test.plf out=new refs=train.xx", "has 400 lines"),
        ("confusion input=test.plf consensus=test.plf", "would overwrite"),
        ("punctuate input=test.1best out=new", "give one of model="),
        ("punctuate input=test.1best train.text=test.1best uppercase=true out=new", "leave it out"),
        ("punctuate input=test.1best train.text=train.xx tokenize=none out=new", "none of the marks"),
        ("recase text=test.txt model=model out=new", "no word with a capital"),
        ("web_model counts=train.txt text=dev.txt out=new", "train.txt:1: is not 5 words and a count"),
    ],
)
def test_mistakes(cslm, line, cause):
    assert cause in cslm.refusal(line)
