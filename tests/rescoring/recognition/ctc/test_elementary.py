import numpy as np
from numpy.testing import assert_allclose

from rescoring.recognition.ctc.elementary import exponential, rough_log


def test_the_exponential_equals_numpys():
    powers = [0.0, *-np.geomspace(1e-9, 699, 300)]
    assert_allclose(list(map(exponential, powers)), np.exp(powers), rtol=1e-12)
    assert exponential(0.0) == 1 and exponential(-800.0) == exponential(-np.inf) == 0


def test_the_rough_log_is_near_and_keeps_the_order():
    values = np.sort([*np.geomspace(1e-300, 1e9, 300), *np.linspace(0.49, 2.01, 300)])
    logs = list(map(rough_log, values))
    assert_allclose(logs, np.log(values), atol=0.006)
    assert (np.diff(logs) > 0).all() and rough_log(0.0) == -np.inf
