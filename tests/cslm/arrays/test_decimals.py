import numpy as np
from numpy.testing import assert_allclose

from cslm.arrays.decimals import parse_decimals
from cslm.arrays.strings import Strings


def parsed(fields):
    strings = Strings.of(fields)
    return parse_decimals(strings.data, strings.starts, strings.ends)


def float_or_nan(field):
    try:
        return float(field)
    except ValueError:
        return np.nan


def test_numbers_in_any_notation_equal_pythons():
    rng = np.random.default_rng(0)
    values = rng.normal(size=300) * 10.0 ** rng.integers(-12, 12, 300)
    fields = [format(value, style) for value in values for style in ("", "+.3f", ".7g", "E", ".30f")]
    assert_allclose(parsed(fields), list(map(float, fields)), rtol=1e-14)


def test_accepts_just_the_decimals_that_python_does():
    rng = np.random.default_rng(0)
    fields = ["".join(rng.choice(list("012+-.eE,x"), rng.integers(5))) for _ in range(5000)]
    assert_allclose(parsed(fields), list(map(float_or_nan, fields)), rtol=1e-14)
