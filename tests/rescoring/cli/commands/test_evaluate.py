from pathlib import Path

import jiwer
import pytest
import sacrebleu

from tests.rescoring.metrics.corpora import noisy_copies

METRICS = ["bleu", "nist", "chrf", "mwer", "mper", "wer", "cer"]
BETTER, WORSE, FIRST, SECOND = noisy_copies(0, 30, 0.2, 0.5, 0, 0.1)
COMPARE = "evaluate hyp=better refs=[first,second] baseline=worse"


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))


def named(lines, pattern="utt{}"):
    return [f"{pattern.format(number)} {line}" for number, line in enumerate(lines)]


@pytest.fixture(autouse=True)
def files(cslm):
    for name, lines in {"better": BETTER, "worse": WORSE, "first": FIRST, "second": SECOND}.items():
        write(name, lines)


def test_the_scores_equal_the_standard_tools(cslm):
    figures = cslm.figures("evaluate hyp=better refs=first")
    assert figures["bleu"] == pytest.approx(sacrebleu.corpus_bleu(BETTER, [FIRST], tokenize="none").score)
    assert figures["chrf"] == pytest.approx(sacrebleu.corpus_chrf(BETTER, [FIRST]).score)
    assert figures["wer"] == figures["mwer"] == pytest.approx(100 * jiwer.wer(FIRST, BETTER))
    assert figures["cer"] == pytest.approx(100 * jiwer.cer(FIRST, BETTER))
    assert all(low < figures[name] < high for name, (low, high) in figures["intervals"].items())


def test_a_baseline_gets_a_difference_an_interval_and_a_p_value_for_every_metric(cslm):
    figures = cslm.figures(COMPARE)
    assert figures["baseline"] == cslm.figures("evaluate hyp=worse refs=[first,second]")
    (header, *rows), errors, _ = map(str.splitlines, cslm(COMPARE).out.split("\n\n"))
    assert errors[2].split()[:3] == [
        "baseline",
        f"{figures['baseline']['wer']:.2f}",
        str(figures["baseline"]["errors"]["substitutions"]),
    ]
    assert header.split() == ["hypotheses", "baseline", "difference", "95%", "interval", "p"]
    for name, row in zip(METRICS, rows, strict=True):
        assert figures["difference"][name] == figures[name] - figures["baseline"][name]
        found = figures["significance"][name]
        assert found["p_value"] < 0.05
        assert row.lower().startswith(name) and row.endswith(f"{found['p_value']:.3f}")


def test_the_seed_decides_the_intervals_and_nothing_else(cslm):
    first, again, other = (cslm.figures(f"{COMPARE} seed={seed}") for seed in (1, 1, 2))
    assert first == again
    assert first["difference"] == other["difference"] and first["significance"] != other["significance"]


def test_case_and_punctuation_can_be_ignored(cslm):
    write("fancy", [f"“{line.upper()}” !" for line in BETTER])
    plain = cslm.figures("evaluate hyp=better refs=first")
    fancy = cslm.figures("evaluate hyp=fancy refs=first ignore_case=true ignore_punctuation=true")
    assert [fancy[name] for name in METRICS] == [plain[name] for name in METRICS]
    assert "case:lc" in fancy["signature"] and fancy["signature"].endswith("punct:ignored")


def test_a_blank_line_in_an_extra_reference_is_absent(cslm):
    write("gaps", ["", *FIRST[1:-1], " "])
    one, two = (cslm.figures(f"evaluate hyp=worse refs={refs}") for refs in ("first", "[first,gaps]"))
    for name in set(METRICS) - {"nist"}:  # whose weights count every copy of a reference
        assert two[name] == one[name]
    assert two["signature"].startswith("nrefs:var")


@pytest.mark.parametrize("name", ["better", "worse", "second"])
def test_surplus_blank_lines_change_nothing(cslm, name):
    expected = cslm.figures(COMPARE)
    write(name, [*Path(name).read_text().splitlines(), "", ""])
    assert cslm.figures(COMPARE) == expected


@pytest.mark.parametrize("name", ["worse", "first", "second"])
@pytest.mark.parametrize("count", [29, 31])
def test_the_wrong_length_stops_with_both_counts(cslm, name, count):
    write(name, (FIRST * 2)[:count])
    assert f"{name}: has {count} lines, but there are 30 sentences" in cslm.refusal(COMPARE)


@pytest.mark.parametrize("pattern", ["utt{}", "{}", "spk-{:03}\t"])
def test_named_lines_are_joined_in_any_order(cslm, pattern):
    expected = cslm.figures(COMPARE)
    write("better", named(BETTER, pattern))
    for name, lines in {"worse": WORSE, "first": FIRST, "second": SECOND}.items():
        write(name, named(lines, pattern)[::-1])
    assert cslm.figures(COMPARE) == expected


def test_a_mix_of_named_and_plain_files_stops_until_ids_decides(cslm):
    expected = cslm.figures("evaluate hyp=better refs=first")
    write("named", named(BETTER))
    for keys in ("hyp=named refs=first", "hyp=first refs=named"):
        message = cslm.refusal(f"evaluate {keys}")
        assert "named: its lines start with names, such as utt0, but those of first do not" in message
    assert cslm.figures("evaluate hyp=named refs=first ids=true") == expected
    as_words = cslm.figures("evaluate hyp=named refs=first ids=false")
    assert as_words["wer"] == pytest.approx(100 * jiwer.wer(FIRST, named(BETTER)))


def test_names_without_digits_need_ids(cslm):
    write("hyp", ["left a b", "right"])
    write("ref", ["right c d", "left a b"])
    assert cslm.figures("evaluate hyp=hyp refs=ref ids=true")["wer"] == 50


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (named([*BETTER, "a"]), "ref: has no line for sentence utt30 (it names 30 sentences, and 31 are"),
        (named(BETTER, "other{}"), "ref: has no line for sentence other0"),
        ([*named(BETTER), "utt3 a"], "hyp:31: utt3 occurs twice"),
    ],
)
def test_named_files_must_have_the_same_sentences(cslm, lines, message):
    write("hyp", lines)
    write("ref", named(FIRST))
    assert message in cslm.refusal("evaluate hyp=hyp refs=ref")


def test_too_few_resamples_are_refused(cslm):
    assert "resamples=0: must be 100 or more" in cslm.refusal(f"{COMPARE} resamples=0")


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_can_be_the_tuning_target(cslm, metric):
    tuned = cslm.figures(f"tune nbest=dev.nbest refs=dev.txt out=weights metric={metric} restarts=1")
    cslm("rerank nbest=dev.nbest weights=weights out=best")
    assert cslm.figures("evaluate hyp=best refs=dev.txt")[metric] == pytest.approx(tuned["tuned"])
