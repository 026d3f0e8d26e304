"""Runs Hypothesis on the inputs that a property declares.

Each declared input becomes a strategy, and Hypothesis searches them and shrinks what it finds.
Every value is built from *choices*, which here are whole numbers and bytes, and which Hypothesis
gets from a *provider*. Its own provider mixes in constants from whichever modules are loaded, so
one property could get different verdicts in two installs. `SeededProvider` takes its place.
"""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from random import Random
from typing import NoReturn
from unittest import mock

import numpy as np
from hypothesis import Phase, Verbosity, assume, find, settings
from hypothesis import strategies as st
from hypothesis.control import current_build_context
from hypothesis.errors import Flaky, NoSuchExample, Unsatisfiable
from hypothesis.internal.conjecture import providers

from hipot.formula.evaluate import evaluate
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import FormulaError
from hipot.spec.equations import Input, WithDrawnInputs
from oilpaper.arrays import FloatArray

Inputs = dict[str, object]
"""The value of each input, as formulas take it: a number, an array or a text."""

MAX_DRAWN = 10_000
_DEFAULT_SIZES = (1, 4)
_SIGNAL_LENGTHS = (1, 600)
_SHORT_SIGNAL = 30
_TICKS_PER_DECADE = 9000
_OFFSET_DIGITS = 6
_OFFSETS = 10**_OFFSET_DIGITS
_EDGE_SHARE = 0.12
_EDGES = 3
"""Of a scalar: either end of its range, and the value beside its simplest."""
# Hypothesis allows one example 8 kB of choices, and spends some microseconds on each.
_MOST_CHOSEN_VALUES = 16
_MOST_CHOSEN_SAMPLES = 600
_ONE_SEARCH_AT_A_TIME = threading.RLock()


class TickScale:
    """Numbers the values of a range with whole ticks, among which Hypothesis chooses.

    A tick's value has four digits, which keeps a counterexample readable. A range of more than two
    decades has as many ticks in each decade. Shrinking moves towards tick 0, which stands for
    the value 1 in such a range, and for 0 in any other.
    """

    def __init__(self, declared: Input) -> None:
        """Choose the spacing of ticks for an input's range, and find its first and last tick."""
        assert declared.range
        self.low, self.high = low, high = declared.range
        self.whole = declared.whole
        self.by_decade = not declared.whole and low > 0 and high / low > 100
        width = max(high - low, 1e-9 * abs(high), 1e-290)
        self.power = 0 if declared.whole else math.floor(math.log10(width)) - 3
        if declared.whole:
            self.first, self.last = math.ceil(low), math.floor(high)
        else:
            self.first, self.last = math.floor(self._tick(low)), math.ceil(self._tick(high))
        if self.first > self.last:
            raise FormulaError(f"no whole number lies from {low:g} to {high:g}")

    def _tick(self, value: float) -> float:
        """Return the position of a value on the scale, which may lie between two ticks."""
        if not self.by_decade:
            return value / 10.0**self.power
        decade = math.floor(math.log10(value))
        return _TICKS_PER_DECADE * decade + 1000 * (value / 10.0**decade - 1)

    def values(self, ticks: FloatArray | int, offset: int) -> FloatArray:
        """Convert ticks to the numbers that they stand for, kept within the declared range.

        `offset` gives the values more digits, by moving them so many millionths of a tick up.
        Whole numbers, tick 0 and the ticks at the ends of the range stay where they are.
        """
        digits, power = np.asarray(ticks, float), np.asarray(self.power, float)
        moves = (self.first < digits) & (digits < self.last - 1) & (digits != 0) & (not self.whole)
        if self.by_decade:
            digits, power = 1000 + digits % _TICKS_PER_DECADE, digits // _TICKS_PER_DECADE - 3
        digits = np.where(moves, digits * _OFFSETS + offset, digits)
        power = np.where(moves, power - _OFFSET_DIGITS, power)
        # Dividing by an exact power of ten gives the float that prints shortest.
        values = digits * 10.0 ** np.maximum(power, 0) / 10.0 ** np.maximum(-power, 0)
        within_range: FloatArray = np.minimum(np.maximum(values, self.low), self.high) + 0.0
        return within_range


def _simplest(first: int, last: int) -> int:
    """Return the whole number from `first` to `last` that lies nearest to zero."""
    return min(max(0, first), last)


