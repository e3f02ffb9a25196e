"""Runs the examples of the README and the reference, each by itself, on the synthetic sample."""

import re
import shutil
from pathlib import Path

import pytest

import cslm as models
from cslm.disk.outputs import write_lines
from rescoring.cli.main import dispatch
from rescoring.experiments.studies import write_counts
from rescoring.sample import write_bitext, write_speech
from tests.cslm.samples import recipe
from tests.rescoring.cli.conftest import lines
from tests.rescoring.cli.manual import OUT_OF_REACH, PAGES, blocks, commands, shrunk
from tests.rescoring.corrections import habits
from tests.rescoring.nbest import toolkits

COPIES = {
    "train.en": "travel.en news.en medical.en cased.txt",
    "dev.en": "ref0 ref1 medical-dev.en",
    "test.en": "test.en.0 test.en.1 test.best first-pass.best",
    "test.ja": "test.transcripts",
    "heard.txt": "lower.txt transcript.txt",
    "dev.1000best": "dev.nbest run1.nbest run2.nbest run3.nbest",
    "test.1000best": "test.nbest new.1000best",
}
SET_UP = [
    "build train.source=train.ja train.target=train.en dev.source=dev.ja dev.refs=dev.en out=system",
    *(
        f"translate system=system source={part}.ja hypotheses=20 out={part}.1000best"
        for part in ("dev", "test")
    ),
    "run train.text=train.en dev.nbest=dev.1000best dev.refs=dev.en test.nbest=test.1000best out=run",
    "convert system=system out=exported",
]


def shell_blocks():
    for name, page in PAGES.items():
        for number, block in enumerate(blocks(page, "sh"), 1):
            if re.search(r"^ *cslm ", block, re.MULTILINE) and "tutorials/" not in name:
                yield pytest.param(block, id=f"{name} {number}")


def write_inputs():
    write_bitext(Path(), "ja", "en", training=150, held_out=12)
    write_lines("names.txt", ["Ada Lovelace", "Oslo"])
    Path("heard.txt").write_text(Path("test.en").read_text())
    for part in ("train", "dev", "test"):
        words = [line.split() for line in lines(f"{part}.ja")]
        write_lines(f"{part}.plf", ["(" + "".join(f"(('{w}',-0.1,1),)," for w in own) + ")" for own in words])
        write_lines(f"{part}.it", [f"{line} ." for line in lines(f"{part}.ja")])
        write_lines(f"{part}.en", [f"{line.capitalize()} ." for line in lines(f"{part}.en")])
        for side in ("ja", "en"):
            write_lines(f"tanaka/{part}.{side}", lines(f"{part}.{side}"))
    for part in ("dev", "test"):
        said = [(f"utt{number}", line.upper()) for number, line in enumerate(lines(f"{part}.en"))]
        heard = [(name, line, [(f"{line} A", -1.0), (line, -1.1)]) for name, line in said]
        toolkits.save(toolkits.espnet(heard), Path("decode")).rename(f"decode/{part}")
        write_lines(f"data/{part}/text", map(" ".join, said))
    for part, entries in {"train": slice(60), "test": slice(60, None)}.items():
        habits.save(f"{part}.json", habits.utterances(70)[entries])
    write_speech(Path("speech"), written=1, spoken=2)
    Path("speech/test.npz").rename("logits.npz")
    Path("speech/vocab.json").rename("vocab.json")
    write_counts([Path("train.en")], Path("web1t/5gm-0000.gz"))
    models.estimate("train.en", "news.arpa.gz")
    models.estimate("train.en", "words.arpa")
    models.estimate("dev.en", "talks.binary")
    for page in PAGES.values():
        for block in blocks(page, "yaml"):
            write_lines(re.search(r"^# (\S+\.yaml)$", block, re.MULTILINE)[1], block.splitlines())


@pytest.fixture(scope="module")
def examples_files(tmp_path_factory):
    """Every file that an example takes for granted."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("manual"))
        write_inputs()
        for line in SET_UP:
            assert dispatch(shrunk(line.split())) == 0
        shutil.copytree("run/model", "model")
        for path in [*Path("exported").iterdir(), *Path("run").glob("*.rescored"), Path("run/weights.json")]:
            shutil.copy(path, path.name)
        for name, copies in COPIES.items():
            for copy in copies.split():
                shutil.copy(name, copy)
    return folder


@pytest.fixture
def reader(cslm, examples_files):
    shutil.rmtree(cslm.folder / "model")
    shutil.copytree(examples_files, cslm.folder, dirs_exist_ok=True)
    return cslm


@pytest.mark.parametrize("block", list(shell_blocks()))
def test_the_commands_run(reader, block):
    if re.search(r"cslm run [^`]*out=run\b", block):  # or it would refuse to delete that run's model
        shutil.rmtree("run")
    found = commands(block)
    assert len(found) >= len(re.findall(r"^ *cslm ", block, re.MULTILINE))
    for words in found:
        reader("", *shrunk(words))
        outputs = [word.removeprefix("out=") for word in words if word.startswith("out=")]
        is_one_job = not OUT_OF_REACH.search(" ".join(words)) and not re.search(
            r" -m |sweep=|-name search", " ".join(words)
        )
        assert not is_one_job or all(Path(output).exists() for output in outputs)


def test_no_command_hides_from_that_test():
    unmarked = [
        block
        for page in PAGES.values()
        for kind, block in re.findall(r"```(\w*)\n(.*?)```", page, re.DOTALL)
        if not kind
    ]
    assert [block for block in unmarked if re.search(r"^cslm [a-z]", block, re.MULTILINE)] == []


def test_the_python_page_runs(cslm):
    examples = "".join(blocks(PAGES["docs/reference/python.md"], "python"))
    assert examples.count("assert ") >= 5
    assert [name for name, page in PAGES.items() if "```python" in page] == [
        "docs/reference/python.md",
        "docs/tutorials/serving.md",
    ]
    exec(examples.replace('ensemble="fast"', "ensemble=tiny"), {"tiny": recipe(epochs=8)})
