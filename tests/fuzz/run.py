"""Fuzzes one target with atheris: `PYTHONPATH=tests python -m fuzz.run TARGET [libFuzzer's options]`."""

import logging
import sys
import tempfile
import warnings
from pathlib import Path

import atheris


def main():
    name, *options = sys.argv[1:]
    # Numba cannot compile instrumented code, so coverage is measured in the parsers alone.
    with atheris.instrument_imports(include=["nearkin.files"], enable_loader_override=False):
        from fuzz.targets import TARGETS, seeds
    logging.disable()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        target, corpus = TARGETS[name], Path(scratch, "corpus")
        corpus.mkdir()
        for number, seed in enumerate(seeds(target)):
            (corpus / str(number)).write_bytes(seed)
            target(seed, Path(scratch))  # compiles the kernels before the clock starts
        atheris.Setup([sys.argv[0], str(corpus), *options], lambda content: target(content, Path(scratch)))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
