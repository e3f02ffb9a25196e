import re

import pytest
from numpy.testing import assert_allclose

from cslm.errors import InputError
from cslm.options import LoadOptions
from cslm.text.sentences import Text
from rescoring.speech.arrays import ConfusionArrays
from rescoring.translation.limits import Limits
from rescoring.translation.moses.export import write_moses_system
from rescoring.translation.moses.ini import read_moses_system
from rescoring.translation.moses.tables import read_moses_table
from rescoring.translation.search.decoder import decode
from rescoring.translation.store import read_system, write_system
from tests.rescoring.translation import twins


def assert_decodes_alike(system, other):
    ours, theirs = (
        decode(ConfusionArrays.of_text(Text.of(["a b c a", "c q b"])), slice(0, 2), each, 20, True)
        for each in (system, other)
    )
    assert (list(ours.texts), ours.names) == (list(theirs.texts), theirs.names)
    assert_allclose(ours.totals, theirs.totals, atol=1e-4)


@pytest.mark.parametrize(
    "kind", [{"reordering": False}, {"tables": 2}, {"tables": 2, "intersect": True}], ids=str
)
def test_a_system_comes_back_from_both_stored_forms(tmp_path, kind):
    system = twins.random_system(0, Limits(stack=50, table_limit=3, distortion_limit=2), **kind)
    moses, own = tmp_path / "moses", tmp_path / "own"
    moses.mkdir(), own.mkdir()
    write_moses_system(system, moses)
    write_system(system, own, {})
    for other in (read_moses_system(moses / "moses.ini", LoadOptions()), read_system(own, LoadOptions())):
        assert other.limits == system.limits
        assert_decodes_alike(system, other)
    assert not other.tables["TranslationModel0"].probs.flags.writeable  # it is mapped, and not a copy


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "Distortion\n",
            "Distortion\nOpSequenceModel path=osm\n",
            "the feature OpSequenceModel is not supported",
        ),
        ("wbe-msd", "hier-mslr", "type=hier-mslr-bidirectional-fe-allff is not supported"),
        ("factor=0 path=lm0", "factor=1 path=lm0", "KENLM with factor=1 is not supported"),
        ("0 T 0", "0 G 0", "is not the step of a phrase table"),
        ("[stack]", "[xml-input]", "[xml-input] 200 is not supported"),
        ("[stack]", "[drop-unknown]\n[stack]", "the switch [drop-unknown] is not supported"),
        ("lm1.arpa", "gone.arpa", "gone.arpa: no such file"),
        ("num-features=2", "num-features=3", "has 2 probabilities, and 3 are expected"),
        ("LM1= ", "LM7= ", "LM1 has 0 weights here, but 1 value in the system"),
    ],
)
def test_what_a_moses_ini_needs_and_we_lack_is_named(tmp_path, old, new, cause):
    write_moses_system(twins.random_system(0, Limits()), tmp_path)
    ini = tmp_path / "moses.ini"
    ini.write_text(ini.read_text().replace(old, new))
    with pytest.raises(InputError, match=re.escape(cause)):
        read_moses_system(ini, LoadOptions())


def test_a_name_with_an_underscore_stays_dense(tmp_path):
    write_moses_system(system := twins.random_system(0, Limits()), tmp_path)
    ini = tmp_path / "moses.ini"
    ini.write_text(ini.read_text().replace("LM1", "LM_news"))
    assert read_moses_system(ini, LoadOptions()).weight("LM-news") == system.weight("LM1")


def test_a_table_as_users_save_it(tmp_path):
    (tmp_path / "t").write_bytes("\ufeffa  b ||| x\t||| 0.5 2.5E-1 ||| 0-0\r\n\r\nc|||y z|||1 .125".encode())
    assert twins.entries_of(read_moses_table(tmp_path / "t")) == {
        ("a b", "x"): [0.5, 0.25],
        ("c", "y z"): [1, 0.125],
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("b ||| y", "is not a table's line"),
        ("b ||| y ||| -2.5", "a score is not a probability"),
        ("||| y ||| 1", "has no source"),
    ],
)
def test_a_bad_line_of_a_table_is_named(tmp_path, line, cause):
    (tmp_path / "t").write_text(f"a ||| x ||| 1\n{line}\n")
    with pytest.raises(InputError, match=f"t:2: {cause}"):
        read_moses_table(tmp_path / "t")
