"""MATLAB's eleven membership functions, with its names and order of parameters.

A curve takes the points and one argument per parameter, all broadcast together, and returns the
membership with its derivative by each parameter.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, finite

Curve = tuple[FloatArray, tuple[FloatArray, ...]]
Role = Literal["corner", "centre", "width", "slope", "exponent"]

_HALF_HEIGHT = float(np.sqrt(2 * np.log(2)))  # a Gaussian is at 0.5 this many sigmas out


def _ramp(x: FloatArray, foot: FloatArray, top: FloatArray, direction: int) -> Curve:
    """Rise in a line from 0 at the foot to 1 at the top, or in a step where the two coincide."""
    run = top - foot
    inverse = 1 / np.where(run == 0, 1, run)
    value = np.where(
        direction * (x - top) >= 0, 1, np.maximum((x - foot) * inverse, 0) * (run != 0)
    )
    slope = ((value > 0) & (value < 1)) * inverse
    return value, ((value - 1) * slope, -value * slope)


def _product(first: Curve, second: Curve) -> Curve:
    """Multiply two curves. The result has the parameters of the first, then those of the second."""
    (u, du), (v, dv) = first, second
    return u * v, (*(d * v for d in du), *(d * u for d in dv))


def _trapezoid(x: FloatArray, a: FloatArray, b: FloatArray, c: FloatArray, d: FloatArray) -> Curve:
    """Evaluate MATLAB's `trapmf`, which rises from a to b, is 1 until c, and falls to d."""
    (rise, (da, db)), (fall, (dd, dc)) = _ramp(x, a, b, 1), _ramp(x, d, c, -1)
    return np.minimum(rise, fall), (da, db, dc, dd)


def _triangle(x: FloatArray, a: FloatArray, b: FloatArray, c: FloatArray) -> Curve:
    """Evaluate MATLAB's `trimf`, which rises from a to a peak at b, and falls to c."""
    value, (da, db_rising, db_falling, dc) = _trapezoid(x, a, b, b, c)
    return value, (da, db_rising + db_falling, dc)


def _bell(x: FloatArray, a: FloatArray, b: FloatArray, c: FloatArray) -> Curve:
    """Evaluate MATLAB's `gbellmf`, the bell 1 / (1 + |(x - c) / a|^(2b))."""
    offset = x - c
    log_distance = np.log(np.maximum(np.abs(offset / a), 1e-300))
    value = 1 / (1 + np.exp(np.minimum(2 * b * log_distance, 700)))
    shared = 2 * value * (1 - value)
    return value, (
        shared * (b / a),
        -shared * log_distance,
        shared * b / np.where(offset == 0, 1, offset),
    )


def _gaussian(x: FloatArray, sigma: FloatArray, c: FloatArray) -> Curve:
    """Evaluate MATLAB's `gaussmf`, a Gaussian of height 1 about c."""
    z = np.clip((x - c) / sigma, -40, 40)
    value = np.exp(-0.5 * z * z)
    by_centre = value * z / sigma
    return value, (by_centre * z, by_centre)


def _two_gaussians(
    x: FloatArray, sigma1: FloatArray, c1: FloatArray, sigma2: FloatArray, c2: FloatArray
) -> Curve:
    """Evaluate MATLAB's `gauss2mf`, which is 1 from c1 to c2, with Gaussian flanks."""
    left, right = _gaussian(np.minimum(x, c1), sigma1, c1), _gaussian(np.maximum(x, c2), sigma2, c2)
    return _product(left, right)


def _sigmoid(x: FloatArray, a: FloatArray, c: FloatArray) -> Curve:
    """Evaluate MATLAB's `sigmf`, the logistic curve of slope a that passes 0.5 at c."""
    value = 1 / (1 + np.exp(np.minimum(a * (c - x), 700)))
    shared = value * (1 - value)
    return value, (shared * (x - c), -shared * a)


