from pathlib import Path

import pytest

from tests.release.interface import offered

LINES = Path(__file__).with_name("interface.txt").read_text().splitlines()
PROMISED = {name: set(words.split()) for name, _, words in (line.partition("\t") for line in LINES)}
OFFERED = {name: set(words) for name, words in offered()}


@pytest.mark.parametrize("name", PROMISED)
def test_what_a_release_offered_is_still_there(name):
    assert name in OFFERED and PROMISED[name] <= OFFERED[name], "users' programs need this: keep it"


@pytest.mark.parametrize("name", OFFERED)
def test_what_is_offered_now_is_on_the_list(name):
    assert OFFERED[name] <= PROMISED.get(name, set()), (
        "if this is meant as a promise, add it to interface.txt"
    )
