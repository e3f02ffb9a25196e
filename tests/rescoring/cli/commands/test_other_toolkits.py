import gzip
import json
import subprocess
import sys
import tarfile
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest
from numpy.testing import assert_allclose

import rescoring
from cslm import InputError, load
from cslm.disk.outputs import write_lines
from rescoring.nbest.reading import read_nbest
from tests.rescoring.cli.conftest import lines
from tests.rescoring.nbest import toolkits

PHRASES = Path(__file__).parents[3] / "cslm/backoff/data"
RUN = "run model=model metric=wer restarts=1 out=run"


def converted(part, name, change=str):
    """The sample's first five hypotheses, as that toolkit would have written them."""
    nbest, named = read_nbest(f"{part}.nbest"), name in toolkits.NAMED and name != "jsonl"
    pairs = list(zip(map(change, nbest.texts), nbest.totals.tolist(), strict=True))
    lists = [
        (f"utt{number:02}" if named else str(number), reference, (pairs[start:stop] * 5)[:5])
        for number, (reference, (start, stop)) in enumerate(
            zip(lines(f"{part}.txt"), pairwise(nbest.offsets), strict=True)
        )
    ]
    Random(0).shuffle(lists if name == "fairseq" else [])
    write_lines(
        f"{part}/refs",
        [f"{key} {reference}" for key, reference, _ in reversed(lists)] if named else lines(f"{part}.txt"),
    )
    return toolkits.save(toolkits.WRITERS[name](lists), Path(part))


@pytest.mark.parametrize(  # the other formats give the same kinds of list as one of these
    "name",
    [
        "moses",
        "marian",
        "joshua",
        "fairseq",
        "zmert",
        "sockeye",
        "plain",
        "table",
        "jsonl",
        "espnet",
        "kaldi",
        "nemo",
        "hyporadise",
        "amazon",
    ],
)
def test_run_takes_each_toolkits_lists_as_they_are(cslm, name):
    keys = ["beam_size=5"] * (name == "plain")
    for part in ("dev", "test"):
        keys.append(f"{part}.nbest={converted(part, name)}")
        if name == "nemo":
            keys.append(f"{part}.manifest={part}/manifest")
        elif name not in toolkits.WITH_REFERENCES:
            keys.append(f"{part}.refs={part}/refs")
    figures = cslm.figures(RUN, *keys)["test"]
    assert figures["rescored"]["wer"] < figures["first_pass"]["wer"]
    refs = "test/manifest" if name == "nemo" else "test/refs"
    assert rescoring.evaluate("run/test.best", refs)["wer"] == pytest.approx(figures["rescored"]["wer"])
    cslm("rerank nbest=test/list run=run out=again", *["beam_size=5"] * (name == "nemo"))
    assert lines("again") == lines("run/test.best")


def test_references_with_names_at_the_end_or_the_wrong_ones(cslm):
    tune = f"tune nbest={converted('dev', 'espnet')} metric=wer restarts=0 out=weights"
    write_lines("trn", ["{1} ({0})".format(*line.split(" ", 1)) for line in lines("dev/refs")])
    assert cslm.figures(f"{tune} refs=trn") == cslm.figures(f"{tune} refs=dev/refs")
    write_lines("others", [f"x{line}" for line in lines("dev/refs")])
    assert "has no line for sentence utt00" in cslm.refusal(f"{tune} refs=others")


@pytest.mark.parametrize(
    "call",
    [
        lambda model: rescoring.rerank_strings(["a"], 3),
        lambda model: rescoring.rerank_strings([["a"]], model),
        lambda model: rescoring.rerank_strings(["a", "b"], model, scores=[1]),
        lambda model: rescoring.rerank_strings(["a"], model, weights="weights.json"),
        lambda model: model.score([["a", "b"]]),
        lambda model: load([model]),
    ],
)
def test_python_callers_get_the_same_kind_of_error(cslm, call):
    with pytest.raises(InputError):
        call(load("model"))


