"""Checks at load what a schema cannot: that the parts of a spec fit each other.

Every name in a formula must be defined where the formula stands, every call must have the right
number of arguments, every row as many cells as its table has columns, and no id may be used twice.
The problems are gathered, so that a user can mend several at one go.
"""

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
from hipot.spec.validation import KeyPath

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
"""For a function's name in other languages, what to write in a formula."""


def _takes(function: str, count: int) -> bool:
    """Tell whether a built-in function of formulas can be called with so many arguments."""
    try:
        inspect.signature(FUNCTIONS[function]).bind(*range(count))
    except TypeError:
        return False
    return True


def _in_arithmetic(formula: Formula, equations: Collection[str]) -> Iterator[str]:
    """Yield the names that a formula computes with or orders, and that so must hold numbers.

    A formula with an `if` yields none, since a branch may never be evaluated.
    """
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


class _ReferenceChecker:
    """Gathers the `problems` of one spec. Each method checks one part, which stands at `path`."""

    def __init__(self, spec: Spec) -> None:
        """Collect the names that every formula of the spec may use."""
        self.spec = spec
        self.constants = {"pi", *spec.numbers, *spec.assumptions}
        self.globals = {*self.constants, *spec.tables, *spec.datasets}
        self.problems: list[str] = []

    def report(self, path: KeyPath, message: str) -> None:
        """Record a problem, after the file and line of the part of the spec that has it."""
        self.problems.append(f"{self.spec.place(*path)}: {message}")

    def check_known(
        self, path: KeyPath, kind: str, names: Iterable[str], known: Collection[str]
    ) -> bool:
        """Report each name that is not among the known ones, and tell whether all were known.

        `kind` is the word for them in the message, such as "column".
        """
        unknown = [name for name in names if name not in known]
        for name in unknown:
            self.report(path, f'there is no {kind} "{name}".{suggestion(name, known)}')
        return not unknown

    def check_formula(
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
        """Report each variable, function or table column in a formula that is not defined there.

        `names` are the variables in scope, and `callables` any functions beyond the usual ones.
        `subject` and `lacking` word the message, as in `claim "a" uses "x", which is not defined`.
        """
        if formula is None:
            return
        for name in formula.names:
            if name not in names:
                hint = suggestion(name, names) if suggest else ""
                self.report(path, f'{subject} uses "{name}", which {lacking}.{hint}')
        self.check_calls(path, formula, names, callables)
        for node in ast.walk(formula.tree):
            if isinstance(node, ast.Attribute):
                owner = node.value.value if isinstance(node.value, ast.Subscript) else node.value
                if table := self.spec.tables.get(getattr(owner, "id", "")):
                    self.check_known(path, "column", [node.attr], table.columns)

    def check_calls(
        self, path: KeyPath, formula: Formula, names: Collection[str], callables: Collection[str]
    ) -> None:
        """Report each call of an unknown function, and each with a wrong number of arguments."""
        equations = self.spec.equations
        functions = {*FUNCTIONS, *equations, *callables}
        for name, count in formula.calls:
            if name not in functions and name in names:
                self.report(path, f'"{name}" is not a function. Write a product as {name} * (...).')
            elif name not in functions and name in _OTHER_NAMES:
                self.report(path, f'there is no function "{name}". Write {_OTHER_NAMES[name]}.')
            else:
                self.check_known(path, "function or equation", [name], functions)
            built_in = name in FUNCTIONS and name not in callables and name not in equations
            if built_in and not _takes(name, count):
                self.report(path, f"{name}() does not take {count} argument(s).")
            if name in equations and name not in callables and count != len(equations[name].inputs):
                inputs = ", ".join(equations[name].inputs)
                self.report(path, f"{name}({inputs}) is given {count} argument(s).")

    def check_let(
        self,
        path: KeyPath,
        let: Mapping[str, Formula],
        names: set[str],
        callables: Collection[str] = (),
    ) -> set[str]:
        """Check each formula of a `let:` block in turn, and return the names in scope after it."""
        for name, formula in let.items():
            self.check_formula((*path, "let", name), formula, names, callables=callables)
            names = {*names, name}
        return names

    def check_drawable(self, path: KeyPath, part: WithDrawnInputs) -> None:
        """Report each input for which a property test could draw no values, as it has no range."""
        for name, given in part.inputs.items():
            if not (given.range or given.choices or given.signal):
                self.report((*path, "inputs", name), f'"{name}" needs a range, to be drawn from.')

    def check_equation(self, name: str, equation: Equation) -> None:
        """Check the names in an equation's forms, derivation, implementation and properties."""
        path: KeyPath = ("equations", name)
        names = {*equation.inputs, *self.constants}
        calculus = {*_CALCULUS, *(key for key, given in equation.inputs.items() if given.varies)}
        if name in RESERVED or name in _CALCULUS:
            self.report(path, f'"{name}" is a function of the formula language; rename it.')
        for key in ("formula", "meant"):
            form, lacking = getattr(equation, key), 'is not among its "inputs"'
            self.check_formula((*path, key), form, names, callables=calculus, lacking=lacking)
        for index, check in enumerate(equation.must):
            self.check_formula((*path, "must", index), check, self.globals)
        if derivation := equation.follows_from:
            symbols = {*names, *derivation.inputs}
            self.check_formula(
                (*path, "follows_from"), derivation.formula, symbols, callables=calculus
            )
        implementation, at = equation.implemented_by, (*path, "implemented_by")
        if implementation and isinstance(implementation.tree, ast.Name):
            self.check_known(at, "implementation", implementation.names, CALLABLE)
        else:
            self.check_formula(at, implementation, names, callables=CALLABLE)
        if implementation or equation.properties:
            self.check_drawable(path, equation)
        for index, declared in enumerate(equation.properties):
            at = (*path, "properties", index)
            self.check_known(at, "input", declared.inputs, equation.inputs)
            for formula in declared.formulas:
                self.check_formula(at, formula, {*names, "result"}, callables=CALLABLE)

    def check_nesting(self) -> None:
        """Report equations that call each other in a circle, or that expand to too many calls."""
        equations = self.spec.equations
        calls = {
            name: [
                callee
                for form in (equation.formula, equation.intended)
                for callee, _ in form.calls
                if callee in equations
            ]
            for name, equation in equations.items()
        }
        size: dict[str, int] = {}
        try:
            for name in TopologicalSorter(calls).static_order():
                size[name] = 1 + sum(size[called] for called in calls[name])
                if size[name] > MAX_EXPANSION:
                    self.report(("equations", name), f'"{name}" nests too many equations.')
                    return
        except CycleError as error:
            cycle = error.args[1]
            self.report(("equations", cycle[0]), f"equations call in a circle: {', '.join(cycle)}.")

    def check_template(self, path: KeyPath, text: str, names: Collection[str]) -> None:
        """Check the formulas that stand in braces in a text, such as a finding's summary."""
        try:
            for formula in formulas_in(text):
                self.check_formula(path, formula, names)
        except FormulaError as error:
            self.report(path, f"{error}.")

    def check_claim(self, path: KeyPath, claim: BaseClaim) -> None:
        """Check that the tables, columns, scores and assumptions that a claim names all exist."""
        if isinstance(claim, RelationClaim | RerunClaim):
            self.check_row_formulas(path, claim)
        elif isinstance(claim, OrderingClaim):
            self.check_scores(path, claim, self.globals)
        elif isinstance(claim, UniqueClaim):
            tables = self.spec.tables
            for name in (
                claim.tables if self.check_known(path, "table", claim.tables, tables) else ()
            ):
                self.check_known(path, "column", claim.same + claim.results, tables[name].columns)
        self.check_known((*path, "rests_on"), "assumption", claim.rests_on, self.spec.assumptions)

    def check_row_formulas(self, path: KeyPath, claim: RelationClaim | RerunClaim) -> None:
        """Check a claim whose formulas also see a row's columns, if it has `for_each`."""
        names, lacking, owner = set(self.globals), "is not defined", None
        if claim.for_each:
            if not self.check_known(
                (*path, "for_each"), "table", [claim.for_each], self.spec.tables
            ):
                return
            table = self.spec.tables[claim.for_each]
            names |= {*table.columns, "across"} if table.groups else {*table.columns}
            lacking = f'table "{claim.for_each}" lacks'
            if isinstance(claim, RerunClaim):
                self.check_known((*path, "columns"), "column", claim.columns, table.columns)
            elif claim.when is None:
                self.check_numeric_cells(claim.for_each, claim)
        elif isinstance(claim, RelationClaim) and (owner := self.table_meant(claim)):
            lacking = f'is a column of "{owner}": add "for_each: {owner}"'
        self.check_scores(path, claim, names)
        formulas = {"when": claim.when}
        if isinstance(claim, MeasuredClaim):
            names.update(claim.scores)
        if isinstance(claim, RelationClaim):
            names = self.check_let(path, claim.let, names)
            formulas["check"] = claim.check
        if isinstance(claim, PrintedClaim):
            formulas["meant"] = claim.meant
            self.check_known((*path, "solve_for"), "input", claim.solve_for or (), names)
        subject = f'claim "{claim.id}"'
        for key, formula in formulas.items():
            at = (*path, key)
            self.check_formula(
                at, formula, names, subject=subject, lacking=lacking, suggest=not owner
            )

    def check_finding(self, path: KeyPath, finding: Finding) -> None:
        """Check the names in a finding's scores, formulas, summary, `explains` and chart."""
        self.check_scores(path, finding, self.globals)
        names = self.check_let(
            path, finding.let, {*self.globals, *finding.scores, *finding.range_names}
        )
        self.check_formula((*path, "when"), finding.when, names, subject=f'claim "{finding.id}"')
        self.check_template((*path, "summary"), finding.plain_summary, names)
        spec = self.spec
        ids = {*spec.equations, *(item.id for item in (*spec.claims, *spec.findings))}
        guards = tuple(f"{name}-" for name in spec.experiments)
        named = (
            cause.partition("/")[0] for cause in finding.explains if not cause.startswith(guards)
        )
        self.check_known((*path, "explains"), "claim or finding", named, ids - {finding.id})
        if finding.chart:
            numbers = {*finding.scores, *finding.let}
            self.check_known((*path, "chart"), "score or let", finding.chart.bars, numbers)

    def check_numeric_cells(self, name: str, claim: RelationClaim) -> None:
        """Report each cell of text in a mostly numeric column that a claim computes with.

        Such a slip of typing is so named at its own line, and not at the claim's.
        """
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
                self.report(("tables", name, "rows", index), f"{NotANumber(cell, column)}.")

    def table_meant(self, claim: RelationClaim) -> str | None:
        """Name a table that has every name which a claim without `for_each` lacks, if any does."""
        unknown = set(claim.check.names) - {
            *self.globals,
            *claim.let,
            *getattr(claim, "scores", ()),
        }
        tables = self.spec.tables.items()
        return next((name for name, t in tables if unknown and unknown <= set(t.columns)), None)

    def check_scores(
        self, path: KeyPath, claim: BaseClaim | Finding, names: Collection[str]
    ) -> None:
        """Check that a claim's selectors name known experiments and variables, and a metric."""
        for selector in selectors(claim):
            if selector.experiment and "{" not in selector.experiment:
                self.check_known(
                    (*path, "scores"), "experiment", [selector.experiment], self.spec.experiments
                )
            for text in selector.picks.values():
                self.check_template((*path, "scores"), text, names)
        if isinstance(claim, OrderingClaim) and (claim.metrics or claim.by == "metric"):
            return
        needing_metric = selectors(claim)
        if isinstance(claim, RerunClaim) and not claim.scores.metric:
            needing_metric = list(claim.columns.values())
        if not all(selector.metric for selector in needing_metric):
            self.report((*path, "scores"), 'these scores need a metric, such as "metric: rmse".')

    def check_tables(self) -> None:
        """Report repeated or unknown columns, and each row with too many or too few cells."""
        for name, table in self.spec.tables.items():
            self.check_known(("tables", name, "exact"), "column", table.exact, table.columns)
            self.check_distinct([(("tables", name, "columns"), column) for column in table.columns])
            remedy = "Write decimals with a point, and a blank as null."
            if table.text:
                remedy = "Put a tab, a | or two spaces between cells, and - for a blank."
            elif table.csv:
                remedy = "Quote any cell that holds the separator."
            for index, row in enumerate(table.rows):
                if len(row) != len(table.columns):
                    self.report(
                        ("tables", name, "rows", index),
                        f"this row has {len(row)} cells for {len(table.columns)} columns "
                        f"({', '.join(table.columns)}). {remedy}",
                    )

    def check_verdict_count(self) -> None:
        """Report the claim at which the spec passes the limit on its number of verdicts."""
        verdicts = 0
        for index, claim in enumerate(self.spec.claims):
            table = self.spec.tables.get(getattr(claim, "for_each", None) or "")
            if (verdicts := verdicts + (len(table.rows) if table else 1)) > MAX_VERDICTS:
                self.report(("claims", index), f"past the limit of {MAX_VERDICTS:,} verdicts.")
                return

    def check_distinct(self, named: list[tuple[KeyPath, str]]) -> None:
        """Report each name that was used earlier in the list, with the place of that use."""
        first: dict[str, KeyPath] = {}
        for path, name in named:
            if name in first:
                self.report(path, f'"{name}" is already used at {self.spec.place(*first[name])}.')
            first.setdefault(name, path)


def problems_in(spec: Spec) -> Iterator[str]:
    """Return a sentence, with its file and line, for each way that a spec's parts do not fit."""
    checker = _ReferenceChecker(spec)
    checker.check_tables()
    checker.check_verdict_count()
    for name, equation in spec.equations.items():
        checker.check_equation(name, equation)
    checker.check_nesting()
    for index, item in enumerate(spec.properties):
        path = ("properties", index)
        checker.check_drawable(path, item)
        names = checker.check_let(path, item.let, {*item.inputs, *checker.constants}, CALLABLE)
        for key in ("when", "check"):
            checker.check_formula((*path, key), getattr(item, key), names, callables=CALLABLE)
    for index, claim in enumerate(spec.claims):
        checker.check_claim(("claims", index), claim)
    for index, finding in enumerate(spec.findings):
        checker.check_finding(("findings", index), finding)
    for name, experiment in spec.experiments.items():
        checker.check_known(
            ("experiments", name, "vary"), "assumption", experiment.vary, spec.assumptions
        )

    def ids(*keys: str) -> list[tuple[KeyPath, str]]:
        """Pair each id in these lists of the spec, such as "claims", with its path."""
        return [((key, i), item.id) for key in keys for i, item in enumerate(getattr(spec, key))]

    def keys(*blocks: str) -> list[tuple[KeyPath, str]]:
        """Pair each key in these mappings of the spec, such as "tables", with its path."""
        return [((block, name), name) for block in blocks for name in getattr(spec, block)]

    checker.check_distinct(keys("equations") + ids("properties", "claims"))
    checker.check_distinct(ids("findings"))
    checker.check_distinct(keys("assumptions", "numbers", "tables", "datasets"))
    return iter(checker.problems)
