import math
import re
from random import Random

import pytest

from cslm import InputError
from cslm.disk.stream import Stream
from cslm.text.files import SentenceFile
from rescoring.speech.formats import LATTICE_FORMATS
from rescoring.speech.formats.lookup import format_of_file, lattice_format
from rescoring.speech.formats.moses import lines_of
from rescoring.speech.reading import UtteranceReader

EXPECTED = [{"die": 1.0}, {"rote": 0.6, "it's": 0.3, "": 0.1}, {"Tür": 1.0}]
A, B, C = (math.log(prob) for prob in (0.6, 0.3, 0.1))
PLF = """((('die',{},1),),(('rote',{},1),('it\\'s',{},1),('*EPS*',{},1),),(("Tür",{},1),),)\n"""
SLF = f"""# a comment
VERSION=1.0
UTTERANCE="0"
lmscale=2 base=10
N=4 L=5
I=0 t=0
I=1 t=0.3
I=2 t=0.6
I=3 t=0.9
J=0 S=0 E=1 W=die a=-210.5 l=-4
J=1 S=1 E=2 W=rote a={2 * math.log10(0.6)}
J=2 START=1 END=2 WORD=it's a=-2 language={1 + math.log10(0.3)}
J=3 S=1 E=2 W=!NULL l=-1
J=4 S=2 E=3 W=T\\303\\274r a=-3
"""
FILES = {
    "logs": PLF.format(0, A, B, C, 8e-6),
    "probabilities": PLF.format(1.0, 0.6, 0.3, 0.1, 1),
    "cdec": PLF.format(*(f"{{'Feature_0': {value}}}" for value in (0, A, B, C, 0))),
    "two scores": PLF.format(*(f" {value}, 7 " for value in (0, A, B, C, 0))),
    "slf": SLF,
    "slf with words on nodes": "N=5 L=6\nI=4 W=die\nI=3 W=rote\nI=2 W=it's\nI=1 W=Tür\nI=0 W=</s>\n"
    "J=0 S=4 E=3 p=0.6\nJ=1 S=4 E=2 p=0.3\nJ=2 S=4 E=1 p=0.1\n"
    "J=3 S=3 E=1 p=0.6\nJ=4 S=2 E=1 p=0.3\nJ=5 S=1 E=0 p=1\n",
    "slf with a long comment": "# a line\n" * 99 + SLF.replace("l=-1", "n=-2").replace("=rote", "='rote'"),
    "cn": "die 1.0\nrote 0.6 it's 0.3 *EPS* 0.1\nTür 1\n",
    "mesh": "name 0\nnumaligns 3\nposterior 2\nalign 0 die 2\nalign 1 rote 1.2 it's 0.6 *DELETE* 0.2\n"
    "info 1 rote 0.1 0.2\nalign 2 Tür 2\n",
}


@pytest.fixture
def read(tmp_path):
    def networks(content, **keys):
        (tmp_path / "0").write_bytes(content.encode() if isinstance(content, str) else content)
        reader = UtteranceReader(**keys)
        utterances = reader.read(tmp_path / "0")
        if isinstance(utterances, SentenceFile):
            return list(utterances.texts)
        return list(map(reader.confusion_network, utterances))

    return networks


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "  \r\n").rstrip()])
def test_each_format_gives_the_same_network(read, name, save):
    (network,) = read(save(FILES[name]))
    assert network.id == "0" and network.columns == [pytest.approx(column) for column in EXPECTED]


@pytest.mark.parametrize("name", ["slf", "mesh", "cn"])
def test_a_file_may_hold_several(read, name):
    named = (re.sub('(name |UTTERANCE=")0', rf"\g<1>{number}", FILES[name]) for number in range(3))
    found = [(network.id, network.consensus()) for network in read("\n".join(named))]
    assert found == [(number, ["die", "rote", "Tür"]) for number in "012"]


def test_empty_lattices_keep_their_place_through_a_round_trip(read):
    networks = read(f"\n()\n{FILES['logs']}\n")
    assert [len(network.columns) for network in networks] == [0, 0, 3, 0]
    again = read("\n".join(lines_of(networks)))
    assert [each.columns for each in again] == [[], [], EXPECTED, []]


