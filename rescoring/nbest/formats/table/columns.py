"""What each column of a table of hypotheses holds, as told from its name."""

import re
from typing import NamedTuple, Self

from cslm.errors import InputError
from cslm.text.files.fields import is_id_name

_HYPOTHESIS = r"(hyp|hypo|hypothesis|candidate|cand|alternative|alt|beam|pred|prediction)(_text)?"
_TEXT = r"text|transcript|transcription|translation|sentence|output"
_SEVERAL = r"hyps|hypotheses|candidates|alternatives|n_?best"  # a cell holds them all
_REFERENCE = r"(ref|reference|gold|truth|ground_?truth|target)(_text)?(_?\d+)?"
_RANK = r"(\w+_)?rank|n_?best|position|(hyp|hypothesis|beam|candidate)_(id|index|idx|number)"
_COST = r"(\w+_)?(costs?|nll)"
_PROBABILITY = r"(?!.*log)(\w+_)?(prob|probs|probability|posterior|conf|confidences?)"
_TOTAL = r"(total_|final_)?(scores?|log_?(p|probs?|probability|likelihood))|total"
_SCORE = (
    rf"{_TOTAL}|{_COST}|{_PROBABILITY}|\w+_(scores?|log_?(p|prob))|(score|log_?(p|prob))_[a-z]\w*|am|lm|ctc"
)
# These are measured against the reference, so a model that weighed them would learn the answer.
_METRIC = re.compile(r"(^|_)(wer|cer|ter|bleu|chrf|comet|bleurt|errors?|oracle|ref)(_|$)")


class Columns(NamedTuple):
    """Places in a row."""

    texts: list[int]  # several if each rank has its own column
    scores: dict[str, list[int]]  # by the name without any rank, the place for each of the texts
    ids: list[int]  # those that could hold them
    rank: int | None
    references: list[int]
    has_lists: bool  # a cell holds all the texts of a list, or all their scores

    @classmethod
    def of(cls, names: list[str]) -> Self:
        """From a header's `names`, in lower case. A header that leaves the texts in doubt is refused."""
        numbered = _numbered(names, f"{_HYPOTHESIS}|n_?best")
        tiers = (_called(names, pattern) for pattern in (_HYPOTHESIS, _TEXT, _SEVERAL))
        texts = list(numbered.values()) or next(filter(None, tiers), [])
        if len(texts) > 1 and not numbered:
            both = " and ".join(names[place] for place in texts)
            raise InputError(f"its columns {both} could each be the hypothesis; call only the right one so")
        if numbered:
            stems = dict.fromkeys(re.sub(r"_?\d+$", "", name) for name in names)
            by_rank = {stem: _numbered(names, stem) for stem in stems if re.fullmatch(_SCORE, stem)}
            scores = {stem: list(at.values()) for stem, at in by_rank.items() if at.keys() == numbered.keys()}
        else:
            scores = {names[place]: [place] for place in _called(names, _SCORE)}
        return cls(
            texts,
            {name: places for name, places in scores.items() if not _METRIC.search(name)},
            [place for place, name in enumerate(names) if is_id_name(name)],
            next((place for place in _called(names, _RANK) if place not in texts and not numbered), None),
            _called(names, _REFERENCE),
            bool(texts) and texts == _called(names, _SEVERAL),
        )

    @property
    def has_list_in_row(self) -> bool:
        return self.has_lists or len(self.texts) > 1

    @property
    def total(self) -> str | None:
        """The score that ranks the lists, if the names tell."""
        totals = [name for name in self.scores if re.fullmatch(_TOTAL, name)] or list(self.scores)
        return totals[0] if len(totals) == 1 else "score" if "score" in totals else None


def is_header(names: list[str]) -> bool:
    """Whether these are the names of a table of hypotheses. One known word would prove little in prose."""
    texts = _called(names, rf"({_HYPOTHESIS}|n_?best)(_?\d+)?|{_TEXT}|{_SEVERAL}")
    others = [*_called(names, f"{_SCORE}|{_RANK}|{_REFERENCE}"), *filter(is_id_name, names)]
    are_names = all(len(name) <= 40 for name in names)
    return are_names and bool(texts) and (bool(others) or len(_numbered(names, _HYPOTHESIS)) > 1)


def is_any_text(name: str) -> bool:
    """Whether a column of this name could hold other sentences than hypotheses."""
    return bool(re.fullmatch(_TEXT, name))


def is_cost(name: str) -> bool:
    """Whether lower is better in the score of this name."""
    return bool(re.fullmatch(_COST, name))


def is_probability(name: str) -> bool:
    """Whether the score of this name is a probability, if its values allow."""
    return bool(re.fullmatch(_PROBABILITY, name))


def _called(names: list[str], pattern: str) -> list[int]:
    return [place for place, name in enumerate(names) if re.fullmatch(pattern, name)]


def _numbered(names: list[str], stem: str) -> dict[int, int]:
    """The places of the columns that are called `stem` and a number, in the order of those numbers."""
    found = (re.fullmatch(rf"(?:{stem})_?(?P<rank>\d{{1,6}})", name) for name in names)
    return dict(sorted((int(match["rank"]), place) for place, match in enumerate(found) if match))
