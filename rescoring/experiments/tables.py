"""The papers' tables, for any number of corpora, systems and studies: as text, and as a page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product, zip_longest
from statistics import fmean
from typing import NamedTuple

from cslm.runtime.figures import Figures
from rescoring.experiments.corpora import HELD_OUT, PARTS
from rescoring.metrics.catalogue import METRICS
from rescoring.metrics.significance import Difference
from rescoring.metrics.tables import comparison_table
from rescoring.report.plain import aligned
from rescoring.report.rendering import render_page
from rescoring.report.results import SIGNIFICANCE, score_cell
from rescoring.report.systems import CHEATING, CONTROL, FIRST_PASS, ORACLE, RESCORED, WITHOUT_CSTM

_WITHOUT_MODELS = {"best in list": ORACLE, "oracle LM": CHEATING, "baseline": FIRST_PASS, "control": CONTROL}
_OF_CORPUS = ("tokenize", "source_language", "target_language")


class TitledTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]  # a cell's second line is its interval


def tables_as_text(results: Sequence[Figures]) -> str:
    """The tables of these results, which are those of `Pipeline.result` and `run_study`, as plain text."""
    parts = []
    for title, header, rows in _tables(results):
        cells = ([cell.split("\n") for cell in row] for row in rows)
        lines = [line for row in cells for line in zip_longest(*row, fillvalue="")]
        parts.append("\n".join(map(str.rstrip, [title, *aligned(header, lines)])))
    return "\n\n".join([*parts, _mean_gain(systems)] if (systems := _of_systems(results)) else parts)


def as_html(results: Sequence[Figures]) -> str:
    """The same tables as a page. It also shows the settings, side by side where the systems differ."""
    systems = _of_systems(results)
    settings = _settings(systems)
    differing = [[key, *row] for key, row in settings.items() if _differs(row)]
    return render_page(
        "experiment.html",
        tables=_tables(results),
        systems=systems,
        summary=_mean_gain(systems),
        differing=TitledTable("", ["", *map(_name, systems)], differing),
        shared={key: max(row) for key, row in settings.items() if not _differs(row)},
    )


def _of_systems(results: Sequence[Figures]) -> list[Figures]:
    return [result for result in results if "kind" in result]


def _tables(results: Sequence[Figures]) -> Iterator[TitledTable]:
    if systems := _of_systems(results):
        corpora = list({result["corpus"]: result for result in systems}.values())
        yield _sizes(corpora)
        yield _perplexities(corpora)
        yield _scores("Table 2. BLEU on dev", systems, "dev", ["bleu"])
        yield _scores("Table 3. NIST and error rates on dev", systems, "dev", ["nist", "mwer", "mper"])
        yield _scores("Table 4. Results on test", systems, "test", ["bleu", "nist", "mwer", "mper"])
    for result in results:
        for title, rows in result.get("tables", {}).items():
            cells = [{"": name, **_study_cells(row)} for name, row in rows.items()]
            yield _titled(f"{result['language']}. {title}", cells)


def _study_cells(row: Figures) -> dict[str, str]:
    if "bleu" not in row:
        return {name.replace("_", " "): f"{value:.2f}" for name, value in row.items()}
    cells = {"BLEU": score_cell("bleu", row["bleu"], row["interval"]), "NIST": f"{row['nist']:.2f}"}
    if "cpu_seconds" in row:
        cells["CPU seconds"] = f"{row['cpu_seconds']:.1f}"
    if "gain" in row:
        cells |= {"against": row["against"], "gain": _gain("bleu", row["gain"])}
    return cells


def _gain(metric: str, difference: Difference) -> str:
    _, [[*_, gain, interval, p_value]] = comparison_table({metric: difference})
    return f"{gain}, p {p_value}\n{interval}"


def _titled(title: str, rows: list[dict[str, str]]) -> TitledTable:
    header = list(dict.fromkeys(column for row in sorted(rows, key=len, reverse=True) for column in row))
    return TitledTable(title, header, [[row.get(column, "") for column in header] for row in rows])


def _sizes(corpora: Sequence[Figures]) -> TitledTable:
    rows = []
    for corpus, part in product(corpora, PARTS):
        size = corpus["sizes"][part]
        row = [f"{corpus['language']}, {part}", f"{size['sentences']:,}"]
        for side in (size["source"], size["target"]):
            unknown = "" if part == "train" else f"{side['unknown']:.2f}"
            row += [f"{side['words']:,}", f"{side['vocabulary']:,}", unknown]
        rows.append(row)
    sides = [name for side in ("source", "target") for name in (f"{side} words", "distinct", "% unknown")]
    return TitledTable("Table 1. The corpora", ["", "sentences", *sides], rows)


def _perplexities(corpora: Sequence[Figures]) -> TitledTable:
    rows = []
    for corpus in corpora:
        figures, row = corpus["perplexity"], [corpus["language"]]
        for part in HELD_OUT:
            backoff, mixture = figures[part]["backoff"], figures[part]["mixture"]
            row += [f"{backoff:.2f}", f"{mixture:.2f}", f"{100 * (1 - mixture / backoff):z.1f}"]
        rows.append([*row, " ".join(f"{weight:.2f}" for weight in figures["weights"].values())])
    parts = [name for part in HELD_OUT for name in (f"{part} back-off", "CSLM", "% lower")]
    header = ["", *parts, "weights: back-off, then networks"]
    return TitledTable("Perplexity, without unknown words", header, rows)


def _with_models(scores: Figures) -> dict[str, str]:
    """The run's systems by the name of their column."""
    return {"CSLM": WITHOUT_CSTM, "source-aware": RESCORED} if WITHOUT_CSTM in scores else {"CSLM": RESCORED}


def _scores(title: str, results: Sequence[Figures], part: str, metrics: list[str]) -> TitledTable:
    def cells(result: Figures, metric: str) -> dict[str, str]:
        scores, found = result[part], {"": f"{METRICS[metric].label}, {_name(result)}"}
        for column, system in (_WITHOUT_MODELS | _with_models(scores)).items():
            found[column] = score_cell(metric, scores[system][metric], scores["intervals"][system][metric])
        for column, system in _with_models(scores).items():
            found[f"{column} - control"] = _gain(metric, scores[SIGNIFICANCE[system]][metric])
        return found

    return _titled(title, [cells(result, metric) for metric in metrics for result in results])


def _mean_gain(results: Sequence[Figures]) -> str:
    gains = defaultdict(list)
    for scores in (result["test"] for result in results):
        for column, system in _with_models(scores).items():
            gains[column].append(scores[SIGNIFICANCE[system]]["bleu"]["difference"])
    means = ", ".join(f"{column} {fmean(values):+z.2f}" for column, values in gains.items())
    summary = f"Mean BLEU gain over the control on test: {means}."
    differing = [key for key, row in _settings(results).items() if _differs(row) and key not in _OF_CORPUS]
    return f"{summary} The systems differ in: {', '.join(differing)}." if differing else summary


def _settings(results: Sequence[Figures]) -> dict[str, list[str]]:
    keys = dict.fromkeys(key for result in results for key in result["settings"])
    return {key: [str(result["settings"].get(key, "")) for result in results] for key in keys}


def _differs(row: list[str]) -> bool:
    return len(set(row) - {""}) > 1


def _name(result: Figures) -> str:
    return f"{result['language']} {result['kind']}"
