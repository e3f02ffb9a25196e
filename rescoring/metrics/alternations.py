"""sclite's markup in references: `{ going to / gonna }`, `{ uh / @ }`, and `(uh)`, which may be left out.

A reference is a graph of words, and each hypothesis is scored against the path that is closest to it. That
costs the product of their lengths, however many paths there are.
"""

import re
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import kernel
from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from cslm.errors import InputError
from rescoring.metrics.references import References
from rescoring.metrics.words import Splitter

ALTERNATION = re.compile(r"(?<!\S)\{[^{}/\n]+/[^{}\n]+\}(?!\S*\w)")
OPTIONAL_WORD = re.compile(r"(?<!\S)\(([^\s()]+)\)(?!\S)")
_TOKEN = re.compile(r"\{[\w-]+\}|[{}]|(?:<[^\s>]*>|[^\s{}/])+|/")  # {breath} and </s> are single words
_NO_WORD = "@"
_NOTHING = -1

# A path's cost is one number, which ranks by errors, then as sclite does by substitutions, then by length.
_ERROR, _SUBSTITUTION, _WORD = 1 << 40, 1 << 20, -1


class Resolved(NamedTuple):
    """Sentence i has the hypotheses from `groups[i]` to the next. A marked sentence becomes one for each."""

    groups: np.ndarray
    references: References
    omitted: np.ndarray  # each hypothesis's optional words that were left out, which sclite counts as correct


class _Graph(NamedTuple):
    """Arc i reads `units[i]`, or nothing. All arcs into a node come before those out of it."""

    sources: np.ndarray
    targets: np.ndarray  # the last one is the final node
    units: np.ndarray
    omits: np.ndarray  # the units of an optional word that the arc leaves out


def without_markup(text: str) -> str:
    """The text without the markup, and with the words of every choice."""
    return re.sub(r"[{}]|(?<!\S)[/@](?!\S)", " ", OPTIONAL_WORD.sub(r"\1", text))


def resolved(hypotheses: Strings, groups: np.ndarray, references: References, splitter: Splitter) -> Resolved:
    """Give each hypothesis the plain references that are closest to it.

    Args:
        hypotheses: Those of all the sentences.
        groups: Where each sentence's hypotheses start, and where the last one's end.
        references: Those of each sentence, which may have markup.
        splitter: Makes the words that are aligned.
    """
    ids: dict[str, int] = {}
    words = splitter.split(hypotheses, groups, ids)
    sizes, chosen, omitted = [], [], np.zeros(len(hypotheses))
    for texts, first, end in zip(references.by_sentence(), groups[:-1], groups[1:], strict=True):
        if not any("{" in text or OPTIONAL_WORD.search(text) for text in texts):
            sizes.append(end - first)
            chosen.append(texts)
            continue
        graphs = [_GraphBuilder(text, splitter, ids).built() for text in texts]
        for row in range(first, end):
            hypothesis = words.ids[words.offsets[row] : words.offsets[row + 1]]
            paths = []
            for graph, spellings in graphs:
                cost, arcs = _closest_path(hypothesis, graph)
                paths.append((cost, " ".join(filter(None, spellings[arcs])), graph.omits[arcs].sum()))
            sizes.append(1)
            chosen.append([text for _, text, _ in paths])
            omitted[row] = min(paths)[2]
    return Resolved(offsets_of(np.array(sizes, np.int64)), References.of(chosen), omitted)


