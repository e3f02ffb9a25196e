import csv
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import pytest

import cslm
import rescoring
from cslm.disk.outputs import write_lines
from cslm.errors import InputError
from rescoring.nbest.reading import read_nbest
from tests.rescoring.corrections.habits import save, utterances

QUICK = {"restarts": 1, "threads": 1}
ENTRIES = utterances(240)
TRAIN, DEV, TEST = ENTRIES[:150], ENTRIES[150:200], ENTRIES[200:]


def run(train=TRAIN, test=TEST, out="run", **keys):
    lists = {"train_nbest": save("train.json", train), "test_nbest": save("test.json", test)}
    return rescoring.run(**lists, out=out, **QUICK | keys)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("adapted"))
        return folder, run()


@pytest.fixture
def result(finished, tmp_path):
    shutil.copytree(finished[0], tmp_path, dirs_exist_ok=True)
    return finished[1]


def chosen():
    return list(rescoring.rerank("test.json", "best.txt", run="run").best.values())


def table(edit):
    path = Path("run/corrections.tsv")
    write_lines(path, edit(path.read_text().splitlines()))


def test_corrections_pass_the_oracle_of_the_lists(result):
    wer = {system: result.test[system]["wer"] for system in ("rescored", "without_corrections")}
    assert not any("castle" in text for text in read_nbest("test.json").texts)
    assert wer["rescored"] < result.test["oracle"]["wer"]
    assert result.corrections and wer["rescored"] < wer["without_corrections"] / 2
    assert sum("castle" in text for text in result.best.values()) == sum(
        "castle" in e["output"] for e in TEST
    )
    assert "cast all\tcastle\t" in Path("run/corrections.tsv").read_text()


def test_rerank_and_the_reranker_choose_as_the_run_did_and_mark_what_they_added(result):
    again = rescoring.rerank("test.json", "best.txt", run="run", edits="edits.tsv", memory=1)
    assert (again.best, again.edits, again.added) == (result.best, result.edits, len(result.edits))
    assert Path("edits.tsv").read_text() == Path("run/test.edits").read_text()
    assert "\tcast all\tcastle\ttable\n" in Path("edits.tsv").read_text()
    reranker = rescoring.Reranker.load("run")
    for number, entry in enumerate(TEST):
        ranked = reranker.rerank(entry["input"], entry["score"])
        assert (ranked[0].text, ranked[0].edits) == (
            result.best[str(number)],
            result.edits.get(str(number), ()),
        )
        assert {each.place: each.text for each in ranked if not each.edits} == dict(enumerate(entry["input"]))
        assert all((each.place is None) == (each.text not in entry["input"]) for each in ranked)


def test_the_rescored_list_and_the_weights_give_the_same_choices(result):
    assert rescoring.rerank("run/test.rescored", "best.txt", weights="run/weights.json").best == result.best


def test_without_corrections_the_run_is_its_own_row_of_that_name(result):
    plain = run(out="plain", corrections=False)
    assert plain.test["rescored"] == result.test["without_corrections"]
    assert not plain.corrections and not plain.edits and not list(Path("plain").glob("corrections.*"))


def test_mistakes_that_follow_no_habit_leave_the_corrections_out():
    random = Random(0)
    entries = [
        {"input": [f"{said} x{n}a", f"{said} x{n}b"], "output": f"{said} x{n}{random.choice('abc')}"}
        for n, said in enumerate(entry["output"] for entry in ENTRIES)
    ]
    gated, plain = (
        run(entries[:150], entries[200:]),
        run(entries[:150], entries[200:], "plain", corrections=False),
    )
    assert any("the corrections are left out" in line for line in gated.decisions)
    assert not gated.corrections and not Path("run/corrections.tsv").exists()
    assert Path("run/weights.json").read_text() == Path("plain/weights.json").read_text()
    assert gated.best == plain.best


