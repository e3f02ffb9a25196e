"""Measures `recognize` and then `run` on LibriSpeech's audio, beside pyctcdecode and Whisper's own search.

    .venv/bin/python -m scripts.benchmarks.recognize AUDIO ARPA WORK [--peer PYTHON] [--model MODEL ...]

AUDIO is LibriSpeech's folder test-clean. Speakers with odd numbers are for tuning, and those with even ones
are reported. ARPA is the n-gram model of every search, and each MODEL is one more to rescore with. PYTHON
is an interpreter that has pyctcdecode and kenlm. WORK keeps the acoustic scores and all else that is slow, so
a second call goes on where the first stopped. --reuse takes scores by id from an .npz of the same model.
"""

import json
import time
import zlib
from argparse import Namespace
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

import jiwer
import numpy as np
from scipy.special import log_softmax

import rescoring
from cslm.disk.outputs import output_file, write_lines
from cslm.options import LoadOptions
from cslm.pretrained.checkpoint import Checkpoint, quiet_transformers
from cslm.runtime.compute import Compute
from rescoring.metrics.normalizing import normalizer_named
from rescoring.recognition.acoustic import CtcModel, read_acoustic, running_on
from rescoring.recognition.audio.decoding import AudioReader
from rescoring.recognition.inputs.finding import find_recordings
from rescoring.recognition.inputs.recordings import Recording
from scripts.benchmarks.ctc import peer_runs
from scripts.benchmarks.measuring import argument_parser, show

Parts = Mapping[str, list[Recording]]  # dev and test

_PEER_KEYS = ("alpha", "beta", "unk_score_offset")
_ALPHAS, _BETAS, _UNKNOWN_OFFSETS = (0.2, 0.35, 0.5, 0.65, 0.8), (-0.5, 0.5, 1.5, 2.5), (0, -2, -5, -10, -20)


def main() -> None:
    parser = argument_parser(__doc__, "audio", "arpa", "work")
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--model", nargs="*", default=[])
    parser.add_argument("--reuse", type=Path, nargs="*", default=[])
    parser.add_argument("--only", choices=("ctc", "whisper"))
    parser.add_argument("--ctc", default="hf:facebook/wav2vec2-base-960h")
    parser.add_argument("--whisper", default="hf:openai/whisper-tiny")
    parser.add_argument("--dev", type=int, default=200, help="utterances")
    parser.add_argument("--test", type=int, default=400, help="utterances")
    parser.add_argument("--compared", type=int, default=100, help="of those, for Whisper's own slow search")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    recordings = find_recordings(arguments.audio, is_audio=True)
    odd, even = ([each for each in recordings if int(each.id.split("-")[0]) % 2 == rest] for rest in (1, 0))
    stored = {name: file for file in map(np.load, arguments.reuse) for name in file}
    scored = [each for each in odd if each.id in stored]
    parts = {
        "dev": spread(scored if len(scored) >= arguments.dev else odd, arguments.dev),
        "test": spread(even, arguments.test),
    }
    words = sum(len(each.references[0].split()) for each in parts["test"])
    show("utterances", {part: len(own) for part, own in parts.items()} | {"words of test": words})
    if arguments.only != "whisper":
        _show_ctc(parts, stored, arguments)
    if arguments.only != "ctc":
        _show_whisper(parts, arguments)


