import pytest

from hipot.papers.review import check_paper


@pytest.fixture
def graded():
    """The results of a paper's file."""
    return lambda path: check_paper(path).results
