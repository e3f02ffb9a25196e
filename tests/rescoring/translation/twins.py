"""Tiny random systems, and slow, obvious twins of the search and of training."""

import math
from collections import Counter, defaultdict
from functools import cache
from itertools import product
from random import Random

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.backoff.estimation import estimate_backoff
from cslm.backoff.lookups import word_log_probs
from cslm.mixture.interpolation import Mixture
from cslm.mixture.model import LanguageModel
from cslm.text.sentences import Text
from rescoring.lexicon import Bitext
from rescoring.translation.alignment.links import Links
from rescoring.translation.search.models import SearchModel
from rescoring.translation.system import System
from rescoring.translation.tables import PairTable


def words(random, alphabet, least, most):
    return " ".join(random.choices(alphabet, k=random.randint(least, most)))


def table_of(entries):
    sources, targets = zip(*entries, strict=True)
    return PairTable.of(Text.of(sources), Text.of(targets), np.array(list(entries.values())))


def entries_of(table):
    return dict(zip(zip(table.sources(), table.targets, strict=True), table.probs.tolist(), strict=True))


def links_of(rows):
    sources, targets = np.array([link for row in rows for link in sorted(row)], np.int32).reshape(-1, 2).T
    return Links(offsets_of(np.array(list(map(len, rows)))), sources.copy(), targets.copy())


def rows_of(links):
    pairs = list(zip(links.sources.tolist(), links.targets.tolist(), strict=True))
    return [set(pairs[start:end]) for start, end in zip(links.offsets[:-1], links.offsets[1:], strict=True)]


def random_alignments(seed, count=60):
    """Sentence pairs as lists of words, their links, and the two as arrays."""
    random = Random(seed)
    pairs = [(words(random, "abcd", 1, 6).split(), words(random, "wxyz", 1, 6).split()) for _ in range(count)]
    rows = [
        {
            (i, j)
            for i, j in product(range(len(f)), range(len(e)))
            if random.random() < 0.5 / (1 + 2 * abs(i - j))
        }
        for f, e in pairs
    ]
    bitext = Bitext(*(Text.of(map(" ".join, side)) for side in zip(*pairs, strict=True)))
    return pairs, rows, bitext, links_of(rows)


class AskedInBatches:
    """A word model that kernels cannot call."""

    def __init__(self, table):
        self.vocabulary, self.order, self.log_probs = table.vocabulary, table.order, table.log_probs


def spelled_tuple(source, target):
    return f"{source}||{target}".replace(" ", "|")


def random_system(
    seed, limits, tables=1, intersect=False, reordering=True, batched=False, guided=False, tuples=False
):
    random = Random(seed)
    pairs = sorted({(words(random, "abc", 1, 2), words(random, "wxyz", 0, 2)) for _ in range(12)})

    def table(width, share):
        kept = [pair for pair in pairs if random.random() < share]
        return table_of({pair: [random.uniform(0.05, 1) for _ in range(width)] for pair in kept})

    def model(alphabet, order):
        backoff = estimate_backoff(
            Text.of(words(random, alphabet, 1, 5) for _ in range(30)), order, quiet=True
        )
        return SearchModel(LanguageModel.of(AskedInBatches(backoff) if batched and order == 3 else backoff))

    named = {f"TranslationModel{number}": table(2, 0.8) for number in range(tables)}
    models = {"LM0": model("wxy", 3), "LM1": model("wxyz", 2)}
    if guided:
        members = {"other": AskedInBatches(model("zyx", 4).table), "backoff": model("wx", 2).table}
        models["LM1"] = SearchModel(LanguageModel(Mixture(members, [0.6, 0.4])))
    if tuples:
        models["TupleModel0"] = model([spelled_tuple(*pair) for pair in pairs], 3)
    paths = [list(named)] if intersect else [[name] for name in named]
    system = System(named, paths, table(6, 0.7) if reordering else None, models, limits=limits)
    return system.with_vector(np.array([*(random.uniform(-0.3, 1) for _ in system.vector[1:]), -3]))


def all_derivations(system, sentence):
    """The words and features of every derivation within the limits."""
    source, limits = sentence.split(), system.limits
    tables = {name: entries_of(table) for name, table in system.tables.items()}

    def options(phrase):
        found = [
            (target, {name: np.log(tables[name][phrase, target]) for name in path})
            for path in system.paths
            for listed, target in tables[path[0]]
            if listed == phrase and all((phrase, target) in tables[name] for name in path)
        ]
        return found or ([] if " " in phrase else [(phrase, {"UnknownWords0": 1})])

    def extend(steps, free, last_end, jumps):
        if not free:
            yield steps
        for start in free:
            for end in range(start + 1, len(source) + 1):
                reach = max(abs(start - last_end), end - min(free) if start > min(free) else 0)
                needed = jumps + (start != last_end)
                if end - 1 not in free:
                    break
                if 0 <= limits.distortion_limit < reach or 0 <= limits.jump_limit < needed:
                    continue
                for option in options(phrase := " ".join(source[start:end])):
                    step = (start, end, phrase, *option)
                    yield from extend([*steps, step], free - set(range(start, end)), end, needed)

    derivations = list(extend([], set(range(len(source))), 0, 0))
    texts = [" ".join(" ".join(step[3] for step in steps).split()) for steps in derivations]
    tuples = [" ".join(spelled_tuple(*step[2:4]) for step in steps) for steps in derivations]
    orientations = entries_of(system.reordering) if system.reordering is not None else None
    features = np.array([_features(system, steps, orientations) for steps in derivations])
    for name, model in system.models.items():
        features[:, system.column(name)] = model.model.score(tuples if name == "TupleModel0" else texts)
    return texts, features


