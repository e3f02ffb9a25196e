import json

import pytest

from cslm import InputError
from rescoring.features.earlier import earlier_sentences
from rescoring.nbest.reading import read_windows


@pytest.fixture
def earlier(tmp_path):
    def found(ids, count=2, **fields):
        """The best hypothesis of list i is `i`, and stands second. Each list is a window of its own."""
        with (tmp_path / "lists.jsonl").open("w") as file:
            for number, name in enumerate(ids):
                hypotheses = [{"text": "worse", "score": -2}, {"text": str(number), "score": -1}]
                own = {key: values[number] for key, values in fields.items()}
                print(json.dumps({"id": name, "refs": ["said"], "hypotheses": hypotheses} | own), file=file)
        by_id = earlier_sentences(read_windows(tmp_path / "lists.jsonl", 1), count, "lists")
        return ["".join(by_id[name]) for name in ids]

    return found


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ("19-198-0002 19-198-0000 19-227-0000 19-198-0001 19-198-0003", ["13", "", "", "1", "30"]),
        ("utt10 utt9 utt8", ["21", "2", ""]),
        ("0 1 2", ["", "0", "01"]),
        ("sw02001-A_001980-002131 sw02001-A_000098-001156 sw02005-A_000010-000020", ["1", "", ""]),
        ("talk_10.5_12.25 talk_2.5_10.25", ["1", ""]),
        ("alone", [""]),
    ],
)
def test_ids_give_the_order(earlier, ids, expected):
    assert earlier(ids.split()) == expected


@pytest.mark.parametrize(
    "ids",
    ["cat dog", "a3f9c1 77b0e2 c01d55", "clip_18540003 clip_20931174 clip_391", "a-1 b-1 c-1", "a-1 a-2 b"],
)
def test_ids_that_show_no_order_are_refused(earlier, ids):
    with pytest.raises(InputError, match=r"context=2: the ids of lists, such as .* show no order"):
        earlier(ids.split())


def test_a_field_names_the_document(earlier):
    assert earlier("xyz", document="aba") == ["", "", "0"]
    assert earlier("xyz", recording="aba", start=[9.5, 0, 1]) == ["2", "", ""]
    assert earlier("210", doc_id="aba") == ["2", "", ""]
    assert earlier("0123", document=["a", "b", None, "a"]) == ["", "", "", "0"]


def test_lists_of_separate_recordings_are_no_context_for_each_other(earlier):
    with pytest.raises(InputError, match="show no order"):
        earlier("012", audio_filepath="abc")
    assert earlier(["a-1", "a-2"], audio_filepath="ab") == ["", "0"]


def test_the_places_of_utterances_without_ids_are_no_order(tmp_path):
    records = [{"input": [text, "b"], "output": text} for text in ("a", "c")]
    (tmp_path / "lists.json").write_text(json.dumps(records))
    with pytest.raises(InputError, match="show no order"):
        earlier_sentences(read_windows(tmp_path / "lists.json", 1 << 20), 1, "lists")
