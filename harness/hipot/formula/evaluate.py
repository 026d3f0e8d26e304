"""Computes a formula by walking its tree with the operations of one algebra.

The walk itself handles what all algebras share: names, tables, indexing, `if` and calls of a spec's
equations. An `Algebra` supplies the constants, operators and functions.
"""

import ast
import math
from collections import ChainMap
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from hipot.errors import suggestion
from hipot.formula.arrays import as_printed, select
from hipot.formula.budget import allocate, charged_to, spend
from hipot.formula.syntax import Formula, FormulaError, Value, names_in
from hipot.formula.terms import BranchTrace, current_trace, printed_as

Names = Mapping[str, Value]
"""Values by name. Functions stand under `name()`, so a column may share an equation's name."""
Definitions = Mapping[str, tuple[Sequence[str], Formula]]
"""Functions written as formulas: each one's inputs and body."""
_STEPS_PER_NODE = 3
_CACHED_ABOVE = 16
"""A part of a formula is cached if it reads a table, or an array with more elements than this."""


class BlankKey(FormulaError):
    """A blank stands where a row's name or a position is needed."""

    def __init__(self) -> None:
        super().__init__("a blank names no row and no position")


@dataclass(frozen=True)
class Algebra:
    """One way to read formulas, such as on numbers or on units: what each of their parts means."""

    constant: Callable[[float], Value]
    operators: Mapping[type, Callable[..., Value]]
    """By the class of the node, such as `ast.Add`. `ast.List` builds an array from a list."""
    functions: Mapping[str, Callable[..., Value]]
    at: Callable[[Value, Value], Value] = lambda value, _: value
    """What `f(x)` means where `f` is an input that varies with time."""


@dataclass(frozen=True)
class TableValue:
    """A table as formulas see it: `table.column` is an array, and `table[key].column` a cell."""

    columns: Names
    rows: Names


def chain(*scopes: Names) -> Names:
    """Join several scopes into one, in which an earlier scope hides a later one's names."""
    maps = (part for scope in scopes for part in getattr(scope, "maps", [scope]))
    return ChainMap(*maps)


def key_text(key: Value) -> str:
    """Return the text under which a value names a row of a table: `96.0` gives "96"."""
    if (printed := printed_as(key)) and not printed.step:  # A range or a bound.
        return printed.text
    return key if isinstance(key, str) else f"{float(as_printed(key)):.12g}"


def _look_up(owner: object, name: str, kind: str) -> Value:
    """Return what a mapping holds under a name, or raise an error that suggests a similar name.

    `kind` is the word for it in that error, such as "column".
    """
    if not isinstance(owner, Mapping):
        raise FormulaError(f'only a table or a row has a {kind} "{name}"')
    try:
        return owner[name]
    except KeyError:
        raise FormulaError(f'there is no {kind} "{name}".{suggestion(name, owner)}') from None


def _index(node: ast.expr | None, names: Names, algebra: Algebra) -> Value:
    """Evaluate what stands in square brackets into a NumPy index: positions, a slice or a mask."""
    if node is None:
        return None
    if isinstance(node, ast.Slice):
        return slice(
            *(_index(part, names, algebra) for part in (node.lower, node.upper, node.step))
        )
    if isinstance(node, ast.Tuple):
        return tuple(_index(part, names, algebra) for part in node.elts)
    index = np.asarray(as_printed(_walk(node, names, algebra)))
    if index.dtype.kind == "f" and np.isnan(index).any():
        raise BlankKey
    return index if index.dtype == bool else index.astype(int)[()]


def _indexed(owner: Value, index: Value) -> Value:
    """Index an array, and charge the budget for the size of the result."""
    parts = index if isinstance(index, tuple) else (index,)
    lists = [part for part in parts if np.ndim(part) and part.dtype != bool]
    if lists:  # Only a list of positions can give more elements than the array has.
        taken = [
            axis for axis, part in enumerate(parts) if any(part is positions for positions in lists)
        ]
        others = [size for axis, size in enumerate(np.shape(owner)) if axis not in taken]
        allocate(np.broadcast(*lists).size * math.prod(others))
    masked = isinstance(index, np.ndarray) and not lists and isinstance(owner, np.ndarray)
    result = select(owner, index) if masked else owner[index]
    if any(map(np.ndim, parts)) and not lists:
        allocate(np.size(result))
    return result


