"""Small words for writing vector code as LLVM IR."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearkin.search.kernels.jit import intrinsic

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
F32, F64 = ir.FloatType(), ir.DoubleType()
Vector = ir.VectorType
STACK_VALUES = 1024


def pointer(builder: ir.IRBuilder, address: ir.Value, kind: ir.Type, offset: int | ir.Value = 0) -> ir.Value:
    """A pointer to a `kind` that lies `offset` bytes past an integer address."""
    start = builder.inttoptr(address, I8.as_pointer())
    return builder.bitcast(builder.gep(start, [I64(offset) if isinstance(offset, int) else offset]), kind.as_pointer())


def load(builder: ir.IRBuilder, address: ir.Value, kind: ir.Type, offset: int | ir.Value = 0) -> ir.Value:
    return builder.load(pointer(builder, address, kind, offset), align=1, typ=kind)


def store(builder: ir.IRBuilder, value: ir.Value, address: ir.Value, offset: int | ir.Value = 0) -> None:
    builder.store(value, pointer(builder, address, value.type, offset), align=1)


def shuffle(builder: ir.IRBuilder, vector: ir.Value, lanes: Any, second: ir.Value | None = None) -> ir.Value:
    lanes = list(lanes)
    return builder.shuffle_vector(vector, second or vector, ir.Constant(Vector(I32, len(lanes)), lanes))


def splat(builder: ir.IRBuilder, value: ir.Value, lanes: int) -> ir.Value:
    vector = builder.insert_element(ir.Constant(Vector(value.type, lanes), None), value, I32(0))
    return shuffle(builder, vector, [0] * lanes)


def filled(kind: ir.VectorType, value: float) -> ir.Constant:
    return ir.Constant(kind, [value] * kind.count)


def smaller(builder: ir.IRBuilder, new: ir.Value, old: ir.Value) -> ir.Value:
    """The lesser of two floats in each lane, or `old` where `new` is NaN."""
    return builder.select(builder.fcmp_ordered("<", new, old), new, old)


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def apply(builder: ir.IRBuilder, operation: str, *arguments: ir.Value) -> ir.Value:
    """Call one of LLVM's lane-by-lane intrinsics, such as "fabs" or "ctpop", on vectors or scalars."""
    kind = arguments[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, Vector) else kind.intrinsic_name
    return call(builder, f"llvm.{operation}.{suffix}", kind, *arguments)


@intrinsic
def address_of(_: Any, array: Any, row: Any) -> Any:
    """The address of `array[row]`, for the intrinsics that take addresses."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        view = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(view.strides, 0))
        return builder.add(builder.ptrtoint(view.data, I64), offset)

    return types.int64(array, types.int64), emit


def emit_prefetch(builder: ir.IRBuilder, address: ir.Value, offset: int | ir.Value = 0) -> None:
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer(builder, address, I8, offset), I32(0), I32(2), I32(1))


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        emit_prefetch(builder, arguments[0])
        return context.get_dummy_value()

    return types.void(types.int64), emit


@intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), emit


@intrinsic
def count_ones(_: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def on_stack(_: Any, like: Any) -> Any:
    """Room for STACK_VALUES values like those of an array, until the function returns."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return cgutils.alloca_once(builder, context.get_data_type(like.dtype), STACK_VALUES)

    return types.CPointer(like.dtype)(like), emit
