"""A stored model's scores, one word at a time in float64, from its files and their specification alone."""

import json
import math
from functools import cache
from itertools import pairwise, zip_longest
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from tests.cslm.backoff.twins import LN_10, arpa_entries, backed_off

_erf = np.vectorize(math.erf)
ACTIVATIONS = {
    "tanh": np.tanh,
    "gelu": lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2,
}


def log_sum_exp(values):
    values = np.asarray(values)
    return values.max() + math.log(np.exp(values - values.max()).sum())


def normalised(sums):
    return (sums - sums.mean()) / math.sqrt(sums.var() + 1e-5)


class Backoff:
    def __init__(self, entries):
        self._entries = entries
        self.words = {ngram[0] for ngram in entries if len(ngram) == 1}
        self.order = max(map(len, entries))

    @classmethod
    def of_table(cls, words, arrays):
        ids, log_probs, backoffs = (arrays[name].tolist() for name in ("words", "log_probs", "backoffs"))
        ngrams = [()]
        for context, (start, end) in enumerate(pairwise(arrays["children"].tolist())):
            ngrams += [(*ngrams[context], words[word]) for word in ids[start:end]]
        rows = zip_longest(ngrams, log_probs, backoffs, fillvalue=0)
        return cls({ngram: (log_prob / LN_10, backoff / LN_10) for ngram, log_prob, backoff in rows if ngram})

    def log_prob(self, history, word):
        ngram = ("<s>", *history, word)[-self.order :]
        return backed_off(self._entries, tuple(w if w in self.words else "<unk>" for w in ngram))


class Network:
    def __init__(self, words, shape, arrays, source_words=()):
        self.source, self._source_ids = [], {word: number for number, word in enumerate(source_words)}
        self.words, self._shape = set(words), shape
        self._ranks = {word: rank for rank, word in enumerate([*words[2:], "<unk>", "<s>"])}
        self.predicted = list(self._ranks)[: shape["outputs"]]
        self._weights = {name: values.astype(np.float64) for name, values in arrays.items()}

    def log_prob(self, history, word):
        shape, weights = self._shape, self._weights
        context = (["<s>"] * shape["order"] + list(history))[1 - shape["order"] :]
        *context, rank = (self._ranks.get(w, self._ranks["<unk>"]) for w in [*context, word])
        state = self._activated(self._linear("hidden", weights["projection"][context].ravel()))
        if self._source_ids:
            state = state + self._activated(self._linear("join", np.append(state, self._attended(state))))
        for block in range(shape["blocks"]):
            state = state + self._activated(self._linear(f"blocks.{block}", state))
        if shape["tied"]:
            state = self._linear("narrow", state)
        rows = weights["projection"][: shape["outputs"]] if shape["tied"] else weights["word_weight"]
        logits = rows @ state + weights["word_bias"]
        classes = weights["class_weight"] @ state + weights["class_bias"]

        bounds = [*shape["cuts"], shape["outputs"]]
        head = log_sum_exp(np.concatenate([logits[: bounds[0]], classes]))
        for logit, (start, end) in zip(classes, pairwise(bounds), strict=True):
            if start <= rank < end:
                return logit - head + logits[rank] - log_sum_exp(logits[start:end])
        return logits[rank] - head

    def _attended(self, state):
        weights, words = self._weights, [*self.source, "</s>"]
        from_start, from_end = weights["reader.positions"][:, np.minimum(range(len(words)), 47)]
        rows = weights["reader.projection"][[self._source_ids.get(word, 0) for word in words]]
        rows = list(map(normalised, rows + from_start + from_end[::-1]))
        for layer in range(self._shape["source_layers"]):
            padded = np.pad(rows, [(1, 1), (0, 0)])
            sums = [
                self._linear(f"reader.convolutions.{layer}", padded[at : at + 3].ravel())
                for at in range(len(rows))
            ]
            rows = list(map(normalised, rows + ACTIVATIONS["gelu"](np.array(sums))))
        parts = self._linear("reader.queries", state), rows @ weights["reader.keys.weight"].T, np.array(rows)
        found = []
        for query, keys, values in zip(
            *(np.split(part, self._shape["heads"], -1) for part in parts), strict=True
        ):
            logits = keys @ query / math.sqrt(len(query))
            found.append(np.exp(logits - log_sum_exp(logits)) @ values)
        return np.concatenate(found)

    def _linear(self, name, inputs):
        return self._weights[f"{name}.weight"] @ inputs + self._weights[f"{name}.bias"]

    def _activated(self, sums):
        if self._shape["layer_norm"]:
            sums = normalised(sums)
        return ACTIVATIONS[self._shape["activation"]](sums)


class ShortListed:
    def __init__(self, network, backoff):
        self.words, self._network, self._backoff = backoff.words, network, backoff

    def log_prob(self, history, word):
        listed = self._network.predicted
        if word not in listed:
            return self._backoff.log_prob(history, word)
        mass = log_sum_exp([self._backoff.log_prob(history, other) for other in listed])
        return self._network.log_prob(history, word) + mass


class Twin:
    """The model in a folder. A linked back-off model must be an ARPA file."""

    def __init__(self, folder, direction="members"):
        folder = Path(folder)
        manifest = json.loads((folder / "model.json").read_bytes())
        self.members = {}
        for entry in manifest[direction]:
            self.members[entry["name"]] = self._member(folder, entry)
        self.weights = np.array([entry["weight"] for entry in manifest[direction]])
        self.words = set().union(*(member.words for member in self.members.values()))
        self._log_shares = [-math.log(1 + len(self.words - m.words)) for m in self.members.values()]
        self._unknown_log_share = manifest["unknown_log_share"]
        self.member_log_probs = cache(self._member_log_probs)

    def _member(self, folder, entry):
        if entry["kind"] == "link":
            return Backoff(arpa_entries(entry["paths"][0]))
        words, source_words = (
            (folder / entry[key]).read_bytes().decode().split("\n")[:-1] if key in entry else ()
            for key in ("vocabulary", "source_vocabulary")
        )
        arrays = load_file(folder / entry["file"])
        if entry["kind"] == "table":
            return Backoff.of_table(words, arrays)
        network = Network(words, entry["shape"], arrays, source_words)
        return ShortListed(network, self.members[entry["covered_by"]]) if "covered_by" in entry else network

    def is_unknown(self, word):
        return word == "<unk>" or word not in self.words

    def _member_log_probs(self, sentence):
        """[words and </s>, members]"""
        words, rows = [*(word.decode() for word in sentence.encode().split()), "</s>"], []
        for place, word in enumerate(words):
            row = [
                member.log_prob(words[:place], word) + share * (word == "<unk>" or word not in member.words)
                for member, share in zip(self.members.values(), self._log_shares, strict=True)
            ]
            rows.append(np.array(row) + self._unknown_log_share * self.is_unknown(word))
        return np.array(rows)

    def log_probs(self, sentence):
        """The mixture's, for each word and </s>."""
        return np.array([log_sum_exp(row + np.log(self.weights)) for row in self.member_log_probs(sentence)])

    def score(self, sentences):
        return np.array([self.log_probs(sentence).sum() for sentence in sentences])

    def score_translation(self, sentence, source):
        for member in self.members.values():
            member.source = source.split()
        self.member_log_probs.cache_clear()
        return self.log_probs(sentence).sum()

    def member_scores(self, sentences):
        """[members, sentences]"""
        return np.array([self.member_log_probs(sentence).sum(0) for sentence in sentences]).T
