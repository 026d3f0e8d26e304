"""What the guards of an experiment can find: each kind's numbers, and the words for them.

The guards only measure. Nothing reads these sentences back, so they can be reworded freely.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hipot.records import Score

_MOST_NAMED = 4


def some(parts: Sequence[str]) -> str:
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
        return self.scores[0].metric

    @property
    def values(self) -> list[float]:
        return [score.value or 0.0 for score in self.scores]

    @property
    def loss(self) -> float:
        """The median, with the sign that makes lower better."""
        sign = -1 if self.scores[0].better == "higher" else 1
        return sign * float(np.median(self.values))

    def __str__(self) -> str:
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
        return False

    @abstractmethod
    def words(self, experiment: str) -> tuple[str, str]:
        """Return its title and its summary."""


@dataclass(frozen=True)
class SeriesCase:
    """One of the combinations under which a series experiment scores its models."""

    dataset: str
    protocol: str
    lookback: int
    horizon: int | None


@dataclass(frozen=True, kw_only=True)
class Comparison(GuardFinding):
    """A finding from models' scores. Of a series, it shows the first case in which it holds."""

    case: SeriesCase | None = None
    cases_affected: int = 1
    cases: int = 1

    def _in_context(self, experiment: str, text: str) -> str:
        opening = f'In our re-run "{experiment}"'
        if case := self.case:
            lengths = f"lookback {case.lookback}, horizon {case.horizon}"
            opening += f" ({case.dataset}, {case.protocol}, {lengths})"
        if self.cases > 1:
            text += f" It is so in {self.cases_affected} of {self.cases} cases."
        return f"{opening}, {text}"


@dataclass(frozen=True)
class TargetGivenAway(Comparison):
    """The linear baseline is almost exact."""

    naive: ModelScores
    linear: ModelScores

    def words(self, experiment: str) -> tuple[str, str]:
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
class NoBetterThanBaseline(Comparison):
    """In the median, a baseline matches or beats some of the trained models."""

    baseline: ModelScores
    beaten: Sequence[ModelScores]
    """The best of them first."""
    rivals: int

    def words(self, experiment: str) -> tuple[str, str]:
        baseline, beaten = self.baseline, [f"{model.label} {model}" for model in self.beaten]
        text = (
            f"{baseline.label} has a test {baseline.metric} of {baseline}. In the median, it "
            f"matches or beats {len(beaten)} of the models ({self.rivals} in all): {some(beaten)}."
        )
        return f"A model does no better than {baseline.label}", self._in_context(experiment, text)


@dataclass(frozen=True)
class ChosenOnTest(Comparison):
    """A choice on the test set scores better than the same choice made by validation."""

    on_test: ModelScores
    by_validation: ModelScores
    candidates: int

    def words(self, experiment: str) -> tuple[str, str]:
        chosen = self.on_test
        text = (
            f"choosing among {self.candidates} candidates on the test set gives {chosen.label} a "
            f"test {chosen.metric} of {chosen}. Choosing by validation gives {self.by_validation}."
        )
        return "A choice on the test set flatters the score", self._in_context(experiment, text)


@dataclass(frozen=True)
class LookAhead(GuardFinding):
    """Some models failed the look-ahead test, or it could not clear them."""

    models: Sequence[tuple[str, str]]
    """The label of each, with the protocol."""
    shift: float | None
    """The most that a forecast moved; None if the test is open."""

    def words(self, experiment: str) -> tuple[str, str]:
        models = some([f"{label} ({protocol})" for label, protocol in self.models])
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
class OfTestRows(GuardFinding):
    """A finding about some of a table's test rows. Both counts are means over the seeds."""

    rows: float
    test_rows: float

    @property
    def _count(self) -> str:
        rows, tested = (f"{n:,.1f}".removesuffix(".0") for n in (self.rows, self.test_rows))
        return f"{rows} of the {tested} test rows"


@dataclass(frozen=True)
class RepeatedRows(OfTestRows):
    """Test rows have the inputs of a training row."""

    without_and_with: Sequence[tuple[ModelScores, ModelScores]]
    """Each model's scores without those rows, and with them."""

    @property
    def headline(self) -> bool:
        return self.scores[0].evidence == "paper-data"

    def words(self, experiment: str) -> tuple[str, str]:
        summary = f"{self._count} have the same inputs as a training row."
        if pairs := self.without_and_with:
            changes = [f"{new.label} {new}, against {every} with them" for new, every in pairs]
            summary += f" The {pairs[0][0].metric} without them: {some(changes)}."
        return "Test rows repeat training rows", summary


class SharedGroups(OfTestRows):
    """Test rows are in the group of a training row."""

    def words(self, experiment: str) -> tuple[str, str]:
        summary = f"{self._count} share their group with a training row."
        return "Groups are on both sides of the split", summary


class UntrainedClasses(OfTestRows):
    """Test rows are of a class that no training row has."""

    def words(self, experiment: str) -> tuple[str, str]:
        return "A class is never trained on", (
            f"{self._count} are of a class that no training row has, so every model gets them "
            "wrong. Check the spelling of the classes, and how the rows are split."
        )
