"""Adapters from other libraries to the interfaces. Each runs its library with the defaults."""

from typing import Any

import numpy as np

from oilpaper.arrays import FloatArray


def pyemd(x: FloatArray) -> object:
    """Decompose a signal with PyEMD, and return its modes and its residue."""
    from PyEMD import EMD

    decomposer = EMD()
    decomposer.emd(x)
    return decomposer.get_imfs_and_residue()


def emd_sift(x: FloatArray) -> object:
    """Decompose a signal with the `emd` package, and return its modes and its residue.

    Its `sift` returns columns. The last is the residue, unless that is zero and left out.
    """
    from emd.sift import sift

    rows = sift(x).T
    # Its residue is exactly this difference, which tells it from a last mode.
    if len(rows) > 1 and np.array_equal(rows[-1], x - np.column_stack(rows[:-1]).sum(axis=1)):
        return rows[:-1], rows[-1]
    return rows, np.zeros_like(x)


def _toolbox_term(kind: str, params: FloatArray) -> Any:
    """Build anfis-toolbox's membership function for a MATLAB kind and its parameters."""
    from anfis_toolbox import membership

    shapes = {
        "trimf": membership.TriangularMF,
        "trapmf": membership.TrapezoidalMF,
        "gbellmf": membership.BellMF,
        "gaussmf": lambda sigma, centre: membership.GaussianMF(centre, sigma),
        "gauss2mf": membership.Gaussian2MF,
        "dsigmf": membership.DiffSigmoidalMF,
        "psigmf": membership.ProdSigmoidalMF,
    }
    return shapes[kind](*params)


def _toolbox_system(premises: FloatArray, consequents: FloatArray) -> Any:
    """Build anfis-toolbox's Sugeno system from Gaussian premises and linear consequents."""
    from anfis_toolbox.model import TSKANFIS

    terms = ([_toolbox_term("gaussmf", row) for row in rows] for rows in premises)
    system = TSKANFIS({f"x{index}": row for index, row in enumerate(terms)})
    system.consequent_layer.parameters = consequents
    return system


def toolbox_membership(kind: str, x: FloatArray, params: FloatArray) -> object:
    """Return the degree of membership of each x, as anfis-toolbox computes it."""
    return _toolbox_term(kind, params).forward(x)


def toolbox_sugeno(x: FloatArray, premises: FloatArray, consequents: FloatArray) -> object:
    """Return the output of a Sugeno system at the point x, as anfis-toolbox computes it."""
    return _toolbox_system(premises, consequents).forward(x[None])


def toolbox_layers(x: FloatArray, premises: FloatArray, consequents: FloatArray) -> object:
    """Return the outputs of the five ANFIS layers at the point x, as anfis-toolbox computes them.

    That library joins layers 4 and 5, so layer 4 is rebuilt from the two factors that it keeps.
    """
    system = _toolbox_system(premises, consequents)
    memberships = system.membership_layer.forward(x[None])
    strengths = system.rule_layer.forward(memberships)
    shares = system.normalization_layer.forward(strengths)
    output = system.consequent_layer.forward(x[None], shares)
    weighted = shares * system.consequent_layer.last["f"]
    return list(memberships.values()), strengths, shares, weighted, output
