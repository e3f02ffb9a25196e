"""The comparisons of Bertoldi et al. 2007. Each gives its tables by their titles.

Each row has a phrase system of its own, which is tuned on the same kind of input. Only the oracle path uses
the system of the best transcript. The stages are named STUDY.NAME.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import cslm
import rescoring
from cslm.arrays.strings import Strings
from cslm.disk.outputs import write_lines
from cslm.runtime.figures import Figures
from cslm.text.sentences import Text
from rescoring.experiments.corpora import HELD_OUT
from rescoring.experiments.pipeline import Pipeline
from rescoring.experiments.study_runner import SOURCE, TARGET, Stage, StudyRunner
from rescoring.jobs.confusion import confusion
from rescoring.metrics.conventions import without_punctuation
from rescoring.speech.casing import capitalised

_AS_SPLIT: Figures = {"tokenize": "none", "respell": False}  # the studies have split their texts already
_WEB_ORDER, _LEAST_WEB_COUNT = 5, 40
_POOLED = ["grow-diag-final-and", "union", "intersection"]


def run_study(study: str, pipeline: Pipeline) -> Figures:
    """Bring the stages of the study with this name up to date, and return all that the tables show of it."""
    run = {"lattices": _lattices, "punctuation": _punctuation, "resources": _resources}[study]
    settings = pipeline.plan.build_keywords("phrase")
    return pipeline.plan.result(study=study, settings=settings, tables=run(StudyRunner(study, pipeline)))


def _lattices(runner: StudyRunner) -> Figures:
    """Tables 8 and 13. The oracle path stands in for the transcript."""
    corpus, rates = runner.plan.corpus, {}
    lattices, oracles = corpus.held_out(corpus.lattices), corpus.held_out(corpus.oracle)
    for part in HELD_OUT:
        convert = partial(confusion, lattices[part], refs=oracles[part])
        converted = runner.stage(f"{part}.cn", [lattices[part], oracles[part]], convert)
        one_best = rescoring.evaluate(runner.files[part].source, oracles[part], ids=False)["wer"]
        rates[part] = {"1-best": one_best, **converted.figures["error_rates"]}
    for_text = runner.system("1-best", runner.source("dev"))
    oracle = runner.tokenised("oracle", [oracles["test"]], SOURCE)
    outputs = {
        "1-best": runner.translated("1-best", for_text, runner.source("test")),
        "network": runner.translated("network", runner.system("network", lattices["dev"]), lattices["test"]),
        "oracle path": runner.translated("oracle", for_text, oracle),
    }
    baselines = dict.fromkeys(["network", "oracle path"], "1-best")
    scores = runner.compared(outputs, baselines, runner.plan.system.lowercase)
    return {"Word errors against the oracle path, in %": rates, "Translating what was heard": scores}


def _punctuation(runner: StudyRunner) -> Figures:
    """Tables 10 and 11. The source loses its case and marks, as a recogniser's would."""
    inputs: dict[str, dict[str, Path]] = {}
    for part in HELD_OUT:
        bare = runner.job(f"{part}.bare", _strip, runner.source(part))
        training = {"train_text": runner.source("train"), **_AS_SPLIT}
        inputs[part] = {
            "no marks": bare,
            "best marks": runner.job(f"{part}.marked", rescoring.punctuate, bare, networks=False, **training),
            "network": runner.job(f"{part}.cn", rescoring.punctuate, bare, networks=True, **training),
        }
    outputs = {}
    for name, dev in inputs["dev"].items():
        system = runner.system(stem := name.replace(" ", "-"), dev, lowercase=True)
        outputs[name] = runner.translated(stem, system, inputs["test"][name])
    outputs |= _rescored(runner, system, inputs)

    best, (text,) = outputs["rescored"].path, runner.targets("train")
    cased = {
        "lower case": outputs["rescored"],
        "commonest form": Stage(runner.job("commonest.best", _commonest_forms, best, text), {}),
        "recased": Stage(
            runner.job("recased.best", rescoring.recase, best, train_text=text, **_AS_SPLIT), {}
        ),
    }
    return {
        "Punctuating the source; case is ignored": runner.compared(outputs, _previous(outputs), True),
        "Restoring case; case counts": runner.compared(cased, _previous(cased), ignore_case=False),
    }


def _previous(rows: Iterable[str]) -> dict[str, str]:
    """For each row of a table, the row above it."""
    return {row: above for above, row in pairwise(rows)}