def test_json_lines_keep_the_references_for_tune(cslm):
    cslm(f"rescore nbest={converted('dev', 'mlm-scoring')} model=model out=scored.jsonl.gz")
    first = json.loads(gzip.decompress(Path("scored.jsonl.gz").read_bytes()).split(b"\n")[0])
    assert list(first["hypotheses"][0]["features"]) == ["Score0", "WordPenalty0", "CSLM0", "OOV0"]
    figures = cslm.figures("tune nbest=scored.jsonl.gz metric=wer restarts=0 out=weights")
    assert figures["tuned"] < figures["first_pass"]


def test_a_folder_is_rescored_in_shards(cslm):
    rescore = f"rescore nbest={converted('dev', 'espnet')} model=model"
    cslm(f"{rescore} out=whole")
    for shard in range(2):
        cslm(f"{rescore} out=parts shards=2 shard={shard}")
    assert_allclose(read_nbest("parts").features, read_nbest("whole").features, atol=1e-4)


def test_a_pipeline_of_standard_streams(cslm):
    def piped(line, data):
        command = [sys.executable, "-m", "rescoring.cli", *line.split()]
        return subprocess.run(command, input=data, capture_output=True, check=True).stdout

    listed = converted("dev", "fairseq").read_bytes()
    scored = piped("rescore nbest=- features=rank out=- out_format=jsonl", listed)
    cslm("rerank nbest=dev/list out=best")
    assert piped("rerank nbest=- out=-", scored) == Path("best").read_bytes()
    assert not Path("-").exists()


def test_standard_output_keeps_its_place_in_a_file_that_others_write_too(cslm):
    cslm("rerank nbest=dev.nbest out=best")
    with Path("log").open("wb", buffering=0) as log:
        log.write(b"before\n")
        command = [sys.executable, "-m", "rescoring.cli", "rerank", "nbest=dev.nbest", "out=-"]
        subprocess.run(command, stdout=log, check=True)
        log.write(b"after\n")
    assert lines("log") == ["before", *lines("best"), "after"]


def test_units_change_the_scores_and_leave_the_text(cslm):
    def marked(text):
        return text.upper().replace("E", "E@@ ").replace("@@  ", " ").removesuffix("@@ ")

    plain = cslm.figures(
        f"{RUN} dev.nbest={converted('dev', 'jsonl')} test.nbest={converted('test', 'jsonl')}"
    )
    keys = f"dev.nbest={converted('dev', 'jsonl', marked)} test.nbest={converted('test', 'jsonl', marked)}"
    expected, warning = read_nbest("run/test.rescored"), cslm(f"{RUN} {keys}").err
    assert warning.count("scored with lowercase=true join_subwords=true") == 1
    outcome = cslm(f"{RUN} {keys} lowercase=true join_subwords=true ignore_case=true report=report")
    found = read_nbest("run/test.rescored")
    assert "unknown" not in outcome.err and list(found.texts) == list(map(marked, expected.texts))
    assert_allclose(found.features[:, -2:], expected.features[:, -2:], atol=1e-4)
    assert (
        json.loads(Path("report").read_text())["test"]["first_pass"]["wer"]
        == plain["test"]["first_pass"]["wer"]
    )
    cslm("rerank nbest=test/list run=run out=again")
    assert lines("again") == lines("run/test.best")


def test_a_models_switches_and_the_keys_apply_in_one_order(cslm):
    cslm("mix model=model weights=[1] join_subwords=true out=joining")
    write_lines("marked", ["o&ap@@ os;CLOCK"])
    write_lines("plain", ["o'clock"])
    scored = cslm("score model=joining text=marked unescape=true lowercase=true")
    assert scored.out == cslm("score model=model text=plain").out and not scored.err


