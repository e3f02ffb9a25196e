from functools import cache

import pytest

import cslm
from tests.cslm.samples import write
from tests.rescoring.recognition.ctc.twins import SENTENCES


@pytest.fixture(scope="session")
def arpa_of(tmp_path_factory):
    """Makes the ARPA file of some sentences."""

    @cache
    def estimated(*sentences, order=3):
        folder = tmp_path_factory.mktemp("arpa")
        cslm.estimate(text=write(folder / "text", sentences), out=folder / "lm.arpa", order=order)
        return folder / "lm.arpa"

    return estimated


@pytest.fixture(scope="session")
def arpa(arpa_of):
    return arpa_of(*SENTENCES)


@pytest.fixture(scope="session")
def model(arpa):
    return cslm.load(arpa)
