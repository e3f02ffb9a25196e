"""Each command by itself, checked against plain Python or an outside tool."""

import gzip
import math
import random
from itertools import groupby
from pathlib import Path

import jiwer
import numpy as np
import pytest
import sacrebleu

import cslm as library
import rescoring


def lines(path):
    return Path(path).read_text("utf-8").splitlines()


def rows(path):
    return [[field.strip() for field in line.split("|||")] for line in lines(path)]


def column(path, name):
    return [float(row[2].split(f"{name}=")[1].split()[0]) for row in rows(path)]


def test_score_prints_a_line_for_every_line_and_agrees_with_perplexity(cslm):
    scores = [float(line) for line in cslm("score model=model text=dev.txt").out.splitlines()]
    figures = cslm.figures("perplexity model=model text=dev.txt")
    words = sum(len(line.split()) + 1 for line in lines("dev.txt"))
    assert len(scores) == 40
    assert figures["mixture"]["with_unknown"] == pytest.approx(math.exp(-sum(scores) / words), rel=1e-5)
    assert list(figures["members"]) == ["backoff", "network1", "network2"]

    Path("blank.txt").write_text("i need a ticket\n\nI NEED A TICKET\n")
    first, blank, upper = cslm("score model=model text=blank.txt lowercase=true").out.split()
    assert first == upper != blank


def test_rescore_adds_two_features_and_leaves_the_rest_of_each_line(cslm):
    assert cslm("rescore nbest=test.nbest model=model out=rescored").out == ""
    texts = [row[1] for row in rows("test.nbest")]
    known = set(Path("train.txt").read_text().split())
    np.testing.assert_allclose(column("rescored", "CSLM0"), library.load("model").score(texts), atol=1e-4)
    assert column("rescored", "OOV0") == [sum(word not in known for word in text.split()) for text in texts]
    for before, after in zip(lines("test.nbest"), lines("rescored"), strict=True):
        assert after[: after.index(" CSLM0=")] + after[after.rindex(" |||") :] == before


def test_scores_do_not_depend_on_windows_threads_or_the_order_of_lines(cslm):
    lists = [list(group) for _, group in groupby(lines("test.nbest"), lambda line: line.split()[0])]
    for group in (lists, *lists):
        random.Random(0).shuffle(group)
    Path("shuffled").write_text("".join(f"{line}\n" for group in lists for line in group))
    cslm("rescore nbest=test.nbest model=model out=a threads=1")
    cslm("rescore nbest=shuffled model=model out=b threads=3 memory=1")
    a, b = (dict(zip((row[1] for row in rows(out)), column(out, "CSLM0"), strict=True)) for out in "ab")
    assert a == pytest.approx(b, abs=1e-4)


def test_replace_members_and_several_models_name_their_features(cslm):
    start = "rescore nbest=test.nbest"
    assert cslm.figures(f"{start} model=model out=a replace=LM0")["features"] == ["LM0", "OOVReplacedLM0"]
    members = cslm.figures(f"{start} model=model out=b members=true")["features"]
    assert members == ["CSLM0", "CSLM1", "CSLM2", "OOV0"]
    assert cslm.figures(f"{start} model=[model,model] out=c")["features"] == [
        "CSLM0",
        "OOV0",
        "CSLM1",
        "OOV1",
    ]
    assert column("a", "LM0") == column("c", "CSLM1") != column("b", "CSLM1")
    assert cslm.figures("rescore nbest=c model=model out=d")["features"] == ["CSLM2", "OOV2"]


def test_a_list_saved_on_windows_and_compressed_reranks_alike(cslm):
    Path("windows.gz").write_bytes(gzip.compress("\r\n".join(lines("test.nbest")).encode("utf-8-sig")))
    for nbest, out in (("test.nbest", "a"), ("windows.gz", "b")):
        cslm(f"rescore nbest={nbest} model=model out={out}.xz")
        cslm(f"tune nbest={out}.xz refs=test.txt out={out}.json restarts=1")
        cslm(f"rerank nbest={out}.xz weights={out}.json out={out}")
    assert lines("a") == lines("b")


def test_rerank_defaults_to_the_first_pass_in_the_order_of_the_ids(cslm):
    Path("list").write_text(
        "10 ||| ten ||| F= 1 ||| 0\n8 ||| worse ||| F= 1 ||| -2\n8 |||  ||| F= 1 ||| -1\n"
        "7 ||| first ||| F= 1 ||| -1\n7 ||| tied ||| F= 1 ||| -1\n"
    )
    assert "no list for 1 of the sentences" in cslm("rerank nbest=list out=best").err
    assert lines("best") == ["7 first", "8", "10 ten"]
    cslm("rerank nbest=list out=best ids=false")
    assert lines("best") == ["first", "", "ten"]


@pytest.mark.parametrize("metric", ["bleu", "wer"])
def test_tuned_weights_give_the_score_that_tune_printed(cslm, metric):
    cslm("rescore nbest=dev.nbest model=model out=rescored")
    tuned = cslm.figures(f"tune nbest=rescored refs=dev.txt out=weights metric={metric} restarts=2")
    cslm("rerank nbest=rescored weights=weights out=best")
    cslm("rerank nbest=rescored out=first")
    figures = cslm.figures("evaluate hyp=best refs=dev.txt baseline=first")
    assert figures[metric] == pytest.approx(tuned["tuned"])
    assert figures["baseline"][metric] == pytest.approx(tuned["first_pass"])
    assert figures["difference"]["bleu"] > 5 and figures["difference"]["wer"] < -2

    best, references = lines("best"), lines("dev.txt")
    assert figures["bleu"] == pytest.approx(sacrebleu.corpus_bleu(best, [references], tokenize="none").score)
    assert figures["wer"] == pytest.approx(100 * jiwer.wer(references, best))


def test_the_python_functions_do_what_the_commands_do(cslm):
    rescoring.rescore("dev.nbest", library.load("model"), "a.nbest")
    rescoring.tune("a.nbest", "dev.txt", "a.json", restarts=1)
    rescoring.rerank("a.nbest", "a.best", weights="a.json")
    cslm("rescore nbest=dev.nbest model=model out=b.nbest")
    cslm("tune nbest=b.nbest refs=dev.txt out=b.json restarts=1")
    cslm("rerank nbest=b.nbest weights=b.json out=b.best")
    assert lines("a.json") == lines("b.json")
    assert rescoring.evaluate("a.best", "dev.txt") == cslm.figures("evaluate hyp=b.best refs=dev.txt")


def test_the_decoders_weights_apply_to_a_replaced_feature(cslm):
    Path("moses.ini").write_text("[weight]\nAcoustic0= 0\nLM0= 1\nWords0= 0\n")
    cslm("rescore nbest=test.nbest model=model out=replaced replace=LM0")
    cslm("rerank nbest=replaced weights=moses.ini out=best")
    scored = zip(rows("replaced"), column("replaced", "LM0"), strict=True)
    lists = groupby(scored, lambda pair: pair[0][0])
    assert lines("best") == [max(group, key=lambda pair: pair[1])[0][1] for _, group in lists]
