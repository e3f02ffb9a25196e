import numpy as np
import pytest
import torch

from cslm.runtime.device_memory import in_batches


def within(limit, totals):
    def work(batch):
        if totals[batch.stop] - totals[batch.start] > limit:
            raise torch.OutOfMemoryError
        return list(range(batch.start, batch.stop))

    return work


def test_batches_keep_to_their_budget_but_hold_at_least_one_item():
    totals = np.cumsum([0, 2, 3, 9, 1, 1, 4])
    assert [items for _, items in in_batches(within(9, totals), totals, 5)] == [[0, 1], [2], [3, 4], [5]]
    assert [items for _, items in in_batches(within(9, range(6)), 5, 2)] == [[0, 1], [2, 3], [4]]
    assert not list(in_batches(within(9, [0]), 0, 2))


@pytest.mark.parametrize("items", [20, np.arange(21)])
def test_running_out_of_memory_halves_this_batch_and_the_later_ones(items):
    found = list(in_batches(within(6, range(21)), items, 1000))
    assert [batch for batch, _ in found] == [slice(start, start + 5) for start in range(0, 20, 5)]


def test_one_item_that_does_not_fit_is_an_error():
    with pytest.raises(torch.OutOfMemoryError):
        list(in_batches(within(0, range(5)), 4, 4))
