from itertools import combinations, pairwise
from random import Random

import numpy as np
import pytest
from scipy.special import expit

from cslm.backoff.estimation import estimate_backoff
from cslm.mixture.model import LanguageModel
from cslm.text.sentences import Text
from rescoring.corrections import numbers
from rescoring.corrections.alignment import differences, runs_of_pieces
from rescoring.corrections.combining import add_one_word_twice, applied, best_combinations
from rescoring.corrections.guesses import Guesser
from rescoring.corrections.hypotheses import Hypothesis
from rescoring.corrections.judge import Judge, fitted_judge
from rescoring.corrections.ngrams import ORDER, NGramModel
from rescoring.corrections.patterns import PatternTrainer
from rescoring.corrections.table import Table, Tally, table_of
from rescoring.corrections.transcripts import Transcripts
from rescoring.corrections.vetoes import Vetoes
from rescoring.corrections.words import Change, Spelling


def words(text):
    return tuple(text.split())


def hypothesis(own, first=None, weight=1.0):
    return Hypothesis(own, " ".join(own), [0], 0, 0.0, 0.0, differences(first or own, own), weight=weight)


def random_words(random, most=6):
    return tuple(random.choices("abcd", k=random.randint(0, most)))


def random_change(random, length):
    start = random.randint(0, length)
    return Change(start, random.randint(start, min(length, start + 2)), random_words(random, 2))


def test_a_stretch_is_cut_where_its_spaces_meet():
    one, other = words("at five pm on friday"), words("at five p m in friday")
    (stretch,) = differences(one, other)
    found = {(one[a:b], other[c:d]) for a, b, c, d in runs_of_pieces(one, other, stretch, 4)}
    assert found == {(words("pm on"), words("p m in")), (("pm",), words("p m")), (("on",), ("in",))}


def test_no_piece_leaves_its_words_as_they_are():
    random = Random(0)
    for one, other in ((random_words(random), random_words(random)) for _ in range(500)):
        for stretch in differences(one, other):
            assert all(one[a:b] != other[c:d] for a, b, c, d in runs_of_pieces(one, other, stretch, 4))


def test_the_table_counts_each_hypothesis_by_its_share():
    tally = Tally()
    tally.add(
        [hypothesis(words("a fair"), weight=0.75), hypothesis(words("a fare"), weight=0.25)], words("a fare")
    )
    tally.add([hypothesis(words("the fair"))], words("the fair"))
    (rewrite,) = table_of([tally]).rewrites.values()
    assert (rewrite.heard, rewrite.written, rewrite.times, rewrite.seen) == (("fair",), ("fare",), 0.75, 1.75)
    assert rewrite.contexts == {("a", "</s>"): 0.75}


def test_a_change_to_another_hypothesis_is_carried_over_to_the_first_choice():
    random = Random(1)
    for _ in range(500):
        first, other = ("x", *random_words(random)), ("x", *random_words(random))
        change = random_change(random, len(other))
        carried = hypothesis(other, first).on_first_choice(first, change)
        result = applied(first, [carried] if carried else [])
        assert " ".join(change.written) in " ".join(result)
        assert len(differences(first, other)) or result == applied(first, [change])


def test_the_best_combinations_are_those_of_an_exhaustive_search():
    random = Random(2)
    for _ in range(100):
        odds = {random_change(random, 5): random.uniform(-2, 2) for _ in range(6)}
        values = sorted(
            (
                sum(map(odds.get, changes))
                for count in range(7)
                for changes in combinations(sorted(odds), count)
                if all(a.stop <= b.start and a[:2] != b[:2] for a, b in pairwise(changes))
                and not any(add_one_word_twice(a, b) for a, b in pairwise(changes))
            ),
            reverse=True,
        )
        found = [sum(map(odds.get, changes)) for changes in best_combinations(odds)]
        assert found and found == pytest.approx(values[: len(found)])


def test_two_changes_do_not_both_add_a_missing_word():
    heard, inserted = words("under $200"), Change(2, 2, ("dollars",))
    odds = {Change(1, 2, words("two hundred dollars")): 3.0, inserted: 2.0}
    found = [" ".join(applied(heard, changes)) for changes in best_combinations(odds)]
    assert found == ["under two hundred dollars", "under $200 dollars", "under $200"]


