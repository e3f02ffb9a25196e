"""Corrections in a run's folder: the table, which users may edit, and all else that was learnt."""

from pathlib import Path

import numpy as np
import orjson

from cslm.errors import InputError
from rescoring.corrections.corrector import ChangeFinder, Corrector
from rescoring.corrections.judge import Judge
from rescoring.corrections.rules import Rules
from rescoring.corrections.table import NOTHING, Rewrite, Table
from rescoring.corrections.table_file import Line, read_lines, write_table
from rescoring.corrections.transcripts import Transcripts
from rescoring.corrections.vetoes import Vetoes
from rescoring.corrections.words import Phrase, Spelling

TABLE_FILE, LEARNT_FILE = "corrections.tsv", "corrections.json"


def write_corrections(corrector: Corrector, folder: Path) -> None:
    table, transcripts = corrector.finder.table, corrector.finder.transcripts
    write_table(table, corrector.spelling, folder / TABLE_FILE)
    learnt = {
        "spelling": corrector.spelling._asdict(),
        "forms": corrector.usual_forms,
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
    transcripts = Transcripts(list(map(tuple, learnt["references"])), learnt["heard"])
    rewrites, rules = {}, dict[Phrase, Line]()
    for line in read_lines(folder / TABLE_FILE):
        line = line if (line.heard, line.written) in keys else line.unquoted()
        if line.counts and (key := keys.get((line.heard, line.written))):
            rewrites[key] = Rewrite(*key, *line.counts, contexts[key])
        else:
            _add_rule(rules, spelling.words(line.heard), line)
    texts = _in_case_of_lists({heard: line.written for heard, line in rules.items()}, transcripts)
    # They keep the order in which they were learnt, since that settles ties.
    table = Table(rewrites[key] for key in contexts if key in rewrites)
    deleted = contexts.keys() - rewrites.keys()
    finder = ChangeFinder(table, transcripts, Vetoes(deleted, texts) if deleted or texts else None)
    judge = Judge(**{name: np.array(values) for name, values in learnt["judge"].items()})
    forms, adds = learnt.get("forms", {}), bool(rewrites) or not contexts
    corrector = Corrector(spelling, forms, finder, judge, learnt["patterns"], adds)
    corrector.warm_up()
    return corrector, Rules(spelling, texts) if texts else None


def _in_case_of_lists(rules: dict[Phrase, str], transcripts: Transcripts) -> dict[Phrase, str]:
    """The `rules` as they were typed, and also in the one case that the recogniser writes, if it has one."""
    heard = transcripts.heard
    letters = "".join(word for word in heard if word[0].isalpha())  # a tag such as <UNK> has its own case
    if not (letters.islower() or letters.isupper()):
        return rules
    in_case = str.lower if letters.islower() else str.upper
    recased = {tuple(w if w in heard else in_case(w) for w in words): text for words, text in rules.items()}
    return recased | rules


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
