"""Decodes an .npz of CTC scores with pyctcdecode. `scripts.benchmarks.ctc.peer_runs` starts it.

Its argument is its task, as JSON. It prints a JSON line for each of the task's settings.
"""

import json
import sys
import time

import numpy as np
from pyctcdecode import build_ctcdecoder  # type: ignore[import-not-found]

_DEFAULT_WEIGHTS = {"alpha": 0.5, "beta": 1.5, "unk_score_offset": -10.0}


def main() -> None:
    task = json.loads(sys.argv[1])
    decoder = build_ctcdecoder(task["labels"], task["model"])
    with np.load(task["logits"]) as file:
        arrays = {name: file[name].astype(np.float32) for name in file}
    for settings in task["settings"]:
        decoder.reset_params(
            **{key: float(settings.pop(key, usual)) for key, usual in _DEFAULT_WEIGHTS.items()}
        )
        start = time.process_time()
        lists = {
            name: [beam[0] for beam in decoder.decode_beams(scores, **settings)]
            for name, scores in arrays.items()
        }
        print(json.dumps({"lists": lists, "cpu_seconds": time.process_time() - start}), flush=True)


if __name__ == "__main__":
    main()
