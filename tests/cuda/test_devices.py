"""What `device=` does on a machine whose GPU is sound, old, busy or missing."""

import ctypes
import threading
import warnings
from types import SimpleNamespace

import pytest
import torch

import cslm
from cslm import InputError
from cslm.runtime import gpu_probe
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import recorded_decisions
from cslm.runtime.torch_settings import precompiled_attention
from cslm.training import trainer
from tests.cslm import samples

ADVICE = "\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1\n"
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"
EXCLUSIVE = "CUDA error: CUDA-capable device(s) is/are busy or unavailable"
FAULTS = [
    (NO_KERNEL, (7, 0), "compute capability 7.0) is too old"),
    (NO_KERNEL, (13, 0), "compute capability 13.0) is too new"),
    (EXCLUSIVE, (9, 0), "exclusive mode"),
    ("CUDA error: out of memory", (9, 0), "is busy"),
    ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", (9, 0), "is busy"),
    ("CUDA error: uncorrectable ECC error encountered", (9, 0), "(CUDA error: uncorrectable ECC error"),
]


def chosen_by_auto():
    with recorded_decisions() as said:
        return str(Compute.choose("auto").device), said


def refusal(device):
    with pytest.raises(InputError) as caught:
        Compute.choose(device)
    return str(caught.value)


def test_auto_takes_a_sound_gpu_without_a_word():
    assert chosen_by_auto() == ("cuda:0", [])


@pytest.mark.parametrize(("error", "capability", "cause"), FAULTS)
def test_one_line_names_the_cause(stand_in, error, capability, cause):
    stand_in.failure, stand_in.capability = RuntimeError(error + ADVICE), capability
    device, [line] = chosen_by_auto()
    assert device == "cpu" and "runs on the CPU" in line
    for message in line, refusal("cuda"):
        assert cause in message and "\n" not in message


def test_auto_passes_over_a_gpu_that_is_taken(stand_in):
    stand_in.devices, stand_in.sound_devices, stand_in.failure = 3, (1, 2), RuntimeError(EXCLUSIVE)
    device, [line] = chosen_by_auto()
    assert device == "cuda:1" and "cuda:0 is held" in line and "runs on cuda:1" in line
    assert "cuda:0 is held" in refusal("cuda") and "the last is cuda:2" in refusal("cuda:3")


def test_only_auto_leaves_a_gpu_that_is_nearly_full(stand_in):
    stand_in.free_memory = 100 << 20
    device, [line] = chosen_by_auto()
    assert device == "cpu" and "only 99 MB free" in line
    assert not Compute.choose("cuda").on_cpu


def test_a_gpu_that_torch_cannot_see(stand_in, monkeypatch, tmp_path):
    def old_driver():
        warnings.warn("CUDA initialization: The NVIDIA driver is too old. Please update it.", stacklevel=1)
        return False

    for variable in "CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID":
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(gpu_probe, "_DRIVER", tmp_path / "nvidiactl")
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    stand_in.devices = 0
    assert chosen_by_auto() == ("cpu", [])
    (tmp_path / "nvidiactl").touch()
    assert "built without CUDA" in chosen_by_auto()[1][0]

    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert chosen_by_auto() == ("cpu", []) and "CUDA_VISIBLE_DEVICES is ''" in refusal("cuda")

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr(torch.cuda, "is_available", old_driver)
    assert "driver is too old, so" in chosen_by_auto()[1][0] and "driver is too old)" in refusal("cuda")


def test_a_job_goes_on_with_auto_and_stops_with_cuda(stand_in, tiny_model, sample_corpus, caplog):
    folder = tiny_model("paper")
    expected = cslm.perplexity(folder, sample_corpus.dev, device="cpu", threads=1)
    stand_in.failure = RuntimeError(EXCLUSIVE)
    assert cslm.perplexity(folder, sample_corpus.dev, threads=1) == expected
    assert sum("exclusive mode" in message for message in caplog.messages) == 1
    with pytest.raises(InputError, match="exclusive mode"):
        cslm.perplexity(folder, sample_corpus.dev, device="cuda")
    with pytest.raises(InputError, match="exclusive mode"):
        samples.load(folder, device="cuda")


