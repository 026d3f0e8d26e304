"""The guards: checks that every experiment makes unasked, and the findings that come of them.

A guard sets simple baselines beside the paper's models, repeats a choice without the test set, or
looks for a leak. Each kind of `GuardFinding` holds its numbers, and puts them into `words`. Nothing
reads those sentences back, so they can be reworded freely.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hipot.experiments.models import Model, built_in_model
from hipot.records import Score, Series

_MOST_NAMED = 4


def join_first_few(parts: Sequence[str]) -> str:
    """Join the first few phrases, and count the others."""
    more = f"; and {len(parts) - _MOST_NAMED} more" if len(parts) > _MOST_NAMED else ""
    return "; ".join(parts[:_MOST_NAMED]) + more


@dataclass(frozen=True)
class ModelScores:
    """One model's values of one metric, over seeds or curves. None of them is undefined."""

    label: str
    scores: Sequence[Score]

    @property
    def metric(self) -> str:
        """The name of the metric that all these scores measure."""
        return self.scores[0].metric

    @property
    def values(self) -> list[float]:
        """The scores as plain numbers, one for each seed or curve."""
        return [score.value or 0.0 for score in self.scores]

    @property
    def loss(self) -> float:
        """The median score, negated if higher is better, so that lower is always better."""
        sign = -1 if self.scores[0].better == "higher" else 1
        return sign * float(np.median(self.values))

    def __str__(self) -> str:
        """Write the median and its range, as in `0.52 (0.49 to 0.6 over 5 seeds)`."""
        low, median, high = np.quantile(self.values, [0, 0.5, 1])
        if len(self.scores) == 1:
            return f"{median:.4g}"
        repeats = "runs" if self.scores[0].case else "seeds"
        return f"{median:.4g} ({low:.4g} to {high:.4g} over {len(self.scores)} {repeats})"


@dataclass(frozen=True)
class GuardFinding(ABC):
    """Something that a guard found, which the paper's reader should know."""

    guard: str
    """The end of the finding's id. A spec can replace the finding by using that id."""
    scores: Sequence[Score]
    """Those on which it rests, all of one data set."""

    @property
    def headline(self) -> bool:
        """Whether the finding is serious enough to lead the report. By default it is not."""
        return False

    @abstractmethod
    def words(self, experiment: str) -> tuple[str, str]:
        """Return the finding's title and summary, for the experiment of this name."""


@dataclass(frozen=True)
class SeriesCase:
    """One of the combinations under which a series experiment scores its models."""

    dataset: str
    protocol: str
    lookback: int
    horizon: int | None


@dataclass(frozen=True, kw_only=True)
class ComparisonFinding(GuardFinding):
    """A finding from models' scores. Of a series, it shows the first case in which it holds."""

    case: SeriesCase | None = None
    cases_affected: int = 1
    cases: int = 1

    def _in_context(self, experiment: str, text: str) -> str:
        """Make a full sentence of `text`, naming the re-run, the case and how often it is so."""
        opening = f'In our re-run "{experiment}"'
        if case := self.case:
            lengths = f"lookback {case.lookback}, horizon {case.horizon}"
            opening += f" ({case.dataset}, {case.protocol}, {lengths})"
        if self.cases > 1:
            text += f" It is so in {self.cases_affected} of {self.cases} cases."
        return f"{opening}, {text}"


@dataclass(frozen=True)
class TargetGivenAway(ComparisonFinding):
    """The linear baseline is almost exact."""

    naive: ModelScores
    linear: ModelScores

    def words(self, experiment: str) -> tuple[str, str]:
        """Return a title and a summary which warn that an input may give the target away."""
        naive, linear = self.naive, self.linear
        advice = "Check that neither the target nor an input was computed from the other."
        if self.case:  # A column that was shifted in the file escapes the look-ahead test.
            advice = "Check that no input column holds later values of the target."
        text = (
            f"{linear.label} has a test {linear.metric} of {linear}, against {naive} for "
            f"{naive.label}. {advice}"
        )
        return "An input may give the target away", self._in_context(experiment, text)


