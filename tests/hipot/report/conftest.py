import pytest

from hipot.report.wording import with_detail
from hipot.results import Graded, Paper, Results, RunSetting


@pytest.fixture
def graded():
    def make(name, verdict="fails", **fields):
        usual = {"spec": "demo", "where": "Table 1", "evidence": "printed", "check": "a == b"}
        usual |= {"says": f"Statement {name.partition('/')[0]}.", "printed": "1.0", "computed": 2.0}
        return with_detail(Graded(id=name, verdict=verdict, **usual | fields))

    return make


@pytest.fixture
def results():
    def make(claims, profile="paper", paper=None, **fields):
        specs = [Paper(id="demo", **{"title": "A paper", **(paper or {})})]
        run = RunSetting(profile=profile, seed=0, backend="numba")
        return Results(run=run, specs=specs, claims=claims, **fields)

    return make
