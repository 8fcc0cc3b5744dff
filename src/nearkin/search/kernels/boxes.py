"""Searches a k-d tree whose nodes have 32 children, so that a node, like a leaf, is scored by a few vector steps.

Points are stored in k-d order, 32 to a leaf, by column. Each level above holds the boxes around 32 of the level below.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearkin.search.kernels import terms
from nearkin.search.kernels.collector import finish, offer
from nearkin.search.kernels.distances import distance, read_row, score_of
from nearkin.search.kernels.jit import inline, int64, intrinsic, kernel
from nearkin.search.kernels.vectors import F64, I64, Vector, address_of, call, filled, load, prefetch, splat, store
from nearkin.search.records import CHEBYSHEV, HAMMING, MANHATTAN, MINKOWSKI, MISSING, Formula, Nearest, Rows

FAN = 32
# A key is a score's bits, with the child's number in place of the last five. That can only lower the score.
_SPENT = 2**63 - 1
_KEYS, _SCORES = Vector(I64, FAN), Vector(F64, FAN)
_TERMS = {MANHATTAN: terms.ABSOLUTE, CHEBYSHEV: terms.LARGEST, MINKOWSKI: terms.POWERED, HAMMING: terms.UNEQUAL}


class Boxes(NamedTuple):
    leaves: np.ndarray  # (leaves, width, 32)
    ids: np.ndarray  # each point's, in the leaves' order
    boxes: np.ndarray  # (nodes, 2, width, 32): the children's lowest and highest values, the lowest level first
    starts: np.ndarray  # the first node of each level; level 0 is the leaves
    sizes: np.ndarray  # the number of children in each level


@intrinsic
def _score(_: Any, blocks: Any, block: Any, query: Any, formula: Any, children: Any, keys: Any) -> Any:
    """Write a key for each point of a leaf, or for the nearest place in each box of a node."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        array, row = (context.make_array(kind)(context, builder, arguments[i]) for i, kind in ((0, blocks), (2, query)))
        stride = builder.extract_value(array.strides, 0)
        start = builder.add(builder.ptrtoint(array.data, I64), builder.mul(arguments[1], stride))
        code, p = (builder.extract_value(arguments[3], field) for field in (0, 1))
        stored, column_bytes = Vector(context.get_data_type(blocks.dtype), FAN), I64(FAN * blocks.dtype.bitwidth // 8)

        def values(column: ir.Value) -> ir.Value:
            return builder.fpext(load(builder, start, stored, builder.mul(column, column_bytes)), _SCORES)

        def total(term: terms.Term) -> ir.Value:
            running = cgutils.alloca_once_value(builder, filled(_SCORES, 0))
            with cgutils.for_range(builder, row.nitems) as loop:
                y = splat(builder, builder.load(builder.gep(row.data, [loop.index])), FAN)
                x = values(loop.index)
                if blocks.ndim == 4:
                    high = values(builder.add(loop.index, row.nitems))
                    x = builder.select(builder.fcmp_ordered(">", x, y), x, y)
                    x = builder.select(builder.fcmp_ordered("<", high, x), high, x)
                builder.store(term.join(builder, builder.load(running), term.of(builder, x, y, F64(1), p)), running)
            return builder.load(running)

        def over_known() -> ir.Value:
            if blocks.ndim == 4:  # a box says nothing about a point that may lack any of its columns
                return filled(_SCORES, 0)
            known = total(terms.KNOWN)
            share = builder.fdiv(splat(builder, builder.sitofp(row.nitems, F64), FAN), known)
            scores = builder.fmul(total(terms.SQUARED_IF_KNOWN), share)
            return builder.select(builder.fcmp_ordered(">", known, filled(_SCORES, 0)), scores, filled(_SCORES, np.inf))

        result = cgutils.alloca_once(builder, _SCORES)
        done, squared = builder.append_basic_block(), builder.append_basic_block()
        switch = builder.switch(code, squared)
        for case in (*_TERMS, MISSING, None):
            builder.position_at_end(squared if case is None else builder.append_basic_block())
            if case is not None:
                switch.add_case(I64(case), builder.block)
            builder.store(over_known() if case == MISSING else total(_TERMS.get(case or 0, terms.SQUARED)), result)
            builder.branch(done)
        builder.position_at_end(done)
        lanes = ir.Constant(_KEYS, list(range(FAN)))
        scored = builder.or_(builder.and_(builder.bitcast(builder.load(result), _KEYS), filled(_KEYS, -FAN)), lanes)
        real = builder.icmp_signed("<", lanes, splat(builder, arguments[4], FAN))
        store(builder, builder.select(real, scored, filled(_KEYS, _SPENT)), arguments[5])
        return context.get_dummy_value()

    return types.void(blocks, types.int64, query, formula, types.int64, types.int64), emit


@intrinsic
def _take_least(_: Any, keys: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        keys = load(builder, arguments[0], _KEYS)
        least = call(builder, f"llvm.vector.reduce.smin.v{FAN}i64", I64, keys)
        taken = builder.icmp_signed("==", keys, splat(builder, least, FAN))
        store(builder, builder.select(taken, filled(_KEYS, _SPENT), keys), arguments[0])
        return least

    return types.int64(types.int64), emit


@inline
def _last_key(formula: Formula, reach: float, width: int) -> int:
    """The largest key that a point within `reach` can have."""
    return int64(np.float64(score_of(formula, reach, width, 1.0)).view(np.int64)) | (FAN - 1)


@kernel
def route(tree: Boxes, formula: Formula, queries: Rows, homes: np.ndarray, query: np.ndarray, keys: np.ndarray) -> None:
    """Find the part of the tree, two levels down, that each query lies in."""
    top = len(tree.sizes) - 1
    for number in range(len(homes)):
        read_row(queries, number, number, query)
        node = 0
        for level in range(top, max(top - 2, 0), -1):
            children = tree.sizes[level] - node * FAN
            _score(tree.boxes, tree.starts[level] + node, query, formula, children, address_of(keys, 0))
            node = node * FAN + (_take_least(address_of(keys, 0)) & (FAN - 1))
        homes[number] = node


@kernel
def walk(
    tree: Boxes,
    formula: Formula,
    queries: Rows,
    batch: np.ndarray,
    nearest: Nearest,
    query: np.ndarray,
    point: np.ndarray,
    keys: np.ndarray,
) -> None:
    """Answer the queries numbered in `batch`, taking the nearest child of each node first."""
    top, width = len(tree.sizes) - 1, len(query)
    for place in range(len(batch)):
        number, coming = batch[place], batch[min(place + 2, len(batch) - 1)]
        prefetch(address_of(nearest.queries, coming))
        for offset in (0, 64):
            prefetch(address_of(nearest.distances, coming) + offset)
            prefetch(address_of(nearest.ids, coming) + offset)
        read_row(queries, number, coming, query)
        state = nearest.queries[number]
        last, level, node, entering = _last_key(formula, state.reach, width), top, 0, True
        while level <= top:
            here, children = address_of(keys, level), tree.sizes[level] - node * FAN
            if entering and level:
                _score(tree.boxes, tree.starts[level] + node, query, formula, children, here)
            elif entering:
                _score(tree.leaves, node, query, formula, children, here)
            key = _take_least(here)
            entering = key <= last and level > 0
            if key > last:
                level, node = level + 1, node // FAN
            elif level:
                level, node = level - 1, node * FAN + (key & (FAN - 1))
            else:
                for column in range(width):
                    point[column] = tree.leaves[node, column, key & (FAN - 1)]
                found = int64(tree.ids[node * FAN + (key & (FAN - 1))])
                offer(nearest, number, found, distance(formula, query, point))
                last = _last_key(formula, state.reach, width)
        finish(nearest, number)