@dataclass(frozen=True)
class NoBetterThanBaseline(ComparisonFinding):
    """In the median, a baseline matches or beats some of the trained models."""

    baseline: ModelScores
    beaten: Sequence[ModelScores]
    """The best of them first."""
    rivals: int

    def words(self, experiment: str) -> tuple[str, str]:
        """Return a title and a summary that list the models which the baseline matches or beats."""
        baseline, beaten = self.baseline, [f"{model.label} {model}" for model in self.beaten]
        text = (
            f"{baseline.label} has a test {baseline.metric} of {baseline}. In the median, it "
            f"matches or beats {len(beaten)} of the models ({self.rivals} in all): "
            f"{join_first_few(beaten)}."
        )
        return f"A model does no better than {baseline.label}", self._in_context(experiment, text)


@dataclass(frozen=True)
class ChosenOnTest(ComparisonFinding):
    """A choice on the test set scores better than the same choice made by validation."""

    on_test: ModelScores
    by_validation: ModelScores
    candidates: int

    def words(self, experiment: str) -> tuple[str, str]:
        """Return a title and a summary that compare choosing on the test set and by validation."""
        chosen = self.on_test
        text = (
            f"choosing among {self.candidates} candidates on the test set gives {chosen.label} a "
            f"test {chosen.metric} of {chosen}. Choosing by validation gives {self.by_validation}."
        )
        return "A choice on the test set flatters the score", self._in_context(experiment, text)


@dataclass(frozen=True)
class LookAheadFinding(GuardFinding):
    """Some models failed the look-ahead test, or it could not clear them."""

    models: Sequence[tuple[str, str]]
    """The label of each, with the protocol."""
    shift: float | None
    """The most that a forecast moved; None if the test is open."""

    def words(self, experiment: str) -> tuple[str, str]:
        """Return a title and a summary that name the models which see the future, or may do."""
        models = join_first_few([f"{label} ({protocol})" for label, protocol in self.models])
        if self.shift is None:
            return "The look-ahead test is open", (
                f'In our re-run "{experiment}" it cannot clear {models}. Either seeded runs '
                "differ, or the data was cleaned or reordered with later values before the test "
                "began."
            )
        return "Forecasts depend on later values", (
            f'In our re-run "{experiment}", changing only the future moves earlier forecasts of '
            f"{models}, by up to {self.shift:.3g} in the series' units."
        )


@dataclass(frozen=True)
class RowCountFinding(GuardFinding):
    """A finding about some of a table's test rows. Both counts are means over the seeds."""

    rows: float
    test_rows: float

    @property
    def _count(self) -> str:
        """The affected rows as a phrase, such as `10 of the 50 test rows`."""
        rows, tested = (f"{n:,.1f}".removesuffix(".0") for n in (self.rows, self.test_rows))
        return f"{rows} of the {tested} test rows"


@dataclass(frozen=True)
class RepeatedRows(RowCountFinding):
    """Test rows have the inputs of a training row."""

    without_and_with: Sequence[tuple[ModelScores, ModelScores]]
    """Each model's scores without those rows, and with them."""

    @property
    def headline(self) -> bool:
        """Whether the finding leads the report, as it does if the data is the paper's own."""
        return self.scores[0].evidence == "paper-data"

    def words(self, experiment: str) -> tuple[str, str]:
        """Return a title and a summary that count the repeated rows, with scores without them."""
        summary = f"{self._count} have the same inputs as a training row."
        if pairs := self.without_and_with:
            changes = [f"{new.label} {new}, against {every} with them" for new, every in pairs]
            summary += f" The {pairs[0][0].metric} without them: {join_first_few(changes)}."
        return "Test rows repeat training rows", summary


class SharedGroups(RowCountFinding):
    """Test rows are in the group of a training row."""

    def words(self, experiment: str) -> tuple[str, str]:
        """Return a title and a summary that count the test rows whose group is trained on."""
        summary = f"{self._count} share their group with a training row."
        return "Groups are on both sides of the split", summary


class UntrainedClasses(RowCountFinding):
    """Test rows are of a class that no training row has."""

    def words(self, experiment: str) -> tuple[str, str]:
        """Return a title and a summary that count the test rows of classes never trained on."""
        return "A class is never trained on", (
            f"{self._count} are of a class that no training row has, so every model gets them "
            "wrong. Check the spelling of the classes, and how the rows are split."
        )


