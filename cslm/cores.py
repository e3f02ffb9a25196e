"""How many cores there are, without importing torch."""

import os


def available_cores() -> int:
    """The cores that this process may use, which under a batch scheduler is not all of them."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