@pytest.mark.parametrize(
    "text", ["room 1\nroom 2\n", "(laughs) yes\n", "a=b\n", "name it\n", "()\nyes\n", "chapter 1\n"]
)
def test_text_stays_text(read, text):
    assert read(text) == text.splitlines()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLF.format(0, 0, 0, 0, 0), "could be logs or probabilities"),
        (FILES["logs"] + FILES["probabilities"], "could be logs or probabilities"),
        (FILES["logs"] + "((('a',-1,2),),)", r"0:2: utterance 1: the arc 'a' of node 0 jumps past the end"),
        ("((('a',-1,1),),)\r((('b',-1,1),),)", "bare carriage return"),
        ("((('a',-1,0),),)", "utterance 0: .* cycle"),
        ("((('a',-1,1),),(),)", "utterance 0: no path"),
        ("((('a',-1,1),),", "truncated"),
        ("((('a',__import__('os').remove('0'),1),),)", "is not PLF"),
        ("((('a',nan,1),),)", "not a finite number"),
        (SLF.replace("S=2 E=3", "S=2 E=7"), "0:14: utterance 0: the node 7 is missing"),
        (SLF.replace("S=1 E=2 W=!NULL", "S=2 E=1 W=x"), "utterance 0: has a cycle"),
        (SLF.rpartition("J=4")[0], "has 4 links, but L=5"),
        (SLF.replace("L=5", "L=2000000"), "0:5: utterance 0: has more than 1,000,000 arcs"),
        (SLF + SLF, "'0' occurs twice"),
        ("(" + "(('a',-1,1),)," * 2001 + ")", "a path of 2001 words"),
        ("((('a'," + "1" * 200_000, "is not PLF"),
        ("a -0.5 b -0.9\n", "not logs"),
        ("a 0.5 *EPS* \n", "is no column"),
        (FILES["mesh"].replace("numaligns 3", "numaligns 4"), "utterance 0: its align lines"),
        ("0 ||| a ||| F= 1 ||| 1\n", "input_format=nbest"),
    ],
    ids=lambda value: value[-25:],
)
def test_mistakes(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_the_option_settles_what_plf_holds(read):
    lattice = "((('a',0,1),('b',1,1),),)"
    assert read(lattice, plf_scores="probabilities")[0].columns == [{"b": 1.0}]
    assert read(lattice, plf_scores="logs")[0].columns[0]["a"] == pytest.approx(1 / (1 + math.e))


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_one_line_or_sound_networks(read, name):
    random, clean, refusals = Random(0), FILES[name].encode(), 0
    pieces = [b"", b"\xff", b"\n", b"(", b")", b"'", b"=", b"-", b"9", b"0", b"inf", b" ", b"\\", b"e99"]
    for _ in range(400):
        at = random.randrange(len(clean))
        try:
            found = read(clean[:at] + random.choice(pieces) + clean[at + random.choice([0, 1, 4, 999]) :])
            assert all(
                0 < p <= 1
                for each in found
                if not isinstance(each, str)
                for c in each.columns
                for p in c.values()
            )
        except InputError as error:
            refusals += 1
            assert "\n" not in str(error)
    assert refusals


def test_real_lattices(shared_data):
    reader, folder = UtteranceReader(), shared_data / "formats/lattices"
    lattices = list(reader.read(folder))
    assert [len(each.words) for each in lattices[::3]] == [1560, 39] and lattices[3].id == "utterance_123"
    assert reader.confusion_network(lattices[2]).consensus() == ["SHORT", "AMOUNT", "OF", "TIME"]
    assert [len(network.columns) for network in reader.read(folder / "moses.cn")] == [8, 6]


def test_the_word_penalty_is_not_charged_for_the_empty_word(read):
    header = f"wdpenalty={math.log(0.25)}\nN=2 L=2\nI=0\nI=1\n"
    (network,) = read(header + "J=0 S=0 E=1 W=um l=-1\nJ=1 S=0 E=1 W=!NULL l=-1\n")
    assert network.columns == [pytest.approx({"um": 0.2, "": 0.8})]


@pytest.mark.parametrize(
    ("name", "sample"), [("plf", "logs"), ("slf", "slf"), ("mesh", "mesh"), ("cn", "cn")]
)
def test_each_format_recognises_only_its_own_files(tmp_path, name, sample):
    (path := tmp_path / "file").write_text(FILES[sample], "utf-8")
    assert [each for each in LATTICE_FORMATS if lattice_format(each).recognises(Stream(path))] == [name]


@pytest.mark.parametrize(
    ("file", "sample", "expected"),
    [("a.plf", "slf", "slf"), ("a.MESH.txt", "cn", "mesh"), ("a.txt", "cn", "cn")],
)
def test_a_signature_counts_before_a_suffix_and_a_suffix_before_a_guess(tmp_path, file, sample, expected):
    (path := tmp_path / file).write_text(FILES[sample], "utf-8")
    assert format_of_file(Stream(path)) == expected