def beam_search(system, options, breadth):
    """One sentence's best score, if each stack takes its `breadth` best arcs, and then its best states."""
    length, limits, targets = options.lengths[0], system.limits, list(options.targets)
    gains = options.features @ system.vector
    orientations = options.orientations * system.vector[system.names["LexicalReordering0"]]
    spans = list(zip(options.starts.tolist(), options.ends.tolist(), strict=True))

    @cache
    def future(free):
        return max(
            (
                gain + future(free - set(range(*span)))
                for span, gain in zip(spans, gains + options.estimates.sum(axis=1), strict=True)
                if free and span[0] == min(free) and free >= set(range(*span))
            ),
            default=0,
        )

    @cache
    def models(words, is_last):
        """The weighted score of these first words, and each model's state after them."""
        score, states = 0, []
        for name, model in system.models.items():
            ids = model.table.vocabulary.ids(["<s>", *words, *["</s>"] * is_last])
            contexts = [model.table.states(ids[None, :end])[0] for end in range(1, len(ids) + 1)]
            score += system.weight(name) * word_log_probs(model.table.trie, np.array(contexts), ids[1:]).sum()
            states.append(contexts[-1])
        return score, tuple(states)

    def arcs_from(score, words, free, last_span, forward):
        for option, (start, end) in enumerate(spans):
            jump, rest = abs(start - last_span[1]), free - set(range(start, end))
            reach = max(jump, end - min(free) if start > min(free) else 0)
            if free >= set(range(start, end)) and reach <= limits.distortion_limit:
                kind = 0 if not jump else 1 if end == last_span[0] else 2
                gain = gains[option] + orientations[option, kind] + forward[kind]
                gain -= system.weight("Distortion0") * jump
                longer = (*words, *targets[option].split())
                yield score + gain, longer, rest, (start, end), tuple(orientations[option, 3:])

    def priority(arc):
        return arc[0] + models(arc[1], not arc[2])[0] + future(arc[2])

    stacks = [[(0.0, (), frozenset(range(length)), (0, 0), (0, 0, 0))]]
    for left in reversed(range(length)):
        arcs = [arc for stack in stacks for node in stack for arc in arcs_from(*node) if len(arc[2]) == left]
        nodes = {}
        for arc in sorted(arcs, key=priority, reverse=True)[:breadth]:
            nodes.setdefault((*arc[2:], models(arc[1], not left)[1]), arc)
        stacks.append(list(nodes.values())[: limits.stack])
    return priority(stacks[-1][0])


def _features(system, steps, orientations):
    sums = defaultdict(float, LexicalReordering0=np.zeros(6))
    last_start, last_end, last_pair = 0, 0, None
    for start, end, phrase, target, scores in steps:
        for name, values in scores.items():
            sums[name] += values
        sums["Distortion0"] -= abs(start - last_end)
        sums["WordPenalty0"] -= len(target.split())
        sums["PhrasePenalty0"] += 1
        kind = 0 if start == last_end else 1 if end == last_start else 2
        for pair, column in (((phrase, target), kind), (last_pair, 3 + kind)):
            if orientations and pair in orientations:
                sums["LexicalReordering0"][column] += math.log(orientations[pair][column])
        last_start, last_end, last_pair = start, end, (phrase, target)
    vector = np.zeros(len(system.vector))
    for name, columns in system.names.items():
        vector[columns] = sums[name]
    return vector


def phrase_counts(pairs, rows, longest):
    """Of every box that holds a link, and that no link leaves."""
    counts = Counter()
    for (source, target), links in zip(pairs, rows, strict=True):
        spans = [
            [range(a, b + 1) for b in range(len(side)) for a in range(b + 1)] for side in (source, target)
        ]
        for f, e in product(*spans):
            inside = [(i in f, j in e) for i, j in links]
            if max(len(f), len(e)) <= longest and (True, True) in inside and all(a == b for a, b in inside):
                counts[" ".join(source[i] for i in f), " ".join(target[j] for j in e)] += 1
    return counts


def entropy(counts):
    return -sum(count / counts.total() * math.log(count / counts.total()) for count in counts.values())
