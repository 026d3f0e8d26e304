"""LaTeX's `tabular` and its kin."""

import re
from collections.abc import Iterator
from dataclasses import replace

from hipot.printed.cells import Cell, Grid, check_size, padded
from hipot.printed.tex import arguments, calls, environments, to_text

TABULARS = r"tabular[*xy]?|longtable\*?|tabu|NiceTabular|tblr|supertabular"
_BREAK = re.compile(r"\\(?:begin|end)\b|\\\\\*?(?:\s*\[[-\d.]+\w\w\])?|\\tabularnewline|\\.|[{}&]")
_RULES = {
    "hline|toprule|midrule|bottomrule|hdashline|addlinespace": 0, "Xhline": 1, "specialrule": 3,
}  # fmt: skip
_BETWEEN_ROWS = {"cline|cmidrule|cdashline|hhline|noalign|caption|label|arrayrulecolor": 1}
_LAYOUT = re.compile(r"[A-Za-z@!<>*]")
_LAYOUT_ARGUMENTS = {**dict.fromkeys("@!<>pmb", 1), "*": 2, "w": 2, "D": 3}
_BOLD = re.compile(r"\\(textbf|bf|bfseries|mathbf|boldmath|bm|boldsymbol|pmb)(?![A-Za-z])")
_UNDERLINED = re.compile(r"\\(underline|uline|ul)(?![A-Za-z])")


def _split(body: str) -> Iterator[list[str]]:
    row, start, depth = [], 0, 0
    for token in _BREAK.finditer(body):
        depth += {"{": 1, r"\begin": 1, "}": -1, r"\end": -1}.get(token[0], 0)
        if depth == 0 and token[0].startswith(("&", "\\\\", r"\tabularnewline")):
            row.append(body[start : token.start()])
            start = token.end()
            if token[0] != "&":
                yield row
                row = []
    yield [*row, body[start:]]


def _without(source: str, macros: dict[str, int]) -> str:
    for names, count in macros.items():
        for start, _, end in reversed(list(calls(source, names, count))):
            source = source[:start] + source[end:]
    return source


def _unwrapped(source: str, macro: str) -> tuple[str, int]:
    """The content of a `multicolumn` or `multirow`, and how far it reaches."""
    for start, (count, _, content), end in calls(source, macro, 3):
        reach = re.fullmatch(r"\s*(-?\d{1,3})(\.\d*)?\s*", count)
        return source[:start] + content + source[end:], int(reach[1]) if reach else 1
    return source, 1


def _cell(source: str) -> Cell:
    # What counts is the style of the first number, not that of a spread after it.
    digit = re.search(r"\d*\.\d|(?<![\w#])\d+(?![\w,!])", source)
    lead = source[: digit.start()] if digit else source
    return Cell(to_text(source), bool(_BOLD.search(lead)), bool(_UNDERLINED.search(lead)))


def _layout_and_body(source: str, name: str) -> tuple[str, str]:
    """The columns, and what lies between them and the end, less a long table's repeated parts."""
    widths = name in ("tabular*", "tabularx", "tabulary")
    given, start = arguments(source, source.index("}") + 1, 1 + widths)
    body = source[start : source.rindex("\\end")]
    parts = re.split(r"\\end(firsthead|head|foot|lastfoot)\b", body)
    return given[-1], parts[0] + parts[-1] if len(parts) > 1 else body


def _joints(layout: str) -> dict[int, str]:
    """The columns that only carry on a number, as in `r@{.}l`, and the sign before each."""
    joints, count, position = {}, 0, 0
    while token := _LAYOUT.search(layout, position):
        given, position = arguments(layout, token.end(), _LAYOUT_ARGUMENTS.get(token[0], 0))
        if token[0] == "*" and given[0].isdecimal() and len(given[0]) < 3 and "*" not in given[1]:
            layout, position = given[1] * int(given[0]) + layout[position:], 0
        elif token[0] == "@" and count and to_text(given[0]) in (".", ",", "\u00b1"):
            joints[count] = to_text(given[0])
        count += token[0].isalpha()
        check_size(1, count)
    return joints


def _rejoined(row: list[Cell], joints: dict[int, str]) -> list[Cell]:
    for column in sorted((c for c in joints if c < len(row)), reverse=True):
        left, right = row[column - 1], row.pop(column)
        if right is not left and right.text:
            row[column - 1] = replace(left, text=f"{left.text}{joints[column]}{right.text}")
    return row


def grids_in(text: str) -> Iterator[Grid]:
    """Each outermost table of the text."""
    for name, start, end in environments(text, TABULARS):
        rows: list[list[Cell]] = []
        ruled, tall = set(), []
        layout, body = _layout_and_body(text[start:end], name)
        for sources in _split(body):
            first = _without(sources[0], _BETWEEN_ROWS)
            sources[0] = _without(first, _RULES)
            if sources[0] != first:
                ruled.add(len(rows))
            row: list[Cell] = []
            for source in sources if len(sources) > 1 or sources[0].strip() else ():
                content, across = _unwrapped(source, "multicolumn")
                content, down = _unwrapped(content, "multirow")
                tall += [(len(rows), len(row), across, down)] if down != 1 else []
                row += [_cell(content)] * max(across, 1)
                check_size(len(rows) + 1, len(row))
            rows += [row] if row else []
        rows = padded(rows)
        for top, left, across, down in tall:
            # Authors stretch the count to centre a label, so it covers only blanks.
            for number in range(top, top + down, 1 if down > 0 else -1)[1:]:
                if not 0 <= number < len(rows) or rows[number][left].text:
                    break
                rows[number][left : left + across] = rows[top][left : left + across]
        joints = _joints(layout) if "@" in layout else {}
        yield Grid([_rejoined(row, joints) for row in rows], None, frozenset(ruled))
