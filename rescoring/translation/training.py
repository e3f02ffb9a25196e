"""From a bitext to a system with its starting weights."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cslm.arrays.strings import Strings
from cslm.backoff import BackoffTable
from cslm.backoff.estimation import estimate_backoff
from cslm.disk.files import FilePath, can_be_read_again, paths_of
from cslm.errors import InputError
from cslm.options import LoadOptions
from cslm.runtime.decisions import announce
from cslm.runtime.figures import Figures
from cslm.runtime.stopwatch import Stopwatch
from cslm.scorers.loading import open_for_linking, open_word_model
from cslm.text.corpus import Corpus
from cslm.text.files import Role, read_sentences
from cslm.text.overlap import by_corpus, held_apart, with_rows
from cslm.text.scripts import is_unspaced
from cslm.text.sentences import Text
from cslm.text.units import Units
from rescoring.metrics.references import References
from rescoring.translation.alignment.jumps import distortion_limit_for
from rescoring.translation.corpus import AlignedText, CorpusFiles, CorpusPairs
from rescoring.translation.dev_sets import DevSet
from rescoring.translation.limits import Limits
from rescoring.translation.moses.tables import read_moses_table
from rescoring.translation.phrases.training import train_phrases
from rescoring.translation.recipe import SystemOptions, language_of
from rescoring.translation.search.models import SearchModel
from rescoring.translation.system import TUPLE_MODEL, TUPLE_TABLE, System
from rescoring.translation.tokens import Tokenizer
from rescoring.translation.tuples.training import train_tuples
from rescoring.translation.word_maps import WordMap

_CASE_ORDER = 4  # as in Bertoldi et al. 2007, section 6.3
_SAMPLE = 2000  # sentences

_log = logging.getLogger(__name__)


class TrainedSystem(NamedTuple):
    """A system that is not yet tuned, and what else its training produced."""

    system: System
    tuples: Text | None  # the training pairs as sentences of tuples
    sample: Strings  # of the target side
    figures: Figures
    dev_sets: dict[str, DevSet]  # with only the sentences that are to be tuned on


class SystemTrainer:
    """Trains a system on `corpora` as `options` say. Its tokenisers are known before the work starts."""

    def __init__(self, corpora: Sequence[CorpusFiles], options: SystemOptions) -> None:
        self._corpora, self._options, self._lm_text = corpora, options, paths_of(options.lm_text or ())
        source, target = options.tokenizers(language_of(corpora[0].source), language_of(corpora[0].target))
        self.source = self._for_script_of(source, [files.source for files in corpora], Role.SOURCE)
        self.target = self._for_script_of(target, [files.target for files in corpora], Role.TARGET)

    def train(self, dev_sets: Mapping[str, DevSet], loading: LoadOptions, watch: Stopwatch) -> TrainedSystem:
        """Align the words, and estimate the tables and models. `watch` is charged with each stage.

        The `dev_sets` are kept apart from the training text. On sentences that the system has learnt by
        heart, tuning would trust its longest phrases far too much.
        """
        options, dev_sets = self._options, dict(dev_sets)
        # Every file is read before the work starts, so that no mistake waits for it.
        parts = list(map(watch.timed("read", self._read), self._corpora))
        extra_models = self._extra_models(parts[0].bitext.target, loading)
        extra_tables = list(map(read_moses_table, paths_of(options.extra_tables or ())))
        more_text = [self.target.read(path, Role.TARGET, options.ids) for path in self._lm_text]
        for name in () if options.keep_references else dev_sets:
            parts, more_text, dev_sets[name] = _apart_from_dev(parts, more_text, dev_sets[name], name)
        lm_text = [part.bitext.target for part in parts] + more_text
        options.announce_idle_keys()

        _log.info("aligning %d pairs", sum(len(part.bitext) for part in parts))
        text = watch.timed("align", AlignedText.of)(parts, options.align_lowercase, loading.threads)
        own_model = SearchModel.of(
            estimate_backoff(Text.join(lm_text).without_blanks().compacted(), options.order)
        )
        models = {f"LM{number}": model for number, model in enumerate([own_model, *extra_models])}

        _log.info("extracting %ss", options.kind)
        tuple_text = reordering = None
        if options.kind == "tuple":
            table, tuple_model, tuple_text = watch.timed("extract", train_tuples)(text, options)
            tables, models[TUPLE_MODEL] = {TUPLE_TABLE: table}, SearchModel.of(tuple_model)
        else:
            own_tables, reordering = watch.timed("extract", train_phrases)(text, options)
            tables = {f"TranslationModel{at}": table for at, table in enumerate(own_tables + extra_tables)}
        paths = [list(tables)] if options.combine == "intersection" else [[name] for name in tables]
        limits = Limits.from_options(options, distortion_limit=self._distortion_limit(text))
        figures = {
            "pairs": len(text.bitext),
            "skipped": sum(part.skipped for part in parts),
            "entries": {name: len(table) for name, table in tables.items()},
            "distortion_limit": limits.distortion_limit,
        }
        system = System(tables, paths, reordering, models, {}, limits, self.source, self.target)
        if options.lowercase:
            system = replace(system, case_model=self._case_model())
        sample = Strings.of(islice(text.bitext.target, _SAMPLE))
        return TrainedSystem(system, tuple_text, sample, figures, dev_sets)

    def _distortion_limit(self, text: AlignedText) -> int:
        if self._options.distortion_limit is not None:
            return self._options.distortion_limit
        limit = distortion_limit_for(text.links("intersection"))
        announce(f"the word alignments call for jumps of up to {limit} words; distortion_limit= sets another")
        return limit

    def _for_script_of(self, tokenizer: Tokenizer, paths: list[FilePath], role: Role) -> Tokenizer:
        readable = filter(can_be_read_again, paths) if tokenizer.scheme != "none" else ()
        lines = {path: list(read_sentences(path, role, self._options.ids).texts) for path in readable}
        return tokenizer.for_script_of(lines)

    def _read(self, files: CorpusFiles) -> CorpusPairs:
        part = CorpusPairs.read(files, self.source, self.target, self._options.ids)
        _check_spaces(files.source, part.bitext.source, self.source)
        _check_spaces(files.target, part.bitext.target, self.target)
        return part

    def _extra_models(self, targets: Text, loading: LoadOptions) -> list[SearchModel]:
        """The user's models, each with the switches under which it knows the words of `targets`."""
        options, open_model = self._options, partial(open_word_model, options=loading)
        maps = map(WordMap.read, paths_of(options.word_maps or ()))
        given = [(path, next(maps, WordMap())) for path in paths_of(options.extra_models or ())]
        given += [(path, WordMap(lowercase=True)) for path in paths_of(options.lowercase_models or ())]
        switch = None if options.respell else False
        keys = Units(lowercase=switch, uppercase=switch, unescape=switch, allow_unknown=options.allow_unknown)
        models = [SearchModel(open_for_linking(Path(path), open_model), word_map) for path, word_map in given]
        return [model.matched(targets, keys, "respell=false") for model in models]

    def _case_model(self) -> BackoffTable | None:
        """A model of the target text before it was lower-cased, unless that has no capitals."""
        paths = filter(can_be_read_again, [*(files.target for files in self._corpora), *self._lm_text])
        cased = replace(self.target, lowercase=False)
        texts = [cased.read(path, Role.TARGET, self._options.ids) for path in paths]
        has_capitals = any(word != word.lower() for text in texts for word in text.vocabulary.words)
        return (
            estimate_backoff(Text.join(texts).without_blanks(), _CASE_ORDER, quiet=True)
            if has_capitals
            else None
        )


