"""A package, so that the benchmarks can share the oracle."""
