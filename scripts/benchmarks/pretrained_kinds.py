"""Measures each kind of pretrained model on real lists, and fine-tuning.

    .venv/bin/python -m scripts.benchmarks.pretrained_kinds DATA HYPORADISE [--only masked] [--threads 2]

DATA holds fisher-es-en/. HYPORADISE holds train_atis.json and test_atis.json.
On ATIS, the last 600 training lists are dev, models learn the other lists' references, and nothing is
corrected. The encoder-decoder rescores our own system's lists for Fisher, from the recogniser's Spanish.
"""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cslm.disk.outputs import write_lines
from cslm.text.files import read_sentences
from scripts.benchmarks.measuring import CSLM, argument_parser, find, measured, show

_DEV_LISTS, _FISHER_LINES = 600, 400
_GPT2 = "hf:distilbert/distilgpt2"


class Setting(NamedTuple):
    data: Path
    hyporadise: Path
    scratch: Path
    common_keys: list[str]

    def command(self, title: str, *words: str) -> None:
        show(f"  {title}", measured([*CSLM, *words, *self.common_keys]))

    def run(self, metric: str, *keys: str) -> None:
        report = self.scratch / "report.json"
        self.command("run", "run", *keys, f"metric={metric}", f"out={self.scratch}/run", f"report={report}")
        figures = json.loads(report.read_bytes())
        for part in ("dev", "test"):
            systems = ("first_pass", "control", "rescored")
            show(f"  {part} {metric}", {system: figures[part][system][metric] for system in systems})


def atis(setting: Setting) -> list[str]:
    """Write dev's lists, and the references as train.txt and dev.txt. Returns a run's keys for the lists."""
    entries = json.loads((setting.hyporadise / "train_atis.json").read_text())
    for name, own in {"train": entries[:-_DEV_LISTS], "dev": entries[-_DEV_LISTS:]}.items():
        write_lines(setting.scratch / f"{name}.txt", [entry["output"] for entry in own])
    (setting.scratch / "dev.json").write_text(json.dumps(entries[-_DEV_LISTS:]))
    return [f"dev.nbest={setting.scratch}/dev.json", f"test.nbest={setting.hyporadise}/test_atis.json"]


def kneser_ney(setting: Setting) -> None:
    lists, model = atis(setting), setting.scratch / "model.arpa"
    measured([*CSLM, "estimate", f"text={setting.scratch}/train.txt", f"out={model}"])
    setting.run("wer", f"model={model}", *lists)


def as_published(keys: list[str], setting: Setting) -> None:
    setting.run("wer", *keys, *atis(setting))


def fine_tuned(keys: list[str], setting: Setting) -> None:
    lists, model = atis(setting), setting.scratch / "model"
    texts = [f"{part}.text={setting.scratch}/{part}.txt" for part in ("train", "dev")]
    setting.command("train", "train", f"init={_GPT2}", *keys, *texts, f"out={model}")
    print((model / "curves.csv").read_text(), end="")
    setting.run("wer", f"model={model}", *lists)


def encoder_decoder(setting: Setting) -> None:
    folder, system, keys = setting.data / "fisher-es-en", f"system={setting.scratch}/system", []
    for part in ("dev", "test"):
        for key, name in {"source": "1best.es", "refs": "en.0"}.items():
            lines = list(read_sentences(find(folder, f"{part}.{name}"), has_ids=False).texts)[:_FISHER_LINES]
            write_lines(path := setting.scratch / f"{part}.{key}", [line.strip() or "." for line in lines])
            keys.append(f"{part}.{key}={path}")
    bitext = [f"train.source={find(folder, 'train.es')}", f"train.target={find(folder, 'train.en')}"]
    setting.command("build", "build", *bitext, *keys[:2], "lowercase=true", f"out={setting.scratch}/system")
    for part in ("dev", "test"):
        own = setting.scratch / part
        lists = [f"source={own}.source", "hypotheses=10", "distinct=true", f"out={own}.nbest"]
        measured([*CSLM, "translate", system, *lists])
        measured([*CSLM, "tokenize", system, f"text={own}.refs", f"out={own}.words"])
    keys = [key.replace(".refs", ".words").replace(".words=", ".refs=") for key in keys]
    keys += [f"{part}.nbest={setting.scratch}/{part}.nbest" for part in ("dev", "test")]
    setting.run("bleu", "model=hf:google/flan-t5-small", "prompt='Translate Spanish to English:'", *keys)


MEASUREMENTS: dict[str, Callable[[Setting], None]] = {
    "kneser_ney": kneser_ney,
    "causal": partial(as_published, [f"model={_GPT2}"]),
    "masked": partial(as_published, ["model=hf:distilbert/distilbert-base-uncased"]),
    "whole": partial(fine_tuned, []),
    "lora": partial(fine_tuned, ["lora=8", "fine_tune.epochs=2"]),
    "encoder_decoder": encoder_decoder,
}


def main() -> None:
    parser = argument_parser(__doc__, "data", "hyporadise")
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    for name in options.only:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            keys = [f"threads={options.threads}"]
            MEASUREMENTS[name](Setting(options.data, options.hyporadise, Path(scratch), keys))


if __name__ == "__main__":
    main()
