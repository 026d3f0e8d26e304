"""A Sugeno fuzzy system, and the five layers that evaluate it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.anfis import grid
from oilpaper.anfis.memberships import Curve, checked_params, shape_of
from oilpaper.arrays import BoolArray, FloatArray, IntArray, finite, series


class OutOfCoverageError(ValueError):
    """No rule fires at some `rows`, so the system has no output there."""

    def __init__(self, rows: IntArray) -> None:
        """Keep the indices of the rows of X at which no rule fires."""
        super().__init__(rows)
        self.rows = rows

    def __str__(self) -> str:
        """Say how many rows have no output, and how to find or fill them."""
        return (
            f"no rule fires at {len(self.rows)} of the rows of X, first at X[{self.rows[0]}]; "
            "covers(X) tells which, and predict(X, uncovered=VALUE) fills them"
        )


@dataclass(frozen=True)
class Term:
    """A fuzzy set on one input, such as "low"."""

    name: str
    kind: str
    params: tuple[float, ...]

    def __post_init__(self) -> None:
        """Refuse an unknown kind of membership function, or parameters that make no curve."""
        checked_params(self.kind, self.params)

    def curve(self, x: FloatArray) -> Curve:
        """Return the membership of each `x` in this set, and its derivative by each parameter."""
        return shape_of(self.kind).curve(x, *np.array(self.params))


@dataclass(frozen=True)
class Input:
    """One input with the range that it was designed for. With no terms, only consequents use it."""

    name: str
    range: tuple[float, float]
    terms: tuple[Term, ...]

    def __post_init__(self) -> None:
        """Refuse a range that is not finite or that runs downwards."""
        low, high = finite(self.range, name=f"the range of {self.name}")
        if low > high:
            raise ValueError(f"input {self.name} needs a rising range")


@dataclass(frozen=True)
class Rule:
    """IF the inputs belong to these terms THEN the output is this constant or linear function."""

    terms: tuple[int, ...]
    """Per input, as in MATLAB: the term's number from 1, negative for NOT, 0 for any value."""
    coefficients: tuple[float, ...]
    """The constant alone, or one slope per input and then the constant."""
    weight: float = 1.0
    connective: Literal["and", "or"] = "and"
    label: str = ""


class Layers(NamedTuple):
    """The output of each layer, with one row per row of X."""

    memberships: tuple[FloatArray, ...]
    """Layer 1: for each input, rows by terms."""
    strengths: FloatArray
    """Layer 2: rows by rules, as are the next three."""
    normalised: FloatArray
    """Layer 3: the strengths scaled to a sum of 1."""
    rule_outputs: FloatArray
    """Each rule's consequent, before it is weighted."""
    weighted: FloatArray
    """Layer 4: the rule outputs times the normalised strengths."""
    output: FloatArray
    """Layer 5: their sum, and NaN where `covered` is False."""
    covered: BoolArray
    """Whether any rule fires."""


