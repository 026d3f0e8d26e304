"""Every entry of every `words.toml` agrees with its own examples."""

from pathlib import Path

import pytest

import hipot
from hipot.word_lists import FILE_NAME, WordList, word_lists

PACKAGES = sorted(file.parent.name for file in Path(hipot.__file__).parent.glob(f"*/{FILE_NAME}"))
ENTRIES = [(package, name) for package in PACKAGES for name in word_lists(package)]


@pytest.mark.parametrize(("package", "name"), ENTRIES)
def test_an_entry_agrees_with_its_examples(package, name):
    entry = word_lists(package)[name]
    assert bool(entry.words) != bool(entry.pattern)
    assert entry.matches
    assert entry.rejects
    assert [text for text in entry.matches if not entry.find(text)] == []
    assert [text for text in entry.rejects if entry.find(text)] == []


@pytest.mark.parametrize(
    ("where", "matched"),
    [
        ("whole", ["Sum"]),
        ("start", ["Sum", "sum of all"]),
        ("anywhere", ["Sum", "sum of all", "the sum"]),
    ],
)
def test_a_word_is_found_only_whole_and_in_its_place(where, matched):
    entry = WordList(meaning="A total.", words=["sum"], where=where, matches=[], rejects=[])
    assert list(filter(entry.find, ["Sum", "sum of all", "the sum", "summer"])) == matched
