"""From web counts to an ARPA file."""

import time

from cslm.backoff.arpa_writing import write_arpa
from cslm.backoff.estimation import estimate_backoff
from cslm.backoff.web_counts import count_files, repeated_by_count, select
from cslm.disk.files import paths_of
from cslm.disk.outputs import write_lines
from cslm.errors import InputError
from cslm.jobs.job import job
from cslm.runtime.figures import Result
from cslm.text.sentences import Text
from rescoring.jobs.options.speech import WebModelOptions


class WebModelResult(Result):
    lines: int  # the n-grams that were read
    kept: int  # those that suit the text
    words: int  # of the corpus that they are spelled out as


@job(WebModelOptions)
def web_model(options: WebModelOptions) -> WebModelResult:
    """Write a model of those of Web 1T's n-grams that suit a tokenised text, and any `corpus` of them."""
    files = count_files(paths_of(options.counts), options.order)
    task = Text.read(*paths_of(options.text), has_ids=options.ids)
    start = time.perf_counter()
    selection = select(files, task, options.order, options.bigram_share, options.lowercase)
    seconds, spelled = time.perf_counter() - start, repeated_by_count(selection)
    if not len(spelled):
        raise InputError(
            f"none of the {selection.lines:,} n-grams has a count of 10 and suits the text; "
            "check its tokenisation and case, or lower bigram_share="
        )
    write_arpa(estimate_backoff(spelled, options.order), options.out)
    if options.corpus:
        write_lines(options.corpus, spelled)
    sizes = {"lines": selection.lines, "kept": len(selection.counts), "words": len(spelled.tokens)}
    return WebModelResult(sizes | {"seconds": {"filter": seconds}})
