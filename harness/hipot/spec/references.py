"""Checks at load that every name in a spec refers to something."""

import ast
import inspect
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from hipot.errors import suggestion
from hipot.formula.budget import MAX_VERDICTS
from hipot.formula.functions import FUNCTIONS, RESERVED
from hipot.formula.numeric import formulas_in
from hipot.formula.syntax import Formula, FormulaError, NotANumber
from hipot.implementations import CALLABLE
from hipot.spec.claims import (
    BaseClaim,
    Finding,
    MeasuredClaim,
    OrderingClaim,
    PrintedClaim,
    RelationClaim,
    RerunClaim,
    UniqueClaim,
    selectors,
)
from hipot.spec.equations import Equation, WithDrawnInputs
from hipot.spec.schema import Spec
from hipot.spec.scope import face_value

MAX_EXPANSION = 10_000
_CALCULUS = ("diff", "integral")
_OTHER_NAMES = {
    "log": "ln for the natural logarithm, or log10",
    "pow": "a power as x ** y",
    "sd": "std",
    "stdev": "std",
    "len": "count",
    "avg": "mean",
    "average": "mean",
}
KeyPath = tuple[str | int, ...]


def _takes(function: str, count: int) -> bool:
    try:
        inspect.signature(FUNCTIONS[function]).bind(*range(count))
    except TypeError:
        return False
    return True


def _in_arithmetic(formula: Formula, equations: Collection[str]) -> Iterator[str]:
    """The names that must be numbers, whichever way the formula is evaluated."""
    nodes = list(ast.walk(formula.tree))
    for node in () if any(isinstance(node, ast.IfExp) for node in nodes) else nodes:
        operands: Sequence[ast.expr] = ()
        if isinstance(node, ast.BinOp):
            operands = (node.left, node.right)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in equations:
            operands = node.args
        elif isinstance(node, ast.Compare):
            sides = (node.left, *node.comparators)
            computed = any(isinstance(side, ast.BinOp | ast.Call) for side in sides)
            operands = sides if computed or type(node.ops[0]) not in (ast.Eq, ast.NotEq) else ()
        yield from (operand.id for operand in operands if isinstance(operand, ast.Name))


