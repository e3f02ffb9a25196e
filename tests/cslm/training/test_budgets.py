"""A budget of words or minutes squeezes the whole schedule into itself."""

import pytest

from cslm.training.member import Member
from tests.cslm import samples


@pytest.fixture
def steps(monkeypatch):
    """By network, the batch size and the rate's factor of each step. A step takes one second."""
    taken, count_step = {}, Member.count_step

    def recording(member, seconds):
        taken.setdefault(member.name, []).append((member.batch_size, member.rate_factor))
        count_step(member, seconds)

    monkeypatch.setattr(Member, "count_step", recording)
    monkeypatch.setattr(Member, "seconds", property(lambda member: member.step + 1.0))
    return taken


def assert_whole_schedule(steps):
    factors = [factor for _, factor in steps]
    assert factors[0] < 0.3 and max(factors) > 0.95 and 0 < factors[-1] < 0.05


def test_a_budget_of_words_ends_within_an_epoch_which_is_validated(sample_corpus, tmp_path, steps):
    samples.train(sample_corpus, tmp_path / "model", samples.recipe(projections=[8], epochs=9, words=5000))
    sizes = [size for size, _ in steps["network1"]]
    assert sum(sizes[1:]) < 5000 <= sum(sizes)
    assert_whole_schedule(steps["network1"])
    _, before, after = (line.split(",") for line in (tmp_path / "model/curves.csv").read_text().splitlines())
    assert float(after[3]) < float(before[3])


@pytest.mark.parametrize(("threads", "seconds"), [(1, 60), (2, 120)])
def test_networks_that_take_turns_share_the_minutes(sample_corpus, tmp_path, steps, threads, seconds):
    samples.train(sample_corpus, tmp_path / "model", samples.recipe(epochs=9, minutes=2), threads=threads)
    assert [len(each) for each in steps.values()] == [seconds, seconds]
    assert_whole_schedule(steps["network1"])


def test_resuming_goes_on_with_what_is_left_of_the_minutes(sample_corpus, tmp_path, steps, ctrl_c_at):
    recipe = samples.recipe(projections=[8], epochs=9, minutes=1)
    with pytest.raises(KeyboardInterrupt):
        samples.train(sample_corpus, tmp_path / "model", recipe, progress=ctrl_c_at("network1", 0.3))
    samples.train(sample_corpus, tmp_path / "model", recipe)
    assert len(steps["network1"]) == 60
    assert_whole_schedule(steps["network1"])


def test_a_budget_to_spare_changes_nothing(sample_corpus, tmp_path, tiny_model):
    samples.train(sample_corpus, tmp_path / "model", samples.recipe(minutes=600, words=1e9))
    name = "network1.safetensors"
    assert (tmp_path / "model" / name).read_bytes() == (tiny_model("fast") / name).read_bytes()