@pytest.mark.parametrize("networks", [False, True], ids=["back-off", "networks"])
def test_no_model_scores_a_sentence_that_it_learnt_from(networks):
    """Each sentence has a word of its own, and is read twice and stands in the text as well."""
    said = [f"{entry['output']} name{number}" for number, entry in enumerate(TRAIN[:25])]
    entries = [{"input": [text, f"{text} the"], "output": text} for text in said * 2]
    write_lines("text.txt", [*said, "a zebra crossing"])
    keys = {"ensemble": cslm.Recipe(projections=[4], hidden=8, order=2, epochs=1)} if networks else {}
    test = [{"input": each["input"]} for each in TEST]
    run(entries, test, train_text="text.txt", corrections=False, allow_unknown=True, **keys)
    dev = read_nbest("run/dev.rescored")
    assert (dev.features[:, dev.names["OOV0"]] >= 1).all()
    model = cslm.load("run/model")
    assert {"zebra", "name3"} <= set(model.mixture.vocabulary.words)
    assert len(model.member_weights) == 1 + networks
    assert sorted(path.name for path in Path().iterdir()) == ["run", "test.json", "text.txt", "train.json"]


def test_dev_lists_are_tuned_on_and_other_models_are_added():
    def brevity(texts):
        return [-len(text) for text in texts]

    result = run(dev_nbest=save("dev.json", DEV), model=brevity)
    assert result.corrections and len(read_nbest("run/dev.rescored").ids) == len(DEV)
    best, *_ = rescoring.Reranker.load("run", model=brevity).rerank(TEST[0]["input"], TEST[0]["score"])
    assert best.text == result.best["0"] and -len(best.text) in best.features.values()


@pytest.mark.parametrize("has_cased_references", [False, True])
def test_lists_without_scores_keep_their_case_and_punctuation(has_cased_references):
    def styled(entries):
        return [
            {
                "input": [f"{text.capitalize()}." for text in e["input"]],
                "output": e["output"].capitalize().replace("hotel", "Hotel")
                if has_cased_references
                else e["output"],
            }
            for e in entries
        ]

    result = run(styled(TRAIN), styled(TEST), ignore_case=has_cased_references or None)
    hotels = {word for text in result.best.values() for word in re.findall(" [Hh]otel", text)}
    assert hotels == {" Hotel" if has_cased_references else " hotel"}
    assert result.edits and all(text[0].isupper() and text.endswith(".") for text in result.best.values())
    served = rescoring.Reranker.load("run").rerank_many([entry["input"] for entry in styled(TEST)])
    assert [ranked[0].text for ranked in served] == list(result.best.values())


def test_a_deleted_line_is_no_longer_applied(result):
    table(lambda lines: [line for line in lines if "\tcastle\t" not in line])
    assert not any("castle" in text for text in chosen()) and any("please" in text for text in chosen())
    table(lambda lines: [])
    assert all(text in entry["input"] for text, entry in zip(chosen(), TEST, strict=True))


def test_a_line_that_is_added_or_reworded_always_applies(result):
    table(lambda lines: [*(line.replace("\tcastle\t", "\tBoarding pass\t") for line in lines), "i\twe"])
    for text, entry in zip(chosen(), TEST, strict=True):
        assert ("Boarding pass" in text) == ("castle" in entry["output"].split())
        assert "i" not in text.split()
    best, *others = rescoring.Reranker.load("run").rerank(["i need a taxi"], [-0.5])
    assert best.text.startswith("we ") and best.edits[-1] == ("i", "we", "your rule")
    assert "i need a taxi" in [each.text for each in others]


def test_a_rule_follows_the_case_of_the_lists(result):
    table(lambda lines: [*lines, "Big Apple\tNew York"])
    served = rescoring.Reranker.load("run").rerank_many([["to big apple"], ["to Big Apple"]], [[-0.5]] * 2)
    assert [ranked[0].text for ranked in served] == ["to New York"] * 2


def test_threads_that_share_a_reranker_get_what_one_thread_gets(result):
    def answers(threads):
        reranker = rescoring.Reranker.load("run")
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(lambda entry: reranker.rerank(entry["input"], entry["score"]), TEST * 2))

    assert answers(4) == answers(1)


