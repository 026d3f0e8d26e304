"""Writes a failing input as Python that calls the graded code, and needs nothing of hipot."""

import ast
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hipot.checks.cases import Case
from hipot.conformance.subject import Call
from hipot.formula.syntax import Formula
from hipot.trials.target import Target
from oilpaper.lookahead import LookAhead

_WIDTH = 92
_LONG = 100
_NUMPY = {"steps": "np.arange", "sin": "np.sin", "cos": "np.cos", "pi": "np.pi"}


def assignment(name: str, value: Any) -> str:
    """Every digit is kept, so the snippet passes exactly what was tested."""
    text = repr(np.asarray(value).tolist())
    if not np.ndim(value):
        return f"{name} = {text}"
    text = re.sub(r"\b(nan|inf)\b", r"np.\1", text)
    line = f"{name} = np.array({text})"
    return textwrap.fill(line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def program(target: Target, lines: Iterable[str]) -> str:
    """`lines` after the imports that they need. They call the code as `F`."""
    head = ["import numpy as np"]
    if target.folder not in (None, Path()):
        head.append(f"import sys; sys.path.insert(0, {str(target.folder)!r})")
    if all(map(str.isidentifier, (*target.module.split("."), target.attribute))):
        head.append(f"from {target.module} import {target.attribute} as F")
    else:
        head.append("from importlib import import_module")
        head.append(f"F = import_module({target.module!r}).{target.attribute}")
    return "\n".join([*head, *lines]) + "\n"


def literal_calls(calls: Sequence[Call], *, changed_input: bool = False) -> list[str]:
    """Each distinct call, after assigning those arguments that differ from the last call's."""
    lines: list[str] = []
    assigned: dict[str, str] = {}
    for call in calls[-1:] if changed_input else calls:
        written = {name: assignment(name, value) for name, value in call.items()}
        if fresh := [line for name, line in written.items() if assigned.get(name) != line]:
            lines += [*fresh, f"print(F({', '.join(call)}))"]
        assigned = written
    return lines + ([f'print("afterwards:", {", ".join(assigned)})'] if changed_input else [])


def leak_calls(calls: Sequence[Call], leak: LookAhead, start: int) -> list[str]:
    """Return two calls of a pipeline that share their past, and yet give different forecasts."""
    tried, cut = [call["series"] for call in calls], leak.cut
    series = max(tried, key=lambda values: np.isnan(values).sum()) if leak.planted_gap else tried[0]
    changed = next(
        values
        for values in tried
        if np.array_equal(values[:cut], series[:cut], equal_nan=True) and values[cut] != series[cut]
    )
    return [
        assignment("series", series),
        assignment("future", changed[cut:]),
        f"changed = np.concatenate([series[:{cut}], future])",
        f"# Both are forecasts of sample {leak.position}, from the same past:",
        *(
            f"np.random.seed(0); print(np.squeeze([*F({name}, {start})])[{leak.position - start}])"
            for name in ("series", "changed")
        ),
    ]


def formula_calls(
    case: Case, function: str, inputs: Mapping[str, Any], calls: Sequence[Call]
) -> list[str] | None:
    """The same calls, where a formula builds a long argument from a few drawn numbers."""
    if case.aliases or all(np.size(value) < _LONG for call in calls for value in call.values()):
        return None
    arguments = [
        Formula.of(ast.List(node.args))
        for formula in (*case.test.let.values(), case.test.check)
        for node in ast.walk(formula.tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func) == function
    ]
    needed, lets = {name for formula in arguments for name in formula.names}, {}
    for name, formula in reversed(case.test.let.items()):
        if name in needed:
            needed |= set(formula.names)
            lets[name] = formula
    called = {name for formula in (*arguments, *lets.values()) for name, _ in formula.calls}
    if not (called | needed) <= {*_NUMPY, *inputs, *lets}:
        return None
    lines = [f"{name} = {formula.text}" for name, formula in reversed(lets.items())]
    lines += [f"print(F({formula.text[1:-1]}))" for formula in arguments]
    spelled = [re.sub(r"\w+", lambda word: _NUMPY.get(word[0], word[0]), line) for line in lines]
    return [*(assignment(name, inputs[name]) for name in inputs if name in needed), *spelled]