@dataclass(frozen=True)
class SugenoSystem:
    """A Sugeno fuzzy system. `on_grid` builds the kind that ANFIS trains; `read_fis` reads any."""

    inputs: tuple[Input, ...]
    rules: tuple[Rule, ...]
    name: str = "anfis"
    output_name: str = "y"
    output_range: tuple[float, float] = (0.0, 1.0)
    and_method: Literal["prod", "min"] = "prod"
    or_method: Literal["probor", "max"] = "probor"
    defuzzification: Literal["wtaver", "wtsum"] = "wtaver"
    saturate: bool = False
    """Hold each input within its range, and give a value that is in no term to the nearest."""

    def __post_init__(self) -> None:
        """Refuse a system with no input or rule, or with a rule that does not fit the inputs."""
        if not self.inputs or not self.rules:
            raise ValueError("a system needs at least one input and one rule")
        width = len(self.inputs)
        for number, rule in enumerate(self.rules, 1):
            if len(rule.terms) != width or len(rule.coefficients) not in (1, width + 1):
                raise ValueError(f"rule {number} does not fit a system of {width} inputs")
            if not any(rule.terms) or not 0 <= rule.weight <= 1:
                raise ValueError(f"rule {number} needs a condition and a weight from 0 to 1")
        lacking = (np.abs(self._terms) > [len(x.terms) for x in self.inputs]).any(axis=1)
        if lacking.any():
            raise ValueError(f"rule {lacking.argmax() + 1} names a term that its input lacks")
        finite(self._consequents, name="consequents")

    @classmethod
    def on_grid(
        cls,
        mf: str,
        premises: Sequence[ArrayLike],
        consequents: ArrayLike,
        *,
        names: Sequence[str] | None = None,
        ranges: ArrayLike | None = None,
    ) -> "SugenoSystem":
        """Build a system with one rule for each combination of terms of the kind `mf`.

        The last input varies fastest from rule to rule.

        `premises` has, for each input, one row of parameters per term. `consequents` has, for each
        rule, a constant or a row of slopes followed by the constant.
        """
        inputs = []
        for index, given in enumerate(premises):
            rows = np.atleast_2d(finite(given, name=f"premises[{index}]"))
            words = zip(grid.term_names(len(rows)), rows.tolist(), strict=True)
            terms = tuple(Term(word, mf, tuple(row)) for word, row in words)
            places = rows[:, shape_of(mf).positions_of("corner", "centre")]
            span = places if ranges is None else np.asarray(ranges)[index]
            name = f"x{index + 1}" if names is None else names[index]
            inputs.append(Input(name, (float(span.min()), float(span.max())), terms))
        counts = [len(x.terms) for x in inputs]
        outputs = np.atleast_1d(finite(consequents, name="consequents"))
        if len(outputs) != np.prod(counts, dtype=float):
            raise ValueError(f"consequents has {len(outputs)} rows, which fits no {counts} grid")
        numbers, table = grid.combinations(counts) + 1, outputs.reshape(len(outputs), -1)
        rules = map(Rule, map(tuple, numbers.tolist()), map(tuple, table.tolist()))
        return cls(tuple(inputs), tuple(rules))

    def layers(self, X: ArrayLike) -> Layers:
        """Evaluate the system at each row of X, and return the output of all five layers."""
        columns = self._columns(X)
        memberships = self._memberships(columns)
        if self._is_grid:
            strengths = grid.outer(memberships)
            normalised = grid.outer([grid.shares(m) for m in memberships])
        else:
            strengths = np.array([self._strength(rule, memberships) for rule in self.rules])
            normalised = grid.shares(strengths)
        rule_outputs = self._consequents[:, :-1] @ columns + self._consequents[:, -1:]
        weighted = rule_outputs * (normalised if self.defuzzification == "wtaver" else strengths)
        covered = np.asarray(normalised.any(axis=0))
        output = np.where(covered, weighted.sum(axis=0), np.nan)
        by_row = tuple(m.T for m in memberships)
        return Layers(
            by_row, strengths.T, normalised.T, rule_outputs.T, weighted.T, output, covered
        )

    def predict(self, X: ArrayLike, *, uncovered: float | None = None) -> FloatArray:
        """Return the output at each row.

        Where no rule fires it is `uncovered`; if that is not given, `OutOfCoverageError` is raised.
        """
        rows = self._columns(X).T
        output = np.concatenate(
            [self.layers(rows[block]).output for block in grid.blocks(len(rows))]
        )
        (missing,) = np.nonzero(np.isnan(output))
        if missing.size and uncovered is None:
            raise OutOfCoverageError(missing)
        output[missing] = uncovered
        return output

    def covers(self, X: ArrayLike) -> BoolArray:
        """Tell for each row whether any rule fires."""
        return ~np.isnan(self.predict(X, uncovered=np.nan))

    def premise_gradient(self, X: ArrayLike, y: ArrayLike) -> list[FloatArray]:
        """Return the gradient of the mean squared error by the membership functions' parameters.

        There is one array of [terms, parameters] for each input.
        """
        if not self._is_grid or self.defuzzification != "wtaver":
            raise ValueError("only a grid with product AND and weighted average has this gradient")
        layers, errors = self.layers(X), self.predict(X) - series(y, name="y")
        by_log_strength = (layers.weighted - layers.normalised * layers.output[:, None]).T
        by_log_strength *= 2 * errors / len(errors)
        gradient = []
        for index, (x, column) in enumerate(zip(self.inputs, self._columns(X), strict=True)):
            uses = self._terms[:, index]
            by_term = [by_log_strength[uses == k + 1].sum(axis=0) for k in range(len(x.terms))]
            pairs = zip(by_term, x.terms, strict=True)
            by_row = [grid.chain_rule(by, *term.curve(column)) for by, term in pairs]
            gradient.append(np.sum(by_row, axis=-1))
        return gradient

    def describe(self) -> list[str]:
        """Write each rule as an IF ... THEN sentence."""
        return [self._words(rule) for rule in self.rules]

    def __str__(self) -> str:
        """Write the rules as IF ... THEN sentences, one to a line."""
        return "\n".join(self.describe())

    @cached_property
    def _consequents(self) -> FloatArray:
        """Return a row for each rule: its slopes, which may be 0, and then its constant."""
        no_slopes = (0.0,) * len(self.inputs)
        rows = (rule.coefficients for rule in self.rules)
        return np.array([row if len(row) > 1 else (*no_slopes, *row) for row in rows], dtype=float)

    @cached_property
    def _terms(self) -> IntArray:
        """Return which term each rule takes from each input, as [rules, inputs]."""
        return np.array([rule.terms for rule in self.rules])

    @cached_property
    def _is_grid(self) -> bool:
        """Tell whether the rules are every combination of terms, in order, under a product AND."""
        counts = [len(x.terms) for x in self.inputs]
        return (
            self.and_method == "prod"
            and len(self.rules) == np.prod(counts, dtype=float)
            and all(rule.weight == 1 and rule.connective == "and" for rule in self.rules)
            and np.array_equal(self._terms, grid.combinations(counts) + 1)
        )

    def _columns(self, X: ArrayLike) -> FloatArray:
        """Check X and transpose it to [inputs, rows], clipped to the ranges if `saturate`."""
        rows, width = finite(X, name="X"), len(self.inputs)
        if rows.ndim < 2:
            rows = rows.reshape(-1, 1) if width == 1 else rows.reshape(1, -1)
        if rows.ndim != 2 or rows.shape[1] != width:
            raise ValueError(f"X has shape {np.shape(X)}, but the system has {width} inputs")
        if self.saturate:
            rows = np.clip(rows, *np.transpose([x.range for x in self.inputs]))
        return np.ascontiguousarray(rows.T)

    def _memberships(self, columns: FloatArray) -> list[FloatArray]:
        """Compute the first layer: for each input, the memberships as [terms, rows]."""
        memberships = []
        for x, column in zip(self.inputs, columns, strict=True):
            degrees = np.array([term.curve(column)[0] for term in x.terms])
            degrees = degrees.reshape(len(x.terms), len(column))
            if self.saturate and x.terms and not degrees.any(axis=0).all():
                centres = np.array([shape_of(term.kind).centre(term.params) for term in x.terms])
                grid.fill_gaps(degrees, column, centres)
            memberships.append(degrees)
        return memberships

    def _strength(self, rule: Rule, memberships: Sequence[FloatArray]) -> FloatArray:
        """Compute how strongly one rule fires at each row."""
        pairs = zip(rule.terms, memberships, strict=True)
        degrees = np.array([m[k - 1] if k > 0 else 1 - m[-k - 1] for k, m in pairs if k])
        method = self.and_method if rule.connective == "and" else self.or_method
        if method == "probor":
            # Summed as a + b - ab, since 1 - (1 - a)(1 - b) would round faint degrees to zero.
            joined = degrees[0]
            for degree in degrees[1:]:
                joined = joined + degree - joined * degree
        else:
            joined = getattr(degrees, method)(axis=0)
        return np.asarray(rule.weight * joined)

    def _words(self, rule: Rule) -> str:
        """Write one rule as an IF ... THEN sentence."""
        conditions = [
            f"{x.name} is {'not ' if k < 0 else ''}{x.terms[abs(k) - 1].name}"
            for k, x in zip(rule.terms, self.inputs, strict=True)
            if k
        ]
        *slopes, constant = rule.coefficients
        formula = f"{constant:.4g}" + "".join(
            f" {'-' if slope < 0 else '+'} {abs(slope):.4g} * {x.name}"
            for slope, x in zip(slopes, self.inputs, strict=False)
            if slope
        )
        weight = "" if rule.weight == 1 else f" (weight {rule.weight:g})"
        premise = f" {rule.connective.upper()} ".join(conditions)
        return f"IF {premise} THEN {self.output_name} = {formula}{weight}"