def _sigmoid_difference(
    x: FloatArray, a1: FloatArray, c1: FloatArray, a2: FloatArray, c2: FloatArray
) -> Curve:
    """Evaluate MATLAB's `dsigmf`, the absolute difference of two logistic curves."""
    (u, du), (v, dv) = _sigmoid(x, a1, c1), _sigmoid(x, a2, c2)
    sign = np.sign(u - v)  # unequal slopes cross, and MATLAB takes the size of the difference
    return np.abs(u - v), (*(d * sign for d in du), *(-d * sign for d in dv))


def _clipped_sigmoid_difference(
    x: FloatArray, a1: FloatArray, c1: FloatArray, a2: FloatArray, c2: FloatArray
) -> Curve:
    """Evaluate one logistic curve minus another, or 0 where the second is the higher."""
    value, derivatives = _sigmoid_difference(x, a1, c1, a2, c2)
    inside = _sigmoid(x, a1, c1)[0] > _sigmoid(x, a2, c2)[0]
    return value * inside, tuple(d * inside for d in derivatives)


def _sigmoid_product(
    x: FloatArray, a1: FloatArray, c1: FloatArray, a2: FloatArray, c2: FloatArray
) -> Curve:
    """Evaluate MATLAB's `psigmf`, the product of two logistic curves."""
    return _product(_sigmoid(x, a1, c1), _sigmoid(x, a2, c2))


def _spline(x: FloatArray, a: FloatArray, b: FloatArray, direction: int) -> Curve:
    """Rise (1) or fall (-1) from a to b along two parabolas, or step midway unless a < b."""
    is_step = b <= a
    run = np.where(is_step, 1, b - a)
    along = np.clip((x - a) / run, 0, 1)
    from_end = np.minimum(along, 1 - along)
    high_half = direction * (x - (a + b) / 2) >= 0
    value = np.where(high_half, 1 - 2 * from_end**2, 2 * from_end**2)
    slope = np.where(is_step, 0, 4 * direction * from_end / run)
    return np.where(is_step, high_half, value), (slope * (along - 1), -slope * along)


def _pi(x: FloatArray, a: FloatArray, b: FloatArray, c: FloatArray, d: FloatArray) -> Curve:
    """Evaluate MATLAB's `pimf`, which rises smoothly from a to b, and falls from c to d."""
    return _product(_spline(x, a, b, 1), _spline(x, c, d, -1))


def _four_corners(
    centres: FloatArray, gap_below: FloatArray, gap_above: FloatArray
) -> Sequence[FloatArray]:
    """Place the corners of flat-topped terms so that neighbours cross at a membership of 0.5."""
    return (
        centres - 0.7 * gap_below,
        centres - 0.3 * gap_below,
        centres + 0.3 * gap_above,
        centres + 0.7 * gap_above,
    )


@dataclass(frozen=True)
class MembershipShape:
    """One kind of membership function."""

    curve: Callable[..., Curve]
    roles: tuple[Role, ...]
    place: Callable[[FloatArray, FloatArray, FloatArray], Sequence[FloatArray]] | None = None
    """Parameters from the centres and the gaps to the neighbour below and above, such that
    neighbours cross at 0.5. A shape that is open to one side makes no grid, and has none."""
    corners_may_cross: bool = False

    def positions_of(self, *roles: Role) -> list[int]:
        """Return the positions of the parameters that have one of these roles, such as "width"."""
        return [index for index, role in enumerate(self.roles) if role in roles]

    def centre(self, params: ArrayLike) -> FloatArray:
        """Return the middle of each function, whose parameters lie along the last axis."""
        places = np.asarray(params, dtype=np.float64)[..., self.positions_of("corner", "centre")]
        return np.asarray(np.median(places, axis=-1))


