"""The hot words of a run: those of each part, whether dev can tune their weights, and how they are kept."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

from cslm.errors import InputError
from cslm.runtime.decisions import announce
from rescoring.hotwords.lists import HotWordProposer
from rescoring.hotwords.matching import HotWords
from rescoring.hotwords.options import RunHotWordOptions
from rescoring.hotwords.reading import read_hotwords
from rescoring.hotwords.units import keys_of
from rescoring.hotwords.utterances import HotWordLists
from rescoring.metrics.references import References
from rescoring.nbest.lists import NBest
from rescoring.nbest.proposals import Proposer

HOT_WORDS_FILE = "hotwords.json"
_LEAST_EXAMPLES = 20  # from fewer, tuning learns no better weights than the default ones


class RunHotWords(NamedTuple):
    """By default, none."""

    by_part: Mapping[str, Mapping[str, HotWords]] = {}  # and then by id
    for_all: HotWords = HotWords()  # test's, unless each utterance has its own
    are_tuned: bool = False

    @property
    def proposers(self) -> dict[str, list[Proposer]]:
        """By part, what gives tuning their features and proposals."""
        parts = ("dev", "test") if self.are_tuned else ()
        return {part: [HotWordProposer(self.by_part.get(part, {}))] for part in parts}

    def untuned(self, part: str) -> Mapping[str, HotWords]:
        """The hot words of this `part` that are added to the tuned ranking, with the default weights."""
        return {} if self.are_tuned else self.by_part.get(part, {})

    @classmethod
    def read(cls, options: RunHotWordOptions, lists: Mapping[str, NBest], dev_references: References) -> Self:
        """The hot words that the `options` give for the `lists` of dev and test."""
        own = {part: options.value_of(f"{part}.hotwords") for part in lists}
        given = {part: read_hotwords(each) for part, each in own.items() if each is not None}
        by_part = {part: each.for_ids(lists[part].ids) for part, each in given.items()}
        if options.hotwords is not None:
            shared, others = read_hotwords(options.hotwords), [part for part in lists if part not in given]
            by_part |= _shared_out(shared, {part: lists[part].ids for part in others})
            given |= dict.fromkeys(others, shared)
        if not given:
            return cls()
        examples = _count_examples(lists["dev"], dev_references, by_part.get("dev", {}))
        if examples < _LEAST_EXAMPLES:
            announce(
                f"the first pass gets hot words wrong in {examples} of the lists that are tuned on, and "
                f"tuning their weights takes {_LEAST_EXAMPLES}, so they have the default ones; test.rescored "
                "lacks them, so give hotwords= again to rerank it"
            )
        return cls(
            by_part, given["test"].for_all if "test" in given else HotWords(), examples >= _LEAST_EXAMPLES
        )

    def write(self, folder: Path) -> None:
        """Keep a list for all utterances. A list for each is of no use to later ones, with other ids."""
        if self.for_all:
            content = json.dumps({"hotwords": dict(self.for_all.words)}, ensure_ascii=False, indent=1)
            (folder / HOT_WORDS_FILE).write_text(f"{content}\n", "utf-8")


def stored_hotwords(folder: Path) -> HotWords:
    """The hot words that the run in `folder` keeps, if any."""
    path = folder / HOT_WORDS_FILE
    return read_hotwords(path).for_all if path.exists() else HotWords()


def _shared_out(hotwords: HotWordLists, ids: Mapping[str, list[str]]) -> dict[str, dict[str, HotWords]]:
    """One file for several parts. It may name only the utterances of one."""
    all_ids = [name for own in ids.values() for name in own]
    if (
        hotwords.for_each is not None
        and len(ids) > 1
        and (hotwords.is_in_order or len(set(all_ids)) < len(all_ids))
    ):
        raise InputError(
            f"{hotwords}: has a list for each utterance, but no ids that tell dev's from test's; "
            "give dev.hotwords= and test.hotwords="
        )
    by_id = hotwords.for_ids(all_ids) if ids else {}
    return {part: {name: by_id[name] for name in own} for part, own in ids.items()}


def _count_examples(nbest: NBest, references: References, by_id: Mapping[str, HotWords]) -> int:
    """In how many lists the hot words favour the reference over the first pass's choice."""
    chosen = nbest.texts.take(nbest.best(nbest.totals))
    return sum(
        hotwords.score(keys_of(said[0])) > hotwords.score(keys_of(heard))
        for name, heard, said in zip(nbest.ids, chosen, references.by_sentence(), strict=True)
        if (hotwords := by_id.get(name))
    )