def _resources(runner: StudyRunner) -> Figures:
    """Table 4, with each change made alone. The baseline keeps case throughout."""
    corpus, order, target = runner.plan.corpus, runner.plan.system.order, runner.targets("train")[0]
    halves = {
        f"train_{side}": [runner.job(f"half{half}.{side}", _half, path, half=half) for half in range(2)]
        for side, path in (("source", runner.source("train")), ("target", target))
    }
    variants: dict[str, Figures] = {
        "baseline": {},
        "alignment in lower case": {"align_lowercase": True},
        "pooled symmetrisations": {"symmetrize": _POOLED},
        "a table for each half": {"table_per_corpus": True, **halves},
    }
    if corpus.other_text:
        text = runner.tokenised("other", list(map(corpus.other_file, corpus.other_text)), TARGET)
        model = runner.stage("other.arpa", [text], partial(_estimate, text, order), order)
        variants["second model"] = {"extra_models": [model.path]}
    if corpus.counted_text:
        text = runner.tokenised("counted", list(map(corpus.other_file, corpus.counted_text)), TARGET)
        counts = runner.stage("counts", [text], partial(write_counts, [text])).path
        for name, key in (("cased", "extra_models"), ("lower-cased", "lowercase_models")):
            arpa = runner.job(f"{name}.arpa", rescoring.web_model, counts, target, lowercase=name != "cased")
            variants[f"{name} model from counts"] = {key: [arpa]}
    outputs = {}
    for name, changes in variants.items():
        stem, keywords = name.replace(" ", "-"), {"lowercase": False, "align_lowercase": False} | changes
        system = runner.system(stem, runner.source("dev"), **keywords)
        outputs[name] = runner.translated(stem, system, runner.source("test"))
    baselines = dict.fromkeys(list(outputs)[1:], "baseline")
    return {"More resources; case counts": runner.compared(outputs, baselines, ignore_case=False)}


def write_counts(texts: Sequence[Path], out: Path) -> None:
    """The texts' 5-grams in Web 1T's form. Counts are scaled so that the least is the collection's."""
    marked = (["<S>", *sentence.split(" "), "</S>"] for sentence in Text.read(*texts))
    counts = Counter(
        " ".join(words[at : at + _WEB_ORDER]) for words in marked for at in range(len(words) - _WEB_ORDER + 1)
    )
    write_lines(out, (f"{ngram}\t{_LEAST_WEB_COUNT * counts[ngram]}" for ngram in sorted(counts)))


def _rescored(runner: StudyRunner, system: Path, inputs: dict[str, dict[str, Path]]) -> dict[str, Stage]:
    """Rerank with the paper's seven features, and as a control without them. Model 1 reads the best marks."""
    train, hypotheses, lists = runner.files["train"], runner.plan.options.hypotheses, {}
    bitext: Figures = {
        "train_source": runner.tokenised("lower.source", [train.source], SOURCE, lowercase=True),
        "train_target": runner.tokenised("lower.target", train.targets, TARGET, lowercase=True),
    }
    for part, own in inputs.items():
        files = [system, own["network"]]
        translate = partial(rescoring.translate, *files, hypotheses=hypotheses, threads=runner.threads)
        plain = runner.stage(f"{part}.nbest", files, translate, hypotheses).path
        rescore = partial(rescoring.rescore, plain, None, features="fbk", source=own["best marks"], **bitext)
        files = [plain, own["best marks"], *bitext.values()]
        lists[part] = plain, runner.stage(f"{part}.rescored", files, rescore).path
    keywords: Figures = runner.plan.tuning | {"ignore_case": True}
    outputs, refs = {}, runner.targets("dev")
    for name, dev, test in zip(("tuned again", "rescored"), lists["dev"], lists["test"], strict=True):
        stem = name.replace(" ", "-")
        tune = partial(rescoring.tune, dev, refs, tokenize="none", threads=runner.threads, **keywords)
        weights = runner.stage(f"{stem}.json", [dev, *refs], tune, keywords).path
        outputs[name] = Stage(runner.job(f"{stem}.best", rescoring.rerank, test, weights=weights), {})
    return outputs


def _strip(source: Path, out: Path) -> None:
    sentences = (line.lower().split(" ") for line in Strings.read(source))
    write_lines(out, (" ".join(filter(without_punctuation, words)) for words in sentences))


def _estimate(text: Path, order: int, out: Path) -> None:
    cslm.estimate(text, out, order=order)


def _half(path: Path, out: Path, half: int) -> None:
    write_lines(out, list(Strings.read(path))[half::2])


def _commonest_forms(plain: Path, cased: Path, out: Path) -> None:
    """Give each word its commonest form in the `cased` text, and each sentence a capital first."""
    forms = {word.lower(): word for word in reversed(Text.read(cased).vocabulary_by_frequency().words)}
    sentences = ([forms.get(word, word) for word in line.split(" ")] for line in Strings.read(plain))
    write_lines(out, (" ".join([capitalised(first), *rest]) for first, *rest in sentences))
