"""Corrections in a run's folder: the table, which users may edit, and all else that was learnt."""

from pathlib import Path

import numpy as np
import orjson

from cslm.errors import InputError
from rescoring.corrections.corrector import Corrector, Knowledge
from rescoring.corrections.judge import Judge
from rescoring.corrections.rules import Rules
from rescoring.corrections.table import NOTHING, Rewrite, Table
from rescoring.corrections.table_file import Line, read_lines, write_table
from rescoring.corrections.transcripts import Transcripts
from rescoring.corrections.vetoes import Vetoes
from rescoring.corrections.words import Phrase, Spelling

TABLE_FILE, LEARNT_FILE = "corrections.tsv", "corrections.json"


def write_corrections(corrector: Corrector, folder: Path) -> None:
    table, transcripts = corrector.knowledge.table, corrector.knowledge.transcripts
    write_table(table, corrector.spelling, folder / TABLE_FILE)
    learnt = {
        "spelling": corrector.spelling._asdict(),
        "judge": {name: values.tolist() for name, values in corrector.judge._asdict().items()},
        "patterns": corrector.pattern_weights,
        "references": transcripts.references,
        "heard": transcripts.heard,
        "contexts": [[*key, list(each.contexts.items())] for key, each in table.rewrites.items()],
    }
    (folder / LEARNT_FILE).write_bytes(orjson.dumps(learnt))


def read_corrections(folder: Path) -> tuple[Corrector, Rules | None]:
    """The corrections as the table has them now, and any rules that a user has written into it."""
    learnt = orjson.loads((folder / LEARNT_FILE).read_bytes())
    spelling = Spelling(**learnt["spelling"])
    contexts = {
        (tuple(heard), tuple(written)): {tuple(context): times for context, times in own}
        for heard, written, own in learnt["contexts"]
    }
    keys = {
        (spelling.joined(heard), spelling.joined(written)): (heard, written) for heard, written in contexts
    }
    rewrites, rules = {}, dict[Phrase, Line]()
    for line in read_lines(folder / TABLE_FILE):
        line = line if (line.heard, line.written) in keys else line.unquoted()
        if line.counts and (key := keys.get((line.heard, line.written))):
            rewrites[key] = Rewrite(*key, *line.counts, contexts[key])
        else:
            _add_rule(rules, spelling.words(line.heard), line)
    # They keep the order in which they were learnt, since that settles ties.
    table = Table(rewrites[key] for key in contexts if key in rewrites)
    transcripts = Transcripts(list(map(tuple, learnt["references"])), learnt["heard"])
    deleted = contexts.keys() - rewrites.keys()
    knowledge = Knowledge(table, transcripts, Vetoes(deleted, rules) if deleted or rules else None)
    judge = Judge(**{name: np.array(values) for name, values in learnt["judge"].items()})
    corrector = Corrector(
        spelling, knowledge, judge, learnt["patterns"], adds_hypotheses=bool(rewrites) or not contexts
    )
    corrector.warm_up()
    return corrector, Rules(
        spelling, {heard: line.written for heard, line in rules.items()}
    ) if rules else None


def _add_rule(rules: dict[Phrase, Line], heard: Phrase, line: Line) -> None:
    if not heard:
        raise InputError(
            f"{line.place}: would insert {line.written!r} everywhere; in place of {NOTHING}, give a word "
            "that stands beside it, in both fields"
        )
    if (earlier := rules.setdefault(heard, line)).written != line.written:
        raise InputError(
            f"{line.place}: always rewrites {line.heard!r}, but so does {earlier.place}; delete one"
        )
