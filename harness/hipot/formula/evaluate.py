"""Walks a formula's tree with the operations of one algebra."""

import ast
import math
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from hipot.errors import suggestion
from hipot.formula.arrays import as_printed, select
from hipot.formula.budget import allocate, charged_to, spend
from hipot.formula.syntax import Formula, FormulaError, names_in
from hipot.formula.terms import BranchTrace, current_trace, printed_as

Names = Mapping[str, Any]
"""Values by name. Functions stand under `name()`, so a column may share an equation's name."""
Definitions = Mapping[str, tuple[Sequence[str], Formula]]
"""Functions written as formulas: each one's inputs and body."""
_STEPS_PER_NODE = 3
_LONG = 16


class BlankKey(FormulaError):
    """A blank stands where a row's name or a position is needed."""

    def __init__(self) -> None:
        super().__init__("a blank names no row and no position")


@dataclass(frozen=True)
class Algebra:
    """What constants, operators and functions mean."""

    constant: Callable[[float], Any]
    operators: Mapping[type, Callable[..., Any]]
    functions: Mapping[str, Callable[..., Any]]
    at: Callable[[Any, Any], Any] = lambda value, _: value
    """What `f(x)` means where `f` is an input that varies with time."""


@dataclass(frozen=True)
class TableValue:
    """`table.column` is an array, and `table[key]` a row whose cells are `row.column`."""

    columns: Names
    rows: Names


def chain(*scopes: Names) -> Names:
    """The names of all scopes, the first having priority."""
    maps = (part for scope in scopes for part in getattr(scope, "maps", [scope]))
    return ChainMap(*maps)


def key_text(key: Any) -> str:
    if (printed := printed_as(key)) and not printed.step:  # A range or a bound.
        return printed.text
    return key if isinstance(key, str) else f"{float(as_printed(key)):.12g}"


def _member(owner: Any, name: str, kind: str) -> Any:
    if not isinstance(owner, Mapping):
        raise FormulaError(f'only a table or a row has a {kind} "{name}"')
    try:
        return owner[name]
    except KeyError:
        raise FormulaError(f'there is no {kind} "{name}".{suggestion(name, owner)}') from None


def _index(node: ast.expr | None, names: Names, algebra: Algebra) -> Any:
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


def _indexed(owner: Any, index: Any) -> Any:
    parts = index if isinstance(index, tuple) else (index,)
    lists = [part for part in parts if np.ndim(part) and part.dtype != bool]
    if lists:  # Only a list of positions can give more elements than the array has.
        taken = [axis for axis, part in enumerate(parts) if any(part is one for one in lists)]
        others = [size for axis, size in enumerate(np.shape(owner)) if axis not in taken]
        allocate(np.broadcast(*lists).size * math.prod(others))
    masked = isinstance(index, np.ndarray) and not lists and isinstance(owner, np.ndarray)
    result = select(owner, index) if masked else owner[index]
    if any(map(np.ndim, parts)) and not lists:
        allocate(np.size(result))
    return result


def _select(node: ast.Attribute | ast.Subscript, names: Names, algebra: Algebra) -> Any:
    owner = _walk(node.value, names, algebra)
    is_table = isinstance(owner, TableValue)
    if isinstance(node, ast.Attribute):
        return _member(owner.columns if is_table else owner, node.attr, "column")
    if is_table:
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        key = ", ".join(key_text(_walk(part, names, algebra)) for part in parts)
        if key not in owner.rows and "nan" in key.split(", "):
            raise BlankKey
        return _member(owner.rows, key, "row")
    return _indexed(owner, _index(node.slice, names, algebra))


def _call(node: ast.Call, names: Names, algebra: Algebra) -> Any:
    assert isinstance(node.func, ast.Name)
    name, written = node.func.id, node.args
    arguments = []
    if name == "recur":
        arguments, written = (
            [_member(names, f"{ast.unparse(written[0])}()", "equation")],
            written[1:],
        )
    arguments += [_walk(argument, names, algebra) for argument in written]
    if function := names.get(f"{name}()") or algebra.functions.get(name):
        named = {str(given.arg): _walk(given.value, names, algebra) for given in node.keywords}
        return function(*arguments, **named)
    if name not in names:
        raise FormulaError(f"{name}() cannot be used in this kind of check")
    return algebra.at(names[name], *arguments)


def _operate(node: ast.expr, names: Names, algebra: Algebra) -> Any:
    def walk(child: ast.expr) -> Any:
        return _walk(child, names, algebra)

    def operator(kind: ast.AST | type) -> Callable[..., Any]:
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


def _compute(node: ast.expr, names: Names, algebra: Algebra) -> Any:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return _select(node, names, algebra)
    if isinstance(node, ast.Call):
        return _call(node, names, algebra)
    return _operate(node, names, algebra)


def _is_long(value: Any) -> bool:
    return isinstance(value, TableValue) or (isinstance(value, np.ndarray) and value.size > _LONG)


def _identity(value: Any) -> Any:
    """Exact cells that are printed alike are alike, but each rounded one is its own unknown."""
    if isinstance(value, float | str):
        return value, getattr(value, "printed", None), getattr(value, "marks", None)
    return id(value)


def _remembered(node: ast.expr, names: Names, algebra: Algebra, trace: BranchTrace) -> Any:
    """A part that reads a whole column is computed once for each set of inputs, not of rows."""
    inputs = list(map(names.get, names_in(node)))
    if not any(map(_is_long, inputs)):
        return _compute(node, names, algebra)
    key = (node, *map(_identity, inputs))
    if found := trace.workspace.remembered.get(key):
        return found[0]
    asked, value = trace.asked, _compute(node, names, algebra)
    if trace.asked == asked:  # Or else it turns on a test that may go the other way next time.
        trace.workspace.remember(key, value, inputs, getattr(value, "size", 1))
    return value


def _walk(node: ast.expr, names: Names, algebra: Algebra) -> Any:
    if isinstance(node, ast.Name):
        if node.id == "pi" and "pi" not in names:
            return algebra.constant(np.pi)
        return _member(names, node.id, "name")
    if isinstance(node, ast.Constant):
        return algebra.constant(node.value) if isinstance(node.value, int | float) else node.value
    spend(_STEPS_PER_NODE)
    if not isinstance(node, ast.Attribute) and (trace := current_trace()):
        return _remembered(node, names, algebra, trace)
    return _compute(node, names, algebra)


def evaluate(formula: Formula | ast.expr, names: Names, algebra: Algebra) -> Any:
    """The value of a formula. Outside a function's domain that value is NaN."""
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
    value = np.asarray(as_printed(evaluate(condition, names, algebra)))
    if value.size != 1:
        raise FormulaError(
            f'"{condition.text[:80]}" gives {value.size} answers, where one is needed'
        )
    return bool(value.item())


def with_let(names: Names, let: Mapping[str, Formula], algebra: Algebra) -> Names:
    """`names`, and each definition of a `let:` block in turn."""
    if not let:
        return names
    defined: dict[str, Any] = {}
    scope = chain(defined, names)
    with charged_to():
        for name, formula in let.items():
            defined[name] = evaluate(formula, scope, algebra)
    return scope


def with_functions(names: Names, definitions: Definitions, algebra: Algebra) -> Names:
    """`names`, and functions that see them and each other."""

    def function(inputs: Sequence[str], body: Formula) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            return _walk(
                body.tree, chain(dict(zip(inputs, arguments, strict=True)), scope), algebra
            )

        return call

    scope = chain({f"{name}()": function(*parts) for name, parts in definitions.items()}, names)
    return scope