def _select(node: ast.Attribute | ast.Subscript, names: Names, algebra: Algebra) -> Value:
    """Evaluate `x.name` or `x[...]`: a table's column or row, a row's cell, or part of an array."""
    owner = _walk(node.value, names, algebra)
    is_table = isinstance(owner, TableValue)
    if isinstance(node, ast.Attribute):
        return _look_up(owner.columns if is_table else owner, node.attr, "column")
    if is_table:
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        key = ", ".join(key_text(_walk(part, names, algebra)) for part in parts)
        if key not in owner.rows and "nan" in key.split(", "):
            raise BlankKey
        return _look_up(owner.rows, key, "row")
    return _indexed(owner, _index(node.slice, names, algebra))


def _call(node: ast.Call, names: Names, algebra: Algebra) -> Value:
    """Evaluate a call of a spec's equation, of a built-in function, or of an input at a time."""
    assert isinstance(node.func, ast.Name)
    name, written = node.func.id, node.args
    arguments = []
    if name == "recur":
        arguments, written = (
            [_look_up(names, f"{ast.unparse(written[0])}()", "equation")],
            written[1:],
        )
    arguments += [_walk(argument, names, algebra) for argument in written]
    if function := names.get(f"{name}()") or algebra.functions.get(name):
        named = {str(given.arg): _walk(given.value, names, algebra) for given in node.keywords}
        return function(*arguments, **named)
    if name not in names:
        raise FormulaError(f"{name}() cannot be used in this kind of check")
    return algebra.at(names[name], *arguments)


def _operate(node: ast.expr, names: Names, algebra: Algebra) -> Value:
    """Evaluate an arithmetic or logical operator, a comparison, an `if` or a list."""

    def walk(child: ast.expr) -> Value:
        return _walk(child, names, algebra)

    def operator(kind: ast.AST | type) -> Callable[..., Value]:
        """Return the algebra's function for an operator, or refuse one that it does not have."""
        kind = kind if isinstance(kind, type) else type(kind)
        if kind not in algebra.operators:
            raise FormulaError(f"{ast.unparse(node)} cannot be used in this kind of check")
        return algebra.operators[kind]

    match node:
        case ast.BinOp(left, op, right):
            return operator(op)(walk(left), walk(right))
        case ast.UnaryOp(op, operand):
            return operator(op)(walk(operand))
        case ast.BoolOp(op, values):
            return reduce(operator(op), map(walk, values))
        case ast.Compare(left, ops, rest):
            sides = [walk(side) for side in (left, *rest)]
            steps = zip(ops, sides, sides[1:], strict=False)
            return reduce(operator(ast.And), (operator(op)(a, b) for op, a, b in steps))
        case ast.IfExp(test, body, orelse):
            return walk(body if as_printed(walk(test)) else orelse)
        case ast.List(items) | ast.Tuple(items):
            return operator(ast.List)([walk(item) for item in items])
    raise FormulaError(f"{ast.unparse(node)} has no value here")


def _compute(node: ast.expr, names: Names, algebra: Algebra) -> Value:
    """Evaluate a node that is neither a name nor a constant, without consulting the cache."""
    if isinstance(node, ast.Attribute | ast.Subscript):
        return _select(node, names, algebra)
    if isinstance(node, ast.Call):
        return _call(node, names, algebra)
    return _operate(node, names, algebra)


def _is_long(value: object) -> bool:
    """Tell whether a value is a table, or an array so large that results from it are cached."""
    return isinstance(value, TableValue) or (
        isinstance(value, np.ndarray) and value.size > _CACHED_ABOVE
    )


