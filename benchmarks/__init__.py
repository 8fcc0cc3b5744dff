"""nearkin beside its peers. Run a module with `python -m benchmarks.NAME`; docs/benchmarks.md gives the method."""
