import pytest
import torch

from cslm.errors import InputError
from cslm.training.checkpoints import load_state, save_state


def test_a_disk_that_fills_at_any_point_is_named_and_keeps_the_earlier_checkpoint(tmp_path, disk_full_at):
    path = tmp_path / "checkpoint"
    state = {"weights": torch.ones(3000), "losses": list(range(4000)), "moments": torch.ones(5000)}
    save_state(state | {"step": 1}, path)
    for room in range(0, path.stat().st_size, 997):
        with disk_full_at(room), pytest.raises(InputError, match="checkpoint: cannot be written"):
            save_state(state | {"step": 2}, path)
    assert load_state(path)["step"] == 1
    assert list(tmp_path.iterdir()) == [path]
