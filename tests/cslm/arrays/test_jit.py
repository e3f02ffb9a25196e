import os
import subprocess
import sys

import pytest

from cslm.arrays import jit
from cslm.arrays.simd import Lanes, exp2

KERNEL = """
from cslm.arrays.jit import kernel
from rescoring_plugin import {name}, step

@kernel
def stepped(pair):
    return step(pair.first)

print(stepped({name}(1, 2)))
"""
PLUGIN = """
from collections import namedtuple
from cslm.arrays.jit import helper
from sizes import SIZE

{name} = namedtuple("{name}", "first second")

@helper
def step(value):
    return value {sign} SIZE
"""


def test_an_upgrade_keeps_no_old_helper_or_constant_and_does_not_trip_over_a_renamed_type(tmp_path):
    def write(name, text):
        path = tmp_path / name
        if not path.exists() or path.read_text() != text:  # numba would notice the new time alone
            path.write_text(text)

    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    versions = ("Pair", "-", 3, -2), ("Pair", "+", 3, 4), ("Pair", "+", 10, 11), ("Couple", "+", 10, 11)
    for name, sign, size, expected in versions:
        write("program.py", KERNEL.format(name=name))
        write("rescoring_plugin.py", PLUGIN.format(name=name, sign=sign))
        write("sizes.py", f"SIZE = {size}")
        printed = subprocess.check_output([sys.executable, "-B", tmp_path / "program.py"], env=environment)
        assert int(printed) == expected


@pytest.mark.parametrize("used", [Lanes, exp2])
def test_a_kernel_follows_the_file_that_emits_its_instructions(used, monkeypatch):
    user = eval("lambda: used", {"used": used, "__name__": "a_test"})
    before, source = jit._version_of(user), jit._source
    monkeypatch.setattr(jit, "_source", lambda path: source(path) + b"#" * path.endswith("simd.py"))
    assert jit._version_of(user) != before
