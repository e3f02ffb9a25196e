"""Lattices as each toolkit writes them, beside twins that need no special reading."""

import gzip
import math

import pytest

from cslm import InputError
from cslm.runtime.decisions import recorded_decisions
from rescoring.speech.confusion_networks import ConfusionNetwork
from rescoring.speech.formats import moses
from rescoring.speech.reading import UtteranceReader


@pytest.fixture
def read(tmp_path):
    def networks(content, name="recognised", **keys):
        (tmp_path / name).write_text(content)
        reader = UtteranceReader(**keys)
        return list(map(reader.confusion_network, reader.read(tmp_path / name)))

    return networks


def rivals(header, sail, sale):
    return f"{header}\nN=2 L=2\nI=0 t=0\nI=1 t=1\nJ=0 S=0 E=1 W=sail {sail}\nJ=1 S=0 E=1 W=sale {sale}\n"


def share(log_odds):
    return pytest.approx(1 / (1 + math.exp(-log_odds)))


@pytest.mark.parametrize(
    ("header", "sail", "sale", "keys", "log_odds", "is_announced"),
    [
        ("", "a=-61 p=0.75", "a=-60 p=0.25", {}, math.log(3), True),
        ("", "a=-61 p=0.75", "a=-60 p=0.25", {"lattice_scale": 0.5}, math.log(3) / 2, True),
        ("", "a=-61 p=0.75", "a=-60 p=0.25", {"acoustic_scale": 0.5}, -0.5, False),
        ("", "a=-61 p=1", "a=-60 p=1", {}, -1, False),  # the posteriors were never computed
        ("", "a=-612 l=-1 p=0.75", "a=-600 l=-4 p=0.25", {}, math.log(3), True),
        ("lmscale=12", "a=-612 l=-1 p=0.75", "a=-600 l=-4 p=0.25", {}, 2, False),
        ("lmscale=12", "a=-612 l=-1", "a=-600 l=-4", {"acoustic_scale": 0.5}, -3, False),
        ("acscale=0.5", "a=-612 l=-1", "a=-600 l=-4", {}, -3, False),
        ("", "a=-612 l=-1", "a=-600 l=-4", {"acoustic_scale": 0.1}, 1.8, False),
        ("", "a=-6 l=-1", "a=-2 l=-4", {}, -1, False),  # scaled already
    ],
)
def test_which_scores_count(read, header, sail, sale, keys, log_odds, is_announced):
    with recorded_decisions() as said:
        (network,) = read(rivals(header, sail, sale), **keys)
    assert network.columns[0]["sail"] == share(log_odds) and bool(said) == is_announced


@pytest.mark.parametrize(
    "scores", [("a=-612 l=-1", "a=-600 l=-4"), ("v=0.000000 a=-5 l=-1", "v=0.000000 a=-6 l=-4")]
)
@pytest.mark.parametrize("keys", [{}, {"lattice_scale": 0.1}])
def test_raw_scores_need_their_scale(read, scores, keys):
    with pytest.raises(InputError, match="acoustic_scale="):
        read(rivals("", *scores), **keys)


def test_pocketsphinx_times_are_where_words_begin(read):
    nodes = ["!SENT_START 0", "a 0.1", "tall 0.2", "all 0.2", "ship 0.9"]
    links = [(0, 1, 0.6), (1, 2, 0.6), (0, 3, 0.4), (2, 4, 0.6), (3, 4, 0.4)]
    lines = ["I={} W={} t={}".format(at, *node.split()) for at, node in enumerate(nodes)]
    lines += ["J={} S={} E={} a=-9 p={}".format(at, *link) for at, link in enumerate(links)]
    expected = [{"a": 0.6, "": 0.4}, {"tall": 0.6, "all": 0.4}, {"ship": 1}]
    assert read("\n".join(lines))[0].columns == list(map(pytest.approx, expected))


BODY = "I=0 W=<s>\nI=1 W=<sil>\nJ=0 S=0 E=1 a=-1\nI=2 W=oui\nJ=1 S=1 E=2 a=-1\nI=3 W=non\nJ=2 S=1 E=3 a=0\n"


@pytest.mark.parametrize("first_line", ["VERSION=1.0\n", "lmscale=9\n", ""])
@pytest.mark.parametrize("layout", ["{first}{body}{size}", "{first}{size}{body}"])
def test_the_header_may_come_last(read, first_line, layout):
    one = layout.format(first=first_line, body=BODY, size="start=0\tend=2\nN=4\tL=3\n")
    assert [(each.id, each.consensus()) for each in read(one, "talk.2.lat")] == [("talk.2", ["oui"])]
    both = read(one + one.replace("end=2", "end=3"))
    assert [(each.id, each.consensus()) for each in both] == [("0", ["oui"]), ("1", ["non"])]


def test_a_last_header_still_shows_a_lost_link(read):
    with pytest.raises(InputError, match="has 3 links, but L=4"):
        read(f"{BODY}start=0 end=2\nN=4 L=4\n")


