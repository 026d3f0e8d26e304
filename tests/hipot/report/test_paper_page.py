from hipot.records import FigureData, Score
from hipot.report.blocks import Paragraph
from hipot.report.paper_page import PaperPage
from hipot.results import ExperimentRun


def test_only_the_figures_of_a_shortened_experiment_are_marked_so(results):
    def experiment(name):
        figure = FigureData(
            id="f", title="F", caption=f"Of {name}.", evidence="paper-data", panels=[]
        )
        return ExperimentRun(name=name, fingerprint="", figures=[figure])

    names = dict.fromkeys(("dataset", "protocol", "model", "metric"), "toy")
    score = Score(
        spec="demo", experiment="oil", shortened=True, evidence="paper-data", value=1, **names
    )
    run = results(
        [], paper={"experiments": [experiment("oil"), experiment("oil-naive")]}, scores=[score]
    )
    (paper,) = run.specs
    blocks = PaperPage(run, paper, images=paper.all_figures).blocks()
    captions = [block.tail for block in blocks if isinstance(block, Paragraph) and block.tail]
    assert captions == ["Of oil. From a shortened run.", "Of oil-naive."]