def test_one_model_in_four_files_ranks_alike(cslm):
    pytest.importorskip("kenlm")
    Path("phrases.arpa.gz").write_bytes(gzip.compress((PHRASES / "phrases.arpa").read_bytes()))
    words, random = [*(PHRASES / "phrases.txt").read_text().split(), "strange"], Random(0)
    texts = [" ".join(random.choices(words, k=random.randint(0, 7))) for _ in range(50)]
    paths = ["phrases.arpa.gz", *(PHRASES / f"phrases.{kind}" for kind in ("arpa", "probing", "trie"))]
    first, *others = ([each.place for each in rescoring.rerank_strings(texts, load(path))] for path in paths)
    assert others == [first] * 3


def test_mix_makes_a_model_for_the_other_commands(cslm):
    figures = cslm.figures(f"mix model=[model,{PHRASES / 'phrases.arpa'}] dev.text=dev.txt out=mixed")
    assert figures["weights"][0] > 0.9 and sum(figures["weights"]) == pytest.approx(1)
    assert cslm.figures("perplexity model=mixed text=dev.txt")["mixture"] == pytest.approx(figures["mixture"])


def test_a_pretrained_model_is_a_feature_beside_another(cslm):
    pytest.importorskip("transformers")
    from tests.cslm.pretrained import tiny_models

    tiny_models.write("llama", "gpt")
    lists = "dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest"
    cslm(f"{RUN} model=[model,gpt] hypotheses=10 prose=false {lists}")
    scored = read_nbest("run/test.rescored")
    expected = tiny_models.one_at_a_time("gpt", list(scored.texts)[:20])
    assert_allclose(scored.features[:20, scored.names["CSLM1"].start], expected, atol=1e-3)
    cslm("rerank nbest=test.nbest run=run out=again")
    assert lines("again") == lines("run/test.best")
    write_lines("loud", map(str.upper, lines("dev.txt")))
    assert "with lowercase=true" in cslm("score model=gpt text=loud").err
    assert "warning" not in cslm("perplexity model=gpt text=loud lowercase=true").err
    assert "predicts subwords" in cslm.refusal("mix model=[gpt,model] dev.text=dev.txt out=mixed")


def test_librispeech_has_sclites_count_of_errors(cslm, shared_data):
    with tarfile.open(shared_data / "librispeech-espnet-10best.tar.xz") as archive:
        archive.extractall(filter="data")
    cslm("rerank nbest=librispeech/test_clean out=best")
    wer = rescoring.evaluate("best", "librispeech/test_clean/ref.text", resamples=100)["wer"]
    assert wer == pytest.approx(100 * 3376 / 52576)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tune nbest=dev.nbest out=new", "refs= is needed"),
        ("tune nbest=dev.nbest refs=dev.nbest out=new", "is an n-best list, not text"),
        (f"score model=model text={PHRASES / 'phrases.arpa'}", "is a language model, not text"),
        (f"train train.text={PHRASES / 'phrases.trie'} dev.text=dev.txt out=new", "is a language model"),
        ("rerank nbest=dev.nbest format=sphinx out=new", "no such format"),
        ("rescore nbest=dev.nbest model=model out_format=kaldi out=new", "no such choice"),
        ("rescore nbest=dev.nbest model=model lowercase=true uppercase=true out=new", "choose one"),
        ("evaluate hyp=- refs=-", "cannot share"),
    ],
)
def test_mistakes(cslm, line, cause):
    assert cause in cslm.refusal(line)


@pytest.mark.parametrize("name", sorted({*toolkits.WITH_REFERENCES} - {"nemo"}))
def test_a_list_gives_evaluate_its_references(cslm, name):
    path = converted("dev", name)
    rescoring.rerank(path, "best")
    own, given = (rescoring.evaluate("best", refs, resamples=100)["wer"] for refs in (path, "dev/refs"))
    assert 0 < own == given


def test_a_list_without_references_does_not_pass_for_them(cslm):
    write_lines("bare", ['{"id": 0, "hypotheses": ["a", "b"]}'])
    assert "is an n-best list" in cslm.refusal("evaluate hyp=dev.txt refs=bare")
