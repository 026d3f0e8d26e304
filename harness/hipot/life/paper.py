"""The paper's own ANFIS, as its spec describes it."""

from collections.abc import Callable
from functools import partial

from hipot.experiments.estimators import Anfis
from hipot.experiments.paper_models import paper_estimator
from oilpaper.anfis import AnfisModel, fit_anfis


def papers_recipe() -> Callable[..., AnfisModel]:
    """`fit_anfis` with the options of the spec's final model, whose inputs are `fleet.INPUTS`."""
    family = paper_estimator("anfis-paper-life", "final")
    assert isinstance(family, Anfis)
    return partial(fit_anfis, **family.options)
