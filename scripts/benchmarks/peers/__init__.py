"""Programs that run another toolkit in a Python of its own, for the benchmarks to compare with."""
