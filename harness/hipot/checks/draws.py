"""Draws the inputs that a spec declares, and simpler ones for a counterexample.

The draws depend on the declaration alone, so a property gets the same verdict in every process.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from hipot.formula.evaluate import evaluate
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import FormulaError
from hipot.spec.equations import Drawn, Input
from oilpaper.arrays import FloatArray

MAX_DRAWN = 10_000
_DEFAULT_SIZES = (1, 4)
_SIGNAL_LENGTHS = (1, 600)
_PER_DECADE = 9000
_SPECIAL_SHARE = 0.12


class _Scale:
    """Numbers an input's values with whole ticks. Four digits keep a counterexample readable."""

    def __init__(self, given: Input) -> None:
        self.choices = given.choices
        low, high = given.range or (0.0, len(given.choices) - 1.0)
        self.low, self.high = low, high
        self.whole = given.whole or bool(given.choices)
        # A range of decades is drawn by its logarithm, and its simplest value is 1.
        self.decades = not self.whole and low > 0 and high / low > 100
        width = max(high - low, 1e-9 * abs(high), 1e-290)
        self.power = 0 if self.whole else math.floor(math.log10(width)) - 3
        if self.choices:
            self.first, self.last = 0.0, len(self.choices) - 1.0
        elif self.whole:
            self.first, self.last = np.ceil(low), np.floor(high)
        else:
            self.first, self.last = np.floor(self._tick(low)), np.ceil(self._tick(high))
        if self.first > self.last:
            raise FormulaError(f"no whole number lies from {low:g} to {high:g}")
        self.simplest = min(max(0.0, self.first), self.last)

    def _tick(self, value: float) -> float:
        if not self.decades:
            return value / 10.0**self.power
        decade = math.floor(math.log10(value))
        return _PER_DECADE * decade + 1000 * (value / 10.0**decade - 1)

    def at(self, share: Any) -> FloatArray:
        """The ticks that lie this share of the way through the range."""
        return np.asarray(self.first + np.floor(share * (self.last - self.first + 1)))

    def special(self, random: Generator, shape: tuple[int, ...]) -> Any:
        """Ends, zeros and ties are where code goes wrong, and even draws would miss them."""
        return np.array([self.first, self.last, self.simplest])[random.integers(3, size=shape)]

    def value(self, ticks: FloatArray) -> Any:
        if self.choices:
            return self.choices[int(ticks)]
        digits, power = ticks, np.asarray(self.power, float)
        if self.decades:
            digits, power = 1000 + ticks % _PER_DECADE, ticks // _PER_DECADE - 3
        # Dividing by an exact power of ten gives the float that prints shortest.
        value = digits * 10.0 ** np.maximum(power, 0) / 10.0 ** np.maximum(-power, 0)
        return np.minimum(np.maximum(value, self.low), self.high) + 0.0


def _signal(random: Generator, shortest: int, longest: int) -> FloatArray:
    if random.random() < 0.4:
        length = random.integers(shortest, max(shortest, min(30, longest)), endpoint=True)
        return random.integers(-9, 10, length).astype(float)
    time = np.arange(random.integers(max(shortest, min(40, longest)), longest, endpoint=True))
    noise, slope, walk = random.choice([0.0, 1.0, 0.1, 5.0], 3)
    signal = noise * random.standard_normal(time.size) + slope * time / 50
    signal += walk * random.standard_normal(time.size).cumsum() / 4
    for period in random.integers(5, 151, random.integers(4)):
        signal += np.sin(2 * np.pi * time / period + random.uniform(0, 2 * np.pi))
    # Rounding is what a sensor does, and makes plateaus.
    return np.asarray(np.round(signal, random.choice([6, 1, 0])))


def _runs(length: int) -> Iterator[tuple[int, int]]:
    """The start and length of stretches that cover it: the whole, then halves, down to ones."""
    for halvings in range(length.bit_length()):
        run = length >> halvings
        yield from ((at, run) for at in range(0, length, run))