@dataclass(frozen=True)
class MultiOutputSystem:
    """One system for each output. They share their inputs and the premises of their rules."""

    outputs: tuple[SugenoSystem, ...]

    def __post_init__(self) -> None:
        """Refuse systems that differ in anything but their outputs and consequents."""
        if len({_without_output(system) for system in self.outputs}) != 1:
            raise ValueError("outputs must be systems that differ only in their consequents")

    @property
    def inputs(self) -> tuple[Input, ...]:
        """Return the inputs, which all the outputs share."""
        return self.outputs[0].inputs

    def predict(self, X: ArrayLike, *, uncovered: float | None = None) -> FloatArray:
        """Return the outputs as [rows, outputs].

        Where no rule fires they are `uncovered`, if given.
        """
        return np.column_stack([system.predict(X, uncovered=uncovered) for system in self.outputs])

    def covers(self, X: ArrayLike) -> BoolArray:
        """Tell for each row whether any rule fires."""
        return self.outputs[0].covers(X)

    def __str__(self) -> str:
        """Write the rules of every output as IF ... THEN sentences, one to a line."""
        return "\n".join(map(str, self.outputs))


def _without_output(system: SugenoSystem) -> SugenoSystem:
    """Blank out a system's consequents, so that its premises can be compared with another's."""
    rules = tuple(replace(rule, coefficients=(0.0,), label="") for rule in system.rules)
    return replace(system, rules=rules, output_name="", output_range=(0.0, 0.0))
