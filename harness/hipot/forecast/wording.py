"""The sentence for each of a forecast's `observations`: its alarms, doubts and remarks."""

from datetime import datetime

from hipot.forecast import observations
from hipot.forecast.clock import duration_text, time_text
from hipot.forecast.observations import (
    Doubt,
    LogDoubt,
    LogRemark,
    PlanDoubt,
    RowFault,
    UnmodelledBecause,
)
from hipot.tables.body import printable
from hipot.tables.columns import COLDEST_CELSIUS, HOTTEST_CELSIUS

_DOUBTS = {
    LogDoubt.ALARM: "There is an alarm.",
    LogDoubt.LAST_READING_NOT_BELIEVED: "The last reading is not believed.",
    LogDoubt.READINGS_STOP_EARLY: "The oil's readings stop before the log does.",
    LogDoubt.RECENT_RISE: "The oil has lately risen more than usual.",
    LogDoubt.UNDER_TWO_DAYS: "Under two days of readings cannot show what is usual.",
    LogDoubt.LAST_LOAD_MISSING: (
        "The last load is missing or not believed, so the hot spot is not known."
    ),
    LogDoubt.HOT_SPOT_NOT_KNOWN: (
        "The hot spot is not known. It needs a winding temperature, or --rated-load."
    ),
    PlanDoubt.OVERLOAD_HAS_NO_PLAN: "The load is unusually high, and no plan says how it goes on.",
    PlanDoubt.ENDS_ON_OVERLOAD: (
        "The plan ends on an unusually high load, and does not say that this stops."
    ),
    PlanDoubt.NO_CURRENT_OR_POWER: "The plan gives no current or power. Name its load with --load.",
    PlanDoubt.COOLING_NOT_KNOWN: (
        "The log does not show how the oil behaves with the planned cooling."
    ),
    PlanDoubt.OUTLASTS_FORECAST: "The plan goes on beyond the forecast.",
}
_UNMODELLED = {
    UnmodelledBecause.BY_CHOSEN_MODEL: "That --model takes no account of the {load}.",
    UnmodelledBecause.TOO_FEW_DRIVERS: (
        "Too few loads or ambients were logged to allow for the {load}."
    ),
    UnmodelledBecause.LOAD_SHOWS_NO_EFFECT: (
        "The log does not show how load heats this oil, so the {load} may heat it far more."
    ),
}
_ROW_FAULTS = {
    RowFault.NO_TIME: "Rows with no time, left out",
    RowFault.NO_TEMPERATURE: "Rows with no temperature, left out",
    RowFault.OUT_OF_ORDER: "Rows out of time order, sorted",
    RowFault.REPEATED_TIME: "Rows that repeat a time, left out",
    RowFault.RIVAL_TEMPERATURE: "Repeated times with another temperature (the first counts)",
    RowFault.NOT_NEAREST_TO_STEP: "Readings with another nearer to their step, left out",
    RowFault.IMPOSSIBLE_TEMPERATURE: (
        f"Temperatures outside {COLDEST_CELSIUS:g} to {HOTTEST_CELSIUS:g} °C, left out"
    ),
    RowFault.SUDDEN_JUMP: "Sudden jumps, left out",
}
_LOG_REMARKS = {
    LogRemark.NEWEST_FIRST: "The log runs newest first.",
    LogRemark.HAS_PLAN: (
        "Steps after the last temperature that have a load or an ambient: {count:,}."
    ),
    LogRemark.SHORT_FOR_HORIZON: (
        "The log is only {count} times as long as the forecast reaches, so the backtest and the "
        "intervals rest on few independent cases."
    ),
    LogRemark.LOAD_BEYOND_LOGGED: (
        "That load is beyond those logged. The top of the interval covers every cooling law that "
        "fits the log, and the bottom allows for fans that have not yet run."
    ),
}


def alarm_text(cause: observations.AlarmCause, since: datetime) -> str:
    """Return the sentence that says what raised an alarm, and since when."""
    match cause:
        case observations.OilRise(excess_k, rate_k_per_hour, allows_for_load):
            usual = "its past and its load" if allows_for_load else "its past"
            text = f"The oil is {excess_k:.0f} K hotter than {usual} would explain"
            if rate_k_per_hour >= 0.05:
                return (
                    f"{text}, since {time_text(since)}, and gains {rate_k_per_hour:.1f} K an hour."
                )
            return f"{text}, since {time_text(since)}."
        case observations.ReadingJump(from_celsius, to_celsius):
            return (
                f"The reading jumped from {from_celsius:.1f} to {to_celsius:.1f} °C at "
                f"{time_text(since)}. Either the sensor or the transformer has a fault."
            )
        case observations.WindingRise(winding, excess_k):
            return (
                f'The winding "{printable(winding)}" is {excess_k:.0f} K further above the oil '
                f"than it used to be, since {time_text(since)}."
            )