def test_scoring_around_a_change_equals_scoring_whole_sentences():
    random = Random(3)
    sentences = [("a", *random_words(random)) for _ in range(80)]
    whole = LanguageModel.of(estimate_backoff(Text.of(map(" ".join, sentences)), ORDER, quiet=True))
    model, text = NGramModel(sentences), words("a b c d a b c")
    for change in (random_change(random, len(text)) for _ in range(50)):
        old, new = model.log_probs(text, [change._replace(written=text[change.start : change.stop]), change])
        before, after = whole.score([" ".join(text), " ".join(applied(text, [change]))])
        assert new - old == pytest.approx(after - before, abs=1e-4)


def test_the_judges_gradient_is_that_of_its_loss():
    rng = np.random.default_rng(0)
    judge = Judge(rng.normal(size=(4, 6)), rng.normal(size=(2, 3)), rng.normal(size=(4, 2)))
    inputs, targets, weights = rng.normal(size=(9, 4)), rng.random(9), rng.random(9)

    def loss():
        log_odds = judge.forward(inputs)[1]
        return (weights[:, None] * (np.logaddexp(0, log_odds) - targets[:, None] * log_odds)).sum()

    for values, gradient in zip(judge, judge.gradient(inputs, targets, weights), strict=True):
        for place in np.ndindex(values.shape):
            before = loss()
            values[place] += 1e-6
            assert (loss() - before) / 1e-6 == pytest.approx(gradient[place], abs=1e-3)


def test_the_judge_learns_probabilities_that_no_line_divides():
    rng = np.random.default_rng(0)
    evidence = rng.choice([-1.0, 1.0], (8000, 2)).astype(np.float32) * 50 + 100
    chances = np.where(evidence[:, 0] == evidence[:, 1], 0.8, 0.1)
    judge = fitted_judge(evidence, rng.random(8000) < chances, np.ones(8000), seed=0)
    assert expit(judge.log_odds(evidence)) == pytest.approx(chances, abs=0.06)


def test_a_pattern_moves_the_odds_the_further_the_more_often_it_is_seen():
    trainer = PatternTrainer([("common",)] * 200 + [("rare",)] * 2 + [("wrong",)] * 50 + [("held out",)])
    found = trainer.fitted(
        np.zeros(253), np.repeat([1.0, 0.0, 1.0], [202, 50, 1]), np.repeat([1.0, 0.0], [252, 1])
    )
    assert found["common"] > 1 > 0.1 > found["rare"] > 0 > found["wrong"] and "held out" not in found


@pytest.mark.parametrize(
    ("heard", "meant"),
    [
        ("to pitsburg", "to pittsburgh"),
        ("a roundtrip fare", "a round trip fare"),
        ("on usa", "on u s a"),
        ("in 1987", "in nineteen eighty seven"),
        ("for $5.30", "for five dollars and thirty cents"),
        ("for $2 million", "for two million dollars"),
        ("on the 21st", "on the twenty first"),
        ("up 2.5%", "up two point five percent"),
        ("in one thousand, nine hundred and eighty-five", "in nineteen eighty five"),
        ("for $six hundred and fifty-one", "for six hundred fifty one dollars"),
    ],
)
def test_words_that_no_rewrite_knows_are_guessed_from_their_spelling(heard, meant):
    said = ["a round trip to pittsburgh", "one two three four five six", "u s a"]
    guesses = Guesser(Table([]), Transcripts(list(map(words, said)), {})).guesses(words(heard))
    assert words(meant) in {applied(words(heard), [change]) for change, _ in guesses}


@pytest.mark.parametrize(
    ("heard", "right", "wrong"),
    [("fly To rome", "fly to rome", "fly two rome"), ("fly b747 rome", None, "fly b737 rome")],
    ids=["another case", "other digits"],
)
def test_what_was_heard_rightly_is_not_guessed_to_be_a_similar_word(heard, right, wrong):
    said = ["fly to rome", "fly two rome", "a b737"]
    guesses = Guesser(Table([]), Transcripts(list(map(words, said)), {})).guesses(words(heard))
    found = {" ".join(applied(words(heard), [change])) for change, _ in guesses}
    assert wrong not in found and (right is None or right in found)