def test_tests_references_have_no_say_in_what_is_chosen(result):
    blind = run(test=[{"input": each["input"], "score": each["score"]} for each in TEST], out="blind")
    assert blind.best == result.best
    for name in ("weights.json", "corrections.json", "corrections.tsv"):
        assert Path("blind", name).read_bytes() == Path("run", name).read_bytes()


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same(result):
    """With every field in quotes, rows of one length, and decimal commas."""
    rows = [
        [*line.split("\t"), "", "", "", ""][:5]
        for line in Path("run/corrections.tsv").read_text().splitlines()
    ]
    rows = [[*row[:2], *(count.replace(".", ",") for count in row[2:4]), row[4]] for row in rows]
    assert any("," in row[2] for row in rows)
    with Path("run/corrections.tsv").open("w", newline="") as file:
        csv.writer(file, "excel-tab", quoting=csv.QUOTE_ALL).writerows([*rows, [""] * 5])
    assert chosen() == list(result.best.values())


def test_a_new_run_does_not_lose_an_edited_table(result):
    table(lambda lines: [*lines, "i\twe"])
    with pytest.raises(InputError, match=r"corrections\.tsv: has been edited"):
        run()


def test_a_recogniser_that_gives_one_hypothesis_is_corrected_too():
    train, test = ([{"input": e["input"][:1], "output": e["output"]} for e in each] for each in (TRAIN, TEST))
    scores = run(train, test).test
    assert scores["rescored"]["wer"] < scores["first_pass"]["wer"] / 2


def test_text_without_spaces_is_corrected_by_character():
    words = sorted(
        {word for entry in ENTRIES for text in (*entry["input"], entry["output"]) for word in text.split()}
    )

    def unspaced(text):
        return "".join(chr(0x4E00 + words.index(word)) for word in text.split())

    train, test = (
        [{"input": list(map(unspaced, e["input"])), "output": unspaced(e["output"])} for e in each]
        for each in (TRAIN, TEST)
    )
    result = run(train, test)
    characters = sum(len(entry["output"]) for entry in train)
    assert any(f"the training text has {characters:,} words" in line for line in result.decisions)
    assert result.test["rescored"]["cer"] < result.test["oracle"]["cer"] / 2
    assert chosen() == list(result.best.values()) and " " not in "".join(chosen())


def test_blank_texts_and_the_models_own_marks_are_only_words():
    odd = [
        ["", "a"],
        ["<s> the </s>", "<unk>"],
        ["#", '"<nothing>"', "$ , 1e9 007 %"],
        ["a\u00a0b\tc"],
        ["<nothing>"],
    ]
    entries = [
        {"input": texts, "output": said, "score": [-1.0] * len(texts)}
        for texts in odd
        for said in ("", "</s> a", "# <nothing>")
    ]
    result = run(entries + TRAIN + entries, TEST + entries)
    assert result.corrections and chosen() == list(result.best.values())


def test_what_the_metric_cannot_see_is_not_rewritten():
    def with_digits(entries):
        return [
            e | {"input": [f"{text} 21" for text in e["input"]], "output": f"{e['output']} twenty one"}
            for e in entries
        ]

    result = run(with_digits(TRAIN), with_digits(TEST), normalize="whisper")
    assert result.corrections and all(text.endswith(" 21") for text in result.best.values())


