import random
from functools import cache

import numpy as np
import pytest

from rescoring.hotwords.lists import NEAR_MISS_ODDS
from rescoring.hotwords.objects import one_list
from rescoring.hotwords.sound_index import SoundIndex
from rescoring.hotwords.sounds import CLASS_NUMBERS, CONSONANT_GAP, GAP_COSTS, SUBSTITUTION_COSTS
from rescoring.hotwords.untuned import with_hot_words
from rescoring.nbest.proposals import Edit, Proposal, with_proposals
from rescoring.nbest.sentences import packed
from rescoring.reranking.requests import as_sentences


def reranked(hotwords, *hypotheses):
    nbest = packed(as_sentences([hypotheses], [[-float(rank) for rank in range(len(hypotheses))]]))
    nbest, scores = with_hot_words(nbest, nbest.totals, {"0": one_list(hotwords, "")})
    return nbest, scores.argmax()


def best(hotwords, *hypotheses):
    nbest, row = reranked(hotwords, *hypotheses)
    return list(nbest.texts)[row]


@pytest.mark.parametrize(
    ("hotword", "heard", "written"),
    [
        ("Kubernetes", "Run it on Cooper Netties, please.", "Run it on Kubernetes, please."),
        ("Kubernetes", "run it on kuber netties", "run it on kubernetes"),
        ("kubernetes", "Kubernetties is down.", "Kubernetes is down."),
        ("Jean-Luc Picard", "ASK JOHN LUKE PICKARD", "ASK JEAN LUC PICARD"),
        ("New York", "fly to new yolk", "fly to new york"),
        ("Zorabella", "see zorrabela's hat", "see zorabella's hat"),
        ("Kubernetes\u2122", "on kuber netties", "on kubernetes"),
        ("IBM", "at i b m today", "at ibm today"),
        ("Kubernetes", "▁on ▁ku ber ▁net ties ▁now", "▁on ▁kubernetes ▁now"),
        ("Kubernetes", "on ku@@ ber net@@ ties now", "on kubernetes now"),
        ("Достоевский", "это достаевский", "это достоевский"),
        ("张伟", "请打电话给章伟", "请打电话给张伟"),
        ("张伟", "请 打 电 话 给 章 伟", "请 打 电 话 给 张 伟"),
    ],
)
def test_a_near_miss_becomes_the_hot_word_as_the_list_would_write_it(hotword, heard, written):
    assert best([hotword], heard) == written


@pytest.mark.parametrize(
    ("hotwords", "heard"),
    [
        (["cat"], "the cut sat"),
        (["Boston"], "flights to austin"),
        (["University of North Carolina"], "the university of south carolina"),
        (["the University of Carolina"], "at university of carolina"),
        (["Airbus A380"], "an airbus a320"),
        (["xylophone"], "two xylophones"),
        (["Kubernetes"], "on kuber, netties"),
        (["Kubernetes"], "on kuber [noise] netties"),
        (["Katherine", "Catherine"], "call catherine"),
        (["kuberne.es", "kubernetes*", "...", "\u200d", "\u0301"], "on kubernetes \u0301 \u00ad"),
        ({"Katherine": 0}, "call catherine"),
        (["Katherine"], ""),
        (["张磊"], "他上了车"),
    ],
)
def test_what_is_left_alone(hotwords, heard):
    assert best(hotwords, heard) == heard


def test_no_plural_is_made_where_the_hypotheses_agree():
    assert best(["governments"], "a government", "the government", "our government") == "a government"
    assert best(["governments"], "the government", "the govern mints", "the cover meant") == "the governments"


def test_several_replacements_join_a_hot_word_that_only_a_runner_up_has():
    nbest, row = reranked(
        ["Nguyen", "Katherine", "PyTorch"],
        "win and catherine use pie torch",
        "nguyen and catherine use pie torch",
    )
    assert list(nbest.texts)[row] == "nguyen and katherine use pytorch"
    assert nbest.edits[row] == (
        Edit("catherine", "katherine", "hot word"),
        Edit("pie torch", "pytorch", "hot word"),
    )
    assert nbest.totals[row] == -1


