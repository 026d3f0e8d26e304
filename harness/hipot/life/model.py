"""The model that estimates DP where there is no furan: trained, cross-validated and saved.

It is an ANFIS on CO + CO2, acidity, interfacial tension and colour, fitted to the DP that furan
gives in the samples that have both. Furan below detection gives only a lower *bound* on that DP.
The model's *screen* lowers the bottom of a range wherever aged paper has been seen to get as high
an estimate, so that paper is called good only where the model has earned it.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from hipot.errors import InputError
from hipot.life.fleet import INPUTS, Fleet
from oilpaper import metrics
from oilpaper.anfis import AnfisModel, fit_anfis
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life.furan import scatter_dp
from oilpaper.life.screening import AGED_DP, HEALTHY_DP, AgedPaperScreen, calibrate

Method = Literal["default", "paper"]

FORMAT = 2
LEVEL = 0.9
NEW_PAPER_DP = 1200.0
FEWEST_TRANSFORMERS = 20
FOLDS = 5
FURAN_FACTOR = 2.0
"""By how many times furan is taken to differ between transformers of one DP."""

# Past these, more samples cost time and change neither the model nor its measured error.
_MOST_TRAINED = 20_000
_MOST_VALIDATED = 4_000
_MAX_MODEL_BYTES = 5_000_000
# A bound stays true when it is lowered. One stray tiny value as the detection limit would else
# stretch the model over the top of the scale, where the DP hardly changes the years.
_HIGHEST_BOUND = 1000.0


@dataclass(frozen=True)
class RangeScores:
    """How the model did in cross-validation on the aged samples, or on the healthy ones."""

    samples: int
    called_good: float
    """The share whose whole range lay above DP 600."""
    coverage: float
    """The share whose DP lay within the range."""


@dataclass(frozen=True)
class Validation:
    """Errors against furan's DP, on transformers that the model had not seen.

    Where furan was below detection, only an estimate under that bound counts as an error.
    """

    samples: int
    rmse: float
    mae: float
    rmse_of_mean: float
    """Of always answering with the mean DP."""
    coverage: float
    """The share of samples within the range."""
    aged: RangeScores | None = None
    """Of DP 600 or less, where there were any."""
    healthy: RangeScores | None = None
    """Of DP above 700."""


@dataclass(frozen=True)
class DpModel:
    """A trained ANFIS that estimates DP from oil tests other than furan, with its known error."""

    method: Method
    simulated: bool
    trained_on: int
    """The number of transformers."""
    validation: Validation
    anfis: AnfisModel
    screen: AgedPaperScreen = field(default_factory=AgedPaperScreen)
    """A model of format 1 has none, and so never rules out aged paper."""

    def to_json(self) -> str:
        """Return the model as the JSON text that `load_model` reads."""
        return json.dumps({"format": FORMAT, **asdict(self), "anfis": self.anfis.to_dict()})


def estimate(anfis: AnfisModel, inputs: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return ANFIS's DP for each row of inputs, and the half-width of its 90% interval.

    The DP is capped at that of new paper. Both are NaN where none of the fuzzy rules applies.
    """
    dp, margin = np.full((2, len(inputs)), np.nan)
    fires = np.ones(len(inputs), bool) if anfis.system.saturate else anfis.system.covers(inputs)
    if fires.any():
        low, high = anfis.predict_interval(inputs[fires], LEVEL)
        dp[fires], margin[fires] = np.clip((low + high) / 2, 0, NEW_PAPER_DP), (high - low) / 2
    return dp, margin


def range_ends(
    dp: FloatArray,
    margin: FloatArray,
    screen: AgedPaperScreen,
    unseen: BoolArray,
    furan_factor: float = FURAN_FACTOR,
) -> tuple[FloatArray, FloatArray]:
    """Return the low and the high end of the range around each of ANFIS's estimates of DP.

    The model's `margin` is widened by the scatter of furan. The screen may lower the low end, and
    always does so for inputs that are `unseen`, being outside those of the training.
    """
    # The model learnt furan's DP, so furan's own scatter comes on top of its error.
    margin = np.hypot(margin, scatter_dp(furan_factor))
    low = screen.low_end(np.where(unseen, 0, dp), np.maximum(dp - margin, 0))
    return low, np.minimum(dp + margin, NEW_PAPER_DP)


