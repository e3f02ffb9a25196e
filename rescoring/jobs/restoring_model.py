"""The language model that `punctuate` and `recase` consult: a given one, or one estimated from text."""

from dataclasses import replace
from typing import NamedTuple, Self

from cslm.backoff.estimation import estimate_backoff
from cslm.disk.files import paths_of
from cslm.errors import InputError
from cslm.mixture.model import LanguageModel
from cslm.runtime.decisions import announce
from cslm.scorers.loading import open_word_model
from cslm.text.files import SentenceFile, read_sentences
from cslm.text.sentences import Text
from cslm.text.units import Units
from rescoring.jobs.options.speech import RestoringOptions
from rescoring.speech.punctuation import marks_are_attached
from rescoring.translation.tokens import Tokenizer


class RestoringModel(NamedTuple):
    model: LanguageModel
    tokenizer: Tokenizer  # for the input
    is_from_raw_text: bool = False  # which was tokenised, though no key said so

    @classmethod
    def of(cls, options: RestoringOptions, units: Units) -> Self:
        """Open `options.model`, or estimate one from `options.train_text`. It reads in these `units`."""
        tokenizer = Tokenizer(options.tokenize or "none", options.language)
        if not options.train_text:
            model = open_word_model(options.model, options)
            if model.reads_source:
                raise InputError(
                    "the model reads a source, and there is none here; give a model of one language"
                )
            options.announce_idle_keys()
            return cls(replace(model, units=model.units | units), tokenizer)
        files = [read_sentences(path, has_ids=options.ids) for path in paths_of(options.train_text)]
        lines = {file.path: list(file.texts) for file in files}
        raw = [path for path in lines if options.tokenize is None and marks_are_attached(lines[path])]
        for path in raw:
            announce(
                f"{path}: has marks attached to its words, so it is tokenised; tokenize=none turns this off"
            )
        splitter = (Tokenizer("moses", options.language) if raw else tokenizer).for_script_of(lines)
        text = Text.join([tokenised(file, splitter).checked(file.path) for file in files])
        model = LanguageModel.of(estimate_backoff(units.applied(text).compacted(), options.order), units)
        return cls(model, tokenizer if raw else splitter, bool(raw))


def tokenised(file: SentenceFile, tokenizer: Tokenizer) -> Text:
    """The file's words, without any <s> and </s> around them, which the tokeniser would take apart."""
    return tokenizer.text(Text.of(file.texts))