_SHAPES = {
    "trimf": MembershipShape(_triangle, ("corner",) * 3, lambda c, lo, hi: (c - lo, c, c + hi)),
    "trapmf": MembershipShape(_trapezoid, ("corner",) * 4, _four_corners),
    "gbellmf": MembershipShape(
        _bell,
        ("width", "exponent", "centre"),
        lambda c, lo, hi: ((lo + hi) / 4, np.full_like(c, 2), c + (hi - lo) / 4),
    ),
    "gaussmf": MembershipShape(
        _gaussian,
        ("width", "centre"),
        lambda c, lo, hi: ((lo + hi) / 4 / _HALF_HEIGHT, c + (hi - lo) / 4),
    ),
    "gauss2mf": MembershipShape(
        _two_gaussians,
        ("width", "centre") * 2,
        lambda c, lo, hi: (
            0.2 * lo / _HALF_HEIGHT,
            c - 0.3 * lo,
            0.2 * hi / _HALF_HEIGHT,
            c + 0.3 * hi,
        ),
    ),
    "dsigmf": MembershipShape(
        _sigmoid_difference,
        ("slope", "centre") * 2,
        lambda c, lo, hi: (8 / lo, c - lo / 2, 8 / hi, c + hi / 2),
    ),
    "psigmf": MembershipShape(
        _sigmoid_product,
        ("slope", "centre") * 2,
        lambda c, lo, hi: (8 / lo, c - lo / 2, -8 / hi, c + hi / 2),
    ),
    "pimf": MembershipShape(_pi, ("corner",) * 4, _four_corners, corners_may_cross=True),
    "sigmf": MembershipShape(_sigmoid, ("slope", "centre")),
    "smf": MembershipShape(partial(_spline, direction=1), ("corner",) * 2, corners_may_cross=True),
    "zmf": MembershipShape(partial(_spline, direction=-1), ("corner",) * 2, corners_may_cross=True),
}
MATLAB_KINDS = tuple(_SHAPES)
KINDS = tuple(kind for kind, shape in _SHAPES.items() if shape.place)
"""The membership functions that a grid can be trained with."""

CLIPPED_DSIGMF = "clipped-dsigmf"
"""What `dsigmf` meant in saved models of format 1: zero where the sigmoids have crossed."""
_SHAPES[CLIPPED_DSIGMF] = MembershipShape(_clipped_sigmoid_difference, ("slope", "centre") * 2)


def shape_of(kind: str) -> MembershipShape:
    """Look up a kind of membership function by its MATLAB name."""
    if not isinstance(kind, str) or kind not in _SHAPES:
        raise ValueError(f"mf is {kind!r}, but must be one of {', '.join(MATLAB_KINDS)}")
    return _SHAPES[kind]


def checked_params(kind: str, params: ArrayLike) -> FloatArray:
    """Return a membership function's parameters as an array, and refuse any that make no curve."""
    shape, values = shape_of(kind), finite(params, name="params")
    problem = None
    if values.shape != (len(shape.roles),):
        problem = f"takes {len(shape.roles)} parameters"
    elif not shape.corners_may_cross and (np.diff(values[shape.positions_of("corner")]) < 0).any():
        problem = "needs its corners in rising order"
    elif (values[shape.positions_of("width")] == 0).any():
        problem = "needs a width other than zero"
    if problem:
        raise ValueError(f"params is {values.tolist()}, but {kind} {problem}")
    return values


def membership(kind: str, x: ArrayLike, params: ArrayLike) -> FloatArray:
    """Return the degree, from 0 to 1, to which each `x` belongs to a fuzzy set.

    The definitions are those of MATLAB's Fuzzy Logic Toolbox.

    Args:
        kind: The function's name in the table below.
        x: Values of one input, in its own unit.
        params: In the order below. Corners, centres and sigmas are in the unit of `x`.

    | kind         | params                 | kind           | params         |
    | trimf        | a, b, c                | gbellmf        | a, b, c        |
    | trapmf, pimf | a, b, c, d             | dsigmf, psigmf | a1, c1, a2, c2 |
    | gaussmf      | sigma, c               | sigmf          | a, c           |
    | gauss2mf     | sigma1, c1, sigma2, c2 | smf, zmf       | a, b           |

    >>> membership("smf", [0, 1, 2, 4], [0, 4]).tolist()
    [0.0, 0.125, 0.5, 1.0]
    """
    return shape_of(kind).curve(finite(x, name="x"), *checked_params(kind, params))[0]