class _Checker:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.constants = {"pi", *spec.numbers, *spec.assumptions}
        self.globals = {*self.constants, *spec.tables, *spec.datasets}
        self.problems: list[str] = []

    def problem(self, path: KeyPath, message: str) -> None:
        self.problems.append(f"{self.spec.place(*path)}: {message}")

    def known(self, path: KeyPath, kind: str, names: Iterable[str], known: Collection[str]) -> bool:
        unknown = [name for name in names if name not in known]
        for name in unknown:
            self.problem(path, f'there is no {kind} "{name}".{suggestion(name, known)}')
        return not unknown

    def formula(
        self,
        path: KeyPath,
        formula: Formula | None,
        names: Collection[str],
        *,
        callables: Collection[str] = (),
        subject: str = "the formula",
        lacking: str = "is not defined",
        suggest: bool = True,
    ) -> None:
        if formula is None:
            return
        for name in formula.names:
            if name not in names:
                hint = suggestion(name, names) if suggest else ""
                self.problem(path, f'{subject} uses "{name}", which {lacking}.{hint}')
        self.calls(path, formula, names, callables)
        for node in ast.walk(formula.tree):
            if isinstance(node, ast.Attribute):
                owner = node.value.value if isinstance(node.value, ast.Subscript) else node.value
                if table := self.spec.tables.get(getattr(owner, "id", "")):
                    self.known(path, "column", [node.attr], table.columns)

    def calls(
        self, path: KeyPath, formula: Formula, names: Collection[str], callables: Collection[str]
    ) -> None:
        equations = self.spec.equations
        functions = {*FUNCTIONS, *equations, *callables}
        for name, count in formula.calls:
            if name not in functions and name in names:
                self.problem(
                    path, f'"{name}" is not a function. Write a product as {name} * (...).'
                )
            elif name not in functions and name in _OTHER_NAMES:
                self.problem(path, f'there is no function "{name}". Write {_OTHER_NAMES[name]}.')
            else:
                self.known(path, "function or equation", [name], functions)
            built_in = name in FUNCTIONS and name not in callables and name not in equations
            if built_in and not _takes(name, count):
                self.problem(path, f"{name}() does not take {count} argument(s).")
            if name in equations and name not in callables and count != len(equations[name].inputs):
                inputs = ", ".join(equations[name].inputs)
                self.problem(path, f"{name}({inputs}) is given {count} argument(s).")

    def let(
        self,
        path: KeyPath,
        let: Mapping[str, Formula],
        names: set[str],
        callables: Collection[str] = (),
    ) -> set[str]:
        for name, formula in let.items():
            self.formula((*path, "let", name), formula, names, callables=callables)
            names = {*names, name}
        return names

    def drawable(self, path: KeyPath, part: WithDrawnInputs) -> None:
        for name, given in part.inputs.items():
            if not (given.range or given.choices or given.signal):
                self.problem((*path, "inputs", name), f'"{name}" needs a range, to be drawn from.')

    def equation(self, name: str, equation: Equation) -> None:
        path: KeyPath = ("equations", name)
        names = {*equation.inputs, *self.constants}
        calculus = {*_CALCULUS, *(key for key, given in equation.inputs.items() if given.varies)}
        if name in RESERVED or name in _CALCULUS:
            self.problem(path, f'"{name}" is a function of the formula language; rename it.')
        for key in ("formula", "meant"):
            form, lacking = getattr(equation, key), 'is not among its "inputs"'
            self.formula((*path, key), form, names, callables=calculus, lacking=lacking)
        for index, check in enumerate(equation.must):
            self.formula((*path, "must", index), check, self.globals)
        if derivation := equation.follows_from:
            symbols = {*names, *derivation.inputs}
            self.formula((*path, "follows_from"), derivation.formula, symbols, callables=calculus)
        implementation, at = equation.implemented_by, (*path, "implemented_by")
        if implementation and isinstance(implementation.tree, ast.Name):
            self.known(at, "implementation", implementation.names, CALLABLE)
        else:
            self.formula(at, implementation, names, callables=CALLABLE)
        if implementation or equation.properties:
            self.drawable(path, equation)
        for index, declared in enumerate(equation.properties):
            at = (*path, "properties", index)
            self.known(at, "input", declared.inputs, equation.inputs)
            for formula in declared.formulas:
                self.formula(at, formula, {*names, "result"}, callables=CALLABLE)

    def expansion(self) -> None:
        """Equations that call each other must end, and soon."""
        equations = self.spec.equations
        calls = {
            name: [c for f in (e.formula, e.intended) for c, _ in f.calls if c in equations]
            for name, e in equations.items()
        }
        size: dict[str, int] = {}
        try:
            for name in TopologicalSorter(calls).static_order():
                size[name] = 1 + sum(size[called] for called in calls[name])
                if size[name] > MAX_EXPANSION:
                    self.problem(("equations", name), f'"{name}" nests too many equations.')
                    return
        except CycleError as error:
            cycle = error.args[1]
            self.problem(
                ("equations", cycle[0]), f"equations call in a circle: {', '.join(cycle)}."
            )

    def template(self, path: KeyPath, text: str, names: Collection[str]) -> None:
        try:
            for formula in formulas_in(text):
                self.formula(path, formula, names)
        except FormulaError as error:
            self.problem(path, f"{error}.")

    def claim(self, path: KeyPath, claim: BaseClaim) -> None:
        if isinstance(claim, RelationClaim | RerunClaim):
            self.row_formulas(path, claim)
        elif isinstance(claim, OrderingClaim):
            self.scores(path, claim, self.globals)
        elif isinstance(claim, UniqueClaim):
            tables = self.spec.tables
            for name in claim.tables if self.known(path, "table", claim.tables, tables) else ():
                self.known(path, "column", claim.same + claim.results, tables[name].columns)
        self.known((*path, "rests_on"), "assumption", claim.rests_on, self.spec.assumptions)

    def row_formulas(self, path: KeyPath, claim: RelationClaim | RerunClaim) -> None:
        """Check a claim whose formulas also see a row's columns, if it has `for_each`."""
        names, lacking, owner = set(self.globals), "is not defined", None
        if claim.for_each:
            if not self.known((*path, "for_each"), "table", [claim.for_each], self.spec.tables):
                return
            table = self.spec.tables[claim.for_each]
            names |= {*table.columns, "across"} if table.groups else {*table.columns}
            lacking = f'table "{claim.for_each}" lacks'
            if isinstance(claim, RerunClaim):
                self.known((*path, "columns"), "column", claim.columns, table.columns)
            elif claim.when is None:
                self.numeric_cells(claim.for_each, claim)
        elif isinstance(claim, RelationClaim) and (owner := self.table_meant(claim)):
            lacking = f'is a column of "{owner}": add "for_each: {owner}"'
        self.scores(path, claim, names)
        formulas = {"when": claim.when}
        if isinstance(claim, MeasuredClaim):
            names.update(claim.scores)
        if isinstance(claim, RelationClaim):
            names = self.let(path, claim.let, names)
            formulas["check"] = claim.check
        if isinstance(claim, PrintedClaim):
            formulas["meant"] = claim.meant
            self.known((*path, "solve_for"), "input", claim.solve_for or (), names)
        subject = f'claim "{claim.id}"'
        for key, formula in formulas.items():
            at = (*path, key)
            self.formula(at, formula, names, subject=subject, lacking=lacking, suggest=not owner)

    def finding(self, path: KeyPath, finding: Finding) -> None:
        self.scores(path, finding, self.globals)
        names = self.let(path, finding.let, {*self.globals, *finding.scores, *finding.range_names})
        self.formula((*path, "when"), finding.when, names, subject=f'claim "{finding.id}"')
        self.template((*path, "summary"), finding.plain_summary, names)
        spec = self.spec
        ids = {*spec.equations, *(item.id for item in (*spec.claims, *spec.findings))}
        guards = tuple(f"{name}-" for name in spec.experiments)
        named = (own.partition("/")[0] for own in finding.explains if not own.startswith(guards))
        self.known((*path, "explains"), "claim or finding", named, ids - {finding.id})
        if finding.chart:
            numbers = {*finding.scores, *finding.let}
            self.known((*path, "chart"), "score or let", finding.chart.bars, numbers)

    def numeric_cells(self, name: str, claim: RelationClaim) -> None:
        """A slip of typing in a column of numbers is named at its own line."""
        table = self.spec.tables[name]
        formulas = (claim.check, *claim.let.values())
        used = {column for f in formulas for column in _in_arithmetic(f, self.spec.equations)}
        for position, column in enumerate(table.columns):
            if column not in used or column in claim.let:
                continue
            cells = [face_value(row[position]) if position < len(row) else 0 for row in table.rows]
            texts = [(index, cell) for index, cell in enumerate(cells) if isinstance(cell, str)]
            mostly_numbers = sum(isinstance(c, float) and c == c for c in cells) >= len(texts)
            for index, cell in texts if mostly_numbers else ():
                self.problem(("tables", name, "rows", index), f"{NotANumber(cell, column)}.")

    def table_meant(self, claim: RelationClaim) -> str | None:
        """The table that has all the names which a claim without `for_each` lacks."""
        unknown = set(claim.check.names) - {
            *self.globals,
            *claim.let,
            *getattr(claim, "scores", ()),
        }
        tables = self.spec.tables.items()
        return next((name for name, t in tables if unknown and unknown <= set(t.columns)), None)

    def scores(self, path: KeyPath, claim: BaseClaim | Finding, names: Collection[str]) -> None:
        for selector in selectors(claim):
            if selector.experiment and "{" not in selector.experiment:
                self.known(
                    (*path, "scores"), "experiment", [selector.experiment], self.spec.experiments
                )
            for text in selector.picks.values():
                self.template((*path, "scores"), text, names)
        if isinstance(claim, OrderingClaim) and (claim.metrics or claim.by == "metric"):
            return
        own = selectors(claim)
        if isinstance(claim, RerunClaim) and not claim.scores.metric:
            own = list(claim.columns.values())
        if not all(selector.metric for selector in own):
            self.problem((*path, "scores"), 'these scores need a metric, such as "metric: rmse".')

    def tables(self) -> None:
        for name, table in self.spec.tables.items():
            self.known(("tables", name, "exact"), "column", table.exact, table.columns)
            self.distinct([(("tables", name, "columns"), column) for column in table.columns])
            remedy = "Write decimals with a point, and a blank as null."
            if table.text:
                remedy = "Put a tab, a | or two spaces between cells, and - for a blank."
            elif table.csv:
                remedy = "Quote any cell that holds the separator."
            for index, row in enumerate(table.rows):
                if len(row) != len(table.columns):
                    self.problem(
                        ("tables", name, "rows", index),
                        f"this row has {len(row)} cells for {len(table.columns)} columns "
                        f"({', '.join(table.columns)}). {remedy}",
                    )

    def size(self) -> None:
        verdicts = 0
        for index, claim in enumerate(self.spec.claims):
            table = self.spec.tables.get(getattr(claim, "for_each", None) or "")
            if (verdicts := verdicts + (len(table.rows) if table else 1)) > MAX_VERDICTS:
                self.problem(("claims", index), f"past the limit of {MAX_VERDICTS:,} verdicts.")
                return

    def distinct(self, named: list[tuple[KeyPath, str]]) -> None:
        first: dict[str, KeyPath] = {}
        for path, name in named:
            if name in first:
                self.problem(path, f'"{name}" is already used at {self.spec.place(*first[name])}.')
            first.setdefault(name, path)