def doubt_text(doubt: Doubt) -> str:
    """Return the sentence that gives one reason why there is no all-clear."""
    match doubt:
        case observations.UnmodelledLoad(cause, is_planned):
            return _UNMODELLED[cause].format(load="plan" if is_planned else "unusually high load")
        case observations.UnknownWinding(winding, is_overdue):
            fault = "never reads higher than the oil"
            if is_overdue:
                fault = "has no last reading that is believed"
            return (
                f'The winding "{printable(winding)}" {fault}, so the hot spot is not known. '
                f'To go by the other columns, give --ignore "{printable(winding)}".'
            )
        case observations.UnreadPlan(column):
            return (
                f'Planned values under "{printable(column)}" were not read. If they are loads, '
                "name their column with --load, or put them beside the logged loads that are read. "
                "If not, empty those cells, or pass over a column of the log with --ignore."
            )
        case LogDoubt() | PlanDoubt():
            return _DOUBTS[doubt]


def _rows_with(problem: observations.RowProblem) -> str:
    """Return words for the rows that have a problem, such as "Sudden jumps, left out"."""
    match problem:
        case observations.BetweenSteps(step_ms):
            return f"Readings between steps of {duration_text(step_ms)}"
        case observations.ClockChange(timezone, is_skipped):
            if is_skipped:
                return f"Times that clocks in {timezone} skipped, left out"
            return f"Clock changes in {timezone}, allowed for"
        case observations.StuckSensor(hours):
            return f"Readings of a sensor stuck for over {hours:g} h (see --stuck-hours), left out"
        case RowFault():
            return _ROW_FAULTS[problem]


def _load_ahead_text(ahead: observations.LoadAhead) -> str:
    """Return sentences on what load the forecast assumes: the plan, the usual or the latest."""
    sentences = []
    if ahead.plan_until:
        sentences.append(f"The forecast follows the plan through {time_text(ahead.plan_until)}.")
    if ahead.unused_columns:
        sentences.append(f"It makes no use of the planned {', '.join(ahead.unused_columns)}.")
    if ahead.takes_usual_load:
        sentences.append("The plan has no load, so the usual load is taken.")
    if ahead.overload_stays:
        sentences.append("The latest load is taken to stay.")
    return " ".join(sentences)


def remark_text(remark: observations.Remark, count: int) -> str:
    """Say what was noticed in a log, `count` times over, and what was done about it."""
    match remark:
        case observations.FaultyRows(problem, first_row):
            return f"{_rows_with(problem)}: {count:,}, the first in row {first_row}."
        case observations.FileRemark(text):
            return text
        case observations.LikelyClockChanges(first):
            return (
                f"Likely clock changes: {count}, the first at {time_text(first)}. Times were "
                "taken as written; --timezone would keep the repeated hour and close the skipped "
                "one."
            )
        case observations.Gaps(missing_steps, longest_ms, longest_from):
            return (
                f"Gaps: {count:,}, of {missing_steps:,} steps in all. The longest is "
                f"{duration_text(longest_ms)} from {time_text(longest_from)}."
            )
        case observations.DisbelievedValues(column, first_value, first_time):
            return (
                f'Values of "{column}" that are not believed, left out: {count:,}, the first '
                f"{first_value:g} at {time_text(first_time)}."
            )
        case observations.TooManyLoads(used, logged):
            return f"Only {used} of {logged} loads are used; choose with --load."
        case observations.HistoryCut(steps, since):
            return f"Only the latest {steps:,} steps are used, from {time_text(since)}."
        case observations.StaleEnd(last_celsius, earlier_by_ms, starts_from):
            return (
                f"The log ends on {last_celsius:g} °C, which is not believed: check the sensor and "
                f"the transformer. The forecast starts {duration_text(earlier_by_ms)} earlier, "
                f"from the reading at {time_text(starts_from)}."
            )
        case observations.BetterMethod(best, chosen):
            return f"In the backtest, {best} beats {chosen}."
        case observations.LoadAhead():
            return _load_ahead_text(remark)
        case LogRemark():
            return _LOG_REMARKS[remark].format(count=count)


def hot_spot_source(basis: observations.HotSpotBasis) -> str:
    """Return what the hot spot is known from, such as "the logged winding temperature"."""
    logged = "the logged winding temperature"
    if basis.windings > 1:
        logged = f"the hottest of {basis.windings} logged windings"
    if basis.rated_gradient_k is None:
        return logged
    rated = (
        f"the oil plus {basis.rated_gradient_k:g} K at rated load (the log reaches "
        f"{basis.highest_load_factor:.0%} of that load)"
    )
    return f"the higher of {logged} and {rated}" if basis.windings else rated
