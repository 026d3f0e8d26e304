import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oilpaper.anfis import KINDS, fit_anfis, membership
from oilpaper.anfis.memberships import MATLAB_KINDS, shape_of


# Each value is worked out by hand from the function's definition.
@pytest.mark.parametrize(
    ("kind", "params", "x", "expected"),
    [
        ("trimf", [0, 2, 6], [-1, 1, 2, 3, 6], [0, 0.5, 1, 0.75, 0]),
        ("trimf", [0, 0, 2], [-0.1, 0, 1], [0, 1, 0.5]),
        ("trimf", [1, 1, 1], [0.9, 1, 1.1], [0, 1, 0]),
        ("trapmf", [0, 4, 5, 7], [1, 4.5, 6, 8], [0.25, 1, 0.5, 0]),
        ("trapmf", [1, 1, 2, 2], [0.9, 1, 2, 2.1], [0, 1, 1, 0]),
        ("gbellmf", [2, 3, 5], [5, 3, 9], [1, 0.5, 1 / 65]),
        ("gaussmf", [2, 5], [5, 7], [1, np.exp(-0.5)]),
        ("gauss2mf", [1, 3, 2, 5], [2, 4, 9], [np.exp(-0.5), 1, np.exp(-2)]),
        ("dsigmf", [np.log(3), 0, np.log(3), 2], [1], [0.75 - 0.25]),
        ("sigmf", [np.log(3), 1], [0, 1, 2], [0.25, 0.5, 0.75]),
        ("smf", [0, 4], [-1, 1, 2, 3, 5], [0, 0.125, 0.5, 0.875, 1]),
        ("smf", [6, 4], [4.9, 5, 5.1], [0, 1, 1]),
        ("zmf", [0, 4], [-1, 1, 2, 3, 5], [1, 0.875, 0.5, 0.125, 0]),
        ("zmf", [5, 5], [4.9, 5, 5.1], [1, 1, 0]),
        ("pimf", [0, 4, 5, 7], [1, 4.5, 6, 8], [0.125, 1, 0.5, 0]),
        ("pimf", [0, 4, 2, 6], [3], [0.875 * 0.875]),
        ("psigmf", [np.log(3), 0, -np.log(3), 2], [1], [0.75 * 0.75]),
    ],
)
def test_values(kind, params, x, expected):
    assert membership(kind, x, params) == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize("kind", MATLAB_KINDS)
@given(x=st.floats(-1e12, 1e12), raw=st.lists(st.floats(0.01, 50), min_size=4, max_size=4))
@pytest.mark.filterwarnings("error")
def test_any_membership_lies_from_zero_to_one(kind, x, raw):
    shape = shape_of(kind)
    params = raw[: len(shape.roles)]
    assert 0 <= membership(kind, x, sorted(params) if shape.positions_of("corner") else params) <= 1


def test_a_difference_of_sigmoids_is_its_size_where_they_cross():
    assert membership("dsigmf", [1], [np.log(3), 2, np.log(3), 0]) == pytest.approx([0.75 - 0.25])


@pytest.mark.parametrize(("kind", "sign"), [("dsigmf", 1), ("psigmf", -1)])
def test_the_plain_recipe_starts_sigmoids_where_matlab_does(kind, sign):
    x = np.linspace(2, 10, 30)
    model = fit_anfis(x[:, None], x**2, n_mfs=3, mf=kind, plain=True, epochs=0)
    slope = 10 * 3 / 8
    expected = [(slope, centre - 2, sign * slope, centre + 2) for centre in (2, 6, 10)]
    assert np.allclose([term.params for term in model.system.inputs[0].terms], expected)


def test_a_shape_that_is_open_to_one_side_cannot_be_trained():
    with pytest.raises(ValueError, match="makes no grid"):
        fit_anfis([[0], [1], [2]], [0, 1, 2], mf="zmf")


@pytest.mark.parametrize("kind", KINDS)
def test_evenly_placed_neighbours_cross_at_one_half(kind):
    params = np.ravel(shape_of(kind).place(np.array([1.0]), np.array([4.0]), np.array([4.0])))
    assert membership(kind, [-1, 3], params) == pytest.approx([0.5, 0.5], abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "x", "params", "message"),
    [
        ("TrapMF", 0, [0, 1, 2, 3], "must be one of trimf"),
        ("trapmf", 0, [0, 1, 2], "takes 4 parameters"),
        ("trapmf", 0, [0, 2, 1, 3], "rising order"),
        ("gaussmf", 0, [0, 1], "width other than zero"),
        ("gaussmf", [0, np.nan], [1, 1], r"x\[1\] is nan"),
    ],
)
def test_bad_arguments_are_named(kind, x, params, message):
    with pytest.raises(ValueError, match=message):
        membership(kind, x, params)