def _ticks(draw: st.DrawFn, count: int, first: int, last: int) -> FloatArray:
    """Draw `count` whole numbers from `first` to `last`. Those past 16 come from one seed."""
    tick = st.integers(first, last)
    ticks = np.full(count, float(_simplest(first, last)))
    chosen = min(count, _MOST_CHOSEN_VALUES)
    ticks[:chosen] = [draw(tick) for _ in range(chosen)]
    if count > chosen and (seed := draw(st.integers(0, 2**16))):
        shares = np.random.default_rng(seed).random(count - chosen)
        ticks[chosen:] = float(first) + np.floor(shares * float(last - first + 1))
    return ticks


def _array(
    draw: st.DrawFn, name: str, declared: Input, sizes: dict[str, int], offset: int
) -> FloatArray:
    """Draw an array for a declared input, whose shape is written in terms of the drawn `sizes`."""
    shape = tuple(int(evaluate(length, sizes, NUMERIC)) for length in declared.shape)
    if math.prod(shape) > MAX_DRAWN or min(shape) < 0:
        raise FormulaError(f"a drawn array has up to {MAX_DRAWN:,} values, not shape {shape}")
    scale = TickScale(declared)
    if not declared.increasing:
        return scale.values(
            _ticks(draw, math.prod(shape), scale.first, scale.last).reshape(shape), offset
        )
    # Sorted ticks may tie. Adding each one's position parts them, so room is left for that.
    last = scale.last - (shape[-1] - 1)
    if last < scale.first:
        raise FormulaError(f'the range of "{name}" has no {shape[-1]} increasing values')
    ticks = _ticks(draw, math.prod(shape), scale.first, last).reshape(shape)
    return scale.values(np.sort(ticks) + np.arange(shape[-1]), offset)


def _noise(draw: st.DrawFn, shortest: int, longest: int) -> FloatArray:
    """Draw samples from -1 to 1, one byte each, so that shrinking can cut out any stretch."""
    most = _MOST_CHOSEN_SAMPLES
    drawn = draw(st.binary(min_size=min(shortest, most), max_size=min(longest, most)))
    repeated = draw(st.integers(max(shortest - most, 0), max(longest - most, 0)))
    levels = np.resize(np.frombuffer(drawn, np.uint8), len(drawn) + repeated).astype(float)
    # The bytes 0, 1, 2, 3 stand for the levels 0, 1, -1, 2, so a smaller byte is a smaller sample.
    return np.where(levels % 2, levels + 1, -levels) / 256


def _signal(draw: st.DrawFn, shortest: int, longest: int) -> FloatArray:
    """Draw a time series: a few whole numbers, or a mixture of noise, trend, walk and tones."""
    if not draw(st.integers(0, 1)):
        few = max(shortest, min(_SHORT_SIGNAL, longest))
        return np.round(9 * _noise(draw, shortest, few)) + 0.0
    # The simplest mixture is strong noise alone, which can then be cut down sample by sample.
    noise_size = draw(st.sampled_from([5.0, 1.0, 0.1, 0.0]))
    slope, walk_size = (draw(st.sampled_from([0.0, 0.1, 1.0, 5.0])) for _ in range(2))
    # Rounding is what a sensor does, and makes plateaus.
    decimals = draw(st.sampled_from([0, 1, 6]))
    tone = st.tuples(st.integers(0, 1), st.integers(5, 150), st.integers(0, 359))
    tones = [draw(tone) for _ in range(3)]
    noise = math.sqrt(3) * _noise(draw, shortest, longest)
    time = np.arange(noise.size)
    # The walk takes its steps from the noise in reverse, so that the two are not alike.
    signal = noise_size * noise + slope * time / 50 + walk_size * noise[::-1].cumsum() / 4
    for amplitude, period, degrees in tones:
        signal += amplitude * np.sin(2 * np.pi * (time / period + degrees / 360))
    return np.asarray(np.round(signal, decimals) + 0.0)


@dataclass(frozen=True)
class ExamplePlan:
    """How many examples of each sort to make, and the layout of their choices: sizes, scalars."""

    examples: int = 1
    """How many examples are wanted, besides those at the ends of ranges."""
    sizes: int = 0
    """How many lengths of arrays each example draws."""
    scalars: int = 0
    """How many inputs are single numbers or choices."""
    single_choice: bool = False
    """Whether the property has just one input, which is a scalar."""

    @property
    def at_edges(self) -> int:
        """The number of examples that have one scalar at an edge, and all else simplest."""
        return _EDGES * self.scalars

    @property
    def sampled(self) -> int:
        """The number of random examples: those wanted, less the simplest and its neighbours."""
        return max(self.examples - 1 - self.scalars, 1)

    @property
    def total(self) -> int:
        """The number of all examples: those wanted, each scalar's ends, and the largest sizes."""
        return self.examples + 2 * self.scalars + min(self.sizes, 1)


