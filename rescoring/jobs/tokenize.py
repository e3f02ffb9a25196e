"""Splitting a text into a system's words, or joining them again."""

from pathlib import Path

from cslm.disk.outputs import write_lines
from cslm.jobs.job import job
from cslm.runtime.figures import Result
from cslm.text.files import Role, read_sentences
from rescoring.jobs.options.translation import TokenizeOptions
from rescoring.translation.store import read_tokenizers


class TokenizeResult(Result):
    sentences: int


@job(TokenizeOptions)
def tokenize(options: TokenizeOptions) -> TokenizeResult:
    """Write a text as a system splits it, so that it matches the system's lists; or `undo` that."""
    tokenizer = read_tokenizers(Path(options.system))[options.side]
    file = read_sentences(options.text, Role(options.side))
    lines = map(tokenizer.join, file.texts) if options.undo else iter(tokenizer.text(file.texts))
    write_lines(options.out, lines if file.ids is None else map("{} {}".format, file.ids, lines))
    return TokenizeResult({"sentences": len(file)})
