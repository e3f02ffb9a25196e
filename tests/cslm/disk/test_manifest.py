import json

import pytest

from cslm.disk.manifest import Manifest, StoredFormat
from cslm.errors import InputError

WEIGHTS = StoredFormat("weights file", 2, "tune")
RUN = Manifest("run", 1, "run", unchecked=("notes",))


@pytest.mark.parametrize("version", [1, 2])
def test_this_version_and_older_ones_are_read(version):
    content = {"format": "cslm-weights", "version": version, "total": 3}
    assert WEIGHTS.decoded(json.dumps(content), "w") == content


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": "cslm-weights", "version": 3}', "has format version 3, .* 2; upgrade cslm"),
        ('{"format": "cslm-weights", "version": "1"}', "damaged .*no version number"),
        ('{"format": "cslm-weights", "version": NaN}', "damaged .*no version number"),
        ('{"format": "cslm-run", "version": 1}', "damaged .*not of the format cslm-weights"),
        ("[]", "damaged .*not of the format"),
        ('{\n"format": "cslm-w', "damaged .*not valid JSON at line 2.*cslm tune"),
        ("[" * 100_000, "damaged"),
        (b"\xff", "damaged"),
    ],
    ids=range(8),
)
def test_anything_else_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=f"^w: the weights file .*{message}"):
        WEIGHTS.decoded(text, "w")


def test_a_folder_may_be_replaced_only_while_it_holds_what_its_manifest_lists(tmp_path):
    assert not RUN.lists_all_of(tmp_path)
    (tmp_path / "best").touch()
    RUN.write(tmp_path, {})
    (tmp_path / "notes").touch()
    assert RUN.lists_all_of(tmp_path)
    (tmp_path / "mine").touch()
    assert not RUN.lists_all_of(tmp_path)