def calibrated_for_fleet(model: DpModel, fleet: Fleet) -> DpModel:
    """Return a saved model, made warier of calling paper good if this fleet's samples need it."""
    rows = _subsample(fleet, _trainable(fleet), _MOST_VALIDATED)
    guess = estimate(model.anfis, fleet.inputs[rows])[0]
    saved, local = (
        model.screen,
        calibrate(guess, _dp_for_screening(fleet, rows), fleet.groups[rows]),
    )
    if saved.highest_estimate is None or local.highest_estimate is None:
        return model
    highest = max(saved.highest_estimate, local.highest_estimate)
    return replace(model, screen=AgedPaperScreen(highest, min(saved.lowest_dp, local.lowest_dp)))


def _dp_for_screening(fleet: Fleet, rows: IntArray) -> FloatArray:
    """Return the DP by which these samples count as aged or healthy when the model is tested.

    It is NaN for furan below a detection limit that is too high to show healthy paper.
    """
    dp = _targets(fleet, rows)
    return np.where((fleet.furan_side[rows] < 0) & (dp <= HEALTHY_DP), np.nan, dp)


def _trainable(fleet: Fleet) -> IntArray:
    """Return the indices of the accepted samples that have usable furan and every input."""
    usable = (fleet.furan_dp > 0) & (fleet.furan_side <= 0) & fleet.has_inputs & fleet.accepted
    return np.flatnonzero(usable)


def _targets(fleet: Fleet, rows: IntArray) -> FloatArray:
    """Return these samples' training targets: the DP from furan, with bounds capped at 1000."""
    dp = fleet.furan_dp[rows]
    return np.where(fleet.furan_side[rows] < 0, np.minimum(dp, _HIGHEST_BOUND), dp)


def why_untrainable(fleet: Fleet) -> str | None:
    """Return a sentence on why no model can be trained on this fleet, or None if one can."""
    rows = _trainable(fleet)
    measured = rows[fleet.furan_side[rows] == 0]
    if (count := len(np.unique(fleet.groups[measured]))) < FEWEST_TRANSFORMERS:
        if lack := fleet.lacks_furan or fleet.lacks_inputs:
            return str(lack)
        return (
            f"There are too few to train on: {count} transformers have measured furan with CO, "
            f"CO2, acidity, IFT and colour, and {FEWEST_TRANSFORMERS} are needed."
        )
    if not np.ptp(fleet.furan_ppm[measured]):
        return "There is nothing to train on: every measured furan value is the same."
    return None


def train(fleet: Fleet, method: Method = "default") -> DpModel:
    """Train and cross-validate a model of DP on the samples that have furan and every input.

    `method` is `default` for hipot's settings, or `paper` for those of Prasojo et al. The same
    fleet gives the same model. One with too few such samples is an `InputError`.
    """
    if cause := why_untrainable(fleet):
        raise InputError(f"No model can be trained. {cause}")
    if method not in ("default", "paper"):
        raise InputError(f'The method is default or paper, not "{method}".')
    recipe = _papers_recipe() if method == "paper" else fit_anfis

    def fit(rows: IntArray) -> AnfisModel:
        """Fit an ANFIS to the DP that furan gives in these samples."""
        return recipe(
            fleet.inputs[rows],
            _targets(fleet, rows),
            lower_bound=fleet.furan_side[rows] < 0,
            groups=fleet.groups[rows],
            names=INPUTS,
            output_name="dp",
        )

    rows = _subsample(fleet, _trainable(fleet), _MOST_TRAINED)
    validation, screen = _cross_validate(fleet, _subsample(fleet, rows, _MOST_VALIDATED), fit)
    count = len(np.unique(fleet.groups[rows]))
    return DpModel(method, fleet.simulated, count, validation, fit(rows), screen)


def _papers_recipe() -> Callable[..., AnfisModel]:
    """Return a function that fits ANFIS with the settings of the paper's spec's final model."""
    # The experiments load slowly, and the default method has no need of them.
    from hipot.experiments.estimators import Anfis
    from hipot.experiments.paper_models import paper_estimator

    family = paper_estimator("anfis-paper-life", "final")
    assert isinstance(family, Anfis)
    return partial(fit_anfis, **family.options)


