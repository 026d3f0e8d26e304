"""Walks a formula's tree with the operations of one algebra."""

import ast
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from hipot.errors import suggestion
from hipot.spec.formula.syntax import Formula, FormulaError

Names = Mapping[str, Any]
"""Values by name. Functions stand under `name()`, so a column may share an equation's name."""
Definitions = Mapping[str, tuple[Sequence[str], Formula]]
"""Functions written as formulas: each one's inputs and body."""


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
    return ChainMap(*scopes)  # type: ignore[arg-type]  # it is never written to


def key_text(key: Any) -> str:
    return key if isinstance(key, str) else f"{float(key):.12g}"


def _member(owner: Any, name: str, kind: str) -> Any:
    if not isinstance(owner, Mapping):
        raise FormulaError(f'only a table or a row has a {kind} "{name}"')
    if name not in owner:
        raise FormulaError(f'there is no {kind} "{name}".{suggestion(name, owner)}')
    return owner[name]


def _index(node: ast.expr | None, names: Names, algebra: Algebra) -> Any:
    if node is None:
        return None
    if isinstance(node, ast.Slice):
        return slice(
            *(_index(part, names, algebra) for part in (node.lower, node.upper, node.step))
        )
    if isinstance(node, ast.Tuple):
        return tuple(_index(part, names, algebra) for part in node.elts)
    index = np.asarray(_walk(node, names, algebra))
    return index if index.dtype == bool else index.astype(int)[()]


def _select(node: ast.Attribute | ast.Subscript, names: Names, algebra: Algebra) -> Any:
    owner = _walk(node.value, names, algebra)
    is_table = isinstance(owner, TableValue)
    if isinstance(node, ast.Attribute):
        return _member(owner.columns if is_table else owner, node.attr, "column")
    if is_table:
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        key = ", ".join(key_text(_walk(part, names, algebra)) for part in parts)
        return _member(owner.rows, key, "row")
    return owner[_index(node.slice, names, algebra)]


def _call(node: ast.Call, names: Names, algebra: Algebra) -> Any:
    name = ast.unparse(node.func)
    arguments = [_walk(argument, names, algebra) for argument in node.args]
    if name in algebra.functions:
        return algebra.functions[name](*arguments)
    if f"{name}()" in names:
        return names[f"{name}()"](*arguments)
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
            return walk(body if walk(test) else orelse)
        case ast.List(items) | ast.Tuple(items):
            return operator(ast.List)([walk(item) for item in items])
    raise FormulaError(f"{ast.unparse(node)} has no value here")


def _walk(node: ast.expr, names: Names, algebra: Algebra) -> Any:
    match node:
        case ast.Constant(int() | float() as number):
            return algebra.constant(number)
        case ast.Constant(text):
            return text
        case ast.Name(name):
            if name == "pi" and name not in names:
                return algebra.constant(np.pi)
            return _member(names, name, "name")
        case ast.Attribute() | ast.Subscript():
            return _select(node, names, algebra)
        case ast.Call():
            return _call(node, names, algebra)
    return _operate(node, names, algebra)


def evaluate(formula: Formula | ast.expr, names: Names, algebra: Algebra) -> Any:
    """The value of a formula. Outside a function's domain that value is NaN."""
    tree = formula.tree if isinstance(formula, Formula) else formula
    try:
        with np.errstate(all="ignore"):
            return _walk(tree, names, algebra)
    except FormulaError:
        raise
    except (TypeError, ValueError, LookupError, ArithmeticError, NotImplementedError) as error:
        raise FormulaError(f'"{ast.unparse(tree)[:80]}" cannot be computed: {error}') from error


def is_true(condition: Formula, names: Names, algebra: Algebra) -> bool:
    value = np.asarray(evaluate(condition, names, algebra))
    if value.size != 1:
        raise FormulaError(
            f'"{condition.text[:80]}" gives {value.size} answers, where one is needed'
        )
    return bool(value.item())


def with_let(names: Names, let: Mapping[str, Formula], algebra: Algebra) -> Names:
    """`names`, and each definition of a `let:` block in turn."""
    defined: dict[str, Any] = {}
    scope = chain(defined, names)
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
