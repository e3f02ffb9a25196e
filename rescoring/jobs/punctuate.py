"""Restoring the punctuation that a recogniser leaves out."""

from cslm.errors import InputError
from cslm.jobs.job import job
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.figures import Result
from cslm.text.files import SentenceFile
from cslm.text.units import Units
from rescoring.jobs.options.speech import PunctuateOptions
from rescoring.jobs.restoring_model import RestoringModel, tokenised
from rescoring.speech.confusion_networks import ConfusionNetwork
from rescoring.speech.formats import moses
from rescoring.speech.punctuation import marks_are_attached, punctuated, with_marks_attached
from rescoring.speech.reading import UtteranceReader
from rescoring.speech.respelling import as_written, respelling_for
from rescoring.speech.transcripts import write_transcripts


class PunctuateResult(Result):
    sentences: int
    marks: int  # how many were added


@job(PunctuateOptions)
@announced_on_success()
def punctuate(options: PunctuateOptions) -> PunctuateResult:
    """Write text with its best marks, or with `networks` all the marks' posteriors; by default, as it came.

    Give a `model`, or punctuated `train_text` to estimate one from, whose case is then ignored.
    """
    reader, units = UtteranceReader.from_options(options), Units.from_options(options)
    if options.train_text and units.keys:
        raise InputError(f"{units.keys[0]} fits the text to a model=, and there is none; leave it out")
    utterances = reader.read(options.input)
    units = Units(lowercase=True) if options.train_text else units
    model, tokenizer, is_from_raw_text = RestoringModel.of(options, units)
    if isinstance(utterances, SentenceFile):
        plain = ConfusionNetwork.of_sentences(utterances.names(), tokenised(utterances, tokenizer))
    else:
        plain = reader.tokenised(utterances, tokenizer.split_word)
    sentences, may_split = [each.consensus_text() for each in plain], options.tokenize != "none"
    respell = respelling_for(model, sentences, options.input, may_split) if options.respell else as_written
    marked = punctuated(plain, model, options, options.strong, options.weak, respell)
    if not isinstance(utterances, SentenceFile) if options.networks is None else options.networks:
        moses.write(options.out, marked)
    else:
        lines = [tokenizer.join(each.consensus_text()) for each in marked]
        if options.tokenize is None and marks_are_attached(sentences, by_default=is_from_raw_text):
            lines = with_marks_attached(lines, [*options.strong, *options.weak])
        write_transcripts(options.out, [each.id for each in marked], lines)
    marks = sum(len(each.consensus()) for each in marked) - sum(len(each.consensus()) for each in plain)
    return PunctuateResult({"sentences": len(marked), "marks": marks})
