"""From web counts to an ARPA file."""

import time

from cslm.backoff.arpa import write_arpa
from cslm.backoff.kneser_ney import estimate
from cslm.backoff.web_counts import count_files, expanded, select
from cslm.disk.files import FilePath, Files, paths_of
from cslm.disk.guard import guarded
from cslm.disk.outputs import write_lines
from cslm.errors import InputError, check_range
from cslm.runtime.figures import Figures
from cslm.text.sentences import Text

_LONGEST_ORDER = 9


@guarded
def web_model(
    counts: Files,
    text: Files,
    out: FilePath,
    *,
    order: int = 5,
    bigram_share: float = 0.75,
    lowercase: bool = False,
    corpus: FilePath | None = None,
    ids: bool | None = None,
) -> Figures:
    """Write a model of those of Web 1T's n-grams that suit a tokenised text, and any `corpus` of them."""
    check_range("order", order, 2, _LONGEST_ORDER)
    if not 0 <= bigram_share <= 1:
        raise InputError(f"bigram_share={bigram_share}: must be from 0 to 1")
    files, task = count_files(paths_of(counts), order), Text.read(*paths_of(text), has_ids=ids)
    start = time.perf_counter()
    selection = select(files, task, order, bigram_share, lowercase)
    seconds, spelled = time.perf_counter() - start, expanded(selection)
    if not len(spelled):
        raise InputError(
            f"none of the {selection.lines:,} n-grams has a count of 10 and suits the text; "
            "check its tokenisation and case, or lower bigram_share="
        )
    write_arpa(estimate(spelled, order), out)
    if corpus:
        write_lines(corpus, spelled)
    sizes = {"lines": selection.lines, "kept": len(selection.counts), "words": len(spelled.tokens)}
    return sizes | {"seconds": {"filter": seconds}}
