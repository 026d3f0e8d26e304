"""One verdict in sentences that need no knowledge of the spec. `hipot explain` has the formulas."""

import re
from collections.abc import Iterable
from functools import lru_cache

from hipot.report.digest import figure
from hipot.results import Graded

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z0-9])")
_FORMULA = re.compile(r"==|\*\*|\w[(\[]|\[\[|^Holds as |^Should be |^Measured |^It m(eets|isses) ")
_BOUND = re.compile(r"Should be (below|at most|above|at least) ")
_TEST = re.compile(r"It gives (\S+ against \S+|no number) in ")
_NEEDLESS = re.compile(r"One run\.|The \w+ of \d+ runs\.|The re-run's figure is ")
_IMPLIES = "The printed value implies "
_ORDERING = re.compile(r"(.+?) (?:<|>|beats) (.+)")
_LIMIT = re.compile(r"(below|at most|above|at least) ")
_FOR_A_STRANGER = {
    "Needs ": "Our check needs ",
    "Lower in ": "The first is lower in ",
    "The other rows of the table do not confirm the protocol.": (
        "Our protocol may not be the paper's."
    ),
}


def sentence(text: str) -> str:
    """With a full stop, if it has no ending."""
    text = text.strip()
    return text if not text or text.rstrip('"”)')[-1:] in ".?!" else f"{text}."


def once(parts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, parts)))


def _whole(remark: str) -> str:
    start = next((start for start in _FOR_A_STRANGER if remark.startswith(start)), "")
    return _FOR_A_STRANGER.get(start, "") + remark.removeprefix(start)


@lru_cache(maxsize=4096)  # Many cells have the same detail, and each page asks again.
def _remarks(detail: str) -> tuple[str, ...]:
    found = []
    for part in _SENTENCE_END.split(detail):
        if test := _TEST.match(part):
            found.append(f"As printed, a test of it gives {test[1]}.")
        elif part.startswith(_IMPLIES) and _BOUND.match(detail):
            continue  # Any input beyond that one would do as well.
        elif not _FORMULA.search(part):
            found.append(_whole(part))
    return tuple(once(found))


def remarks(claim: Graded) -> list[str]:
    """The sentences of its detail that hold no formula."""
    return list(_remarks(claim.detail))


def reasons(claim: Graded) -> list[str]:
    """The remarks without those that a sentence on its values makes needless."""
    return [remark for remark in remarks(claim) if not _NEEDLESS.match(remark)]


def implied(claim: Graded) -> str:
    """The inputs that would give the printed value."""
    found = (remark for remark in remarks(claim) if remark.startswith(_IMPLIES))
    return next(found, "").removeprefix(_IMPLIES).removesuffix(".")


def computed(claim: Graded) -> str:
    """With its sense, where the printed value is held against a bound."""
    bound, value = _BOUND.match(claim.detail), figure(claim.computed, claim.printed)
    return f"{bound[1]} {value}" if bound and value else value


def _values(claim: Graded) -> str:
    """The printed beside the computed value, to follow the name of their place."""
    printed, found = claim.printed, computed(claim)
    if printed is None:
        return found and f"we compute {found}"
    if not found:
        return f"{printed} is printed"
    if _BOUND.match(claim.detail):
        return f"{printed} is printed, and it should be {found}"
    if _LIMIT.match(printed) or " against " in found:
        return f"the claim needs {printed}, and we find {found}"
    if claim.evidence == "printed" and not claim.check:  # Two cells that should be the same.
        return f"{printed} is printed, against {found}"
    return f"{printed} is printed, and we compute {found}"


def example(claim: Graded) -> str:
    """A sentence on the values of one cell, or nothing if it has none."""
    sides = _ORDERING.fullmatch(claim.printed or "")
    first, against, second = computed(claim).partition(" against ")
    if sides and against:
        metric = claim.cell.rpartition(sides[2])[2].strip(", ")
        return f"{metric and f'In {metric}, '}{sides[1]} has {first} and {sides[2]} {second}."
    said = _values(claim)
    return said and (f"For {claim.cell}, {said}." if claim.cell else f"Here {said}.")
