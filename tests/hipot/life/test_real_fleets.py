"""What a utility's own history, and a public table of oil tests, say of the defaults."""

import json
import re
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from hipot.life import assess, read_fleet, train
from hipot.life.fleet import LeftOut
from hipot.life.model import folds

STATED = {"paper": "kraft", "hot_spot_celsius": 80}


@pytest.fixture(scope="module")
def utility(data_file):
    return read_fleet(data_file("oil/utility-history.csv"), furan_unit="ppb", **STATED)


@pytest.mark.parametrize("as_of", [("--as-of", "2016-12-31"), ()])
def test_one_round_of_questions_ranks_every_aged_unit_above_every_good_one(
    hipot, data_file, utility, as_of
):
    path = data_file("oil/utility-history.csv")
    answers = {"--paper": "kraft", "--hot-spot-celsius": 80, "--furan-unit": "ppb"}
    asked = re.findall(r"--[a-z-]+", hipot("life", path, *as_of).err)
    done = hipot("life", path, *as_of, "--json", *(f"{name}={answers[name]}" for name in asked))
    assert done.status == 0, done.err
    ranked = [unit for unit in json.loads(done.out)["transformers"] if unit["rank"]]
    by_latest_furan = latest_furan(utility) & (utility.furan_dp < 600)
    names = {utility.units[row] for row in np.flatnonzero(by_latest_furan)}
    aged = [unit["rank"] for unit in ranked if unit["dp"] < 600 or unit["unit"] in names]
    good = [unit["rank"] for unit in ranked if unit["condition"] == "good"]
    assert len(aged) >= len(names) >= 5
    assert max(aged) < min(good)


def without(fleet, rows):
    return replace(fleet, furan_ppm=np.where(rows, np.nan, fleet.furan_ppm))


def conditions(fleet, model, **options):
    each = assess(fleet, model=model, **options).transformers
    return dict(zip(each.groups.tolist(), each.condition, strict=True))


@pytest.fixture(scope="module")
def model(utility):
    return train(utility)


def latest_furan(fleet):
    rows = np.flatnonzero(fleet.accepted & ~np.isnan(fleet.furan_ppm))
    last = {fleet.groups[row]: row for row in rows[np.argsort(fleet.years[rows], kind="stable")]}
    return np.isin(np.arange(len(fleet)), list(last.values()))


def test_hiding_or_cleaning_the_latest_furan_clears_no_unit_that_was_aged(utility, model):
    latest = latest_furan(utility)
    earlier = utility.accepted & ~latest & (utility.furan_dp <= 600)
    aged = set(utility.groups[earlier].tolist())
    assert len(aged) >= 5
    cleaned = replace(utility, furan_ppm=np.where(latest, 0.005, utility.furan_ppm))
    for fleet in (without(utility, latest), cleaned):
        found = conditions(fleet, model)
        assert [group for group in aged if found[group] == "good"] == []


def replayed(fleet, model):
    """For each furan result after a unit's first, whether the unit was good the sample before."""
    rows = np.flatnonzero(fleet.accepted & ~np.isnan(fleet.furan_ppm))
    rows = rows[np.lexsort([fleet.years[rows], fleet.groups[rows]])]
    turn = np.arange(rows.size) - np.searchsorted(fleet.groups[rows], fleet.groups[rows])
    was_good = np.zeros(rows.size, dtype=bool)
    for step in range(1, turn.max() + 1):
        known = np.isin(np.arange(len(fleet)), rows[turn < step])
        service = replace(fleet.service, left_out={LeftOut.REJECTED: ~known})
        found = conditions(replace(fleet, service=service), model)
        was_good[turn == step] = [found[g] == "good" for g in fleet.groups[rows[turn == step]]]
    return fleet.furan_dp[rows[turn > 0]], was_good[turn > 0]


def test_aged_samples_were_mostly_seen_coming(utility, model):
    dp, was_good = replayed(utility, model)
    assert np.mean(~was_good[dp <= 600]) >= 0.9
    assert np.mean(~was_good[dp > 700]) <= 0.02


def test_a_replay_knows_nothing_later(utility, model):
    life = assess(utility, model=model, as_of=date(2005, 1, 1))
    assert np.nanmax(life.transformers.evidence_year) < 2005.01


def screened(fleet, fold_of):
    """Shares of aged samples called good and within range, and of healthy ones called good."""
    good, held = np.zeros((2, len(fleet)), dtype=bool)
    for fold in np.unique(fold_of):
        hidden = without(fleet, fold_of == fold)
        life, rows = assess(hidden, model=train(hidden)), fold_of == fold
        good[rows] = (np.array(life.condition) == "good")[rows]
        held[rows] = ((life.dp.low <= fleet.furan_dp) & (fleet.furan_dp <= life.dp.high))[rows]
    usable = fleet.accepted & fleet.has_inputs
    aged, healthy = usable & (fleet.furan_dp <= 600), usable & (fleet.furan_dp > 700)
    return good[aged].mean(), held[aged].mean(), good[healthy].mean()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "unit"), [("utility-history", "ppb"), ("DatasetA", "ppm")])
def test_anfis_says_good_only_when_it_can(data_file, name, unit):
    fleet = read_fleet(data_file(f"oil/{name}.csv"), furan_unit=unit, **STATED)
    aged_good, aged_held, healthy_good = screened(fleet, folds(fleet.groups, fleet.furan_side < 0))
    assert aged_good <= 0.1
    assert aged_held >= 0.8
    assert healthy_good >= 0.6
