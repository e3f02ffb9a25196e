"""Measures the CTC search beside pyctcdecode, on wav2vec2's scores for LibriSpeech test_clean.

    .venv/bin/python -m scripts.benchmarks.ctc DATA ARPA [--peer PYTHON] [--logits NPZ] [--model MODEL]

DATA holds wav2vec2-logits/ and librispeech*.tar.xz, for the references. ARPA is a model in upper case. PYTHON
has pyctcdecode and kenlm, which need numpy 1. Both decoders have their default settings and one thread, and
their times are the best of three, without loading. --model adds a line for another model in the search.
"""

import json
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

import cslm
from rescoring import CtcDecoder
from scripts.benchmarks.measuring import argument_parser, librispeech, show

_PEER = Path(__file__).with_name("peers") / "decode_with_pyctcdecode.py"
_REPEATS = 3
_FRAMES_A_SECOND = 50


class Run(NamedTuple):
    lists: dict[str, list[str]]  # each utterance's texts, best first
    cpu_seconds: float


def main() -> None:
    parser = argument_parser(__doc__, "data", "arpa")
    for name in ("--peer", "--logits", "--model"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    labels = options.data / "wav2vec2-logits/vocab.json"
    logits = options.logits or labels.with_name("logits.npz")
    references, model = references_of_test_clean(options.data), cslm.load(options.arpa, threads=1)
    with np.load(logits) as file:
        arrays = {name: file[name].astype(np.float32) for name in file}  # as the peer is given them
    frames = sum(map(len, arrays.values()))

    def measure(title: str, *runs: Run) -> float:
        speed = frames / min(run.cpu_seconds for run in runs)
        show(title, figures_of(runs[0].lists, references) | {"frames a CPU second": round(speed)})
        return speed

    def own_runs(model: Any, repeats: int = _REPEATS, **keys: Any) -> list[Run]:
        decoder = CtcDecoder(labels, model, threads=1, **keys)
        return [own_run(decoder, arrays) for _ in range(repeats)]

    measure("no model", *own_runs(None))
    speed = measure("10 hypotheses", *own_runs(model))
    if options.peer:
        columns = json.loads(labels.read_text())
        peers = peer_runs(
            options.peer, logits, sorted(columns, key=columns.get), options.arpa, [{}] * _REPEATS
        )
        show("against pyctcdecode", {"times as fast": speed / measure("pyctcdecode", *peers)})
    measure("100 hypotheses", *own_runs(model, hypotheses=100))
    if options.model:
        measure(options.model.name, *own_runs(options.model, repeats=1))
    _show_long_recordings(CtcDecoder(labels, model, threads=1), arrays)


def own_run(decoder: CtcDecoder, arrays: Mapping[str, np.ndarray]) -> Run:
    start = time.process_time()
    lists = {name: [each.text for each in decoder.decode(scores)] for name, scores in arrays.items()}
    return Run(lists, time.process_time() - start)


def peer_runs(
    python: Path, logits: Path, labels: list[str], arpa: Path, settings: Sequence[Mapping[str, float]]
) -> Iterator[Run]:
    """pyctcdecode's lists under each of the `settings`. The model is loaded once for all.

    Args:
        python: The interpreter that has pyctcdecode and kenlm.
        logits: An .npz of [frames, labels] scores, by id.
        labels: The label of each column.
        arpa: A model in the labels' case, which pyctcdecode does not match.
        settings: Each has any of `alpha`, `beta`, `unk_score_offset` and the keywords of `decode_beams`.
    """
    task = {"logits": str(logits), "labels": labels, "model": str(arpa), "settings": list(settings)}
    with subprocess.Popen([python, _PEER, json.dumps(task)], stdout=subprocess.PIPE) as peer:
        yield from (Run(**json.loads(line)) for line in peer.stdout or ())
    if peer.returncode:
        raise subprocess.CalledProcessError(peer.returncode, _PEER)


def references_of_test_clean(data: Path) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        lines = (librispeech(data, Path(folder)) / "test_clean/ref.text").read_text().splitlines()
    return dict(line.split(" ", 1) for line in lines)


def figures_of(lists: Mapping[str, list[str]], references: Mapping[str, str]) -> dict[str, Any]:
    """The WER of the first texts and of the best ones, and the mean length of a list."""
    errors = [
        [Levenshtein.distance(text.split(), references[name].split()) for text in texts]
        for name, texts in lists.items()
    ]
    words = sum(len(references[name].split()) for name in lists)
    return {
        "WER": 100 * sum(own[0] for own in errors) / words,
        "oracle": 100 * sum(map(min, errors)) / words,
        "hypotheses": sum(map(len, errors)) / len(errors),
    }


def _show_long_recordings(decoder: CtcDecoder, arrays: Mapping[str, np.ndarray]) -> None:
    """The utterances end to end, over and over: as one array, and as a stream of a second at a time."""
    joined = np.concatenate(list(arrays.values()))
    for minutes in (6, 60):
        scores = np.resize(joined, (60 * minutes * _FRAMES_A_SECOND, joined.shape[1]))
        start = time.process_time()
        decoder.decode(scores)
        middle, stream = time.process_time(), decoder.stream()
        for first in range(0, len(scores), _FRAMES_A_SECOND):
            stream.add(scores[first : first + _FRAMES_A_SECOND])
        stream.finish()
        figures = {"CPU seconds": middle - start, "as a stream": time.process_time() - middle}
        tracemalloc.start()
        decoder.decode(scores)
        show(f"{minutes} minutes", figures | {"peak MB": tracemalloc.get_traced_memory()[1] / 1e6})
        tracemalloc.stop()


if __name__ == "__main__":
    main()