class SeededProvider(providers.PrimitiveProvider):
    """Makes Hypothesis's choices from a fixed seed, and aims them where code goes wrong.

    Hypothesis begins with the simplest example. In the next ones, each scalar in turn is at
    either end of its range and then one tick from its simplest, while all else stays simplest.
    One example has the largest sizes. The rest are a Latin hypercube sample, which leaves out no
    stretch of any range, and in which some choices give way to an end, a zero or a tie with an
    earlier choice.
    """

    def __init__(self, conjecturedata: None = None, /, plan: ExamplePlan | None = None) -> None:
        """Start before the first example of the plan, with a fixed seed."""
        super().__init__(conjecturedata)
        self._plan = plan or ExamplePlan()
        self._random = Random(0)
        self._unused_strata: defaultdict[int, list[int]] = defaultdict(list)
        self._example = -2  # The simplest example is number -1, so that the edges count from 0.
        self._choices: list[int] = []
        self._edge_chance = self._tie_chance = 0.0

    def start_example(self) -> None:
        """Begin the next example, and decide whether it will be rich in edge values or in ties."""
        self._example += 1
        self._choices = []
        # Some faults need several ends or ties at once, so one example in ten is full of each.
        kind = self._random.random()
        self._edge_chance = 0.9 if kind < 0.1 else 0.0
        self._tie_chance = 0.7 if kind > 0.9 else 0.0

    def draw_integer(
        self, min_value: int | None = None, max_value: int | None = None, **hints: object
    ) -> int:
        """Give Hypothesis the next whole number within these limits, and remember it for ties."""
        assert min_value is not None
        assert max_value is not None
        self._choices.append(self._integer(min_value, max_value))
        return self._choices[-1]

    def _integer(self, first: int, last: int) -> int:
        """Choose the next whole number from `first` to `last`, as planned for this example."""
        plan, position, count = self._plan, len(self._choices), last - first + 1
        simplest = _simplest(first, last)
        if self._example < plan.at_edges:
            scalar, edge = divmod(self._example, _EDGES)
            beside_simplest = simplest + 1 if simplest < last else max(simplest - 1, first)
            is_its_turn = scalar >= 0 and position == plan.sizes + scalar
            return (first, last, beside_simplest)[edge] if is_its_turn else simplest
        has_largest_sizes = plan.sizes > 0 and self._example == plan.at_edges
        if position < plan.sizes and has_largest_sizes:
            return last
        share = self._stratified_share()
        if position < plan.sizes and count > 32:
            # Of many lengths most draws are short, and about one in ten is past half.
            return first + int((count + 1) ** share - 1)
        # A choice among a few values meets its ends anyway, and is best left even.
        if position >= plan.sizes and count > 4 and not (has_largest_sizes or plan.single_choice):
            edges, chance = [first, last, simplest], self._random.random()
            ties = [choice for choice in self._choices[plan.sizes :] if first <= choice <= last]
            if chance < self._edge_chance:
                return self._random.choice(edges)
            if ties and chance < self._tie_chance:
                return self._random.choice(ties)
            # The edges have strata of their own, so that each is sure to get its turns.
            if share < _EDGE_SHARE:
                return edges[int(len(edges) * share / _EDGE_SHARE)]
            share = (share - _EDGE_SHARE) / (1 - _EDGE_SHARE)
        return min(first + int(share * count), last)

    def _stratified_share(self) -> float:
        """Return a random number from 0 to 1, in a stratum not yet used for this choice."""
        count = self._plan.sampled
        strata = self._unused_strata[len(self._choices)]
        if not strata:
            strata += self._random.sample(range(count), count)
        return (strata.pop() + self._random.random()) / count

    def draw_bytes(self, min_size: int = 0, max_size: int = 0) -> bytes:
        """Give Hypothesis random bytes, of a random length within these limits."""
        return self._random.randbytes(self._random.randint(min_size, max_size))

    def _unused(self, *constraints: object, **more: object) -> NoReturn:
        """Refuse to draw a boolean, a float or a string, which no strategy here asks for."""
        raise NotImplementedError("the strategies of inputs choose only whole numbers and bytes")

    draw_boolean = draw_float = draw_string = _unused


providers.AVAILABLE_PROVIDERS["hipot"] = f"{__name__}.{SeededProvider.__name__}"


