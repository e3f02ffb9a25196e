import gzip
import json

import pytest

from cslm import InputError
from rescoring.hotwords.reading import read_hotwords

PLAIN = {"Ada Lovelace": 1.0, "Müller": 1.0, "Kubernetes": 1.0}
WEIGHTED = {"Ada Lovelace": 2.5, "Müller": 1.0, "Kubernetes": -1.0}
BY_ID = {"utt1": {"Ada Lovelace": 1.0, "Müller": 1.0}, "utt2": {"Kubernetes": 1.0}, "utt3": {}}


@pytest.fixture
def read(tmp_path):
    def written_and_read(content, name="hotwords.txt", ids=tuple(BY_ID)):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return by_id(tmp_path / name, ids)

    return written_and_read


def by_id(given, ids=tuple(BY_ID)):
    return {name: dict(own.words) for name, own in read_hotwords(given).for_ids(ids).items()}


@pytest.mark.parametrize(
    "content",
    [
        "Ada Lovelace\nMüller\nKubernetes",
        "\ufeffAda  Lovelace \r\n\r\n# a remark\r\nMüller\r\nKubernetes\r\n\r\n",
        "Ada Lovelace, Müller, Kubernetes\n",
        "phrase\nAda Lovelace\nMüller\nKubernetes\n",
        json.dumps(list(PLAIN)),
        "// exported today\n" + json.dumps(list(PLAIN)),
        json.dumps({"hotwords": list(PLAIN)}, indent=1),
        gzip.compress("\n".join(PLAIN).encode(), mtime=0),
    ],
)
def test_forms_of_one_list(read, content):
    assert read(content) == dict.fromkeys(BY_ID, PLAIN)


@pytest.mark.parametrize(
    "content",
    [
        "Ada Lovelace\t2.5\nMüller\nKubernetes\t-1\n",
        "Ada Lovelace :2.5\nMüller\nKubernetes:-1\n",
        "Ada Lovelace 2.5\nMüller 1\nKubernetes -1\n",
        "Ada Lovelace,2.5\nMüller\nKubernetes,-1\n",
        "Ada Lovelace;2,5\nMüller;1\nKubernetes;-1\n",
        'Boost,Phrase\n2.5,"Ada Lovelace"\n,Müller\n-1,Kubernetes\n',
        json.dumps(WEIGHTED),
        json.dumps(list(WEIGHTED.items())),
        json.dumps({"phrases": [{"value": text, "boost": boost} for text, boost in WEIGHTED.items()]}),
        "".join(json.dumps({"word": text, "weight": weight}) + "\n" for text, weight in WEIGHTED.items()),
    ],
)
def test_forms_of_weights(read, content):
    assert read(content)["utt1"] == WEIGHTED


@pytest.mark.parametrize(
    "content",
    [
        "utt1\tAda Lovelace\tMüller\nutt2\tKubernetes\n",
        "utt1\tAda Lovelace\nutt2\tKubernetes\nutt1\tMüller\n",
        "utt1 Ada Lovelace, Müller\nutt2 Kubernetes\nutt3\n",
        'utt1\tthe reference\t["spoken"]\t["Ada Lovelace", "Müller"]\nutt2\tanother\t[]\t["Kubernetes"]\n',
        'id,text,hotwords\nutt1,a reference,"Ada Lovelace, Müller"\nutt2,another,Kubernetes\n',
        json.dumps({f"audio/{name}.wav": list(own) for name, own in BY_ID.items()}),
        "".join(
            json.dumps({"id": name, "text": "said", "hotwords": list(own)}) + "\n"
            for name, own in BY_ID.items()
        ),
        json.dumps([list(own) for own in BY_ID.values()]),
        "id,hotwords\nutt1,Ada Lovelace; Müller\nutt2,Kubernetes\n",
        'id,hotwords\r\nutt1,"Ada Lovelace\nMüller"\r\nutt2,Kubernetes\r\n',
        'id\thotwords\nutt1\t"Ada Lovelace\nMüller"\nutt2\tKubernetes\n',
        "utt1\u00a0Ada Lovelace, Müller\nutt2 Kubernetes\nutt3\n",
    ],
)
def test_forms_of_a_list_for_each_utterance(read, content):
    assert read(content) == BY_ID


@pytest.mark.parametrize("header", ["phrase,weight\n", ""])
@pytest.mark.parametrize("phrase", ["Tom; Jerry", "Tom | Jerry", '12" pizza'])
def test_a_mark_in_one_cell_does_not_divide_a_table(read, header, phrase):
    assert read(f"{header}{phrase},2\nOslo,3\n", "words.csv")["utt1"] == {phrase: 2.0, "Oslo": 3.0}


@pytest.mark.parametrize(
    "lines",
    [
        ["Boeing 747", "Airbus"],
        ["Windows 10", "Windows 11"],
        ["C++", "C#", ".*", "[a-z]+", "(", "10:30"],
        ["A320", "A380"],
    ],
)
def test_numbers_and_symbols_stay_in_their_phrases(read, lines):
    assert read("\n".join(lines))["utt1"] == dict.fromkeys(lines, 1.0)


def test_python_objects():
    assert by_id(list(PLAIN))["utt2"] == by_id(set(PLAIN))["utt2"] == PLAIN
    assert by_id(WEIGHTED)["utt2"] == by_id(list(WEIGHTED.items()))["utt2"] == WEIGHTED
    assert by_id(BY_ID) == BY_ID


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n\n", "has no hot words"),
        ("phrase,weight\n", "has no hot words in its column"),
        ("one\t2\ntwo\tmuch\nthree\t1\n", r"txt:2: 'much' is no weight"),
        ("one\t2\ntwo\tnan\n", r"txt:2: the weight of 'two' is nan"),
        ('["one",\n"two"\n"three"]', r"txt:3: is not JSON"),
        ('["one", 2]', "2 is no hot word"),
        ("one\ntwo\n".encode("utf-16"), "UTF-"),
        ("0 ||| one ||| LM0= 1 ||| 1\n", "is an n-best list"),
        ("other1\tone\nother2\ttwo\n", "the lists have none of those"),
        ('[["one"], ["two"]]', "has 2 lists of hot words for 3 utterances"),
        ('{"id": "utt1", "text": "a reference"}\n{"id": "utt2", "text": "another"}', "ids, but no hot words"),
        ("word " * 40, "too long for a hot word"),
    ],
)
def test_bad_files_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)