def problems_in(spec: Spec) -> Iterator[str]:
    checker = _Checker(spec)
    checker.tables()
    checker.size()
    for name, equation in spec.equations.items():
        checker.equation(name, equation)
    checker.expansion()
    for index, item in enumerate(spec.properties):
        path = ("properties", index)
        checker.drawable(path, item)
        names = checker.let(path, item.let, {*item.inputs, *checker.constants}, CALLABLE)
        for key in ("when", "check"):
            checker.formula((*path, key), getattr(item, key), names, callables=CALLABLE)
    for index, claim in enumerate(spec.claims):
        checker.claim(("claims", index), claim)
    for index, finding in enumerate(spec.findings):
        checker.finding(("findings", index), finding)
    for name, experiment in spec.experiments.items():
        checker.known(
            ("experiments", name, "vary"), "assumption", experiment.vary, spec.assumptions
        )

    def ids(*keys: str) -> list[tuple[KeyPath, str]]:
        return [((key, i), item.id) for key in keys for i, item in enumerate(getattr(spec, key))]

    def keys(*blocks: str) -> list[tuple[KeyPath, str]]:
        return [((block, name), name) for block in blocks for name in getattr(spec, block)]

    checker.distinct(keys("equations") + ids("properties", "claims"))
    checker.distinct(ids("findings"))
    checker.distinct(keys("assumptions", "numbers", "tables", "datasets"))
    return iter(checker.problems)
