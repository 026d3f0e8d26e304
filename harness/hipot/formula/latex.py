"""Typesets a formula as LaTeX, in the order in which it was written and with no simplifying.

A spec may give its own LaTeX for a symbol. That goes into reports, so `math_only` checks it first.
"""

import ast
import re
from collections.abc import Mapping
from itertools import accumulate

from hipot.formula.syntax import Formula
from hipot.word_lists import word_lists

_GREEK = word_lists("formula")["greek_letter"].words
_MATH = {*_GREEK, *word_lists("formula")["math_command"].words}
_NOT_MATH = re.compile(r"[$`#&%@\x00-\x1f\\]|<[\w/!?]|\]\s*[(\[:]|://|www\.")
MAX_SYMBOL = 200
_SUM, _PRODUCT, _POWER, _ATOM = range(4)
"""The precedences, from the loosest to the tightest."""
_FORMS = {
    "abs": r"\left|{0}\right|",
    "sqrt": r"\sqrt{{{0}}}",
    "exp": r"\exp\left({0}\right)",
    "ln": r"\ln\left({0}\right)",
    "log10": r"\log_{{10}}\left({0}\right)",
    "tanh": r"\tanh\left({0}\right)",
    "sigmoid": r"\sigma\left({0}\right)",
    "sum": r"\sum_i\left({0}\right)",
    "mean": r"\frac{{1}}{{N}}\sum_{{i=1}}^{{N}} {0}",
    "transpose": r"{0}^{{\top}}",
    "diff": r"\frac{{d}}{{d{1}}} {0}",
    "integral": r"\int_{{{2}}}^{{{3}}} {0} \, d{1}",
}
_OPERATORS: dict[type, tuple[str, int]] = {
    ast.Add: ("+", _SUM),
    ast.Sub: ("-", _SUM),
    ast.Mult: (r"\cdot", _PRODUCT),
    ast.MatMult: (r"\,", _PRODUCT),
}


def math_only(latex: str) -> str:
    """Pass on a symbol's LaTeX, or raise `ValueError` for a link, markup or an unknown macro."""
    commands = re.findall(r"\\([A-Za-z]+)", latex)
    rest = re.sub(r"\\(?:[A-Za-z]+|[,;:! {}|%_])", "x", latex)
    depths = list(accumulate((character == "{") - (character == "}") for character in f"x{rest}"))
    if unknown := [name for name in commands if name not in _MATH]:
        raise ValueError(f"a symbol takes only the LaTeX of math, not \\{unknown[0][:40]}")
    if markup := _NOT_MATH.search(rest):
        raise ValueError(f"a symbol takes only the LaTeX of math, not {markup[0]!r}")
    if min(depths) < 0 or depths[-1] or len(latex) > MAX_SYMBOL:
        raise ValueError(f"a symbol has matching braces and at most {MAX_SYMBOL} characters")
    return latex


def _word(text: str) -> str:
    """Typeset one word of a name: as a Greek letter, an italic letter or upright text."""
    if text in _GREEK:
        return f"\\{text}"
    letters = re.sub(r"[^\w ]|_", " ", text)
    return letters if len(letters) < 2 or letters.isdigit() else rf"\mathrm{{{letters}}}"


def name_to_latex(name: str) -> str:
    """Typeset a variable from its spelling: `sigma_0` is a Greek letter with a subscript."""
    stem, _, subscript = name.partition("_")
    return f"{_word(stem)}_{{{_word(subscript)}}}" if subscript else _word(stem)


class _LatexWriter:
    """Turns the nodes of a formula into LaTeX. `symbols` gives the LaTeX of some of its names."""

    def __init__(self, symbols: Mapping[str, str]) -> None:
        self.symbols = symbols

    def bracketed(self, node: ast.expr, level: int = _SUM) -> str:
        """Typeset a node, in brackets if it binds more loosely than the precedence `level`."""
        text, precedence = self.node(node)
        return text if precedence >= level else rf"\left({text}\right)"

    def binary(self, left: ast.expr, op: ast.operator, right: ast.expr) -> tuple[str, int]:
        """Return the LaTeX and the precedence of an arithmetic operator with its two operands."""
        if isinstance(op, ast.Div):
            return rf"\frac{{{self.bracketed(left)}}}{{{self.bracketed(right)}}}", _POWER
        if isinstance(op, ast.Pow):
            return f"{{{self.bracketed(left, _ATOM)}}}^{{{self.bracketed(right)}}}", _POWER
        sign, level = _OPERATORS[type(op)]
        return f"{self.bracketed(left, level)} {sign} {self.bracketed(right, _PRODUCT)}", level

    def call(self, name: str, arguments: list[ast.expr]) -> tuple[str, int]:
        """Return the LaTeX and the precedence of a call, in its usual notation if it has one."""
        loose = name in ("mean", "diff", "integral", "transpose")
        parts = [self.bracketed(argument, _PRODUCT if loose else _SUM) for argument in arguments]
        if name == "concat":
            return rf"\left[{', '.join(parts)}\right]", _ATOM
        if name == "shift":
            return f"{{{parts[0]}}}_{{t{'' if parts[1][0] == '-' else '+'}{parts[1]}}}", _ATOM
        if name in _FORMS:
            return _FORMS[name].format(*parts, "", "", ""), _PRODUCT if loose else _ATOM
        symbol = self.symbols.get(name, name_to_latex(name)).removesuffix("(t)")
        return rf"{symbol}\left({', '.join(parts)}\right)", _ATOM

    def node(self, node: ast.expr) -> tuple[str, int]:
        """Return the LaTeX and the precedence of any node. What has no notation is set as text."""
        match node:
            case ast.Constant(int() | float() as number):
                digits, _, power = f"{number:.12g}".partition("e")
                return (
                    (rf"{digits} \times 10^{{{int(power)}}}", _PRODUCT)
                    if power
                    else (digits, _ATOM)
                )
            case ast.Name(name):
                return self.symbols.get(name, name_to_latex(name)), _ATOM
            case ast.UnaryOp(ast.USub(), operand):
                return f"-{self.bracketed(operand, _PRODUCT)}", _SUM
            case ast.BinOp(left, op, right):
                return self.binary(left, op, right)
            case ast.Call(ast.Name(name), arguments):
                return self.call(name, arguments)
            case ast.List(items):
                return rf"\left[{', '.join(map(self.bracketed, items))}\right]", _ATOM
            case ast.Subscript(value, ast.Constant(int() as index)):
                return f"{{{self.bracketed(value, _ATOM)}}}_{{{index + 1}}}", _ATOM
        words = re.sub(r"[^\w .,()\[\]<>=+*/-]|_", " ", ast.unparse(node))
        words = re.sub(r"(?<=<)(?=[\w/])|(?<=\])(?=[(\[])|(?<=www)(?=\.)", " ", words)  # No markup.
        return rf"\text{{{words}}}", _SUM


def to_latex(formula: Formula, symbols: Mapping[str, str]) -> str:
    """Typeset a formula as LaTeX math.

    `symbols` gives the LaTeX of the names that should not be typeset from their spelling.
    """
    return _LatexWriter(symbols).bracketed(formula.tree)
