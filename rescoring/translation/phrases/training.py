"""The tables of a phrase-based system (Bertoldi et al. 2007, section 2.5)."""

from rescoring.translation.corpus import AlignedText
from rescoring.translation.phrases.extraction import Instances, phrase_instances, word_instances
from rescoring.translation.phrases.lexical import linked_lexicon
from rescoring.translation.phrases.scoring import Numbered, phrase_table, reordering_table, with_new_words
from rescoring.translation.recipe import SystemRecipe
from rescoring.translation.tables import PairTable


def train_phrases(text: AlignedText, recipe: SystemRecipe) -> tuple[list[PairTable], PairTable | None]:
    """The phrase tables, and one reordering table for them all."""
    table, numbered = _table(text, recipe)
    tables = [_table(part, recipe)[0] for part in text.by_corpus()] if recipe.table_per_corpus else [table]
    return tables, reordering_table(text.bitext, numbered) if recipe.reordering else None


def _table(text: AlignedText, recipe: SystemRecipe) -> tuple[PairTable, Numbered]:
    bitext, alignments = text.bitext, list(map(text.links, recipe.heuristics))
    instances = Instances.join(
        [phrase_instances(bitext, links, recipe.phrase_length) for links in alignments]
    )
    if recipe.single_words:
        instances = with_new_words(bitext, instances, word_instances(bitext, text.direct))
    numbered, by_links = Numbered.of(bitext, instances), recipe.lexical == "links"
    lexicon = linked_lexicon(bitext, alignments) if by_links else text.model1
    return phrase_table(bitext, numbered, lexicon, by_links), numbered