@dataclass(frozen=True)
class Draw:
    """The sizes, and each input as ticks or, if it is a signal, as samples."""

    sizes: dict[str, int]
    ticks: dict[str, FloatArray]

    def with_ticks(self, name: str, ticks: Any) -> "Draw":
        return replace(self, ticks=self.ticks | {name: np.asarray(ticks)})


class Domain:
    """All the inputs that a property may get. A signal's length is the size named `samples`."""

    def __init__(self, test: Drawn) -> None:
        self.inputs, self._examples = test.inputs, test.examples
        self._scales = {name: _Scale(one) for name, one in test.inputs.items() if not one.signal}
        shapes = (length for given in test.inputs.values() for length in given.shape)
        self._sizes = {n: test.sizes.get(n, _DEFAULT_SIZES) for one in shapes for n in one.names}
        self._lengths = test.sizes.get("samples", _SIGNAL_LENGTHS)
        self._numbers = [name for name in self._scales if not self._is_array(name)]

    def _is_array(self, name: str) -> bool:
        return bool(self.inputs[name].shape and not self.inputs[name].choices)

    def _shape(self, name: str, sizes: dict[str, int]) -> tuple[int, ...]:
        lengths = self.inputs[name].shape if self._is_array(name) else []
        shape = tuple(int(evaluate(length, sizes, NUMERIC)) for length in lengths)
        if math.prod(shape) > MAX_DRAWN or min(shape, default=0) < 0:
            raise FormulaError(f"a drawn array has up to {MAX_DRAWN:,} values, not shape {shape}")
        return shape

    def values(self, draw: Draw) -> dict[str, Any]:
        """The inputs as formulas take them."""
        return {
            name: self._scales[name].value(ticks) if name in self._scales else ticks
            for name, ticks in draw.ticks.items()
        }

    def _array(self, name: str, sizes: dict[str, int], random: Generator) -> FloatArray:
        scale, shape = self._scales[name], self._shape(name, sizes)
        if self.inputs[name].increasing:
            spare = scale.last - scale.first + 1 - shape[-1]
            if spare < 0:
                raise FormulaError(f'the range of "{name}" has no {shape[-1]} increasing values')
            steps = np.sort(np.floor(random.random(shape) * (spare + 1)))
            return np.asarray(scale.first + steps + np.arange(shape[-1]))
        chosen = random.random(shape) < (_SPECIAL_SHARE if random.random() < 0.9 else 0.9)
        return np.where(chosen, scale.special(random, shape), scale.at(random.random(shape)))

    def _drawn(self, shares: dict[str, float], random: Generator) -> Draw:
        sizes = {}
        for name, (low, high) in self._sizes.items():
            share, count = shares[f"size {name}"], high - low + 1
            # Of many lengths most draws are short, and about one in ten is past half.
            sizes[name] = low + int(share * count if count <= 32 else (count + 1) ** share - 1)
        ticks = {}
        for name, given in self.inputs.items():
            if given.signal:
                ticks[name] = _signal(random, *self._lengths)
            elif self._is_array(name):
                ticks[name] = self._array(name, sizes, random)
            elif len(self.inputs) > 1 and random.random() < _SPECIAL_SHARE:
                ticks[name] = self._scales[name].special(random, ())
            else:
                ticks[name] = self._scales[name].at(shares[name])
        return Draw(sizes, ticks)

    def simplest(self) -> Draw:
        shares = dict.fromkeys((*self._numbers, *(f"size {n}" for n in self._sizes)), 0.0)
        draw = self._drawn(shares, np.random.default_rng(0))
        ticks = {
            name: np.full_like(draw.ticks[name], scale.simplest)
            for name, scale in self._scales.items()
            if not (self.inputs[name].increasing and self._is_array(name))
        }
        signals = {name: np.zeros(self._lengths[0]) for name in self.inputs.keys() - self._scales}
        return replace(draw, ticks=draw.ticks | ticks | signals)

    def draws(self) -> Iterator[Draw]:
        """Without end. Each round of `examples` spreads each number and size over its range."""
        yield self.simplest()
        random, count = np.random.default_rng(0), self._examples
        names = [*self._numbers, *(f"size {name}" for name in self._sizes)]
        while True:
            spread = {n: (random.permutation(count) + random.random(count)) / count for n in names}
            for at in range(count):
                yield self._drawn({name: spread[name][at] for name in names}, random)

    def ends(self, draw: Draw) -> Iterator[Draw]:
        """`draw` with each single number at either end of its range; then the largest sizes."""
        for name in self._numbers:
            scale = self._scales[name]
            yield from (draw.with_ticks(name, end) for end in (scale.first, scale.last))
        if self._sizes:
            shares = dict.fromkeys(self._numbers, 0.5) | {
                f"size {n}": 1 - 1e-9 for n in self._sizes
            }
            yield self._drawn(shares, np.random.default_rng(1))

    def every(self, most: int) -> list[Draw]:
        """All the inputs, if they are whole numbers or choices and at most so many; else none."""
        scales = [self._scales[name] for name in self._numbers if self._scales[name].whole]
        if len(scales) < len(self.inputs) or math.prod(s.last - s.first + 1 for s in scales) > most:
            return []
        ranges = (map(np.asarray, sorted(np.arange(s.first, s.last + 1), key=abs)) for s in scales)
        return [
            Draw({}, dict(zip(self.inputs, t, strict=True))) for t in itertools.product(*ranges)
        ]

    def _cut(self, draw: Draw, size: str, at: int, run: int) -> Draw | None:
        """With a stretch cut out of every axis whose length depends on that size."""
        sizes, ticks = draw.sizes | {size: draw.sizes[size] - run}, dict(draw.ticks)
        for name in self._scales:
            for axis, length in enumerate(self._shape(name, sizes)):
                start, excess = min(at, length), ticks[name].shape[axis] - length
                if excess < 0:
                    return None
                ticks[name] = np.delete(ticks[name], slice(start, start + excess), axis)
        return Draw(sizes, ticks)

    def shorter(self, draw: Draw) -> Iterator[Draw]:
        """With a stretch cut out of the arrays or of a signal, the longest first."""
        for size, length in draw.sizes.items():
            for at, run in _runs(length):
                if length - run >= self._sizes[size][0] and (cut := self._cut(draw, size, at, run)):
                    yield cut
        for name in (name for name in self.inputs if name not in self._scales):
            signal = draw.ticks[name]
            for at, run in _runs(signal.size):
                if signal.size - run >= self._lengths[0]:
                    yield draw.with_ticks(name, np.delete(signal, slice(at, at + run)))

    def plainer(self, draw: Draw, name: str) -> Iterator[Draw]:
        """With fewer digits in a signal, or with values nearer to the simplest of their range."""
        ticks = draw.ticks[name]
        if name not in self._scales:
            rounded = (np.round(ticks, digits) + 0.0 for digits in range(4))
            changed = itertools.takewhile(lambda one: not np.array_equal(one, ticks), rounded)
            yield from (draw.with_ticks(name, one) for one in changed)
            return
        for tried in _nearer(np.ravel(ticks), self._scales[name].simplest):
            shaped = tried.reshape(np.shape(ticks))
            if not (self.inputs[name].increasing and shaped.ndim and (np.diff(shaped) <= 0).any()):
                yield draw.with_ticks(name, shaped)


def _nearer(ticks: FloatArray, simplest: float) -> Iterator[FloatArray]:
    """Stretches set to the simplest value; then each value moved by ever less of the way there."""
    for at, run in _runs(ticks.size):
        if (ticks[at : at + run] != simplest).any():
            tried = ticks.copy()
            tried[at : at + run] = simplest
            yield tried
    for at in np.flatnonzero(ticks != simplest).tolist():
        step = ticks[at] - simplest
        while step := np.trunc(step / 2):
            tried = ticks.copy()
            tried[at] -= step
            yield tried
