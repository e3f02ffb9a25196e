import json
import math
from itertools import product
from random import Random

import pytest

from cslm import InputError
from rescoring.nbest.formats.recordings import MOST_JOINED, joined
from rescoring.nbest.formats.records import Hypotheses
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.reading import read_nbest
from tests.rescoring.nbest.test_formats import contents, read, values


def google(*segments, **keys):
    return {"results": [{"alternatives": [{"transcript": text} for text in own]} for own in segments]} | keys


def vosk(*texts, **keys):
    return {
        "alternatives": [{"confidence": 9 - rank, "text": text} for rank, text in enumerate(texts)]
    } | keys


def read_records(tmp_path, *records, **keys):
    return read(tmp_path, {"list": list(map(json.dumps, records))}, **keys)


def lists(nbest):
    return {name: texts for name, texts, _ in contents(nbest)}


def test_joining_finds_the_best_of_all_combinations():
    random = Random(0)
    scores = [[random.random() for _ in range(5)] for _ in range(4)]
    found = joined([Hypotheses(list("01234"), own, {"Twice": [2 * x for x in own]}) for own in scores])
    every = {
        " ".join(map(str, ranks)): sum(map(list.__getitem__, scores, ranks))
        for ranks in product(range(5), repeat=4)
    }
    assert found.texts == sorted(every, key=every.get, reverse=True)[:MOST_JOINED]
    assert found.totals == pytest.approx([every[text] for text in found.texts])
    assert found.features["Twice"] == pytest.approx([2 * total for total in found.totals])


def test_segments_are_joined_unless_the_recording_is_alone(tmp_path):
    two = google(["a", "b"], [" c"])
    assert lists(read_records(tmp_path, two)) == {"0": ["a", "b"], "1": ["c"]}
    assert lists(read_records(tmp_path, two, segments="join")) == {"0": ["a c", "b c"]}
    assert lists(read_records(tmp_path, two | {"ref": "a c"})) == {"0": ["a c", "b c"]}
    assert lists(read_records(tmp_path, {}, two)) == {"0": [""], "1": ["a c", "b c"]}
    assert list(lists(read_records(tmp_path, {}, two, segments="split"))) == ["0-1", "1-1", "1-2"]
    assert lists(read_records(tmp_path, google(["你好"], ["世界"]), segments="join")) == {"0": ["你好世界"]}


def test_a_later_list_is_split_as_the_one_that_was_tuned_on(tmp_path):
    tuned_on = read_records(tmp_path, google(["a"], ["b"]), segments="join").reading
    later = ReadingSettings().after(ReadingSettings(**tuned_on.record()))
    assert list(read_nbest(tmp_path / "list", later).texts) == ["a b"]


def test_results_with_one_id_or_in_one_file_of_a_folder_are_one_recording(tmp_path):
    records = [vosk("a", "b", id="u"), {"partial": "c"}, vosk("c", id="u", ref="a c"), vosk("", id="u")]
    nbest = read_records(tmp_path, *records, vosk("d", id="v", ref="d"))
    assert contents(nbest) == [("u", ["a c", "b c"], [18, 17]), ("v", ["d"], [9])]
    assert nbest.references == [["a c"], ["d"]]
    files = {
        "list/call 10.json": [json.dumps(vosk("a")), json.dumps(vosk("b"), indent=2), '{"text": ""}'],
        "list/call 9.json": ['{"text": ""}'],
    }
    assert lists(read(tmp_path / "folder", files)) == {"call_9": [""], "call_10": ["a b"]}


def test_results_that_are_not_final_are_left_out(tmp_path):
    def streamed(text, **keys):
        return {"results": [{"alternatives": [{"transcript": text}]} | keys]}

    records = streamed("a", stability=0.1), streamed("a b", isFinal=True, stability=0), {"speechEventType": 1}
    assert lists(read_records(tmp_path, *records)) == {"0": ["a b"]}
    partial, final = (
        {"type": f"{kind}_result", "nbest": [{"sentence": kind}]} for kind in ("partial", "final")
    )
    assert lists(read_records(tmp_path, partial, final, {"type": "speech_end"})) == {"0": ["final"]}


def test_googles_confidence_counts_only_where_every_alternative_has_one(tmp_path):
    def operation(*confidences):
        alternatives = [{"transcript": "a", "confidence": each} for each in confidences]
        return {"done": True, "response": {"results": [{"alternatives": alternatives}]}}

    nbest = read_records(tmp_path, operation(0.9, 0), operation(0.5, 0.25))
    assert values(nbest)["Confidence0"] == pytest.approx([0, 0, math.log(0.5), math.log(0.25)])


def test_azures_order_decides_and_its_lexical_form_is_read(tmp_path):
    pairs = [("ten", 0.5), ("tin", 0.75)]
    live = {"NBest": [{"Lexical": text, "Display": "10.", "Confidence": value} for text, value in pairs]}
    batch = {
        "recognizedPhrases": [{"nBest": [{"lexical": text, "confidence": value} for text, value in pairs]}]
    }
    nbest = read_records(tmp_path, live, {"RecognitionStatus": "NoMatch"}, batch)
    assert lists(nbest) == {"0": ["ten", "tin"], "1": [""], "2": ["ten", "tin"]}
    assert nbest.best(nbest.totals).tolist() == [0, 2, 3]
    assert values(nbest)["Confidence0"][3:] == pytest.approx([math.log(0.5), math.log(0.75)])


def test_amazons_confidence_is_that_of_the_words(tmp_path):
    items = [{"confidence": "0.5"}, {"confidence": "0.25"}, {"confidence": "0.0", "type": "punctuation"}]
    results = {"segments": [{"alternatives": [{"transcript": "a b.", "items": items}]}]}
    nbest = read_records(tmp_path, {"jobName": "job", "results": results})
    assert (nbest.format, values(nbest)["Confidence0"]) == ("amazon", [pytest.approx(math.log(0.125))])


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([google(["a"]), {"error": {"code": 429}}], "list:2: is a failed request .*429"),
        ([{"NBest": [{"Lexical": "a"}]}, {"RecognitionStatus": "Error"}], "list:2: is a failed request"),
        ([{"jobName": "job", "results": {"transcripts": [{"transcript": "a"}]}}], "with ShowAlternatives"),
        ([vosk("a"), {"text": "b"}], "list:2: each list must read"),
        ([vosk("a", id="u"), vosk("b", id="v"), vosk("c", id="u")], "u occurs further up"),
    ],
)
def test_mistakes(tmp_path, records, cause):
    with pytest.raises(InputError, match=cause):
        read_records(tmp_path, *records)
