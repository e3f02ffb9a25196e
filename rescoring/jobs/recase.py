"""Restoring the case that a recogniser or a lower-cased system leaves out."""

from cslm.errors import InputError
from cslm.jobs.job import job
from cslm.runtime.decisions import announce, announced_on_success
from cslm.runtime.figures import Result
from cslm.text.files import SentenceFile
from cslm.text.units import AS_WRITTEN
from rescoring.jobs.options.speech import RecaseOptions
from rescoring.jobs.restoring_model import RestoringModel, tokenised
from rescoring.speech.casing import Recaser, is_in_capitals
from rescoring.speech.reading import UtteranceReader
from rescoring.speech.respelling import as_written, respelling_for
from rescoring.speech.transcripts import write_transcripts


class RecaseResult(Result):
    sentences: int
    changed: int  # words


@job(RecaseOptions)
@announced_on_success()
def recase(options: RecaseOptions) -> RecaseResult:
    """Write the text in its likeliest case. Give a `model`, or cased `train_text` to estimate one."""
    path = options.text
    if not isinstance(file := UtteranceReader(ids=options.ids).read(path), SentenceFile):
        raise InputError(
            f"{path}: holds lattices or confusion networks, not text; recase their consensus or translation"
        )
    model, tokenizer, _ = RestoringModel.of(options, AS_WRITTEN)
    recaser, written = Recaser(model), list(tokenised(file, tokenizer))
    plain, may_split = written, options.tokenize != "none"
    if options.respell and is_in_capitals(written):  # or each word that the model lacks would stay so
        announce(f"{path}: is all in capitals, so it is lower-cased first; respell=false keeps them")
        plain = list(map(str.lower, written))
    respell = respelling_for(model, plain, path, may_split, any_case=True) if options.respell else as_written
    cased = recaser.in_pieces(plain, respell)
    write_transcripts(options.out, file.names(), list(map(tokenizer.join, cased)))
    pairs = zip(" ".join(written).split(" "), " ".join(cased).split(" "), strict=True)
    return RecaseResult({"sentences": len(cased), "changed": sum(before != after for before, after in pairs)})
