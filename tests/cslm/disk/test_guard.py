import pytest

from cslm.disk.files import read_utf8
from cslm.disk.guard import guarding
from cslm.disk.outputs import output_folder, write_lines
from cslm.errors import InputError


@pytest.fixture
def table(tmp_path):
    """A file that no key names, as when a moses.ini points to it."""
    write_lines(path := tmp_path / "system" / "table", ["kept"])
    return path


def test_a_file_that_was_read_is_not_replaced(table):
    with pytest.raises(InputError, match="which is an input"), guarding([("out", table)]):
        read_utf8(table)
        write_lines(table, ["new"])
    assert table.read_text() == "kept\n"


def test_nor_is_a_folder_that_holds_one(table):
    with (
        pytest.raises(InputError, match="table, which is an input"),
        guarding([("out", table.parent)]),
        output_folder(table.parent, lambda _: True),
    ):
        read_utf8(table)
    assert table.read_text() == "kept\n"


def test_an_output_that_was_not_read_is_replaced(table):
    with guarding([("out", table)]):
        write_lines(table, ["new"])
    assert table.read_text() == "new\n"
