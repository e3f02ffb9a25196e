"""The tables of a phrase-based system (Bertoldi et al. 2007, section 2.5)."""

from rescoring.translation.corpus import AlignedText
from rescoring.translation.phrases.extraction import Instances, phrase_instances, word_instances
from rescoring.translation.phrases.lexical import linked_lexicon
from rescoring.translation.phrases.scoring import Numbered, phrase_table, reordering_table, with_new_words
from rescoring.translation.recipe import SystemRecipe
from rescoring.translation.tables import PairTable


def train_phrases(text: AlignedText, recipe: SystemRecipe) -> tuple[list[PairTable], PairTable | None]:
    """The phrase tables, and one reordering table for them all."""
    numbered = _phrases(text, recipe)
    if recipe.table_per_corpus:
        tables = [_scored(part, _phrases(part, recipe), recipe) for part in text.by_corpus()]
    else:
        tables = [_scored(text, numbered, recipe)]
    return tables, reordering_table(text.bitext, numbered) if recipe.reordering else None


def _phrases(text: AlignedText, recipe: SystemRecipe) -> Numbered:
    bitext, alignments = text.bitext, map(text.links, recipe.heuristics)
    instances = Instances.join(
        [phrase_instances(bitext, links, recipe.phrase_length) for links in alignments]
    )
    if recipe.single_words:
        instances = with_new_words(bitext, instances, word_instances(bitext, text.direct))
    return Numbered.of(bitext, instances)


def _scored(text: AlignedText, numbered: Numbered, recipe: SystemRecipe) -> PairTable:
    if recipe.lexical == "model1":
        return phrase_table(text.bitext, numbered, text.model1, by_links=False)
    lexicon = linked_lexicon(text.bitext, list(map(text.links, recipe.heuristics)))
    return phrase_table(text.bitext, numbered, lexicon, by_links=True)
