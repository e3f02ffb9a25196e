from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The public corpora and reference outputs, which are not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the corpora in ../shared/data")
    return folder
