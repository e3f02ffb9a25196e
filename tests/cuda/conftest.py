"""`device="cuda"` is the GPU in these tests, or the stand-in if torch finds none.

GPU hosts often lack Hydra, orjson, kenlm, sacremoses and xopen, so nothing here may import them.
"""

from contextlib import contextmanager

import pytest
import torch

HAS_GPU = torch.cuda.is_available()


@pytest.fixture(scope="module", autouse=True)
def _cuda():
    """It is undone after each module, so tests elsewhere never see it."""
    if HAS_GPU:
        torch.set_float32_matmul_precision("highest")  # some images allow TF32, and training follows that
        yield None
        return
    from tests.cuda.stand_in import installed

    with installed() as gpu:
        yield gpu


@pytest.fixture
def stand_in(_cuda):
    """The stand-in, for a test that counts its work or changes its settings. They are reset afterwards."""
    if HAS_GPU:
        pytest.skip("needs the stand-in, and there is a real GPU")
    yield _cuda
    _cuda.reset()


@pytest.fixture
def real_gpu():
    if not HAS_GPU:
        pytest.skip("needs a real GPU")


@pytest.fixture
def rounding_program():
    """A block with the settings of a program that trades accuracy for speed. Ours must leave them be."""

    @contextmanager
    def block():
        torch.set_float32_matmul_precision("high")
        try:
            with torch.autocast("cuda", torch.bfloat16):
                yield
                assert torch.is_autocast_enabled("cuda") and torch.backends.cuda.matmul.allow_tf32
        finally:
            torch.set_float32_matmul_precision("highest")

    return block


@pytest.fixture
def cudnn_in_attention(monkeypatch):
    """A list that tells, for each call of torch's attention, whether it was free to choose cuDNN."""
    attend, allowed = torch.nn.functional.scaled_dot_product_attention, []

    def watched(*args, **kwargs):
        allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
        return attend(*args, **kwargs)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", watched)
    return allowed
