from tests.rescoring.jobs.conftest import sample

__all__ = ["sample"]
