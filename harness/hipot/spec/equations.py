"""The `equations:` and `properties:` blocks of a spec.

An equation is a formula as the paper prints it, with its inputs. A *property* is a relation that
must hold for all inputs, and is tested on inputs that are drawn at random. It stands either by
itself (`Property`) or under an equation by its usual name (`Declared`).
"""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from hipot.formula.latex import math_only
from hipot.formula.syntax import Formula
from hipot.spec.fields import Check, Name, Part, Slug, Text

Size = Annotated[int, Field(ge=0, le=5000)]
Latex = Annotated[str, AfterValidator(math_only)]


class Input(Part):
    """A symbol of an equation, and the values that property tests draw for it."""

    symbol: Latex | None = Field(None, description="LaTeX, where the name will not do.")
    unit: Text | None = None
    range: tuple[float, float] | None = None
    shape: list[Formula] = Field([], max_length=3, description="Sizes such as n or n + m.")
    whole: bool = False
    increasing: bool = Field(False, description="Strictly, along the last axis.")
    choices: list[str] = []
    signal: bool = Field(False, description="A time series: tones, noise, walks and plateaus.")
    varies: bool = Field(False, description="A function of the time t, in a derivation.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        """Refuse a range whose first end is above its second."""
        if self.range and self.range[0] > self.range[1]:
            raise ValueError("a range is [lowest, highest]")
        return self

    @property
    def is_real(self) -> bool:
        """Whether it takes real numbers, as opposed to whole numbers or texts."""
        return self.signal or not (self.whole or self.choices)


class WithDrawnInputs(Part):
    """What equations and properties share: inputs to draw, and how close counts as equal."""

    where: Text
    says: str = ""
    inputs: dict[Name, Input] = {}
    sizes: dict[Name, tuple[Size, Size]] = Field({}, description="Of shapes; [1, 4] by default.")
    relative: float = Field(1e-9, ge=0, description="Slack, as a share of the largest value.")
    absolute: float = Field(0, ge=0)
    examples: int = Field(100, ge=1, le=10_000)


class Property(WithDrawnInputs):
    """A relation that must hold for all inputs."""

    id: Slug
    let: dict[Name, Formula] = {}
    when: Formula | None = Field(None, description="Inputs that do not meet it are passed over.")
    check: Check


class Scaling(Part):
    """Multiplying these inputs by a factor multiplies the result by that factor to this power."""

    inputs: list[Name] = Field(min_length=1)
    power: float = 1


class Inverse(Part):
    """One input can be recovered from the equation's result."""

    input: Name
    formula: Formula = Field(description="Recovers the input from `result`.")


class Declared(Part):
    """A property of an equation, by its usual name."""

    increasing_in: Name | None = None
    decreasing_in: Name | None = None
    bounded: tuple[Formula | None, Formula | None] | None = None
    symmetric_in: tuple[Name, Name] | None = None
    sums_to: Formula | None = None
    scales_with: Scaling | None = None
    inverse_of: Inverse | None = None

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        """Require exactly one property in each item, and at least one bound in `bounded`."""
        if sum(getattr(self, name) is not None for name in self.model_fields_set) != 1:
            raise ValueError("give each property as an item of its own")
        if self.bounded == (None, None):
            raise ValueError("give at least one bound")
        return self

    @property
    def inputs(self) -> list[str]:
        """The inputs of the equation that this property names, such as the one it increases in."""
        named = [self.increasing_in, self.decreasing_in, *(self.symmetric_in or ())]
        named += self.scales_with.inputs if self.scales_with else []
        return [name for name in (*named, self.inverse_of and self.inverse_of.input) if name]

    @property
    def formulas(self) -> list[Formula]:
        """The formulas that this property holds: its bounds, its sum or its inverse."""
        given = [*(self.bounded or ()), self.sums_to, self.inverse_of and self.inverse_of.formula]
        return [formula for formula in given if formula]


class Derivation(Part):
    """How an equation is said to follow from earlier ones."""

    formula: Formula = Field(description="The same quantity, built from earlier equations.")
    inputs: dict[Name, Input] = Field({}, description="Symbols that cancel on the way.")


class Equation(WithDrawnInputs):
    """A numbered equation, as printed."""

    symbol: Latex | None = Field(None, description="LaTeX of the left-hand side.")
    unit: Text | None = Field(None, description="Of the result. Turns on the dimensional check.")
    formula: Formula
    meant: Formula | None = Field(None, description="The evident intention, if misprinted.")
    note: str = ""
    headline: bool = Field(False, description="If it does not stand, lead the report with it.")
    must: list[Check] = Field([], description="What the paper itself requires of it.")
    follows_from: Derivation | None = None
    implemented_by: Formula | None = Field(
        None, description="A registered implementation's name, or a formula that calls one."
    )
    properties: list[Declared] = []

    @property
    def intended(self) -> Formula:
        """The equation as the authors evidently meant it: `meant` if given, or else as printed."""
        return self.meant or self.formula
