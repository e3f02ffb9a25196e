"""The report of a run for speech, on lists small enough to count by hand."""

import json
from dataclasses import replace

import jiwer
import numpy as np
import pytest

import rescoring
from cslm.arrays.strings import Strings
from rescoring.hotwords.matching import HotWord, HotWords
from rescoring.metrics.catalogue import all_metrics, metric_named
from rescoring.metrics.references import References
from rescoring.nbest.proposals import Edit, Proposal, with_proposals
from rescoring.nbest.reading import read_nbest
from rescoring.report.page import Report
from rescoring.report.results import compare_systems
from rescoring.report.systems import CONTROL, FIRST_PASS, RESCORED
from rescoring.report.word_errors import word_changes
from tests.rescoring.corrections.habits import save, utterances
from tests.rescoring.metrics.corpora import noisy_copies
from tests.rescoring.report.test_page import HOSTILE, Page

LISTS = {
    "a ticket to rome": ["a ticket too rome", "a ticket to rome"],
    "the fare to new york": ["the fair to new work", "the fair to new york", "fair to newark"],
    "we want tea": ["we want tea", "we want"],
    "fly to rome": ["uh fly rome", "fly to rome"],
    "a fair price": ["a fair price"],
}
REFERENCES = References.of([text] for text in LISTS)
FARE = Edit("fair", "fare", HOSTILE)
SECOND_IS_BEST = np.array([0, 1, 0, 1, 0, 0, 1, 0, 1, 0.0])


def read_lists(folder, lists):
    lines = (
        f"{number} ||| {text} ||| F= 1 ||| {-rank}\n"
        for number, texts in enumerate(lists)
        for rank, text in enumerate(texts)
    )
    (folder / "list").write_text("".join(lines))
    return read_nbest(folder / "list")


def compared(nbest, scores, references=REFERENCES, metric="wer", **more):
    first = nbest.totals[~nbest.is_proposed]
    rankings = {FIRST_PASS: first, CONTROL: first, RESCORED: scores}
    return compare_systems(nbest, references, rankings, all_metrics(), metric_named(metric), 0, **more)


def page_of(results, metric="wer"):
    return Page(Report({}, all_metrics(), metric_named(metric), {"test": results}, [], {}).html())


@pytest.fixture
def nbest(tmp_path):
    return read_lists(tmp_path, LISTS.values())


@pytest.fixture
def corrected(nbest):
    added = [Proposal(3, "the fare to new york", (FARE,)), Proposal(9, "a fare price", (FARE,))]
    nbest, scores = with_proposals(nbest, added), np.insert(SECOND_IS_BEST, [5, 10], 2)
    hotwords = dict.fromkeys(nbest.ids, HotWords(map(HotWord, ["New York", "uh", "tea"])))
    return compared(nbest, scores, hotwords=hotwords, best_at_depth=lambda _: REFERENCES.texts)


def test_errors_are_counted_by_kind_before_and_after(nbest):
    results = compared(nbest, SECOND_IS_BEST)
    header, rows = results.error_table(metric_named("wer"))
    assert header[1:] == ["WER", "substitutions", "deletions", "insertions", "wrong sentences"]
    assert rows[0] == ["first pass", "27.78", "3", "1", "1", "3"]
    assert rows[2] == ["rescored", "11.11", "1", "1", "0", "2"]
    assert results.figures()["gain_on_first_pass"]["difference"] == pytest.approx(-100 * 3 / 18)


@pytest.mark.parametrize(("metric", "first"), [("wer", "WER"), ("cer", "CER"), ("bleu", "BLEU")])
def test_the_tuned_error_rate_leads_and_translation_has_no_report_for_speech(nbest, metric, first):
    results = compared(nbest, SECOND_IS_BEST, metric=metric)
    assert results.table(all_metrics())[0][1] == results.gain_tables()[0][1][0][0] == first
    assert page_of(results, metric).texts["h2"][0].startswith("Errors") == (metric != "bleu")
    assert ("errors" in results.figures()) == (metric != "bleu")


def test_a_word_is_fixed_or_broken_only_within_its_own_sentence():
    references = References.of(zip(["to go to", "to rome", "in newark", "to rome"]))
    before, after = (
        ["too go two", "to roam", "in newark uh", "to rome"],
        ["too go to", "to home", "in new york", "rome"],
    )
    wer = metric_named("wer")
    changes = word_changes(*(wer.align(Strings.of(texts), references).errors() for texts in (before, after)))
    assert changes.fixed == [("to", False, 1, [(("to", "two"), 1)]), ("uh", True, 1, [(("", "uh"), 1)])]
    assert changes.broken == [
        ("new", True, 1, [(("newark", "new york"), 1)]),
        ("newark", False, 1, [(("newark", "new york"), 1)]),
        ("to", False, 1, [(("to", ""), 1)]),
    ]
    assert [(word.word, word.errors) for word in changes.left] == [
        ("to", 2),
        ("new", 1),
        ("newark", 1),
        ("rome", 1),
    ]