def test_the_odds_follow_weight_disagreement_and_the_length_of_the_list():
    def odds(hotwords, *others):
        nbest, _ = reranked(hotwords, "call catherine", *others)
        return nbest.features[:, nbest.names[NEAR_MISS_ODDS]].max()

    usual = odds(["Katherine"])
    assert odds({"Katherine": 5}) == pytest.approx(usual + np.log(5), abs=1e-4)
    assert odds(["Katherine"], "call cat run", "call gathering") > usual
    assert odds(["Katherine", *(f"code{number}" for number in range(1000))]) < usual


@cache
def slow_cost(one, other):
    if not (one and other):
        return sum(GAP_COSTS[ord(sound)] for sound in one + other)
    a, b = ord(one[0]), ord(other[0])
    return min(
        SUBSTITUTION_COSTS[a, b] + slow_cost(one[1:], other[1:]),
        GAP_COSTS[a] + slow_cost(one[1:], other),
        GAP_COSTS[b] + slow_cost(one, other[1:]),
    )


def test_the_index_finds_what_comparing_every_pair_does():
    def classes(sounds, may_drop=True):
        own = tuple(filter(None, CLASS_NUMBERS[list(sounds.encode())]))
        return {own} | {own[:at] + own[at + 1 :] for at in range(len(own)) if may_drop}

    rng = random.Random(0)
    words, heard = (
        ["".join(rng.choices("aeptdkmn", k=rng.randint(1, 6))) for _ in range(60)] for _ in range(2)
    )
    budgets = np.array([rng.randint(-1, 8) for _ in words])
    cuts = [rng.randint(0, 3) for _ in heard]
    expected = [
        [place, number, slow_cost(word, sounds)]
        for place, sounds in enumerate(heard)
        for number, (word, budget) in enumerate(zip(words, budgets, strict=True))
        if classes(sounds) & classes(word, budget >= CONSONANT_GAP) and budget >= 0
        if slow_cost(word, sounds) <= max(budget - cuts[place], 0)
    ]
    assert len(expected) > len(heard)  # so the first room is too small
    assert sorted(SoundIndex(words, budgets).near(heard, cuts)) == expected


def best_with_corrections(hotwords, heard, corrected):
    """`corrected` has the score of each hypothesis that corrections added. The decoder's has 0."""
    nbest = packed(as_sentences([[heard]], [[0.0]]))
    nbest = with_proposals(nbest, [Proposal(0, text, (Edit("", "", "context"),)) for text in corrected])
    scores = np.array([0.0, *corrected.values()])
    nbest, scores = with_hot_words(nbest, scores, {"0": one_list(hotwords, "")})
    return list(nbest.texts)[scores.argmax()]


@pytest.mark.parametrize(
    ("hotwords", "heard", "corrected", "expected"),
    [
        (["Baltimore"], "fly to jfk", {"fly to baltimore": -1.0}, "fly to jfk"),
        (["Boston"], "fly to boston", {"fly boston to boston": -1.0}, "fly to boston"),
        (["Kubernetes"], "run it", {"run it kuber netties": -0.1}, "run it"),
        (["Boston"], "fairs to boston", {"fares to boston": 1.0}, "fares to boston"),
        (["Kubernetes"], "on kuber netties", {"on kubernetes": -30.0}, "on kubernetes"),
        (["Kubernetes"], "fairs on kuber netties", {"fares on kuber netties": 1.0}, "fares on kubernetes"),
        ({"fares": -1}, "show fairs", {"show fares": 1.0}, "show fairs"),
    ],
)
def test_only_what_the_decoder_heard_speaks_for_a_hot_word(hotwords, heard, corrected, expected):
    assert best_with_corrections(hotwords, heard, corrected) == expected
