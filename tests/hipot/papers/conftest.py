import pytest

from hipot.grading.options import Options
from hipot.grading.pipeline import grade
from hipot.papers.review import review


@pytest.fixture
def graded():
    """The results of a paper's file."""

    def run(path):
        read = review([path])
        return read.completed(grade(read.specs, Options(profile="audit"))).results

    return run
