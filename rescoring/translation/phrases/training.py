"""The tables of a phrase-based system (Bertoldi et al. 2007, section 2.5)."""

from rescoring.translation.alignment.links import Links
from rescoring.translation.corpus import AlignedText
from rescoring.translation.phrases.extraction import Instances, phrase_instances, word_instances
from rescoring.translation.phrases.lexical import linked_lexicon
from rescoring.translation.phrases.scoring import (
    NumberedInstances,
    phrase_table,
    reordering_table,
    with_new_words,
)
from rescoring.translation.recipe import SystemRecipe
from rescoring.translation.tables import PairTable


def train_phrases(text: AlignedText, recipe: SystemRecipe) -> tuple[list[PairTable], PairTable | None]:
    """The phrase tables, and one reordering table for them all."""
    parts = text.by_corpus() if recipe.table_per_corpus else [text]
    extracted = [_extracted(part, recipe) for part in parts]
    tables = [_scored(part, *found, recipe) for part, found in zip(parts, extracted, strict=True)]
    if not recipe.reordering:
        return tables, None
    numbered, _ = _extracted(text, recipe) if len(parts) > 1 else extracted[0]
    return tables, reordering_table(text.bitext, numbered)


def _extracted(text: AlignedText, recipe: SystemRecipe) -> tuple[NumberedInstances, list[Links]]:
    bitext, alignments = text.bitext, list(map(text.links, recipe.heuristics))
    instances = Instances.join([phrase_instances(bitext, each, recipe.phrase_length) for each in alignments])
    if recipe.single_words:
        instances = with_new_words(bitext, instances, word_instances(bitext, text.direct))
    return NumberedInstances.of(bitext, instances), alignments


def _scored(
    text: AlignedText, numbered: NumberedInstances, alignments: list[Links], recipe: SystemRecipe
) -> PairTable:
    by_links = recipe.lexical == "links"
    lexicon = linked_lexicon(text.bitext, alignments) if by_links else text.model1
    return phrase_table(text.bitext, numbered, lexicon, by_links)
