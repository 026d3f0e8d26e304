"""Vector code for Numba: a tile of a matrix product, and formulas applied to whole registers.

LLVM's own vectoriser keeps no tile in registers and gives up on short rows, so these few loops are
spelled out. They are plain LLVM vectors, which compile for any processor. All arrays are float32
matrices with any strides, whose rows must be contiguous except in the left factor of a product.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

_FEATURES = (
    binding.get_host_cpu_features().flatten()
    if config.CPU_FEATURES is None
    else config.CPU_FEATURES
).split(",")
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
TILE_ROWS = 4 if LANES == 8 else 8
"""With two vectors in each row, a tile then takes half of the registers."""

_INDEX, _INT = ir.IntType(64), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT, LANES)


def _broadcast(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    """Emit code that copies one scalar into every lane of a vector, and return the vector."""
    empty = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(
        builder.insert_element(empty, scalar, _INT(0)), empty, _INTS(None)
    )


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Emit a call of the LLVM intrinsic of this name, and return its value of type `result`."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _operator(name: str, *, swapped: bool = False) -> Callable[["Lanes", "Lanes | float"], "Lanes"]:
    """Return an arithmetic method for `Lanes` that emits the LLVM instruction of this name."""

    def apply(self: "Lanes", other: "Lanes | float") -> "Lanes":
        """Emit the instruction on two registers, or on a register and a number."""
        pair = (self.value, self.like(other).value)[:: -1 if swapped else 1]
        return Lanes(self.builder, getattr(self.builder, name)(*pair, flags=("contract",)))

    return apply


@dataclass(frozen=True)
class Lanes:
    """A register of floats. Arithmetic on it writes the instructions that will do it."""

    builder: ir.IRBuilder
    value: ir.Value

    __add__ = __radd__ = _operator("fadd")
    __mul__ = __rmul__ = _operator("fmul")
    __sub__, __rsub__ = _operator("fsub"), _operator("fsub", swapped=True)
    __truediv__, __rtruediv__ = _operator("fdiv"), _operator("fdiv", swapped=True)

    def like(self, other: "Lanes | float") -> "Lanes":
        """Return a register with this number in every lane. A register is returned as it is."""
        if isinstance(other, Lanes):
            return other
        return Lanes(self.builder, _FLOATS([float(other)] * LANES))

    def if_above(
        self, limit: "Lanes | float", then: "Lanes | float", otherwise: "Lanes | float"
    ) -> "Lanes":
        """Choose `then` in each lane above the limit, and `otherwise` elsewhere or if NaN."""
        above = self.builder.fcmp_ordered(">", self.value, self.like(limit).value)
        chosen = self.builder.select(above, self.like(then).value, self.like(otherwise).value)
        return Lanes(self.builder, chosen)

    def function(self, name: str) -> "Lanes":
        """Apply one of LLVM's functions, such as `sqrt`, `fabs` or `rint`, to each lane."""
        result = _call(self.builder, f"llvm.{name}.v{LANES}f32", _FLOATS, self.value)
        return Lanes(self.builder, result)

    def power_of_two(self) -> "Lanes":
        """Return 2 to the power of each lane, which must be a whole number from -126 to 127."""
        low_bits = self.builder.bitcast((self + (2**23 + 127)).value, _INTS)
        exponent = self.builder.shl(low_bits, _INTS([23] * LANES))
        return Lanes(self.builder, self.builder.bitcast(exponent, _FLOATS))


class _Matrix:
    """An array argument of generated code. A load or store with a mask touches only its lanes."""

    def __init__(
        self, context: BaseContext, builder: ir.IRBuilder, kind: types.Array, value: ir.Value
    ) -> None:
        """Emit code that unpacks a Numba array into its data pointer, strides and shape."""
        array = context.make_array(kind)(context, builder, value)
        self._builder, self._data = builder, array.data
        self._strides = cgutils.unpack_tuple(builder, array.strides)
        self.rows, self.columns = cgutils.unpack_tuple(builder, array.shape)

    def _address(self, row: ir.Value, bytes_along: ir.Value) -> ir.Value:
        """Emit code for the address that lies so many bytes along a row."""
        builder = self._builder
        start = builder.bitcast(self._data, cgutils.voidptr_t)
        return builder.gep(builder.gep(start, [builder.mul(row, self._strides[0])]), [bytes_along])

    def _vector(self, row: ir.Value, column: ir.Value) -> ir.Value:
        """Emit code for a pointer to the vector of floats that starts at this row and column."""
        address = self._address(row, self._builder.mul(column, _INDEX(4)))
        return self._builder.bitcast(address, _FLOATS.as_pointer())

    def mask(self, column: ir.Value) -> ir.Value:
        """Emit code for a mask of the lanes that lie inside the matrix, from this column on."""
        left = self._builder.trunc(self._builder.sub(self.columns, column), _INT)
        return self._builder.icmp_signed(
            "<", _INTS(list(range(LANES))), _broadcast(self._builder, left)
        )

    def element(self, row: ir.Value, column: ir.Value) -> Lanes:
        """Emit code that loads one element of the matrix into every lane of a register."""
        builder = self._builder
        address = self._address(row, builder.mul(column, self._strides[1]))
        scalar = builder.load(builder.bitcast(address, ir.FloatType().as_pointer()))
        return Lanes(builder, _broadcast(builder, scalar))

    def load(self, row: ir.Value, column: ir.Value, mask: ir.Value | None) -> Lanes:
        """Emit code that loads a register from this row and column on; masked-out lanes get 0."""
        builder, address = self._builder, self._vector(row, column)
        if mask is None:
            return Lanes(builder, builder.load(address, align=4))
        name = f"llvm.masked.load.v{LANES}f32.p0"
        return Lanes(builder, _call(builder, name, _FLOATS, address, _INT(4), mask, _FLOATS(None)))

    def store(self, row: ir.Value, column: ir.Value, mask: ir.Value | None, lanes: Lanes) -> None:
        """Emit code that stores a register from this row and column on, skipping masked lanes."""
        builder, address = self._builder, self._vector(row, column)
        if mask is None:
            builder.store(lanes.value, address, align=4)
        else:
            name = f"llvm.masked.store.v{LANES}f32.p0"
            _call(builder, name, ir.VoidType(), lanes.value, address, _INT(4), mask)


