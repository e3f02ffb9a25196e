"""The comparisons of Bertoldi et al. 2007. Each gives its tables by their titles."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cslm
import rescoring
from cslm.arrays.strings import Strings
from cslm.disk.outputs import write_lines
from cslm.runtime.figures import Figures
from cslm.text.sentences import Text
from rescoring.experiments.study_runner import SOURCE, TARGET, Output, StudyRunner
from rescoring.jobs.confusion import confusion
from rescoring.metrics.conventions import without_punctuation
from rescoring.speech.casing import capitalised

_AS_SPLIT: Figures = {"tokenize": "none", "respell": False}  # the studies have split their texts already
_HELD_OUT = ("dev", "test")
_WEB_ORDER, _LEAST_WEB_COUNT = 5, 40
_POOLED = ["grow-diag-final-and", "union", "intersection"]


def lattices(runner: StudyRunner) -> Figures:
    """Tables 8 and 13. The oracle path stands in for the transcript."""
    corpus = runner.plan.corpus
    heard = {part: corpus.held_out(part, corpus.lattices) for part in _HELD_OUT}
    oracles = {part: corpus.held_out(part, corpus.oracle) for part in _HELD_OUT}
    rates = {}
    for part in _HELD_OUT:
        files = [heard[part], oracles[part]]
        found = runner.figures(f"{part}.cn", files, None, partial(confusion, files[0], refs=files[1]))
        one_best = rescoring.evaluate(runner.files[part].source, oracles[part], ids=False)["wer"]
        rates[part] = {"1-best": one_best, **found["error_rates"]}
    for_text = runner.system("1-best", runner.source("dev"))
    outputs = {
        "1-best": runner.translated("1-best", for_text, runner.source("test")),
        "network": runner.translated("network", runner.system("network", heard["dev"]), heard["test"]),
        "oracle path": runner.translated(
            "oracle", for_text, runner.words("oracle", [oracles["test"]], SOURCE)
        ),
    }
    scores = runner.compared(
        outputs, dict.fromkeys(["network", "oracle path"], "1-best"), runner.plan.system.lowercase
    )
    return {"Word errors against the oracle path, in %": rates, "Translating what was heard": scores}


def punctuation(runner: StudyRunner) -> Figures:
    """Tables 10 and 11. The source loses its case and marks, as a recogniser's would."""
    inputs: dict[str, dict[str, Path]] = {}
    for part in _HELD_OUT:
        source, text = runner.source(part), runner.source("train")
        bare = runner.made(f"{part}.bare", [source], None, partial(_strip, source))
        inputs[part] = {"no marks": bare} | {
            name: runner.made(
                f"{part}.{suffix}",
                [bare, text],
                None,
                partial(rescoring.punctuate, bare, train_text=text, networks=is_network, **_AS_SPLIT),
            )
            for name, suffix, is_network in (("best marks", "marked", False), ("network", "cn", True))
        }
    outputs = {}
    for name, dev in inputs["dev"].items():
        system = runner.system(stem := name.replace(" ", "-"), dev, lowercase=True)
        outputs[name] = runner.translated(stem, system, inputs["test"][name])
    outputs |= _rescored(runner, system, inputs)
    baselines = {
        "best marks": "no marks",
        "network": "best marks",
        "tuned again": "network",
        "rescored": "tuned again",
    }

    best, (text,) = outputs["rescored"].path, runner.targets("train")
    cased = {
        "commonest form": runner.made(
            "commonest.best", [best, text], None, partial(_commonest_forms, best, text)
        ),
        "recased": runner.made(
            "recased.best", [best, text], None, partial(rescoring.recase, best, train_text=text, **_AS_SPLIT)
        ),
    }
    with_case = {"lower case": outputs["rescored"]} | {name: Output(path, {}) for name, path in cased.items()}
    return {
        "Punctuating the source; case is ignored": runner.compared(outputs, baselines, ignore_case=True),
        "Restoring case; case counts": runner.compared(
            with_case, {"commonest form": "lower case", "recased": "commonest form"}, ignore_case=False
        ),
    }


