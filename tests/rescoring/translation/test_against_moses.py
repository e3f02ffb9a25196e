"""Outputs of fast_align's atools and of Moses, on the Tanaka corpus."""

from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cslm.arrays.strings import Strings
from cslm.backoff.arpa_writing import write_arpa
from cslm.backoff.estimation import estimate_backoff
from cslm.disk.files import read_utf8
from cslm.options import LoadOptions
from cslm.text.sentences import Text
from rescoring.lexicon import Bitext
from rescoring.nbest.reading import read_windows
from rescoring.speech.reading import UtteranceReader
from rescoring.translation.alignment.links import read_links
from rescoring.translation.alignment.symmetrize import HEURISTICS
from rescoring.translation.corpus import AlignedText
from rescoring.translation.moses.ini import read_moses_system
from rescoring.translation.moses.tables import write_moses_table
from rescoring.translation.phrases.training import train_phrases
from rescoring.translation.recipe import SystemRecipe
from rescoring.translation.search.decoder import decode
from rescoring.translation.source import read_source
from tests.rescoring.translation import twins


@pytest.fixture(scope="module")
def small(shared_data):
    sides = (
        islice(Strings.read(shared_data / f"tanaka-ja-en/train.{side}.gz"), 300) for side in ("ja", "en")
    )
    bitext = Bitext(*map(Text.of, sides))
    links = (
        read_links(shared_data / f"moses-small/{name}.align.gz", bitext) for name in ("forward", "reverse")
    )
    return AlignedText(bitext, *links, bitext.target, np.zeros(300))


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_symmetrisations_equal_those_of_atools(shared_data, small, heuristic):
    path = shared_data / f"moses-small/aligned.{heuristic.replace('intersection', 'intersect')}.gz"
    assert twins.rows_of(small.links(heuristic)) == twins.rows_of(read_links(path, small.bitext))


def test_tables_equal_those_of_moses(shared_data, small, tmp_path):
    def fields(path):
        lines = read_utf8(path).decode().replace("&apos;", "'").splitlines()
        return {
            (f, e): rest for f, e, *rest in ([field.strip() for field in line.split("|||")] for line in lines)
        }

    recipe = SystemRecipe(symmetrize="grow-diag-final-and", phrase_length=7, single_words=False)
    (phrases,), reordering = train_phrases(small, recipe)
    for table, name in ((phrases, "phrase-table.gz"), (reordering, "reordering-table.gz")):
        write_moses_table(table, tmp_path / name)
        ours, theirs = fields(tmp_path / name), fields(shared_data / "moses-small" / name)
        assert ours.keys() == theirs.keys()
        probs = (np.array([side[pair][0].split() for pair in ours], float) for side in (ours, theirs))
        assert_allclose(*probs, rtol=1e-4)
        assert [ours[pair][1:3] for pair in ours] == [theirs[pair][1:3] for pair in ours]


def test_the_decoder_finds_the_derivations_of_moses_with_the_same_features(shared_data, tmp_path):
    for path in (shared_data / "moses-tanaka").iterdir():
        (tmp_path / path.name).symlink_to(path)
    write_arpa(
        estimate_backoff(Text.read(shared_data / "tanaka-ja-en/train.en.gz"), 4), tmp_path / "lm4.arpa"
    )
    system = read_moses_system(tmp_path / "moses.ini", LoadOptions())
    theirs = next(read_windows(tmp_path / "test.1000best.xz", 8 << 20))
    source = read_source(shared_data / "tanaka-ja-en/test.ja.gz", system.source, UtteranceReader())
    ours = decode(source, slice(0, len(theirs.ids)), system, 1, False)
    best = theirs.offsets[:-1]
    assert len(best) >= 20 and list(ours.names)[:-1] == list(theirs.names)
    assert [text.split() for text in ours.texts] == [text.split() for text in theirs.texts.take(best)]
    assert_allclose(ours.features[:, :-1], theirs.features[best], atol=1e-3)
    assert_allclose(ours.totals, theirs.totals[best], atol=1e-3)
