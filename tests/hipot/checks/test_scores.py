from hipot.checks.scores import Scores
from hipot.records import Score
from hipot.spec.loader import load_spec


def test_a_baseline_answers_to_the_label_that_reports_give_it(write_spec):
    spec = load_spec(write_spec("claims: [{id: c, kind: untestable, where: Table 1, needs: data}]"))
    about = {"dataset": "log", "protocol": "test", "metric": "rmse", "evidence": "paper-data"}
    baseline = Score(model="repeat-last-value", value=0.5, **about)
    scores = Scores(spec, [baseline, Score(model="least-squares", value=0.4, **about)], {})
    assert scores.select({"model": "Repeat last value", "metric": "rmse"}) == [baseline]
