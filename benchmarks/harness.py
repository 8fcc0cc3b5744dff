"""What every benchmark shares: a process for each contender, best-of timing, and tables for the docs."""

import multiprocessing
import os
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("NEARKIN_DATA", ROOT.parent / "shared" / "data"))


def in_own_process(function: Callable[..., Any], *arguments: Any, environment: dict[str, str] | None = None) -> Any:
    """Call a top-level function in a new process, where no other library has changed the thread settings.

    OpenBLAS picks its own kernel there, unless `environment` names one.
    """
    settings = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    spawn = multiprocessing.get_context("spawn")
    with patch.dict(os.environ, settings | (environment or {}), clear=True), ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(function, *arguments).result()


def best_of(work: Callable[[], Any], repeats: int = 3, patience: float = 3.0) -> tuple[float, Any]:
    """The least seconds that `work` takes, and its result. Stops repeating after `patience` seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def peak_megabytes() -> float:
    """The most memory that this process has held, on Linux. `getrusage` would count the parent's too."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def markdown_table(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def write_section(page: str, name: str, text: str) -> None:
    """Replace what lies between `<!-- name -->` and `<!-- /name -->` in a page of the docs."""
    path = ROOT / "docs" / page
    section = re.compile(f"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.S)
    content, found = section.subn(lambda match: f"{match[1]}{text}\n{match[2]}", path.read_text())
    if not found:
        raise LookupError(f"{path} has no section named {name}")
    path.write_text(content)