MESH = (
    "numaligns 2\nposterior 4\nalign 0 up 1 -pau- 1\nposterior 0 2\ntransposterior 0 2\nalign 1 on 3 in 1\n"
)


def test_a_column_of_a_mesh_may_have_its_own_mass(read):
    assert read(MESH)[0].columns == [{"up": 0.5, "": 0.5}, {"on": 0.75, "in": 0.25}]


def test_a_folder_of_meshes_as_srilm_names_them(tmp_path):
    for name in ("call-10", "call-9"):
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(MESH.encode()))
    assert [each.id for each in UtteranceReader().read(tmp_path)] == ["call-9", "call-10"]


@pytest.mark.parametrize(
    ("arcs", "log_odds"),
    [
        ("('sail',1),('sale',-2,1)", 2),
        ("('sail',{},1),('sale',{'cost (x)': -2},1)", 2),
        ("('sail',1),('sale',0.5,1)", math.log(2)),
        ("('sail',1),('sale',1)", 0),
        ("('sail',0.8),('sale',0.2)", math.log(4)),
        ("('sail',-1,1),('sale',-9e+20,1)", 99),
    ],
)
def test_a_plf_arc_may_lack_its_score_or_its_jump(read, arcs, log_odds):
    assert read(f"(({arcs},),)")[0].columns[0]["sail"] == share(log_odds)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("0 1 12 3 -0.5\n1 2 -1 -1 0\n2\n", "k2"),
        ("0\t1\tyes\tyes\t0.5\r\n0\t1\tno\tno\r\n1\t0.25\r\n", "OpenFst"),
        ("call1 \n0\t1\tyes\t3.5,40.25,2_2_7 \n1\t0,0,\n\n", "Kaldi's lattices"),
        ("call1 [ 0 1 ] [ 12 0.9 31 0.1 ]\n", "Kaldi's sausages"),
        ("# getcwd: /a\n# -logbase 1.0001\n#\nFrames 90\n#\nNodes 2\n", "Sphinx"),
        ("name call1\nnodes 3 NULL yes NULL\ninitial 0\n", "SRILM"),
    ],
)
@pytest.mark.parametrize("file", ["recognised.txt", "recognised.lat"])
def test_formats_without_a_reader_are_named(read, content, name, file):
    with pytest.raises(InputError, match=name):
        read(content, file)


@pytest.mark.parametrize("text", ["0 4 4 1\n7 2 9\n4\n", "0 1 2\n3 4 5 6 7 8 9\n", "0 1 is the score\nyes\n"])
def test_sentences_of_digits_are_no_arcs(tmp_path, text):
    (tmp_path / "digits").write_text(text)
    assert len(UtteranceReader().read(tmp_path / "digits")) == text.count("\n")


NAMED = [ConfusionNetwork("b7", [{"go": 0.75, "": 0.25}]), ConfusionNetwork("a2", [{"stop": 1.0}])]
NUMBERED = [network._replace(id=str(number)) for number, network in enumerate(NAMED)]


@pytest.mark.parametrize("name", ["out.cn", "out.cn.gz"])
def test_ids_stay_beside_a_file_until_it_is_replaced(tmp_path, name):
    for networks, files in (NAMED, 2), (NUMBERED, 1):
        moses.write(tmp_path / name, networks)
        assert (
            list(UtteranceReader().read(tmp_path / name)) == networks
            and len(list(tmp_path.iterdir())) == files
        )


def test_a_named_file_is_still_moses_own_and_may_be_compressed_later(tmp_path):
    moses.write(path := tmp_path / "out.cn", NAMED)
    assert path.read_text() == "go 0.75 *EPS* 0.25\n\nstop 1.0\n\n"
    (packed := tmp_path / "out.cn.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert list(UtteranceReader().read(packed)) == NUMBERED  # the ids are the other file's
    path.unlink()
    assert list(UtteranceReader().read(packed)) == NAMED
    path.write_text("stop 1.0\n")
    with pytest.raises(InputError, match="has 2 ids, for 1 utterance in"):
        UtteranceReader().read(path)


@pytest.mark.parametrize("networks", [NAMED, NUMBERED])
def test_ids_travel_inside_a_pipe(capfd, read, networks):
    moses.write("/dev/stdout", networks)
    written = capfd.readouterr().out
    assert read(written) == networks and ("*ID*" in written) == (networks is NAMED)


def test_the_keys_of_lists_reach_their_reader(read, tmp_path):
    (network,) = read("sail\t-1\nsale\t-2\n", beam_size=2)
    assert network.columns[0]["sail"] == share(1)
    (folder := tmp_path / "kaldi").mkdir()
    for name, values in (("text", ("sail", "sale")), ("ac_cost", (30, 20)), ("lm_cost", (1, 4))):
        (folder / name).write_text("u-1 {}\nu-2 {}\n".format(*values))
    (network,) = UtteranceReader(input_format="nbest", acoustic_scale=0.2).read(folder)
    assert network.columns[0]["sail"] == share(1)