def resources(runner: StudyRunner) -> Figures:
    """Table 4, with each change made alone. The baseline keeps case throughout."""
    corpus, sides = (
        runner.plan.corpus,
        {"source": runner.source("train"), "target": runner.targets("train")[0]},
    )
    halves = {
        f"train_{side}": [
            runner.made(f"half{at}.{side}", [path], None, partial(_half, path, at)) for at in range(2)
        ]
        for side, path in sides.items()
    }
    variants: dict[str, tuple[dict[str, list[Path]], Figures]] = {
        "baseline": ({}, {}),
        "alignment in lower case": ({}, {"align_lowercase": True}),
        "pooled symmetrisations": ({}, {"symmetrize": _POOLED}),
        "a table for each half": (halves, {"table_per_corpus": True}),
    }
    if corpus.other_text:
        text, order = (
            runner.words("other", corpus.others(corpus.other_text), TARGET),
            runner.plan.system.order,
        )
        model = runner.made("other.arpa", [text], order, partial(_estimate, text, order))
        variants["second model"] = {"extra_models": [model]}, {}
    if corpus.counted_text:
        counted = runner.words("counted", corpus.others(corpus.counted_text), TARGET)
        files = [runner.made("counts", [counted], None, partial(write_counts, [counted])), sides["target"]]
        for name, key in (("cased", "extra_models"), ("lower-cased", "lowercase_models")):
            make = partial(rescoring.web_model, *files, lowercase=name != "cased")
            variants[f"{name} model from counts"] = (
                {key: [runner.made(f"{name}.arpa", files, None, make)]},
                {},
            )
    outputs = {}
    for name, (paths, changes) in variants.items():
        stem, settings = name.replace(" ", "-"), {"lowercase": False, "align_lowercase": False} | changes
        system = runner.system(stem, runner.source("dev"), paths, **settings)
        outputs[name] = runner.translated(stem, system, runner.source("test"))
    baselines = dict.fromkeys(list(outputs)[1:], "baseline")
    return {"More resources; case counts": runner.compared(outputs, baselines, ignore_case=False)}


def run_study(runner: StudyRunner) -> Figures:
    corpus, study = runner.plan.corpus, {each.__name__: each for each in (lattices, punctuation, resources)}
    return {
        "corpus": corpus.name,
        "language": corpus.language or corpus.name,
        "study": runner.study,
        "settings": runner.plan.system_settings("phrase") | runner.plan.tuning | {"seed": runner.plan.seed},
        "tables": study[runner.study](runner),
    }


def write_counts(texts: Sequence[Path], out: Path) -> None:
    """The texts' 5-grams in Web 1T's form. Counts are scaled so that the least is the collection's."""
    marked = (["<S>", *sentence.split(" "), "</S>"] for sentence in Text.read(*texts))
    counts = Counter(
        " ".join(words[at : at + _WEB_ORDER]) for words in marked for at in range(len(words) - _WEB_ORDER + 1)
    )
    write_lines(out, (f"{ngram}\t{_LEAST_WEB_COUNT * counts[ngram]}" for ngram in sorted(counts)))


def _rescored(runner: StudyRunner, system: Path, inputs: dict[str, dict[str, Path]]) -> dict[str, Output]:
    """With the paper's seven features, and as a control without them. Model 1 reads the best marks."""
    plan, lists = runner.plan, {}
    bitext: Figures = {
        "train_source": runner.words("lower.source", [runner.files["train"].source], SOURCE, lowercase=True),
        "train_target": runner.words("lower.target", runner.files["train"].targets, TARGET, lowercase=True),
    }
    for part, own in inputs.items():
        make = partial(
            rescoring.translate,
            system,
            own["network"],
            hypotheses=plan.options.hypotheses,
            threads=runner.threads,
        )
        plain = runner.made(f"{part}.nbest", [system, own["network"]], plan.options.hypotheses, make)
        make = partial(rescoring.rescore, plain, None, features="fbk", source=own["best marks"], **bitext)
        lists[part] = (
            plain,
            runner.made(f"{part}.rescored", [plain, own["best marks"], *bitext.values()], None, make),
        )
    keys: Figures = plan.tuning | {"ignore_case": True, "seed": plan.seed}
    outputs, refs = {}, runner.targets("dev")
    for name, dev, test in zip(("tuned again", "rescored"), lists["dev"], lists["test"], strict=True):
        stem, tune = (
            name.replace(" ", "-"),
            partial(rescoring.tune, dev, refs, tokenize="none", threads=runner.threads, **keys),
        )
        weights = runner.made(f"{stem}.json", [dev, *refs], keys, tune)
        best = runner.made(
            f"{stem}.best", [test, weights], None, partial(rescoring.rerank, test, weights=weights)
        )
        outputs[name] = Output(best, {})
    return outputs


def _strip(source: Path, out: Path) -> None:
    write_lines(
        out, (" ".join(filter(without_punctuation, line.lower().split(" "))) for line in Strings.read(source))
    )


def _estimate(text: Path, order: int, out: Path) -> None:
    cslm.estimate(text, out, order=order)


def _half(path: Path, half: int, out: Path) -> None:
    write_lines(out, list(Strings.read(path))[half::2])


def _commonest_forms(plain: Path, cased: Path, out: Path) -> None:
    """With a capital first."""
    forms = {word.lower(): word for word in reversed(Text.read(cased).vocabulary_by_frequency().words)}
    sentences = ([forms.get(word, word) for word in line.split(" ")] for line in Strings.read(plain))
    write_lines(out, (" ".join([capitalised(first), *rest]) for first, *rest in sentences))
