"""The words by which hipot recognises things in users' files and in papers, kept as data.

A package that needs such words has one file, `words.toml`, with a table for each list:

    [total]
    meaning = "The label of a row that adds up the rows above it."
    words = ["total", "sum"]
    matches = ["Total"]
    rejects = ["Total acidity"]

An entry gives either `words`, which are taken literally, or a regular expression as `pattern`.
It is compared with the whole text, unless `where` is "start" or "anywhere", and letter case is
ignored unless `exact_case` is true. One test tries every entry on its `matches` and `rejects`.
"""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

FILE_NAME = "words.toml"


@dataclass(frozen=True, kw_only=True)
class WordList:
    """One entry of a `words.toml`: the spellings of one thing, with examples."""

    meaning: str
    words: Sequence[str] = ()
    pattern: str = ""
    where: Literal["whole", "start", "anywhere"] = "whole"
    exact_case: bool = False
    matches: Sequence[str]
    rejects: Sequence[str]

    @cached_property
    def regex(self) -> re.Pattern[str]:
        """The entry as a regular expression, in which a word never matches part of a longer one."""
        longest_first = sorted(self.words, key=len, reverse=True)
        any_word = rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)"
        return re.compile(self.pattern or any_word, 0 if self.exact_case else re.IGNORECASE)

    def find(self, text: str) -> re.Match[str] | None:
        """Return the match of this entry in the text, at the place that `where` demands."""
        if self.where == "whole":
            return self.regex.fullmatch(text)
        return self.regex.match(text) if self.where == "start" else self.regex.search(text)


@cache
def word_lists(package: str) -> Mapping[str, WordList]:
    """Read the word lists of one of hipot's packages, such as "tables", by their names."""
    text = (Path(__file__).parent / package / FILE_NAME).read_text(encoding="utf-8")
    return {name: WordList(**entry) for name, entry in tomllib.loads(text).items()}
