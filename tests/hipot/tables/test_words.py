"""The word lists and the code that names them agree, also on paths that few files take."""

import re
from pathlib import Path

import pytest

import hipot
from hipot.tables.columns import headers
from hipot.word_lists import word_lists


@pytest.mark.parametrize("package", ["tables", "life"])
def test_every_list_that_the_code_names_exists(package):
    source = "".join(
        file.read_text(encoding="utf-8")
        for file in (Path(hipot.__file__).parent / package).glob("*.py")
    )
    named = set(re.findall(r"""WORDS\[["'](\w+)["']\]""", source))
    assert named
    assert named <= set(word_lists(package))


def test_a_veto_holds_for_the_patterns_among_a_columns_headers():
    names_and_patterns = headers("ambient", unless="not_a_temperature_reading")
    assert names_and_patterns[0] == "ATI"
    assert names_and_patterns[-1].search("t1ambient")
    assert not names_and_patterns[-1].search("ambientalarm")
