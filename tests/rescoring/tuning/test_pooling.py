from itertools import pairwise

import numpy as np
import pytest

from cslm.errors import InputError
from rescoring.tuning.first_pass import first_pass_weights
from rescoring.tuning.pooling import read_pool

OLD, NEW = np.array([0.5, -0.2, 0.1, 0.3]), np.array([0.1, 0.3, 0.2, -0.4])


def hypotheses(rng, sparse=False):
    """Few enough that runs share some. The last feature is constant within a list."""
    return [
        (sentence, f"wört {rng.integers(4)}", (*rng.integers(-9, 0, 3).tolist(), sentence), rare, unknown)
        for sentence in range(6)
        for rare, unknown in zip(rng.integers(0, 3, 15) * sparse, rng.random(15) < 0.2, strict=True)
    ]


def write_run(path, rng, candidates, weights, *, is_reordered=False):
    chosen = [candidates[at] for at in np.flatnonzero(rng.random(len(candidates)) < 0.7)]
    with path.open("w") as file:
        for sentence, text, features, rare, unknown in chosen[:: -1 if is_reordered else 1]:
            fields = ["LM0= {}".format(*features), "TM0= {1} {2} {3}".format(*features)]
            fields = fields[:: -1 if is_reordered else 1] + [f"rare_{rare}= {rare}"] * bool(rare)
            total = weights @ features - 100 * unknown
            print(sentence, text, " ".join(fields), f"{total:g}", sep=" ||| ", file=file)
    return chosen[:: -1 if is_reordered else 1]


def rows_of(nbest):
    rare = np.zeros(len(nbest))
    if sparse := nbest.sparse:
        assert [sparse.names[number] for number in sparse.numbers] == [f"rare_{v:g}" for v in sparse.values]
        assert (np.diff(sparse.rows) >= 0).all()
        rare[sparse.rows] = sparse.values
    texts = list(nbest.texts)
    return [
        (int(sentence), texts[row], tuple(nbest.features[row, :-1]), rare[row])
        for sentence, (start, end) in zip(nbest.ids, pairwise(nbest.offsets), strict=True)
        for row in range(start, end)
    ]


@pytest.mark.parametrize("sparse", [False, True])
def test_a_pool_is_the_union_of_its_runs_with_the_last_ones_totals(tmp_path, sparse):
    rng = np.random.default_rng(0)
    candidates, paths = hypotheses(rng, sparse), [tmp_path / name for name in "abc"]
    first = write_run(paths[0], rng, candidates, OLD, is_reordered=True)
    second, last = write_run(paths[1], rng, candidates, -OLD), write_run(paths[2], rng, candidates, NEW)
    expected = sorted(dict.fromkeys(last + second + first), key=lambda row: row[0])

    pool = read_pool(paths)
    assert rows_of(pool) == [row[:4] for row in expected]
    assert pool.totals == pytest.approx([NEW @ row[2] - 100 * row[4] for row in expected], abs=1e-3)
    assert first_pass_weights(pool).total == 0


def test_hypotheses_that_differ_only_in_a_sparse_feature_are_both_kept(tmp_path):
    (tmp_path / "a").write_text("0 ||| a ||| LM0= 0 rare_1= 1 ||| 0\n0 ||| a ||| LM0= -0 ||| 0\n")
    (tmp_path / "b").write_text("0 ||| a ||| LM0= 0 ||| 0\n")
    assert rows_of(read_pool([tmp_path / "a", tmp_path / "b"])) == [(0, "a", (0,), 0), (0, "a", (0,), 1)]


def test_totals_that_the_features_do_not_explain_are_kept(tmp_path):
    (tmp_path / "a").write_text("0 ||| a ||| LM0= 1 ||| -1\n0 ||| b ||| LM0= 1 ||| -2\n")
    (tmp_path / "b").write_text("0 ||| c ||| LM0= 1 ||| -3\n0 ||| d ||| LM0= 1 ||| -4\n")
    assert read_pool([tmp_path / "a", tmp_path / "b"]).totals.tolist() == [-3, -4, -1, -2]


def test_unexplained_totals_are_refused_if_the_runs_disagree_on_them(tmp_path):
    line = "0 ||| {} ||| LM0= 1 ||| {}\n".format
    (tmp_path / "last").write_text(line("a", -1) + line("b", -2))
    (tmp_path / "alike").write_text(line("b", -2.0001) + line("c", -3))
    (tmp_path / "other").write_text(line("b", -7) + line("c", -8))
    assert read_pool([tmp_path / "alike", tmp_path / "last"]).totals.tolist() == [-1, -2, -3]
    with pytest.raises(InputError, match="other: gives the same hypotheses other totals"):
        read_pool([tmp_path / "other", tmp_path / "last"])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("0 ||| a ||| LM0= 1 2 ||| 0\n", r"a: has the features LM0\(2\) .*, but .*b has LM0\(1\)"),
        (
            "0 ||| a ||| LM0= 1 ||| 0\n1 ||| a ||| LM0= 1 ||| 0\n",
            "a: has 2 sentences .* sentence 1 is in only",
        ),
    ],
)
def test_lists_that_do_not_belong_together_are_refused(tmp_path, other, message):
    (tmp_path / "a").write_text(other)
    (tmp_path / "b").write_text("0 ||| a ||| LM0= 1 ||| 0\n")
    with pytest.raises(InputError, match=message):
        read_pool([tmp_path / "a", tmp_path / "b"])
