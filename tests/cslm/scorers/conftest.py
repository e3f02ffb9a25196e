from tests.rescoring.jobs.conftest import estimated_sample, sample

__all__ = ["estimated_sample", "sample"]
