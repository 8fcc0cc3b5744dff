"""Each kernel that this machine can run gives the oracle's answers, and the others compile for their targets."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding, ir
from oracle import sample

from nearkin import Index
from nearkin.search.kernels import tile
from nearkin.search.kernels.processors import PROCESSOR, PROCESSORS, runnable

TARGETS = {
    "avx512-vnni": ("x86_64-linux-gnu", "cascadelake", "vpdpbusd"),
    "avx-vnni": ("x86_64-linux-gnu", "alderlake", "vpdpbusd"),
    "avx512": ("x86_64-linux-gnu", "skylake-avx512", "vpmaddubsw"),
    "avx2": ("x86_64-linux-gnu", "haswell", "vpmaddubsw"),
    "sdot": ("aarch64-linux-gnu", "neoverse-n1", "sdot"),
    "portable": ("aarch64-linux-gnu", "cortex-a53", "mla"),
}

CHECK = """
import sys, nearkin, oracle
from nearkin.search.kernels.processors import PROCESSOR

assert PROCESSOR.name == sys.argv[1], PROCESSOR.name
points, queries = oracle.sample("low rank", 0, 8200, 200)
oracle.assert_same(nearkin.load(sys.argv[2]).search(queries, 5), oracle.nearest(points, queries, 5))
for shape in oracle.SHAPES:
    for metric in ("euclidean", "manhattan"):
        for width in (7, 64):
            points, queries = oracle.sample(shape, 1, 700, width, queries=15)
            answer = nearkin.Index(points, metric).search(queries, 5)
            oracle.assert_same(answer, oracle.nearest(points, queries, 5, metric))
"""


@pytest.mark.parametrize("processor", PROCESSORS, ids=lambda processor: processor.name)
@pytest.mark.parametrize("step", [tile.products, tile.minima, tile.shared_bits])
def test_the_tile_compiles_for_its_target(processor, step):
    triple, cpu, instruction = TARGETS[processor.name]
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 7), "screen")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(tile.emit_screen(builder, processor, step(processor), processor.rows, function.args))
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        machine = binding.Target.from_triple(triple).create_target_machine(cpu)
    except RuntimeError:
        pytest.skip(f"this build of LLVM has no {triple} target")
    parsed = binding.parse_assembly(str(module))
    parsed.verify()
    assert (instruction if step is tile.products else "ret") in machine.emit_assembly(parsed)


@pytest.mark.parametrize("name", [processor.name for processor in PROCESSORS if processor != PROCESSOR])
def test_another_kernel_opens_this_one_s_file_and_is_exact(name, tmp_path):
    if name not in [processor.name for processor in runnable()]:
        pytest.skip(f"this processor cannot run the {name} kernel")
    Index(sample("low rank", 0, 8200, 200)[0]).save(tmp_path / "index.nk")
    settings = {"NEARKIN_KERNEL": name}
    if name == "avx2":  # chosen as it would be on a processor that has nothing better
        settings = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma", "NEARKIN_KERNEL": ""}
    command = [sys.executable, "-c", CHECK, name, tmp_path / "index.nk"]
    result = subprocess.run(command, env=os.environ | settings, cwd=Path(__file__).parents[1], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