def _strategy(test: WithDrawnInputs) -> tuple[st.SearchStrategy[Inputs], ExamplePlan]:
    """Return the strategy for all inputs of a property, and the plan of its examples."""
    size_ranges = {
        name: test.sizes.get(name, _DEFAULT_SIZES)
        for declared in test.inputs.values()
        for length in declared.shape
        for name in length.names
    }
    scalars: dict[str, st.SearchStrategy[int]] = {}
    scales: dict[str, TickScale] = {}
    for name, declared in test.inputs.items():
        if declared.signal:
            continue
        if declared.choices:
            scalars[name] = st.integers(0, len(declared.choices) - 1)
        elif not declared.shape:
            scale = scales[name] = TickScale(declared)
            scalars[name] = st.integers(scale.first, scale.last)
    has_real_inputs = any(declared.is_real and declared.range for declared in test.inputs.values())
    single_choice = len(scalars) == len(test.inputs) == 1
    plan = ExamplePlan(test.examples, len(size_ranges), len(scalars), single_choice)
    provider = SeededProvider(plan=plan)

    @st.composite
    def all_inputs(draw: st.DrawFn) -> Inputs:
        """Draw one example: the sizes, the scalars, their offset, and then arrays and signals."""
        # Hypothesis makes its backend without arguments, and this one has the plan.
        current_build_context().data.provider = provider
        provider.start_example()
        sizes = {name: draw(st.integers(*ends)) for name, ends in size_ranges.items()}
        chosen = {name: draw(scalar) for name, scalar in scalars.items()}
        # All inputs share one offset, so that those which tie on a tick stay equal. Half of the
        # examples have none, since faults often lie at round numbers.
        offset = max(draw(st.integers(-_OFFSETS, _OFFSETS - 1)), 0) if has_real_inputs else 0
        inputs: Inputs = {}
        for name, declared in test.inputs.items():
            if declared.signal:
                inputs[name] = _signal(draw, *test.sizes.get("samples", _SIGNAL_LENGTHS))
            elif declared.choices:
                inputs[name] = declared.choices[chosen[name]]
            elif name in scales:
                inputs[name] = scales[name].values(chosen[name], offset)
            else:
                inputs[name] = _array(draw, name, declared, sizes, offset)
        return inputs

    return all_inputs(), plan


@contextmanager
def _without_constants() -> Iterator[bool]:
    """Keep Hypothesis from drawing the constants of loaded modules, and yield whether that worked.

    Whatever the backend, shrinking asks Hypothesis's own provider for some new choices. The
    constants would make counterexamples differ between installs, and are cached in `.hypothesis/`.
    No setting or public hook stops this, so a private method is replaced, if it is there.
    """
    default_provider = getattr(providers, "HypothesisProvider", None)
    with _ONE_SEARCH_AT_A_TIME:
        if not hasattr(default_provider, "_maybe_draw_constant"):
            yield False
            return
        with mock.patch.object(default_provider, "_maybe_draw_constant", return_value=None):
            yield True


def _settings(examples: int, *, shrink: bool) -> settings:
    """Return every setting of Hypothesis that matters, so that the user's profile has no say."""
    return settings(
        settings.get_profile("default"),
        backend="hipot",
        max_examples=examples,
        phases=(Phase.generate, Phase.shrink) if shrink else (Phase.generate,),
        database=None,
        derandomize=False,
        deadline=None,
        print_blob=False,
        verbosity=Verbosity.quiet,
    )


def search_and_shrink(test: WithDrawnInputs, refutes: Callable[[Inputs], bool | None]) -> bool:
    """Call `refutes` on drawn inputs until it is true, and then on ever simpler ones.

    With a Hypothesis whose shrinking cannot be made repeatable, the first counterexample stands.

    Args:
        test: Declares the inputs, and how many examples are wanted.
        refutes: Tells whether the inputs are a counterexample, or returns None to have them
            passed over. The last that it accepts is the smallest.

    Returns:
        Whether a counterexample was found and shrunk, and fails each time that it is tried.
    """
    strategy, plan = _strategy(test)

    def is_counterexample(inputs: Inputs) -> bool:
        """Tell Hypothesis whether the inputs fail, or have it discard them."""
        refuted = refutes(inputs)
        assume(refuted is not None)
        return bool(refuted)

    with _without_constants() as repeatable, suppress(NoSuchExample, Unsatisfiable, Flaky):
        search_settings = _settings(plan.total, shrink=repeatable)
        find(strategy, is_counterexample, settings=search_settings, random=Random(0))
        return repeatable
    return False
