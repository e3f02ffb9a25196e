import os
import subprocess
import sys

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

{name} = namedtuple("{name}", "first second")

@helper
def step(value):
    return value + {size}
"""


def test_an_upgrade_neither_keeps_an_old_helper_nor_trips_over_a_renamed_type(tmp_path):
    for name, size in ("Pair", 1), ("Pair", 10), ("Couple", 10):
        (tmp_path / "program.py").write_text(KERNEL.format(name=name))
        (tmp_path / "rescoring_plugin.py").write_text(PLUGIN.format(name=name, size=size))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        printed = subprocess.check_output([sys.executable, "-B", tmp_path / "program.py"], env=environment)
        assert int(printed) == 1 + size