def test_a_gpu_for_another_process_is_left_untouched(stand_in):
    with stand_in.counting() as counts:
        Compute.choose("cuda", probe=False)
    assert counts.operations == 0


def train_with_sources_on_two_gpus(corpus, out):
    recipe = samples.recipe(projections=[4, 5, 6, 7])
    sources = {"train_source": corpus.train, "dev_source": corpus.dev}
    samples.train(corpus, out, recipe, device=["cuda:0", "cuda:1"], threads=4, **sources)


def test_a_taken_gpu_is_refused_before_it_is_shared_out(stand_in, sample_corpus, tmp_path):
    stand_in.devices, stand_in.failure = 2, RuntimeError(EXCLUSIVE)
    with pytest.raises(InputError, match="exclusive mode"):
        train_with_sources_on_two_gpus(sample_corpus, tmp_path / "model")


def test_a_gpu_in_exclusive_mode_gets_one_process(stand_in, sample_corpus, tmp_path, monkeypatch):
    def get_device(handle, index):
        handle.contents.value = 100 + index

    def get_attribute(value, attribute, handle):
        value.contents.value = {(20, 100): 0, (20, 101): 3}[attribute, handle.value]

    def note_processes(calls, _):
        processes.extend(call.args[0].device_name for call in calls)
        raise KeyboardInterrupt

    driver = SimpleNamespace(cuInit=lambda _: 0, cuDeviceGet=get_device, cuDeviceGetAttribute=get_attribute)
    monkeypatch.setattr(gpu_probe, "ctypes", SimpleNamespace(**vars(ctypes) | {"CDLL": lambda _: driver}))
    monkeypatch.setattr(trainer, "in_processes", note_processes)
    # This process must leave the second GPU alone.
    stand_in.devices, stand_in.sound_devices, stand_in.failure = 2, (0,), RuntimeError(EXCLUSIVE)
    processes = []
    with pytest.raises(KeyboardInterrupt):
        train_with_sources_on_two_gpus(sample_corpus, tmp_path / "model")
    assert processes == ["cuda:0", "cuda:1", "cuda:0", "cuda:0"]


def test_a_batch_takes_a_share_of_free_memory_up_to_a_limit(stand_in):
    compute = Compute.choose("cuda")
    for free, taken in (8, 2), (280, 16):
        stand_in.free_memory = free << 30
        assert compute.batch_bytes() == taken << 30


def test_attention_avoids_cudnn_until_the_last_thread_has_left():
    inside, may_leave = threading.Event(), threading.Event()

    def attend():
        with precompiled_attention():
            inside.set()
            may_leave.wait(60)

    with precompiled_attention():
        (other := threading.Thread(target=attend)).start()
        assert inside.wait(60)
    while_other_is_inside = torch.backends.cuda.cudnn_sdp_enabled()
    may_leave.set()
    other.join()
    assert not while_other_is_inside and torch.backends.cuda.cudnn_sdp_enabled()


def test_the_second_gpu_trains_and_scores_without_the_first(stand_in, tmp_path):
    stand_in.devices, stand_in.sound_devices, stand_in.failure = 2, (1,), RuntimeError(EXCLUSIVE)
    corpus, lines = samples.Corpus.written(tmp_path, 20), samples.hypotheses(20)
    current = set()
    options = {"device": "cuda:1", "progress": lambda *_: current.add(torch.cuda.current_device())}
    model = samples.train(corpus, tmp_path / "model", samples.recipe(epochs=1), **options)
    assert current == {1} and torch.cuda.current_device() == 0
    assert model.score(lines) == pytest.approx(samples.load(tmp_path / "model").score(lines), abs=1e-4)
