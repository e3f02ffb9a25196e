"""The papers' tables, for any number of corpora, systems and studies: as text, and as a page."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from statistics import fmean
from typing import NamedTuple

from cslm.runtime.figures import Figures
from rescoring.experiments.corpora import PARTS
from rescoring.metrics.catalogue import METRICS
from rescoring.metrics.significance import Difference
from rescoring.metrics.tables import comparison_table, score_table
from rescoring.report.plain import aligned
from rescoring.report.rendering import render_page
from rescoring.report.results import (
    CHEATING,
    CONTROL,
    FIRST_PASS,
    ORACLE,
    RESCORED,
    SIGNIFICANCE,
    WITHOUT_CSTM,
)

_WITHOUT_MODELS = {"best in list": ORACLE, "oracle LM": CHEATING, "baseline": FIRST_PASS, "control": CONTROL}
_OF_CORPUS = ("tokenize", "source_language", "target_language")


class Titled(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]  # a cell's second line is its interval


def tables(results: Sequence[Figures]) -> list[Titled]:
    studied = [
        _study(f"{result['language']}. {title}", rows)
        for result in results
        for title, rows in result.get("tables", {}).items()
    ]
    return [*_of_2006(_of_systems(results)), *studied]


def _of_systems(results: Sequence[Figures]) -> list[Figures]:
    return [result for result in results if "kind" in result]


def _of_2006(results: Sequence[Figures]) -> list[Titled]:
    if not results:
        return []
    corpora = list({result["corpus"]: result for result in results}.values())
    return [
        _sizes(corpora),
        _perplexities(corpora),
        _scores("Table 2. BLEU on dev", results, "dev", ["bleu"]),
        _scores("Table 3. NIST and error rates on dev", results, "dev", ["nist", "mwer", "mper"]),
        _scores("Table 4. Results on test", results, "test", ["bleu", "nist", "mwer", "mper"]),
    ]


def as_text(results: Sequence[Figures]) -> str:
    def lines(rows: list[list[str]]) -> list[tuple[str, ...]]:
        return [
            line for row in rows for line in zip_longest(*(cell.split("\n") for cell in row), fillvalue="")
        ]

    parts = [
        "\n".join(map(str.rstrip, [title, *aligned(header, lines(rows))]))
        for title, header, rows in tables(results)
    ]
    return "\n\n".join([*parts, _mean_gain(systems)] if (systems := _of_systems(results)) else parts)


def as_html(results: Sequence[Figures]) -> str:
    """Results from several commands may differ in any setting, so those that do are shown side by side."""
    systems = _of_systems(results)
    settings = _settings(systems)
    differing = [[key, *row] for key, row in settings.items() if _differs(row)]
    return render_page(
        "experiment.html",
        tables=tables(results),
        systems=systems,
        summary=_mean_gain(systems),
        differing=Titled("", ["", *map(_name, systems)], differing),
        shared={key: max(row) for key, row in settings.items() if not _differs(row)},
    )


def _study(title: str, rows: Figures) -> Titled:
    def cells(row: Figures) -> dict[str, str]:
        if "bleu" not in row:
            return {name.replace("_", " "): f"{value:.2f}" for name, value in row.items()}
        _, [[_, *lines]] = score_table(row, {"bleu": row["interval"]})
        found = {"BLEU": "\n".join(lines), "NIST": f"{row['nist']:.2f}"}
        if "cpu_seconds" in row:
            found["CPU seconds"] = f"{row['cpu_seconds']:.1f}"
        return found | (
            {"against": row["against"], "gain": _gain("bleu", row["gain"])} if "gain" in row else {}
        )

    return _titled(title, [{"": name, **cells(row)} for name, row in rows.items()])


def _gain(metric: str, difference: Difference) -> str:
    _, [[*_, gain, interval, p_value]] = comparison_table({metric: difference})
    return f"{gain}, p {p_value}\n{interval}"


def _titled(title: str, rows: list[dict[str, str]]) -> Titled:
    header = list(dict.fromkeys(column for row in sorted(rows, key=len, reverse=True) for column in row))
    return Titled(title, header, [[row.get(column, "") for column in header] for row in rows])


def _sizes(corpora: Sequence[Figures]) -> Titled:
    def cells(side: Figures, part: str) -> list[str]:
        return [
            f"{side['words']:,}",
            f"{side['vocabulary']:,}",
            "" if part == "train" else f"{side['unknown']:.2f}",
        ]

    rows = [
        [
            f"{corpus['language']}, {part}",
            f"{size['sentences']:,}",
            *cells(size["source"], part),
            *cells(size["target"], part),
        ]
        for corpus in corpora
        for part, size in zip(PARTS, map(corpus["sizes"].get, PARTS), strict=True)
    ]
    sides = [name for side in ("source", "target") for name in (f"{side} words", "distinct", "% unknown")]
    return Titled("Table 1. The corpora", ["", "sentences", *sides], rows)


def _perplexities(corpora: Sequence[Figures]) -> Titled:
    def cells(found: Figures) -> list[str]:
        return [
            f"{found['backoff']:.2f}",
            f"{found['mixture']:.2f}",
            f"{100 * (1 - found['mixture'] / found['backoff']):z.1f}",
        ]

    rows = []
    for corpus in corpora:
        found = corpus["perplexity"]
        weights = " ".join(f"{weight:.2f}" for weight in found["weights"].values())
        rows.append([corpus["language"], *cells(found["dev"]), *cells(found["test"]), weights])
    parts = [name for part in PARTS[1:] for name in (f"{part} back-off", "CSLM", "% lower")]
    return Titled("Perplexity, without unknown words", ["", *parts, "weights: back-off, then networks"], rows)


def _with_models(judged: Figures) -> dict[str, str]:
    """The run's systems by the name of their column."""
    return {"CSLM": WITHOUT_CSTM, "source-aware": RESCORED} if WITHOUT_CSTM in judged else {"CSLM": RESCORED}


def _scores(title: str, results: Sequence[Figures], part: str, metrics: list[str]) -> Titled:
    def cells(result: Figures, metric: str) -> dict[str, str]:
        judged, found = result[part], {"": f"{METRICS[metric].label}, {_name(result)}"}
        for column, system in (_WITHOUT_MODELS | _with_models(judged)).items():
            _, [[_, *lines]] = score_table(judged[system], {metric: judged["intervals"][system][metric]})
            found[column] = "\n".join(lines)
        for column, system in _with_models(judged).items():
            found[f"{column} - control"] = _gain(metric, judged[SIGNIFICANCE[system]][metric])
        return found

    return _titled(title, [cells(result, metric) for metric in metrics for result in results])


def _mean_gain(results: Sequence[Figures]) -> str:
    gains = defaultdict(list)
    for judged in (result["test"] for result in results):
        for column, system in _with_models(judged).items():
            gains[column].append(judged[SIGNIFICANCE[system]]["bleu"]["difference"])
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
