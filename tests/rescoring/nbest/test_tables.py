import math

import pytest

from cslm import InputError
from tests.rescoring.nbest.test_formats import contents, read, values

EXPECTED = [("u", ["a, b", "it's"], [-1.5, -2.25]), ("v", ["c"], [-0.5])]


@pytest.mark.parametrize(
    "content",
    [
        'id,hypothesis,score\nu,"a, b",-1.5\nu,it\'s,-2.25\nv,c,-0.5',
        "\tUtt ID\tText\tLog Prob\n0\tu\ta, b\t-1.5\n1\tv\tc\t-0.5\n2\tu\tit's\t-2.25",
        "My lists\n\nid;hyp;score\nu;a, b;-1,5\n;;\nu;it's;-2,25\nid;hyp;score\nv;c;-0,5\nTotal;;-4,25",
        "id\trank\ttext\tcost\nu\t10\tit's\t2.25\nu\t9\ta, b\t1.5\nv\t1\tc\t0.5",
        "id\thyp_1\tscore_1\thyp_2\tscore_2\nu\ta, b\t-1.5\tit's\t-2.25\nv\tc\t-0.5",
        "id\thyps\tscores\nu\t['a, b', \"it's\"]\t[-1.5, -2.25]\nv\t['c']\t[-0.5]",
        'id,hyps,scores\nu,"[\'a, b\'\n ""it\'s""]",[-1.5  -2.25]\nv,[\'c\'],[-5.e-01]',
    ],
    ids=["long", "pandas", "spreadsheet", "ranks and costs", "wide", "Python's lists", "numpy's lists"],
)
def test_layouts(tmp_path, content):
    assert contents(read(tmp_path, content)) == EXPECTED


def test_scores_are_features_but_metrics_are_not(tmp_path):
    nbest = read(
        tmp_path, "id,text,am_score,confidence,wer_score,speaker,ref\nu,a,-2,0.5,1,x,b\nu,b,-1,0,0,x,"
    )
    half = math.log(0.5)
    assert values(nbest) == {"am-score": [-2, -1], "confidence": [half, half - 40], "WordPenalty0": [-1, -1]}
    assert nbest.totals[0] > nbest.totals[1] and nbest.references == [["b"]]
    assert nbest.other_keys.of_hypotheses[0] == {"wer_score": "1", "speaker": "x"}


def test_rows_without_ids_take_the_size_of_their_lists(tmp_path):
    assert read(tmp_path, "text\tscore\na\t-1\nb\t-2\nc\t-1\nd\t-3", beam_size=2).ids == ["0", "1"]


@pytest.mark.parametrize("content", ['file,text\nu,"a, b"\nv,c', 'utt_id,file,text\nu,r,"a, b"\nv,r,c'])
def test_a_first_pass_alone_keeps_its_ids(tmp_path, content):
    nbest = read(tmp_path, content, beam_size=1)
    assert nbest.ids == ["u", "v"] and list(nbest.texts) == ["a, b", "c"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text,score\na,-1\nb,-2", "has no ids"),
        ("id,text\nu,a\nv,b", "one text for each id"),
        ("id,hyp,pred\nu,a,b\nu,c,d", "hyp and pred could each be the hypothesis"),
        ("id,hyp,score\nu,a, b,-1", "list:2: has 4 fields"),
        ("id,hyp,score\nu,a,-1\nu,b,", "list:3: score is '', which is not a number"),
        ("id;hyp;score\nu;a;-1,234\nu;b;-2,345", "no separator of thousands"),
        ("id,hyp,score\nu,a,-1\n,b,-2", "list:3: has no id"),
        ("id,rank,hyp\nu,1,a\nu,1,b", "list:3: repeats a rank"),
        ("id,hyp,ref\nu,a,x\nu,b,y", "list:3: has another reference"),
        ("id,hyps\nu,['a' ... 'b']", "list:2: hyps is no list"),
    ],
)
def test_mistakes(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)
