"""The benchmarks. docs/design/benchmarks.md gives the command and the figures of each."""