def test_each_depth_scores_as_lists_cut_there_would(tmp_path):
    references, *streams = noisy_copies(0, 30, 0, *[0.3] * 24)
    lists = [texts[: 24 - number % 9] for number, texts in enumerate(zip(*streams, strict=True))]
    nbest = read_lists(tmp_path, lists)
    scores = np.random.default_rng(0).random(len(nbest))
    curves = compared(nbest, scores, References.of(zip(references))).speech.depths
    assert curves.depths == [1, 2, 5, 10, 20, 24]
    for place, depth in enumerate(curves.depths):
        by_list = zip(lists, np.split(scores, nbest.offsets[1:-1]), references, strict=True)
        chosen, best = zip(
            *(
                (texts[own[:depth].argmax()], min(texts[:depth], key=lambda text: jiwer.wer(said, text)))
                for texts, own, said in by_list
            ),
            strict=True,
        )
        assert curves.scores["rescored"][place] == pytest.approx(100 * jiwer.wer(references, list(chosen)))
        assert curves.scores["oracle"][place] == pytest.approx(100 * jiwer.wer(references, list(best)))


def test_with_corrections_and_hot_words_a_depth_scores_as_rerank_does_on_cut_lists(tmp_path):
    entries = utterances(190)
    train, test = entries[:150], entries[150:]
    for entry in test[::4]:
        entry["output"] += " at zanzibar"
        entry["input"] = [f"{text} at zanzibor" for text in entry["input"]]
    lists = {"train_nbest": save(tmp_path / "train", train), "test_nbest": save(tmp_path / "test", test)}
    result = rescoring.run(**lists, hotwords=["zanzibar"], out=tmp_path / "run", restarts=1, threads=1)
    curves = result.test["by_depth"]
    assert curves["rescored"][-1] == result.test["rescored"]["wer"] and curves["depths"] == [1, 2, 3, 4]
    for depth in 1, 2:
        cut = [entry | {key: entry[key][:depth] for key in ("input", "score")} for entry in test]
        best = rescoring.rerank(save(tmp_path / "cut", cut), tmp_path / "best", run=tmp_path / "run").best
        wer = jiwer.wer([entry["output"] for entry in test], list(best.values()))
        assert curves["rescored"][depth - 1] == pytest.approx(100 * wer)
    hot = result.test["hotwords"]
    assert hot["rescored"]["errors"] < hot["first_pass"]["errors"] == 10
    assert {"castle", "zanzibar"} <= {edit["written"] for edit in result.test["corrections_used"]["edits"]}


def test_added_hypotheses_are_the_rescored_systems_alone(corrected):
    assert corrected.scores["oracle_with_added"]["wer"] == 0
    assert corrected.scores["oracle"]["wer"] == pytest.approx(100 / 18)
    edit = {"heard": "fair", "written": "fare", "source": HOSTILE, "sentences": 2, "better": 1, "worse": 1}
    used = json.loads(json.dumps(corrected.figures()))["corrections_used"]
    assert used == {"sentences": 2, "better": 1, "worse": 1, "edits": [edit]}


def test_errors_on_hot_words_are_counted_apart(corrected):
    found = corrected.figures()["hotwords"]
    assert found["first_pass"] == {"errors": 2, "words": 3, "other_errors": 3, "other_words": 15}
    assert found["rescored"] == {"errors": 1, "words": 3, "other_errors": 1, "other_words": 15}


def test_a_sentence_without_a_list_counts_as_deleted_everywhere(nbest):
    references = replace(REFERENCES, undecoded={"lost": ["more tea"]})
    hotwords = dict.fromkeys(nbest.ids, HotWords([HotWord("tea")]))
    figures = compared(nbest, SECOND_IS_BEST, references, hotwords=hotwords).figures()
    assert figures["errors"]["rescored"]["deletions"] == 3
    assert figures["rescored"]["wer"] == figures["by_depth"]["rescored"][-1] == 20
    assert figures["hotwords"]["rescored"]["errors"] == 2


def test_the_page_has_every_section_and_users_text_stays_text(corrected, tmp_path):
    page = page_of(corrected)
    assert page.texts["strong"] == ["11.11"]
    assert page.texts["h2"][:5] == [
        "Errors in 18 words of 5 sentences",
        "Hot words",
        "Words fixed and broken",
        "WER against list depth",
        "Corrections used",
    ]
    assert page.texts["h3"][:3] == ["Fixed: 5", "Broken: 2", "Wrong after rescoring: 2"]
    assert {"rescored", "oracle"} <= set(page.texts["text"])
    assert HOSTILE in page.texts["td"] and page.texts["dt"].count("corrected") == 2

    hostile = page_of(
        compared(read_lists(tmp_path, [[HOSTILE, "a"]]), np.array([0, 1.0]), References.of("a"))
    )
    assert HOSTILE in hostile.texts["bdi"]
    assert not {"script", "img"} & (page.texts.keys() | hostile.texts.keys())


def test_evaluate_finds_hot_words_as_the_metric_spells_them(tmp_path):
    said = ["Mr. Grey has twenty-one keys", "ask for tea"]
    files = {"hyp": ["mister grain has 21 keys uh", "ask tea for tea"], "refs": said, "baseline": said}
    files["hotwords"] = ["Mr. Grey", "twenty one", "tea"]
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines))
    result = rescoring.evaluate(**{name: tmp_path / name for name in files}, normalize="whisper")
    assert [result.errors[kind] for kind in ("substitutions", "deletions", "insertions")] == [1, 0, 1]
    assert result.hotwords == {"errors": 2, "words": 4, "other_errors": 0, "other_words": 4}
    assert result["baseline"]["hotwords"]["errors"] == result["baseline"]["errors"]["wrong_sentences"] == 0