def _apart_from_dev(
    parts: list[CorpusPairs], more_text: list[Text], dev: DevSet, name: str
) -> tuple[list[CorpusPairs], list[Text], DevSet]:
    """The training pairs, the language model's other text, and dev, as `held_apart` leaves them."""
    texts = [Corpus.of(text) for text in (*(part.bitext.target for part in parts), *more_text)]
    references, key = References.of(dev.references), "the target text" if more_text else "train.target"
    is_learnt, is_dev = held_apart(texts, Text.of(references.texts), references.offsets, key, name)
    if is_learnt.all():
        return parts, more_text, dev
    rows = list(map(np.flatnonzero, by_corpus(is_learnt, texts)))
    more_text = list(map(with_rows, more_text, rows[len(parts) :]))
    return list(map(CorpusPairs.take, parts, rows)), more_text, dev.only(is_dev)


def _check_spaces(path: FilePath, text: Text, tokenizer: Tokenizer) -> None:
    """Refuse unsegmented text from a pipe, whose script shows only once it has been read."""
    is_open = tokenizer.scheme != "none" and tokenizer.characters is None
    if is_open and not can_be_read_again(path) and is_unspaced(islice(text, _SAMPLE)):
        raise InputError(f"{path}: has no spaces between its words; give characters=true, or segment it")