def spread(recordings: list[Recording], count: int) -> list[Recording]:
    """So many, at even steps, which gives each speaker a fair share."""
    count = min(count, len(recordings))
    return [recordings[number * len(recordings) // count] for number in range(count)]


def _show_ctc(parts: Parts, stored: Mapping[str, Any], arguments: Namespace) -> None:
    folder = arguments.work / Path(arguments.ctc).name
    labels = _keep_scores([*parts["dev"], *parts["test"]], stored, folder, arguments)
    paths = {each.id: folder / f"scores/{each.id}.npy" for own in parts.values() for each in own}
    lists = {part: folder / f"{part}.jsonl" for part in parts}
    keys = {"labels": labels, "frame_seconds": 0.02, "threads": arguments.threads}
    manifests = {part: _manifest(own, paths, folder / f"{part}.manifest") for part, own in parts.items()}

    def recognized(part: str, **more: Any) -> Mapping[str, str]:
        return rescoring.recognize(manifests[part], lists[part], **keys | more).best

    show("without a model", {"WER": _wer(parts["test"], recognized("test"))})
    if arguments.peer:
        _show_peer(parts, paths, labels, folder / f"peer-{arguments.arpa.stem}", arguments)
    recognized("dev", model=arguments.arpa)
    show("recognize", {"WER": _wer(parts["test"], recognized("test", model=arguments.arpa))})
    _show_runs(lists, folder, arguments)


def _keep_scores(
    recordings: list[Recording], stored: Mapping[str, Any], folder: Path, arguments: Namespace
) -> list[str]:
    """Write the log-probabilities that the folder lacks, and return their labels."""
    compute, checkpoint = _opened(arguments.ctc, arguments)
    model = CtcModel(checkpoint, compute)
    with running_on(compute) as run:
        for each in recordings:
            if (path := folder / f"scores/{each.id}.npy").exists():
                continue
            if each.id in stored:
                scores = stored[each.id][each.id]
            else:
                scores = log_softmax(run(model.scores, _samples(each, model.rate)), axis=1)
            with output_file(path) as file:
                np.save(file, scores.astype(np.float16))
    return model.labels


def _show_peer(
    parts: Parts, paths: Mapping[str, Path], labels: list[str], folder: Path, arguments: Namespace
) -> None:
    """A grid over its two weights, then over its cost of unknown words, and then the first grid again."""
    folder.mkdir(exist_ok=True)
    with arguments.arpa.open() as file:
        unigrams = "".join(next(file, "") for _ in range(200)).partition("1-grams:")[2]
    case = str.lower if sum(map(str.islower, unigrams)) > sum(map(str.isupper, unigrams)) else str.upper
    own_labels = [label if len(label) > 1 else case(label) for label in labels]

    def rates(part: str, settings: list[tuple[float, ...]]) -> dict[tuple[float, ...], float]:
        names = [each.id for each in parts[part]]
        stem = f"{part}-{zlib.crc32(' '.join(names).encode()):08x}"
        files = {each: folder / f"{stem}_{'_'.join(map(str, each))}.json" for each in settings}
        if lacking := [each for each in settings if not files[each].exists()]:
            np.savez(logits := folder / f"{stem}.npz", **{name: np.load(paths[name]) for name in names})
            # Pruning the history is what its `decode` does, which gives only the best text.
            asked = [dict(zip(_PEER_KEYS, each, strict=True), prune_history=True) for each in lacking]
            runs = peer_runs(arguments.peer, logits, own_labels, arguments.arpa, asked)
            for each, run in zip(lacking, runs, strict=True):
                write_lines(files[each], [json.dumps({name: texts[0] for name, texts in run.lists.items()})])
        return {each: _wer(parts[part], json.loads(path.read_text())) for each, path in files.items()}

    usual = (0.5, 1.5, -10)
    dev = rates("dev", list(product(_ALPHAS, _BETAS, usual[2:])))
    dev |= rates("dev", [(*min(dev, key=dev.__getitem__)[:2], offset) for offset in _UNKNOWN_OFFSETS])
    dev |= rates("dev", list(product(_ALPHAS, _BETAS, min(dev, key=dev.__getitem__)[2:])))
    best = min(dev, key=dev.__getitem__)
    test = rates("test", [usual, best])
    show("pyctcdecode", {"WER": test[usual]})
    show("pyctcdecode, tuned", {"WER": test[best], "on dev": dev[best], "alpha, beta and unknown": best})


def _show_runs(lists: Mapping[str, Path], folder: Path, arguments: Namespace, **keys: Any) -> None:
    choices = {"run, the n-gram model": [arguments.arpa]}
    if arguments.model:
        choices["run, all models"] = [arguments.arpa, *arguments.model]
    for title, models in choices.items():
        figures = rescoring.run(
            model=models,
            dev_nbest=lists["dev"],
            test_nbest=lists["test"],
            out=folder / f"run{len(models)}",
            overwrite=True,
            threads=arguments.threads,
            **keys,
        )
        names = ("first_pass", "control", "rescored", "oracle")
        show(title, {name: figures["test"][name]["wer"] for name in names})


def _show_whisper(parts: Parts, arguments: Namespace) -> None:
    folder, lists = arguments.work / Path(arguments.whisper).name, {}
    for part, own in parts.items():
        lists[part] = folder / f"{part}-{zlib.crc32(' '.join(each.id for each in own).encode()):08x}.jsonl"
        if not lists[part].exists():
            manifest = _manifest(own, {each.id: each.path for each in own}, folder / f"{part}.manifest")
            keys = {"acoustic": arguments.whisper, "language": "en", "threads": arguments.threads}
            start = time.process_time()
            count = len(own) - rescoring.recognize(manifest, lists[part], **keys).resumed
            show(f"Whisper, {part}", {"CPU s an utterance": (time.process_time() - start) / max(count, 1)})
    entries = {entry["id"]: entry for entry in map(json.loads, lists["test"].read_text().splitlines())}
    texts = [[each["text"] for each in entry["hypotheses"]] for entry in entries.values()]
    normalised = [set(map(normalizer_named("whisper"), own)) for own in texts]
    counts = {"hypotheses": texts, "distinct": map(set, texts), "once normalised": normalised}
    show("Whisper's lists", {name: float(np.mean(list(map(len, own)))) for name, own in counts.items()})

    # Its own search hears only the first 30 seconds.
    compared = spread([each for each in parts["test"] if entries[each.id]["end"] <= 30], arguments.compared)
    theirs, seconds = _own_search(compared, folder / "own-search", arguments)
    ours, refs = {name: entries[name]["pred_text"] for name in theirs}, _references(compared)
    rates = {
        name: rescoring.evaluate(own, refs, normalize="whisper").wer
        for name, own in {"our WER": ours, "its WER": theirs}.items()
    }
    equal = sum(ours[name] == theirs[name] for name in theirs)
    show(
        "Whisper's own search",
        {"utterances": len(theirs), "equal": equal, **rates, "its CPU s each": seconds},
    )
    _show_runs(lists, folder, arguments, normalize="whisper")


def _own_search(
    recordings: list[Recording], folder: Path, arguments: Namespace
) -> tuple[dict[str, str], float]:
    """The texts of transformers' `generate(num_beams=5)`, and the CPU seconds that one takes."""
    compute, checkpoint = _opened(arguments.whisper, arguments)
    network, extractor = checkpoint.network.to(compute.device), checkpoint.feature_extractor
    keys = {"language": "en", "task": "transcribe"} if network.generation_config.is_multilingual else {}

    def generated(samples: np.ndarray) -> str:
        features = extractor(samples, sampling_rate=extractor.sampling_rate, return_tensors="pt")
        with quiet_transformers(arguments.whisper):
            tokens = network.generate(features.input_features.to(compute.device), num_beams=5, **keys)[0]
        return " ".join(checkpoint.tokenizer.decode(tokens, skip_special_tokens=True).split())

    with running_on(compute) as run:
        for each in recordings:
            if not (path := folder / f"{each.id}.json").exists():
                start = time.process_time()
                text = run(generated, _samples(each, extractor.sampling_rate))
                write_lines(path, [json.dumps([text, time.process_time() - start])])
    kept = {each.id: json.loads((folder / f"{each.id}.json").read_text()) for each in recordings}
    return {name: text for name, (text, _) in kept.items()}, float(np.mean([own[1] for own in kept.values()]))


def _opened(name: str, arguments: Namespace) -> tuple[Compute, Checkpoint]:
    options = LoadOptions(threads=arguments.threads, precision="float32")
    compute = Compute.from_options(options)
    return compute, read_acoustic(name, compute, options, lambda kind: None)


def _samples(recording: Recording, rate: int) -> np.ndarray:
    assert recording.path
    with AudioReader(rate) as reader:
        return np.concatenate(list(reader.blocks(recording.path)))


def _manifest(recordings: list[Recording], paths: Mapping[str, Any], out: Path) -> Path:
    rows = (
        {"id": each.id, "path": str(paths[each.id].absolute()), "text": each.references}
        for each in recordings
    )
    write_lines(out, map(json.dumps, rows))
    return out


def _references(recordings: list[Recording]) -> dict[str, str]:
    return {each.id: each.references[0] for each in recordings}


def _wer(recordings: list[Recording], texts: Mapping[str, str]) -> float:
    references = _references(recordings)
    return 100 * jiwer.wer(list(references.values()), [texts[name].upper() for name in references])


if __name__ == "__main__":
    main()