def product_tile(rows: int, vectors: int) -> Any:
    """Return a Numba intrinsic that computes one tile of a matrix product in registers.

    The tile is `rows` high and `vectors` registers wide. `tile(c, a, b, i, j, start, stop, add)`
    sets or adds to `c` at [i, j] that block of `a[:, start:stop] @ b[start:stop]`. Rows past the
    end repeat the last one, and a tile of one vector may hang over the right edge.
    """

    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> None:
        """Emit the LLVM code that sums the tile's products in registers and then stores them."""
        c, a, b = (_Matrix(context, builder, signature.args[n], values[n]) for n in range(3))
        top, left, start, stop, add = values[3:]
        last = builder.sub(c.rows, _INDEX(1))
        wanted = [builder.add(top, _INDEX(n)) for n in range(rows)]
        down = [builder.select(builder.icmp_signed("<", i, last), i, last) for i in wanted]
        across = [builder.add(left, _INDEX(n * LANES)) for n in range(vectors)]
        mask = c.mask(left) if vectors == 1 else None
        sums = [[cgutils.alloca_once_value(builder, _FLOATS(None)) for _ in across] for _ in down]
        places = [
            (i, j, total)
            for i, totals in zip(down, sums, strict=True)
            for j, total in zip(across, totals, strict=True)
        ]
        with builder.if_then(add):
            for i, j, total in places:
                builder.store(c.load(i, j, mask).value, total)
        with cgutils.for_range(builder, stop, start=start) as loop:
            rights = [b.load(loop.index, j, mask) for j in across]
            for i, totals in zip(down, sums, strict=True):
                factor = a.element(i, loop.index)
                for right, total in zip(rights, totals, strict=True):
                    builder.store(
                        (factor * right + Lanes(builder, builder.load(total))).value, total
                    )
        for i, j, total in places:
            c.store(i, j, mask, Lanes(builder, builder.load(total)))

    def tile(
        _: object,
        c: types.Type,
        a: types.Type,
        b: types.Type,
        i: types.Type,
        j: types.Type,
        start: types.Type,
        stop: types.Type,
        add: types.Type,
    ) -> Any:
        """Give Numba the tile function's signature and the generator of its code."""
        return types.void(c, a, b, *[types.int64] * 4, types.boolean), generate

    return intrinsic(tile)


def lanewise(formula: Callable[..., Sequence[Lanes]]) -> Any:
    """Compile a formula of single values into `apply(outputs, inputs)`, for use within Numba.

    It applies the formula to every element. Both arguments are tuples of matrices of one shape, and
    an input may also be one float32. An array may be in both.
    """

    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> None:
        """Emit LLVM loops that apply the formula to whole matrices, a register at a time."""
        outputs, inputs = (
            [
                _Matrix(context, builder, kind, value)
                if isinstance(kind, types.Array)
                else Lanes(builder, _broadcast(builder, value))
                for kind, value in zip(kinds, cgutils.unpack_tuple(builder, packed), strict=True)
            ]
            for kinds, packed in zip(signature.args, values, strict=True)
        )
        matrices = [output for output in outputs if isinstance(output, _Matrix)]

        def apply(row: ir.Value, column: ir.Value, mask: ir.Value | None) -> None:
            """Emit code that loads the inputs at one place, and stores the formula's results."""
            place = row, column, mask
            results = formula(*(x.load(*place) if isinstance(x, _Matrix) else x for x in inputs))
            for output, result in zip(matrices, results, strict=True):
                output.store(*place, result)

        first = matrices[0]
        whole = builder.and_(first.columns, _INDEX(-LANES))
        with cgutils.for_range(builder, first.rows) as row:
            with cgutils.for_range_slice(builder, _INDEX(0), whole, _INDEX(LANES)) as (column, _):
                apply(row.index, column, None)
            with builder.if_then(builder.icmp_signed("<", whole, first.columns)):
                apply(row.index, whole, first.mask(whole))

    def typed(_: object, outputs: types.Type, inputs: types.Type) -> Any:
        """Give Numba the compiled formula's signature and the generator of its code."""
        return types.void(outputs, inputs), generate

    return intrinsic(typed)
