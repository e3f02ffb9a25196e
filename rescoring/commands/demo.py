"""Run the whole pipeline, offline, on a small synthetic sample of travel phrases with recognition errors.

Example: cslm demo out=demo
"""

import tempfile
from contextlib import ExitStack, chdir
from dataclasses import dataclass, fields, replace
from pathlib import Path

from rescoring.commands import run
from rescoring.commands.config import ModelKeys
from rescoring.figures import Figures

_RUN = (
    "train.text=train.txt dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest test.refs=test.txt "
    "ensemble=fast metric=wer out=run"
)
_CORRECTIONS_SHOWN = 3


@dataclass
class Config(ModelKeys):
    out: Path | None


def execute(config: Config) -> Figures:
    from cslm.disk.outputs import output_folder
    from rescoring.commands.launch import configured
    from rescoring.sample import write_sample

    print("The sample is synthetic, made from a small grammar: its figures say nothing about real data.")
    print(f"$ cslm run {_RUN}\n", flush=True)
    with ExitStack() as stack:
        out = config.out or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder = stack.enter_context(output_folder(out, _holds_only_a_demo))
        write_sample(folder, config.seed)
        stack.enter_context(chdir(folder))
        common = {field.name: getattr(config, field.name) for field in fields(ModelKeys)}
        results = run.compared(replace(configured("run", _RUN.split()), **common))
        _show_corrections()
    before, after = (results["test"][system]["wer"] for system in ("first_pass", "rescored"))
    where = f"{config.out}/run/report.html has the report" if config.out else "add out=DIR to keep the report"
    print(f"\nTest WER went from {before:.2f} to {after:.2f}; {where}.")
    return results


def _holds_only_a_demo(folder: Path) -> bool:
    from rescoring.sample import FILES
    from rescoring.steps.run_folder import holds_only_a_run

    return {path.name for path in folder.iterdir()} == {*FILES, "run"} and holds_only_a_run(folder / "run")


def _show_corrections() -> None:
    from cslm.arrays.strings import Strings
    from rescoring.nbest import read_nbest

    nbest = read_nbest("test.nbest")
    texts = (
        nbest.texts.take(nbest.best(nbest.totals)),
        Strings.read("run/test.best"),
        Strings.read("test.txt"),
    )
    corrected = [(heard, best) for heard, best, said in zip(*texts, strict=True) if heard != best == said]
    for heard, best in corrected[:_CORRECTIONS_SHOWN]:
        print(f"\nfirst pass  {heard}\nrescored    {best}")
