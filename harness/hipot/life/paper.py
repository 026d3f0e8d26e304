"""The paper's own ANFIS, as its spec describes it."""

from collections.abc import Callable
from functools import partial

from hipot.errors import InputError
from hipot.experiments.fleet import printed
from hipot.experiments.fleet.settings import Settings
from hipot.grading.experiments import spec_context
from hipot.grading.options import Options
from hipot.life.fleet import INPUTS
from hipot.spec.loader import load_spec
from hipot.trials.runner import open_runner
from oilpaper.anfis import AnfisModel, fit_anfis

SPEC = "anfis-paper-life"


def papers_recipe() -> Callable[..., AnfisModel]:
    """`fit_anfis` with the grid of Table 11 and the spec's assumptions about training."""
    spec = load_spec(SPEC)
    with open_runner(progress=False) as runner:
        context = spec_context(spec, runner, Options())
    if tuple(printed.inputs(context)) != INPUTS:
        raise InputError(f"hipot life needs Table 11 of {SPEC} to list {', '.join(INPUTS)}.")
    grid = printed.final_grid(context)
    settings = Settings.model_validate(spec.experiments["pipeline"].settings)
    order = int(settings.consequents == "linear")
    return partial(
        fit_anfis, n_mfs=grid.counts, mf=grid.mf, order=order, epochs=settings.epochs, plain=True
    )