class _GraphBuilder:
    def __init__(self, reference: str, splitter: Splitter, ids: dict[str, int]) -> None:
        self._reference, self._tokens = reference, _tokens(reference)
        self._spellings = [OPTIONAL_WORD.sub(r"\1", token) for token in self._tokens]
        self._units = splitter.split(Strings.of(self._spellings), np.zeros(1, np.int64), ids)
        self._arcs: list[tuple[int, int, int, int, str]] = []  # a graph's four columns, and the word
        self._nodes = 1

    def built(self) -> tuple[_Graph, np.ndarray]:
        """The graph, and the word that each arc adds to a path's text."""
        node = 0
        open_braces: list[tuple[int, list[int]]] = []  # where each starts, and where its choices end
        for place, token in enumerate(self._tokens):
            if token == "{":
                open_braces.append((node, []))
            elif token == "/" and open_braces:
                open_braces[-1][1].append(node)
                node = open_braces[-1][0]
            elif token == "}":
                if not open_braces:
                    raise self._unbalanced()
                node = self._joined([*open_braces.pop()[1], node])
            elif token != _NO_WORD:
                node = self._with_word(node, place)
        if open_braces:
            raise self._unbalanced()
        self._joined([node])
        *columns, spellings = zip(*self._arcs, strict=True)
        return _Graph(*(np.array(column, np.int64) for column in columns)), np.array(spellings, object)

    def _with_word(self, start: int, place: int) -> int:
        node, word = start, self._spellings[place]
        units = self._units.ids[self._units.offsets[place] : self._units.offsets[place + 1]].tolist()
        for number, unit in enumerate(units or [_NOTHING]):
            self._arcs.append((node, self._nodes, unit, 0, "" if number else word))
            node, self._nodes = self._nodes, self._nodes + 1
        if word != self._tokens[place]:
            self._arcs.append((start, node, _NOTHING, len(units), ""))
        return node

    def _joined(self, ends: list[int]) -> int:
        self._arcs += [(end, self._nodes, _NOTHING, 0, "") for end in ends]
        self._nodes += 1
        return self._nodes - 1

    def _unbalanced(self) -> InputError:
        return InputError(
            f"the braces of the reference {self._reference[:80]!r} do not pair up; "
            "mend it, or say alternations=false if braces are words"
        )


def _tokens(reference: str) -> list[str]:
    """A slash is a token of its own only within braces.

    A run of words without markup is one token, since "twenty one" may be normalised to one word.
    """
    tokens, depth = [], 0
    for word in reference.split():
        for token in _TOKEN.findall(word) if depth or "{" in word or "}" in word else [word]:
            depth += (token == "{") - (token == "}")
            tokens.append(token)
    runs = groupby(
        tokens, lambda token: token in ("{", "/", "}", _NO_WORD) or bool(OPTIONAL_WORD.match(token))
    )
    return [token for is_markup, run in runs for token in (run if is_markup else [" ".join(run)])]


@kernel
def _closest_path(hypothesis: np.ndarray, graph: _Graph) -> tuple[int, np.ndarray]:
    """The cost and the arcs of the path through the graph that is closest to the hypothesis."""
    node, read = graph.targets[-1], len(hypothesis)
    costs = np.full((node + 1, read + 1), 1 << 62, np.int64)  # by node, and words of the hypothesis read
    last_arcs, read_before = np.zeros(costs.shape, np.int32), np.zeros(costs.shape, np.int32)
    for position in range(read + 1):
        costs[0, position] = position * _ERROR
    for arc in range(len(graph.units)):
        source, target, unit = graph.sources[arc], graph.targets[arc], graph.units[arc]
        passing = graph.omits[arc] * _WORD if unit == _NOTHING else _ERROR + _WORD
        cost, before = 0, 0
        for position in range(read + 1):
            inserting = cost + _ERROR
            if position == 0 or costs[source, position] + passing <= inserting:
                cost, before = costs[source, position] + passing, position
            else:
                cost = inserting
            if position > 0 and unit != _NOTHING:
                mismatch = 0 if unit == hypothesis[position - 1] else _ERROR + _SUBSTITUTION
                if costs[source, position - 1] + mismatch + _WORD < cost:
                    cost, before = costs[source, position - 1] + mismatch + _WORD, position - 1
            if cost < costs[target, position]:
                costs[target, position] = cost
                last_arcs[target, position], read_before[target, position] = arc, before
    total, arcs, count = costs[node, read], np.empty(len(graph.units), np.int64), 0
    while node > 0:
        arcs[count], read = last_arcs[node, read], read_before[node, read]
        node = graph.sources[arcs[count]]
        count += 1
    return total, arcs[:count][::-1].copy()
