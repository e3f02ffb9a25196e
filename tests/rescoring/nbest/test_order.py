"""Scores that contradict a list's order, beside twins that agree with it."""

import pytest

from cslm import InputError
from cslm.runtime.decisions import recorded_decisions
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.reading import read_nbest, read_numbered_windows
from tests.rescoring.nbest.toolkits import WITHOUT_SCORES, WRITERS, save

TEXTS = ("turn the lamp on now", "turn it on", "on")
RANKED = ("espnet", "nemo", "mlm-scoring")


def saved(name, rows_of_scores, folder):
    lists = [(str(n), "a", list(zip(TEXTS, row, strict=True))) for n, row in enumerate(rows_of_scores)]
    return save(WRITERS[name](lists), folder)


def read(path, **keys):
    """Each list's best rank, from 0; the reading; and what was said."""
    if (path.parent / "manifest").exists():
        keys["manifest"] = path.parent / "manifest"
    with recorded_decisions() as said:
        nbest = read_nbest(path, ReadingSettings(**keys))
    return (nbest.best(nbest.totals) - nbest.offsets[:-1]).tolist(), nbest.reading, said


def kaldi(costs, folder):
    """From each utterance's (acoustic, graph) pairs."""
    rows = [(f"u{n}-{rank}", *pair) for n, pairs in enumerate(costs) for rank, pair in enumerate(pairs, 1)]
    files = {
        "list/text": [f"{key} word" for key, _, _ in rows],
        "list/ac_cost": [f"{key} {cost}" for key, cost, _ in rows],
        "list/lm_cost": [f"{key} {cost}" for key, _, cost in rows],
    }
    return save(files, folder)


@pytest.mark.parametrize("name", [*RANKED, "marian", "joshua", "fairseq"])
def test_costs_are_turned_round_unless_the_key_says_otherwise(name, tmp_path):
    path = saved(name, [(1.5, 2.5, 4.0)] * 4, tmp_path)
    best, reading, (line,) = read(path)
    assert best == [0] * 4 and reading.rank_by == "cost" and "rank_by=score" in line
    assert read(path, rank_by="score")[::2] == ([2] * 4, [])


@pytest.mark.parametrize(
    "name", [name for name in WRITERS if name not in (*WITHOUT_SCORES, "table", "ctranslate2")]
)
@pytest.mark.parametrize("scores", [(-1.5, -2.5, -4.0), (9.5, 2.5, 2.5)])
def test_falling_scores_are_left_alone(name, scores, tmp_path):
    best, reading, said = read(saved(name, [scores] * 4, tmp_path))
    assert (best, reading.rank_by, said) == ([0] * 4, None, [])


@pytest.mark.parametrize(
    ("name", "scores"), [("moses", (1.5, 2.5, 4.0)), ("jsonl", (1.5, 2.5, 4.0)), ("nemo", (-4.0, -2.5, -1.5))]
)
def test_rising_scores_are_refused_where_the_list_may_be_worst_first(name, scores, tmp_path):
    path = saved(name, [scores] * 4, tmp_path)
    with pytest.raises(InputError, match=r"rank_by=cost .* rank_by=score"):
        read(path)
    assert (read(path, rank_by="cost")[0], read(path, rank_by="score")[0]) == ([0] * 4, [2] * 4)


@pytest.mark.parametrize("name", ["moses", "jsonl"])
def test_unsorted_lists_go_by_their_scores_where_the_format_allows_them(name, tmp_path):
    assert read(saved(name, [(-3.0, -1.0, -2.0)] * 4, tmp_path))[::2] == ([1] * 4, [])


@pytest.mark.parametrize("name", RANKED)
def test_sums_that_were_ranked_by_their_mean_stay_a_feature(name, tmp_path):
    path = saved(name, [(-5.0, -3.3, -3.5)] * 4, tmp_path)
    best, reading, (line,) = read(path)
    assert best == [0] * 4 and reading.rank_by == "order" and "sums" in line
    assert read_nbest(path, reading).features[:3, 0].tolist() == [-5.0, -3.3, -3.5]


def test_scores_of_another_kind_leave_the_order_to_decide_but_one_odd_list_does_not(tmp_path):
    odd, even = (-8.0, -1.0, -9.0), (-1.0, -2.0, -3.0)
    assert read(saved("mlm-scoring", [odd, even] * 3, tmp_path))[0] == [0] * 6
    assert read(saved("mlm-scoring", [odd, *[even] * 5], tmp_path))[::2] == ([1, *[0] * 5], [])
    assert read(saved("mlm-scoring", [odd, even], tmp_path))[::2] == ([1, 0], [])  # though it is half of them


def test_every_window_is_read_as_the_files_start_settled(tmp_path):
    path = saved("espnet", [(1.0, 2.0, 3.0)] * 30 + [(3.0, 3.0, 2.0)], tmp_path)
    ((_, last),) = read_numbered_windows(path, 1, lambda number: number == 30)
    assert last.totals.tolist() == [-3, -3, -2]


def test_uneven_beams_are_refused_and_padded_ones_are_not(tmp_path):
    path = save({"list": ["on\t-1", "in\t-2", "an\t-4", "inn\t-5", "off\t-1.5", "of\t-3"]}, tmp_path)
    with pytest.raises(InputError, match=r"row 5 .* beam 2"):
        read(path, beam_size=3)
    save({"list": ["on\t-1", "in\t-2", "in\t-2", "off\t-1.5", "of\t-3", "off\t-1.5"]}, tmp_path)
    assert read(path, beam_size=3)[::2] == ([0, 0], [])


@pytest.mark.parametrize(
    ("costs", "least", "most"),
    [
        ([[(30, 12), (36, 8)]], 1, 1),
        ([[(30, 12), (40, 9)], [(40, 9), (30, 13)]], 0.3, 0.4),
        ([[(36, 8), (30, 12)]], 1 / 12, 1 / 12),
    ],
)
def test_kaldis_acoustic_scale_agrees_with_its_ranks(costs, least, most, tmp_path):
    best, reading, said = read(kaldi(costs, tmp_path))
    assert not any(best) and least <= reading.acoustic_scale <= most
    assert len(said) == (most != 1 / 12)


def test_kaldi_costs_that_no_scale_explains(tmp_path):
    path = kaldi([[(30, 12), (20, 8)], [(20, 8), (30, 12)]], tmp_path)
    with pytest.raises(InputError, match="acoustic_scale="):
        read(path)
    assert read(path, acoustic_scale=0.5)[::2] == ([1, 0], [])
    assert read(path, rank_by="order")[0] == [0, 0]
    assert read(kaldi([[(-20, -8), (-30, -12)]] * 2, tmp_path))[0] == [0, 0]  # log-likelihoods


def test_a_later_list_is_read_as_the_earlier_one_where_it_has_that_format(tmp_path):
    def after(path, record, **keys):
        return read_nbest(path, ReadingSettings(**keys).after(ReadingSettings(**record)))

    record = read(kaldi([[(30, 12), (36, 8)]], tmp_path / "dev"))[1].record()
    later = kaldi([[(10, 1), (20, 2)]], tmp_path / "test")
    assert after(later, record).totals.tolist() == [-11, -22]
    assert after(later, record, acoustic_scale=0.5).totals.tolist() == [-6, -12]
    generated = saved("fairseq", [(-1, -2, -3)], tmp_path)
    assert next(iter(after(generated, record).texts)) == TEXTS[0]
    assert next(iter(after(generated, {"format": "fairseq-tokens"}).texts)) == f"x@@ {TEXTS[0]}"
