"""From a bitext to a system with its starting weights."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

from cslm.arrays.strings import Strings
from cslm.backoff import BackoffTable
from cslm.backoff.kneser_ney import estimate
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.mixture.model import LanguageModel
from cslm.runtime.stopwatch import Stopwatch
from cslm.scorers.loading import open_for_linking
from cslm.text.files import Role, read_sentences
from cslm.text.sentences import Text
from cslm.text.units import AS_WRITTEN, Units
from rescoring.speech import scripts
from rescoring.translation.corpus import AlignedText, CorpusFiles, Part
from rescoring.translation.moses.tables import read_moses_table
from rescoring.translation.phrases.training import train_phrases
from rescoring.translation.recipe import SystemRecipe, language_of
from rescoring.translation.search.models import SearchModel
from rescoring.translation.system import LEXICON, TUPLE_MODEL, System
from rescoring.translation.tokens import Tokenizer
from rescoring.translation.tuples.training import train_tuples
from rescoring.translation.word_maps import WordMap

_CASE_ORDER = 4  # as in Bertoldi et al. 2007, section 6.3
_SAMPLE = 2000  # sentences

_log = logging.getLogger(__name__)


class Trained(NamedTuple):
    system: System
    tuples: Text | None  # the training pairs as sentences of tuples
    sample: Strings  # of the target side
    figures: dict[str, Any]


@dataclass(frozen=True)
class Materials:
    """The files that a system is made of."""

    corpora: Sequence[CorpusFiles]
    lm_text: Sequence[FilePath] = ()
    extra_tables: Sequence[FilePath] = ()
    extra_models: Sequence[FilePath] = ()
    word_maps: Sequence[FilePath] = ()
    lowercase_models: Sequence[FilePath] = ()
    has_ids: bool | None = None
    units: Units = AS_WRITTEN  # for the extra models

    def tokenizers(self, recipe: SystemRecipe) -> tuple[Tokenizer, Tokenizer]:
        """For the training files' languages and scripts. A pipe cannot be looked at beforehand."""
        source, target = recipe.tokenizers(*map(language_of, self.corpora[0][:2]))

        def settled(tokenizer: Tokenizer, paths: list[FilePath], role: Role) -> Tokenizer:
            files = (path for path in paths if tokenizer.scheme != "none" and _can_be_read_again(path))
            return tokenizer.for_script_of(
                {path: list(read_sentences(path, role, self.has_ids).texts) for path in files}
            )

        return (
            settled(source, [files.source for files in self.corpora], Role.SOURCE),
            settled(target, [files.target for files in self.corpora], Role.TARGET),
        )

    def check(self, kind: str) -> None:
        if len(self.word_maps) > len(self.extra_models):
            raise InputError(
                f"{self.word_maps[-1]}: is a word map for no model; give one of extra_models= for it"
            )
        if kind == "tuple" and self.extra_tables:
            raise InputError("extra_tables= holds phrases, which a tuple system cannot use; give kind=phrase")
        if kind == "phrase" and self.corpora[0].tags:
            raise InputError("train.tags= serves only to cut tuples; give kind=tuple, or leave it out")

    def models(self, load: Callable[[Path], LanguageModel]) -> list[SearchModel]:
        maps = list(
            zip(self.extra_models, chain(map(WordMap.read, self.word_maps), repeat(WordMap())), strict=False)
        )
        maps += [(path, WordMap(lowercase=True)) for path in self.lowercase_models]
        return [SearchModel(open_for_linking(Path(path), load), word_map) for path, word_map in maps]


def train_system(
    kind: str,
    materials: Materials,
    recipe: SystemRecipe,
    tokenizers: tuple[Tokenizer, Tokenizer],
    load: Callable[[Path], LanguageModel],
    threads: int | None,
    watch: Stopwatch,
) -> Trained:
    (source, target), has_ids = tokenizers, materials.has_ids
    # Every file is read before the work starts, so that no mistake waits for it.
    parts = [watch.timed("read", Part.read)(files, source, target, has_ids) for files in materials.corpora]
    for files, part in zip(materials.corpora, parts, strict=True):
        _check_spaces(files.source, part.bitext.source, source)
        _check_spaces(files.target, part.bitext.target, target)
    extra_models, extra_tables = materials.models(load), list(map(read_moses_table, materials.extra_tables))
    extra_models = [
        each.matched(parts[0].bitext.target, materials.units, "respell=false") for each in extra_models
    ]
    lm_text = [part.bitext.target for part in parts]
    lm_text += [target.read(path, Role.TARGET, has_ids) for path in materials.lm_text]

    _log.info("aligning %d pairs", sum(len(part.bitext) for part in parts))
    text = watch.timed("align", AlignedText.of)(parts, recipe.align_lowercase, threads)
    own_model = SearchModel.of(estimate(Text.join(lm_text).without_blanks().compacted(), recipe.order))
    models = {f"LM{number}": model for number, model in enumerate([own_model, *extra_models])}

    _log.info("extracting %ss", kind)
    tuple_text = reordering = None
    if kind == "tuple":
        table, tuple_model, tuple_text = watch.timed("extract", train_tuples)(text, recipe)
        tables, models[TUPLE_MODEL] = {LEXICON: table}, SearchModel.of(tuple_model)
    else:
        own_tables, reordering = watch.timed("extract", train_phrases)(text, recipe)
        tables = {
            f"TranslationModel{number}": table for number, table in enumerate(own_tables + extra_tables)
        }
    paths = [list(tables)] if recipe.combine == "intersection" else [[name] for name in tables]
    figures = {
        "pairs": len(text.bitext),
        "skipped": sum(part.skipped for part in parts),
        "entries": {name: len(table) for name, table in tables.items()},
    }
    system = System(tables, paths, reordering, models, {}, recipe.limits(), source, target)
    if recipe.lowercase:
        system = replace(system, case_model=_case_model(materials, replace(target, lowercase=False)))
    return Trained(system, tuple_text, Strings.of(islice(text.bitext.target, _SAMPLE)), figures)


def _can_be_read_again(path: FilePath) -> bool:
    return Path(path).is_file() and not str(path).startswith(("/dev/std", "/dev/fd/"))


def _check_spaces(path: FilePath, text: Text, tokenizer: Tokenizer) -> None:
    """For a pipe, whose script shows only once it has been read."""
    is_open = tokenizer.scheme != "none" and tokenizer.characters is None
    if is_open and not _can_be_read_again(path) and scripts.is_unspaced(islice(text, _SAMPLE)):
        raise InputError(f"{path}: has no spaces between its words; give characters=true, or segment it")


def _case_model(materials: Materials, tokenizer: Tokenizer) -> BackoffTable | None:
    paths = [*(files.target for files in materials.corpora), *materials.lm_text]
    texts = [
        tokenizer.read(path, Role.TARGET, materials.has_ids) for path in paths if _can_be_read_again(path)
    ]
    text = Text.join(texts or [Text.of([])])
    has_capitals = any(word != word.lower() for word in text.vocabulary.words)
    return estimate(text.without_blanks(), _CASE_ORDER, quiet=True) if has_capitals else None