def _cache_key(value: object) -> Hashable:
    """Return what stands for an input in the cache: a float's or text's content, or else its `id`.

    Exact cells that are printed alike are alike, but each rounded one is its own unknown.
    """
    if isinstance(value, float | str):
        return value, getattr(value, "printed", None), getattr(value, "marks", None)
    return id(value)


def _compute_cached(node: ast.expr, names: Names, algebra: Algebra, trace: BranchTrace) -> Value:
    """Evaluate a node, reusing an earlier row's result if it reads the same long inputs."""
    inputs = list(map(names.get, names_in(node)))
    if not any(map(_is_long, inputs)):
        return _compute(node, names, algebra)
    key = (node, *map(_cache_key, inputs))
    if cached := trace.workspace.remembered.get(key):
        return cached[0]
    asked, value = trace.asked, _compute(node, names, algebra)
    if trace.asked == asked:  # Or else it turns on a test that may go the other way next time.
        trace.workspace.remember(key, value, inputs, getattr(value, "size", 1))
    return value


def _walk(node: ast.expr, names: Names, algebra: Algebra) -> Value:
    """Return the value of any node of a formula's tree, in this algebra."""
    if isinstance(node, ast.Name):
        if node.id == "pi" and "pi" not in names:
            return algebra.constant(np.pi)
        return _look_up(names, node.id, "name")
    if isinstance(node, ast.Constant):
        return algebra.constant(node.value) if isinstance(node.value, int | float) else node.value
    spend(_STEPS_PER_NODE)
    if not isinstance(node, ast.Attribute) and (trace := current_trace()):
        return _compute_cached(node, names, algebra, trace)
    return _compute(node, names, algebra)


def evaluate(formula: Formula | ast.expr, names: Names, algebra: Algebra) -> Value:
    """Return the value of a formula in an algebra, given the values of its names.

    On numbers, the value is NaN outside a function's domain. Whatever cannot be computed at all
    raises `FormulaError`.
    """
    tree = formula.tree if isinstance(formula, Formula) else formula
    try:
        with np.errstate(all="ignore"), charged_to():
            return _walk(tree, names, algebra)
    except FormulaError:
        raise
    except RecursionError:
        raise FormulaError(f'"{ast.unparse(tree)[:80]}" nests too many equations') from None
    except (TypeError, ValueError, LookupError, ArithmeticError, NotImplementedError) as error:
        raise FormulaError(f'"{ast.unparse(tree)[:80]}" cannot be computed: {error}') from error


def is_true(condition: Formula, names: Names, algebra: Algebra) -> bool:
    """Tell whether a condition holds for the printed values, refusing an array of answers."""
    value = np.asarray(as_printed(evaluate(condition, names, algebra)))
    if value.size != 1:
        raise FormulaError(
            f'"{condition.text[:80]}" gives {value.size} answers, where one is needed'
        )
    return bool(value.item())


def with_let(names: Names, let: Mapping[str, Formula], algebra: Algebra) -> Names:
    """Extend the names by a `let:` block, in which each formula may use those before it."""
    if not let:
        return names
    defined: dict[str, Value] = {}
    scope = chain(defined, names)
    with charged_to():
        for name, formula in let.items():
            defined[name] = evaluate(formula, scope, algebra)
    return scope


def with_functions(names: Names, definitions: Definitions, algebra: Algebra) -> Names:
    """Extend the names by functions that are written as formulas, such as a spec's equations.

    Each body sees its own inputs, the given names and the other functions.
    """

    def function(inputs: Sequence[str], body: Formula) -> Callable[..., Value]:
        """Turn a formula into a function that takes its inputs in order."""

        def call(*arguments: Value) -> Value:
            """Evaluate the body with its inputs bound to these arguments."""
            bound = dict(zip(inputs, arguments, strict=True))
            return _walk(body.tree, chain(bound, scope), algebra)

        return call

    scope = chain({f"{name}()": function(*parts) for name, parts in definitions.items()}, names)
    return scope
