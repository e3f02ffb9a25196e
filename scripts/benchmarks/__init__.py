"""The benchmarks. docs/benchmarks.md gives the command and the figures of each."""