def test_a_deleted_line_forbids_any_guess_for_its_words_but_not_other_lines():
    vetoes, text = Vetoes({(("fairs",), ("fares",))}, ()), words("the fairs to rome")
    assert vetoes.forbid(text, Change(1, 2, ("fares",)), is_guess=False)
    assert vetoes.forbid(text, Change(1, 2, ("first",)), is_guess=True)
    assert not vetoes.forbid(text, Change(1, 2, ("fare",)), is_guess=False)
    assert not vetoes.forbid(text, Change(3, 4, ("home",)), is_guess=True)


def test_numbers_are_read_in_the_language_of_the_references():
    assert numbers.language_of(set(words("eins zwei drei vier fünf sechs"))) == "de"
    assert ("einundzwanzig",) in numbers.readings(("21",), "de")
    assert numbers.language_of({"no", "numbers"}) is None


@pytest.mark.parametrize(
    ("text", "change", "result"),
    [
        ("Wood you, police?", (0, 1, "would"), "Would you, police?"),
        ("Wood you, police?", (2, 3, "please"), "Wood you, please?"),
        ("Um the fare.", (0, 1, ""), "The fare."),
        ("To Boston now.", (2, 3, ""), "To Boston."),
        ("To Austen.", (1, 2, "austin"), "To Austin."),
        ("Five hundred.", (2, 2, "dollars"), "Five hundred dollars."),
        ("A FAIR", (1, 2, "fare"), "A FARE"),
        ("", (0, 0, "yes"), "yes"),
        ("Fly TWA now.", (1, 2, "t w a"), "Fly T W A now."),
        ("US Air flies.", (0, 1, "u s"), "U S Air flies."),
        ("The D.C. fair is low.", (1, 3, "d c fare"), "The D C fare is low."),
        ("Fly T W A now.", (1, 4, "twa"), "Fly TWA now."),
        ("Leave at 5 PM now.", (3, 4, "at night"), "Leave at 5 at night now."),
        ("Go Boston.", (1, 1, "by"), "Go by Boston."),
        ("Hi. Um the fare.", (1, 2, ""), "Hi. The fare."),
        ("Hi. Fight now.", (1, 2, "light"), "Hi. Light now."),
        ("At 7 a.m. Monday.", (3, 3, "on"), "At 7 a.m. on Monday."),
        ("ID like it.", (0, 1, "i'd"), "I'd like it."),
    ],
)
def test_a_change_keeps_the_case_and_punctuation_around_it(text, change, result):
    spelling = Spelling(ignore_case=True, ignore_punctuation=True)
    assert spelling.changed(text, [Change(*change[:2], words(change[2]))], {}) == result


@pytest.mark.parametrize(
    ("text", "change", "result"),
    [
        ("To Austin.", (1, 2, "boston"), "To Boston."),
        ("To Paris.", (1, 2, "pittsburgh"), "To Pittsburgh."),
        ("Five Dallas.", (1, 2, "dollars"), "Five dollars."),
        ("Flights to Boston.", (0, 0, "show"), "Show flights to Boston."),
        ("Boston flights.", (0, 0, "show"), "Show Boston flights."),
        ("Show fare.", (1, 1, "the"), "Show the fare."),
    ],
)
def test_a_new_word_has_the_case_that_it_usually_has(text, change, result):
    spelling = Spelling(ignore_case=True, ignore_punctuation=True)
    heard = ["Thanks. The flights to Boston cost ten dollars.", "Fly to Boston.", "Fly to boston."]
    forms = spelling.usual_forms(heard, ["To Pittsburgh for ten Dollars"])
    assert spelling.changed(text, [Change(*change[:2], words(change[2]))], forms) == result


@pytest.mark.parametrize("ignore_punctuation", [True, False])
def test_a_sentence_starts_after_a_full_stop_but_not_after_an_abbreviation(ignore_punctuation):
    spelling = Spelling(ignore_case=True, ignore_punctuation=ignore_punctuation)
    forms = spelling.forms(["Hi. Flights to St. Louis now"])
    assert forms["louis"] == "Louis" and "flights" not in forms
    assert spelling.changed("Hi. Fight now", [Change(1, 2, ("light",))], {}) == "Hi. Light now"


def test_no_case_is_taken_from_texts_that_are_all_in_one_case():
    spelling = Spelling(ignore_case=True)
    assert spelling.usual_forms(["to austin"], ["To Boston"]) == {}
    assert spelling.usual_forms(["To Austin"], ["TO BOSTON"]) == {"austin": "Austin"}