def _subsample(fleet: Fleet, rows: IntArray, most: int) -> IntArray:
    """Return the rows, or a repeatable random choice of about `most` if there are more.

    The choice keeps a measured furan result of enough transformers to train on.
    """
    if len(rows) <= most:
        return rows
    generator = np.random.default_rng(0)
    measured = generator.permutation(rows[fleet.furan_side[rows] == 0])
    firsts = np.sort(np.unique(fleet.groups[measured], return_index=True)[1])
    kept = measured[firsts[:FEWEST_TRANSFORMERS]]
    return np.union1d(generator.choice(rows, most, replace=False), kept)


def folds(groups: IntArray, bounded: BoolArray) -> IntArray:
    """Assign each sample to one of five folds, with all samples of a transformer in the same one.

    `groups` numbers the transformers. Those whose samples are all `bounded`, with furan below
    detection, are spread evenly.
    """
    units = np.unique(groups, return_inverse=True)[1]
    has_measured = np.bincount(units, ~bounded) > 0
    order = np.lexsort([np.random.default_rng(0).random(len(has_measured)), has_measured])
    return np.asarray(np.argsort(order)[units] % FOLDS)


def _cross_validate(
    fleet: Fleet, rows: IntArray, fit: Callable[[IntArray], AnfisModel]
) -> tuple[Validation, AgedPaperScreen]:
    """Measure the model's error on transformers held out in turn, and calibrate its screen on them.

    `fit` trains a model on the given samples.
    """
    dp, bounded, units = _targets(fleet, rows), fleet.furan_side[rows] < 0, fleet.groups[rows]
    guess, margin, mean, low, high = np.empty((5, len(rows)))
    unseen, judged = np.empty(len(rows), dtype=bool), _dp_for_screening(fleet, rows)
    fold_of = folds(units, bounded)
    held_outs = [fold_of == fold for fold in range(FOLDS)]
    for held_out in held_outs:
        anfis, inputs = fit(rows[~held_out]), fleet.inputs[rows[held_out]]
        guess[held_out], margin[held_out] = estimate(anfis, inputs)
        unseen[held_out] = anfis.outside_training_range(inputs).any(axis=1)
        mean[held_out] = dp[~held_out].mean()
    # No sample is judged by a screen that it helped to set.
    for held_out in held_outs:
        screen = calibrate(guess[~held_out], judged[~held_out], units[~held_out])
        low[held_out], high[held_out] = range_ends(
            guess[held_out], margin[held_out], screen, unseen[held_out]
        )
    covered = (np.minimum(dp, NEW_PAPER_DP) <= high) & ((low <= dp) | bounded)

    def share(kind: BoolArray) -> RangeScores | None:
        """Return the count of these samples, and the shares called good and within range."""
        if not kind.any():
            return None
        good, within = (round(float(x[kind].mean()), 4) for x in (low > AGED_DP, covered))
        return RangeScores(int(kind.sum()), good, within)

    screen = calibrate(guess, judged, units)
    # A sample for which no rule fires gets no number in use. Here it must not drop out unpunished.
    guess = np.where(np.isnan(guess), mean, guess)
    guess, mean = (metrics.censored(dp, x, bounded) for x in (guess, mean))
    validation = Validation(
        len(rows),
        round(metrics.rmse(dp, guess), 2),
        round(metrics.mae(dp, guess), 2),
        round(metrics.rmse(dp, mean), 2),
        round(float(covered.mean()), 4),
        share(judged <= AGED_DP),
        share(judged > HEALTHY_DP),
    )
    return validation, screen


def load_model(path: str | Path) -> DpModel:
    """Read a model that `--save-model` or `DpModel.to_json` wrote."""
    from pydantic import TypeAdapter, ValidationError

    try:
        with Path(path).open("rb") as file:
            stored = json.loads(file.read(_MAX_MODEL_BYTES))
        if not isinstance(stored, dict) or stored.get("format") not in (1, FORMAT):
            raise ValueError(f"only formats 1 and {FORMAT} can be read")
        anfis = AnfisModel.from_dict(stored.get("anfis"))
        if tuple(variable.name for variable in anfis.system.inputs) != INPUTS:
            raise ValueError(f"its inputs must be {', '.join(INPUTS)}")
        return TypeAdapter(DpModel).validate_python({**stored, "anfis": anfis})
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise InputError(f"{path} is not a model saved by hipot life: {cause}.")