DATA = "data"
"""The `model` of a score that describes the data itself."""
_TOO_EXACT = 0.05
"""Of the naive error. A measured input seldom tells that much of the target."""


def validation_twin(model: Model, listed: Sequence[Model]) -> Model:
    """Return a model that chooses among the same candidates, but by validation and not by test.

    It is one of those `listed` if there is such a model, and otherwise a new one.
    """
    same = (
        other
        for other in listed
        if other.on == "validation" and other.candidates == model.candidates
    )
    name, label = f"{model.name}-by-validation", f"{model.label}, chosen by validation"
    return next(same, replace(model, name=name, label=label, on="validation"))


def with_guard_models(listed: Sequence[Model], baselines: Iterable[str]) -> list[Model]:
    """Return the listed models, the baselines, and a validation twin of each choice on test.

    With no listed models there is nothing to guard, and the result is empty.
    """
    if not listed:
        return []
    models = {model.name: model for model in listed}
    twins = (validation_twin(model, listed) for model in listed if model.on == "test")
    for model in (*twins, *map(built_in_model, baselines)):
        models.setdefault(model.name, model)
    return list(models.values())


def by_model(
    scores: Sequence[Score], metric: str, protocol: str, labels: Mapping[str, str]
) -> dict[str, ModelScores]:
    """Group the scores of one metric and protocol by model. One that has no value is left out."""
    grouped: dict[str, list[Score]] = {}
    for score in scores:
        if (score.metric, score.protocol) == (metric, protocol) and score.value is not None:
            grouped.setdefault(score.model, []).append(score)
    return {name: ModelScores(labels.get(name, name), group) for name, group in grouped.items()}


def spread_marks(values: Mapping[str, Sequence[float]], label: str) -> list[Series]:
    """Return a chart's points: one for each value of each model, and one for its median."""
    names = [name for name, repeats in values.items() for _ in repeats]
    heights = [value for repeats in values.values() for value in repeats]
    medians = [float(np.median(repeats)) for repeats in values.values()]
    return [
        Series(kind="points", label=label, x=names, y=heights),
        Series(kind="points", label="Median", role="median", x=list(values), y=medians),
    ]


def given_away(
    baselines: Iterable[str], measured: Mapping[str, ModelScores]
) -> Iterator[ComparisonFinding]:
    """Yield a finding if the linear baseline is almost exact, which suggests a leaking input.

    `baselines` names the naive baseline and then the linear one.
    """
    naive, linear = map(measured.get, baselines)
    if naive is None or linear is None:
        return
    # One minus R-squared is a squared error, as the MSE is.
    offset = 1 if linear.metric == "r2" else 0
    share = _TOO_EXACT ** (2 if linear.metric in ("mse", "r2") else 1)
    if 0 <= linear.loss + offset < share * (naive.loss + offset):
        yield TargetGivenAway("given-away", linear.scores, naive, linear)


def comparisons(
    listed: Sequence[Model], baselines: Collection[str], measured: Mapping[str, ModelScores]
) -> Iterator[ComparisonFinding]:
    """Yield a finding for each baseline that matches a trained model, and each flattered choice.

    A choice is flattered if making it on the test set scores better than making it by validation.
    """
    models = [model for model in listed if model.name not in baselines and model.name in measured]
    rivals = [measured[model.name] for model in models if model.trained]
    rivals.sort(key=lambda rival: rival.loss)
    for name in (name for name in baselines if name in measured):
        if beaten := [rival for rival in rivals if measured[name].loss <= rival.loss]:
            scores = [score for rival in beaten for score in rival.scores]
            yield NoBetterThanBaseline(name, scores, measured[name], beaten, len(rivals))
    for model in (model for model in models if model.on == "test"):
        chosen, fair = measured[model.name], measured.get(validation_twin(model, listed).name)
        if fair and chosen.loss < fair.loss:
            guard = f"{model.name}-on-test"
            yield ChosenOnTest(guard, chosen.scores, chosen, fair, len(model.candidates))
