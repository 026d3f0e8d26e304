"""Parses a formula into a tree of permitted nodes. Nothing is ever executed as Python.

A formula is an expression in a small subset of Python's syntax. A *check* is a formula that
compares, such as `a <= b and c == d`. The errors that any formula can raise are defined here, and
so is the kind of registry that holds the functions which formulas call.
"""

import ast
import math
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, TypeAlias, TypeVar

from pydantic_core import core_schema

from hipot.parsing import parse

Value: TypeAlias = Any
"""What a formula or a part of it gives: a number, an array, text, a table, a row or a dimension.

The language has no static types. Each operator and function checks its arguments when it runs.
"""

MAX_LENGTH = 2000
MAX_DEPTH = 60

_PERMITTED = (
    *(ast.Constant, ast.Name, ast.Load, ast.List, ast.Tuple, ast.Call, ast.keyword, ast.IfExp),
    *(ast.Attribute, ast.Subscript, ast.Slice),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.MatMult),
    *(ast.UnaryOp, ast.USub, ast.UAdd, ast.Not, ast.BoolOp, ast.And, ast.Or),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
_COUNT_TESTS = ("grim", "attainable")
MARK_TESTS = ("bold", "underlined", "marked")
TRUE = ast.Constant(1)
"""The right side of a part of a check that is a test by itself, such as `bold(x)`."""
_ARITHMETIC: dict[type, Callable[..., float]] = {
    ast.Add: float.__add__,
    ast.Sub: float.__sub__,
    ast.Mult: float.__mul__,
    ast.Div: float.__truediv__,
    ast.Pow: math.pow,
}


class FormulaError(ValueError):
    """A formula is not permitted, or makes no sense for the values it was given."""

    path: tuple[str | int, ...] = ()
    """The part of the spec that is at fault, where that is not the formula."""


class NotAFormula(FormulaError):
    """Text that cannot be parsed, most often because it is written as a paper typesets it."""

    def __init__(self, text: str, remedy: str = "") -> None:
        """Word the error with this remedy, or else with one that is guessed from the text."""
        super().__init__(f'"{text[:80]}" is not a formula. {remedy or _likely_remedy(text)}')
        self.text = text


class NotANumber(FormulaError):
    """A cell holds text where a formula needs a number, which is usually a slip of typing."""

    def __init__(self, cell: str, column: str, path: tuple[str | int, ...] = ()) -> None:
        super().__init__(
            f'"{cell[:40]}" in column "{column}" is not a number. '
            "Write it like 79.06 or 1.2e-9, or as - if it is blank"
        )
        self.path = path


class PercentForShare(FormulaError):
    """A function that takes a share of 1 was given a percentage, so its check is `untestable`."""

    def __init__(self, printed: str) -> None:
        super().__init__(f"{printed} looks like a percentage, not a share of 1. Divide it by 100")
        self.printed = printed


def _likely_remedy(text: str) -> str:
    """Return advice for text that does not parse, from the commonest mistake that it shows."""
    if "=" in text and not re.search(r"[=<>!]=", text):
        return "Write an equality as =="
    if sign := re.search(r"[^\w\x00-\x7f]|[\u00b2\u00b3\\%]", text):
        return f'Write "{sign[0]}" with the signs + - * / ** <= >='
    if text.count("(") != text.count(")"):
        return "Its brackets do not match. Inside { } or [ ], quote a formula that holds a comma"
    return "Write each product with *, and decimals with a point"


def _called_name(node: ast.AST) -> str:
    """Return the name of the function that a node calls, or "" if the node is no such call."""
    return getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""


def _check_call(node: ast.Call) -> None:
    """Refuse a call of anything but a plain name, and any misuse of named arguments or `recur`."""
    if not isinstance(node.func, ast.Name):
        raise FormulaError("only a function of the formula language or an equation can be called")
    named = [given.arg for given in node.keywords]
    if named and (node.func.id != "attainable" or None in named):
        raise FormulaError("arguments are given in order, without names")
    if len(set(named)) < len(named):
        raise FormulaError("a score is named twice")
    if node.func.id == "recur" and not (node.args and isinstance(node.args[0], ast.Name)):
        raise FormulaError("recur() takes the name of an equation first")


def _check_node(node: ast.AST) -> None:
    """Refuse a node that is not part of the formula language, without looking at its children."""
    if isinstance(node, ast.BitXor):
        raise FormulaError("write a power as **, not ^")
    if not isinstance(node, _PERMITTED):
        raise FormulaError(f"{type(node).__name__} is not part of the formula language")
    if isinstance(node, ast.Call):
        _check_call(node)
    name = getattr(node, "id", None) or getattr(node, "attr", "")
    if name.startswith("_"):
        raise FormulaError(f'"{name}" is not a name that a formula may use')
    if isinstance(node, ast.Constant) and type(node.value) not in (int, float, str):
        raise FormulaError(f"{node.value!r} is neither a number nor text")


