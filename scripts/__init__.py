"""Set-up and benchmarks. Run a benchmark as `python -m scripts.NAME`."""
