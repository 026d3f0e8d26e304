"""Runs the trials of an `oil-temperature` experiment, and collects what they measured."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from hipot.data.ett import load_series
from hipot.experiments.context import Context
from hipot.experiments.oil_temperature import exhibits
from hipot.experiments.oil_temperature.plan import Plan
from hipot.experiments.oil_temperature.scoring import Forecast, errors, facts, score
from hipot.experiments.oil_temperature.settings import Settings
from hipot.records import Outcome, Score
from hipot.trials.trial import Arrays, Trial
from oilpaper.metrics import coverage

Key = TypeVar("Key", bound=Hashable)


def _finished(plan: Plan, groups: Mapping[Key, Sequence[Trial]]) -> dict[Key, list[Arrays]]:
    """Runs all groups as one batch. A group in which a trial failed is left out."""
    outputs = iter(plan.context.runner.run([trial for group in groups.values() for trial in group]))
    found = {key: [next(outputs) for _ in group] for key, group in groups.items()}
    return {
        key: [output for output in group if output is not None]
        for key, group in found.items()
        if None not in group
    }


def _networks(plan: Plan) -> Iterator[Forecast]:
    settings = plan.settings
    routes = {
        (name, protocol): plan.route(name, protocol)
        for name in settings.models
        for protocol in settings.protocols
    }
    examples = _finished(plan, {each: [plan.examples(each)] for each, _ in routes.values()})
    rollouts = _finished(
        plan,
        {
            (pipeline, repeat): plan.networks(pipeline, cut, repeat)
            for repeat in range(settings.seeds)
            for pipeline, (cut,) in examples.items()
        },
    )
    step = settings.horizon - 1
    at = plan.ends + step
    tested = (plan.start <= at) & (at < len(plan.series))
    for (name, protocol), (pipeline, inputs) in routes.items():
        for repeat in range(settings.seeds):
            if components := rollouts.get((pipeline, repeat)):
                parts = [component[inputs][tested, step] for component in components]
                yield Forecast(name, protocol, repeat, at[tested], np.sum(parts, 0, np.float64))


def _baselines(plan: Plan) -> tuple[list[Forecast], list[Score]]:
    settings, at = plan.settings, plan.test_span
    outputs = _finished(plan, {name: [plan.baseline(name)] for name in settings.baselines})
    forecasts, scores = [], []
    for name, (output,) in outputs.items():
        forecasts.append(Forecast(name, "causal", None, at, output["value"]))
        if "low" in output:
            share = coverage(plan.series[at], output["low"], output["high"])
            scores.append(score(plan, name, "causal", "coverage", share, horizon=settings.horizon))
    return forecasts, scores


def _look_ahead(plan: Plan) -> Iterator[Score]:
    settings = plan.settings
    probes: dict[tuple[str, str], list[Trial]] = {
        (name, protocol): [plan.network_probe(name, protocol)]
        for name in settings.models
        for protocol in settings.protocols
    }
    probes |= {(name, "causal"): [plan.baseline_probe(name)] for name in settings.baselines}
    for (name, protocol), (output,) in _finished(plan, probes).items():
        yield score(plan, name, protocol, "looks_ahead", output["leaks"])
        yield score(plan, name, protocol, "look_ahead_shift", output["shift"])


def run(settings: Settings, context: Context) -> Outcome:
    """Every model under every protocol, beside the baselines."""
    plan = Plan(settings, context, load_series(settings.dataset, context.data))
    scores, figures = list(facts(plan)), []
    if (name := settings.examine) and (found := context.runner.run([plan.modes(name)])[0]):
        measured = dict(found)
        figures.append(exhibits.decomposition(plan, measured.pop("components")))
        scores += [score(plan, name, "as-published", *item) for item in measured.items()]
    baselines, coverages = _baselines(plan)
    networks = list(_networks(plan))
    scores += coverages
    scores += [each for forecast in networks + baselines for each in errors(plan, forecast)]
    if settings.look_ahead:
        scores += _look_ahead(plan)
    if networks:
        figures.append(exhibits.forecasts(plan, networks))
    listings = [exhibits.errors(plan, scores)] if networks or baselines else []
    return Outcome(scores=scores, sources=[plan.log.source], listings=listings, figures=figures)