def _check_tree(node: ast.AST, depth: int) -> float | None:
    """Refuse a tree that is too deep, holds a forbidden node, or has constants that overflow.

    The result is the tree's value if it is plain arithmetic on constants, and otherwise None.
    """
    if depth > MAX_DEPTH:
        raise FormulaError(f"nested deeper than the limit of {MAX_DEPTH} levels")
    _check_node(node)
    parts = [_check_tree(child, depth + 1) for child in ast.iter_child_nodes(node)]
    value = None
    try:
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
            value = float(node.value)
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and parts[1]:
            value = -parts[1]
        elif isinstance(node, ast.BinOp) and None not in parts[::2]:
            value = _ARITHMETIC[type(node.op)](*parts[::2])
    except OverflowError:
        value = math.inf
    except (ZeroDivisionError, ValueError, KeyError):
        raise FormulaError(f"{ast.unparse(node)} has no value") from None
    if value is not None and not math.isfinite(value):
        raise FormulaError(f"{ast.unparse(node)[:60]} is too large: the limit is 1e308")
    return value


def _functions_called(nodes: list[ast.AST]) -> list[tuple[ast.expr, int]]:
    """List each function that these nodes call, directly or by `recur`, with its argument count."""
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    stepped = [(c.args[0], len(c.args) - 1) for c in calls if _called_name(c) == "recur"]
    return [(call.func, len(call.args)) for call in calls] + stepped


@lru_cache(maxsize=65536)
def names_in(tree: ast.expr) -> list[str]:
    """List the names that a tree looks up, once each and from left to right.

    A function stands as `name()`, so `sqrt(x) + x` gives `["sqrt()", "x"]`.
    """
    nodes = list(ast.walk(tree))
    called = {function for function, _ in _functions_called(nodes)}
    in_order = sorted((n for n in nodes if isinstance(n, ast.Name)), key=lambda n: n.col_offset)
    return list(dict.fromkeys(f"{n.id}()" if n in called else n.id for n in in_order))


def _is_test(part: ast.expr) -> bool:
    """Tell whether a part of a check is true or false with no comparison, as `bold(x)` is."""
    if isinstance(part, ast.UnaryOp) and isinstance(part.op, ast.Not):
        return _called_name(part.operand) in (*MARK_TESTS, "defined")
    return _called_name(part) in (*_COUNT_TESTS, *MARK_TESTS, "defined")


@dataclass(frozen=True)
class Formula:
    """An expression in a small subset of Python's syntax, with its text and its parsed tree."""

    text: str
    tree: ast.expr = field(compare=False, repr=False)

    @classmethod
    @lru_cache(maxsize=4096)
    def parse(cls, text: str) -> "Formula":
        """Parse text as a formula, raising `FormulaError` if it is malformed or not permitted."""
        text = " ".join(text.split())
        if len(text) > MAX_LENGTH:
            raise FormulaError(f"the formula is longer than the limit of {MAX_LENGTH} characters")
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = parse(text, mode="eval").body
            _check_tree(tree, 0)
        except FormulaError as error:
            raise FormulaError(f'"{text[:80]}" is refused: {error}') from None
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise NotAFormula(text) from None
        return cls(text, tree)

    @classmethod
    def of(cls, tree: ast.expr) -> "Formula":
        """Wrap a part of an already permitted tree as a formula of its own."""
        return cls(ast.unparse(tree), tree)

    @cached_property
    def names(self) -> list[str]:
        """The variables that the formula reads, from left to right, without its functions."""
        return [name for name in names_in(self.tree) if not name.endswith("()")]

    @cached_property
    def calls(self) -> list[tuple[str, int]]:
        """The name and the number of arguments of each function call in the formula."""
        return [
            (ast.unparse(name), count)
            for name, count in _functions_called(list(ast.walk(self.tree)))
        ]

    def relations(self) -> Iterator[tuple[ast.expr, ast.cmpop, ast.expr]]:
        """Yield each comparison of a check as its left side, its operator and its right side.

        `a <= b <= c and d == e` has three. A test such as `bold(x)` is compared with `TRUE`. A
        formula of any other shape raises `FormulaError`.
        """
        tree = self.tree
        parts = [tree]
        if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
            parts = tree.values
        for part in parts:
            if _is_test(part):
                yield part, ast.Eq(), TRUE
                continue
            if not isinstance(part, ast.Compare) or ast.NotEq in map(type, part.ops):
                raise FormulaError(
                    f'"{self.text[:80]}" must compare with ==, <, <=, > or >=, joined by "and"'
                )
            sides = [part.left, *part.comparators]
            yield from zip(sides, part.ops, sides[1:], strict=False)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        """Tell pydantic to parse a formula from text, and to write it back as text."""
        return core_schema.no_info_wrap_validator_function(
            lambda value, as_text: value if isinstance(value, cls) else cls.parse(as_text(value)),
            core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda f: f.text),
        )


Function = TypeVar("Function", bound=Callable[..., Value])


class FunctionRegistry(dict[str, Callable[..., Value]]):
    """Functions by the names that formulas call them by, in the order of their definitions."""

    def add(self, function: Function) -> Function:
        """Enter a function under its own name; `sum_` is entered as `sum`.

        A spec's calls are checked against its signature, and `hipot names` prints the first
        paragraph of its docstring.
        """
        self[function.__name__.removesuffix("_")] = function
        return function
