"""Reading the sentences that a system is tuned on."""

from cslm.disk.files import FilePath, Files
from cslm.runtime.decisions import announced_on_success
from rescoring.speech.reading import UtteranceReader
from rescoring.speech.transcripts import references_of, with_undecoded
from rescoring.translation.source import read_source
from rescoring.translation.tokens import Tokenizer
from rescoring.translation.tuning_loop import DevSet


@announced_on_success()
def read_dev_set(
    path: FilePath,
    refs: Files,
    tokenizers: tuple[Tokenizer, Tokenizer],
    reader: UtteranceReader,
    ignore_undecoded: bool,
) -> DevSet:
    """A reference without a source gets an empty one, so its words count as missed."""
    source = read_source(path, tokenizers[0], reader)
    references = references_of(source.ids, source.filled, refs, reader.ids, ignore_undecoded)
    source = source.part(slice(0, len(references))).with_empty(list(references.undecoded))
    return DevSet(source, [list(map(tokenizers[1].split, texts)) for texts in with_undecoded(references)])