def test_a_table_as_an_editor_saves_it_gives_the_same(result):
    lines = Path("run/corrections.tsv").read_text().splitlines()
    quoted = ["\t".join(f'"{field}"' for field in line.split("\t")) for line in lines[::2]]
    Path("run/corrections.tsv").write_text("\ufeff" + "\r\n".join([*quoted, *lines[1::2], "\t\t", ""]))
    assert chosen() == list(result.best.values())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("wood would", "has no tab"),
        ("a\tb\tmany\t3", "are no counts"),
        ("a\tb\t4\t3", "are no counts"),
        ("a\tb\tnan\tnan", "are no counts"),
        ("Total\t\t1\t2", "has an empty field"),
        ("written\theard\ttimes\tof", "columns have been moved"),
        ("a\ta", "writes just what is heard"),
        ("<nothing>\tzebra", "everywhere"),
        ("x\ty\nx\tz", "but so does"),
    ],
)
def test_a_bad_line_is_refused_with_its_number(result, line, cause):
    table(lambda lines: [*lines[:6], line, *lines[6:]])
    with pytest.raises(InputError, match=f"corrections.tsv:{7 + line.count(chr(10))}: .*{cause}"):
        chosen()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (
            {"train": [{"input": each["input"], "score": each["score"]} for each in TRAIN]},
            "hold no references",
        ),
        (
            {"train": [each | {"output": after["output"]} for each, after in pairwise(TRAIN)]},
            "the references in the list: .*check_references=false",
        ),
        ({"train": TRAIN[:5]}, "too few lists to hold any out, 5 where 20"),
        ({"train": TRAIN[:5] * 9}, "fewer than 20 different references"),
        ({"test": TRAIN}, "the same as those of test.nbest"),
        (
            {"test": [{"input": e["input"], "score": e["score"]} for e in TRAIN[9:30]]},
            "the same as those of test",
        ),
        ({"train": TRAIN[:30], "test": TRAIN}, "30 of its lists are the same as those of test"),
        ({"dev_nbest": "train.json"}, "the same as those of dev.nbest"),
        ({"dev_refs": "train.json"}, "dev.refs= needs the lists of dev.nbest="),
    ],
)
def test_training_lists_that_cannot_serve_are_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        run(**keys)
    assert not Path("run").exists()


def test_corrections_need_training_lists():
    with pytest.raises(InputError, match=r"corrections= needs the lists of train\.nbest="):
        rescoring.run(dev_nbest="a", test_nbest="b", model="c", out="run", corrections=True)


def test_training_lists_of_the_test_sentences_are_left_out():
    read_again = [entry | {"score": (np.array(entry["score"]) - 1).tolist()} for entry in TEST]
    result = run(TRAIN[:30] + read_again, corrections=False)
    assert result.test["references_in_training"] == 0 and len(read_nbest("run/dev.rescored").ids) == 30
    assert json.loads(Path("run/run.json").read_text())["corrections"] is False


@pytest.mark.parametrize("shared", [2, 15])
def test_training_lists_that_test_has_too_are_left_out(shared):
    result, clean = run(TRAIN[:60] + TEST[:shared]), run(TRAIN[:60], out="clean")
    said = f"{shared} of its lists are the same as those of test.nbest, so they"
    assert any(said in line for line in result.decisions)
    assert result.test["references_in_training"] == 0 and result.best == clean.best
    assert Path("run/weights.json").read_text() == Path("clean/weights.json").read_text()


def test_lists_that_are_not_scored_may_hold_the_training_lists():
    unscored = [{"input": each["input"], "score": each["score"]} for each in TRAIN]
    assert len(run(TRAIN[:30], unscored, corrections=False).best) == len(TRAIN)
    assert len(read_nbest("run/dev.rescored").ids) == 30


def random_entries(count, seed):
    """Sentences that only a model that has learnt them can foresee."""
    random, words = Random(seed), [f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    said = [" ".join(random.choices(words, k=8)) for _ in range(count)]
    return [{"input": [text, f"{text} worda"], "output": text} for text in said]


@pytest.mark.parametrize("key", ["model", "backoff"])
def test_a_given_model_that_has_learnt_the_training_references_is_refused(key):
    train, test = random_entries(60, 0), random_entries(40, 1)
    cslm.estimate([each["output"] for each in train + random_entries(200, 2)], "learnt.arpa")
    with pytest.raises(InputError, match=r"learnt\.arpa: seems to have learnt the references of train"):
        run(train, test, **{key: "learnt.arpa"})
    assert not Path("run").exists()


@pytest.mark.parametrize("has_dev", [False, True], ids=["other text", "dev lists"])
def test_a_given_model_is_added_where_it_has_not_learnt_what_is_tuned_on(has_dev):
    train, test = random_entries(60, 0), random_entries(40, 1)
    cslm.estimate([each["output"] for each in train * has_dev + random_entries(200, 2)], "given.arpa")
    keys = {"dev_nbest": save("dev.json", random_entries(30, 3))} if has_dev else {}
    run(train, test, model="given.arpa", corrections=False, **keys)
    assert {"CSLM0", "CSLM1"} <= set(read_nbest("run/test.rescored").names)
