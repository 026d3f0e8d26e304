"""Reads the text and the tables of LaTeX source. Nothing is executed.

A document's own macros are substituted, within limits. `to_text` gives what a piece of source
prints, and `grids_in` reads `tabular` and its kin.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from hipot.errors import InputError
from hipot.printed.cells import Grid, PrintedCell, check_size, padded

MAX_CHARACTERS = 10_000_000
_MAX_DEPTH = 6

_TOKEN = re.compile(r"\\.|[{}]", re.DOTALL)
_OPTIONAL_ARGUMENT = re.compile(r"\s*(\[[^\]\n]{0,200}\]|\([lr]{1,2}(\{[^}]*\})?\))")
_ARGUMENT_START = re.compile(r"\s*(\{|\\[A-Za-z]+|\S)")
_DEFINITION = re.compile(
    r"\\(?:(?:re)?newcommand|providecommand|DeclareRobustCommand)\*?\s*\{?\s*\\(\w+)\s*\}?"
    r"\s*(?:\[(\d)\])?\s*(?=\{)|\\def\s*\\([A-Za-z]+)((?:#\d)*)\s*(?=\{)"
)
_UNPRINTED = {
    "label": 1, "vspace": 1, "hspace": 1, "rule": 2, "phantom": 1, "hphantom": 1, "vphantom": 1,
    "cellcolor": 1, "rowcolor": 1, "color": 1, "footnote": 1, "thanks": 1, "fontsize": 2,
    "ref": 1, "eqref": 1, "includegraphics": 1, "setlength": 2, "sout": 1,
    "textcolor": 1, "colorbox": 1, "rotatebox": 1, "scalebox": 1, "resizebox": 2, "raisebox": 1,
    "parbox": 1, "makebox": 0, "makecell": 0, "thead": 0, "shortstack": 0, "href": 1,
}  # fmt: skip
"""How many of each macro's arguments print nothing. Any that follow stay as groups."""
_USUAL = {r"\pm": "\u00b1", r"\%": "%", r"\times": "\u00d7", r"\cdot": "\u00b7", r"\\": " "}
_SKIPPED = re.compile(rf"\\({'|'.join(_UNPRINTED)})(?![A-Za-z])\*?")
_WRAPPER = re.compile(
    r"\\(text(bf|it|rm|sc|tt|sf)?|math(bf|rm|it)|mbox|bm|boldsymbol|u(nder)?line|ul|num)\b"
)


def _group_end(text: str, start: int) -> int:
    """Return the position just past the brace that closes the one at `start`, or the text's end."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return len(text)


def _arguments(text: str, start: int, count: int) -> tuple[list[str], int]:
    """Read a macro's next `count` arguments from `start`, and return them and where they end.

    Optional arguments in square brackets are passed over, and a missing argument is "".
    """
    given: list[str] = []
    while True:
        optional = _OPTIONAL_ARGUMENT.match(text, start)
        if optional and (len(given) < count or not count):
            start = optional.end()
            continue
        opening = _ARGUMENT_START.match(text, start)
        if len(given) == count or not opening:
            return given + [""] * (count - len(given)), start
        if opening[1] == "{":
            start = _group_end(text, opening.start(1))
            given.append(text[opening.end() : start - 1])
        else:
            start = opening.end()
            given.append(opening[1])


def calls(text: str, name: str, count: int) -> Iterator[tuple[int, list[str], int]]:
    """Yield the start, the `count` arguments and the end of each use of a macro in LaTeX source.

    `name` is a regular expression, without the backslash.
    """
    end = 0
    for match in re.finditer(rf"\\(?:{name})(?![A-Za-z])\*?", text):
        if match.start() >= end:
            arguments, end = _arguments(text, match.end(), count)
            yield match.start(), arguments, end


def environments(text: str, names: str) -> Iterator[tuple[str, int, int]]:
    """Yield the name, start and end of each outermost environment that the regex `names` fits."""
    depth = start = 0
    for match in re.finditer(rf"\\(begin|end)\s*\{{({names})\}}", text):
        if match[1] == "begin":
            start, depth = start if depth else match.start(), depth + 1
        elif depth and not (depth := depth - 1):
            yield match[2], start, match.end()


def _without_false_branches(text: str) -> str:
    r"""Remove from LaTeX source what stands between `\iffalse` and its own `\else` or `\fi`."""
    kept, depth, position = [], 0, 0
    for match in re.finditer(r"\\(if(?!f\b|thenelse)[a-z]*|else|fi)\b", text):
        if not depth and match[1] == "iffalse":
            kept.append(text[position : match.start()])
            depth = 1
        elif depth:
            if match[1] == "fi" or (match[1] == "else" and depth == 1):
                depth -= 1
            elif match[1] != "else":
                depth += 1
            position = match.end()
    return "".join([*kept, text[position:]])


def without_comments(text: str) -> str:
    r"""Remove `%` comments, verbatim and comment environments, and `\iffalse` blocks from LaTeX."""
    text = re.sub(r"(\\.)|%.*\n?[ \t]*", lambda match: match[1] or "", text)
    kept, position = [], 0
    for _, start, end in environments(text, "comment|verbatim|lstlisting"):
        kept.append(text[position:start])
        position = end
    return _without_false_branches("".join([*kept, text[position:]]))


def expanded(text: str) -> str:
    """Remove the macro definitions from LaTeX source, and substitute each macro where it is used.

    Macros are followed six levels deep. Source that grows past the limit is an `InputError`.
    """
    macros: dict[str, tuple[int, str]] = {}
    kept, position = [], 0
    for match in _DEFINITION.finditer(text):
        if match.start() >= position:
            kept.append(text[position : match.start()])
            position = _group_end(text, match.end())
            count = int(match[2] or len(match[4] or "") // 2)
            macros[match[1] or match[3]] = count, text[match.end() + 1 : position - 1]
    text = "".join([*kept, text[position:]])
    for _ in range(_MAX_DEPTH):
        kept, position, size = [], 0, len(text)
        for match in re.finditer(r"\\([A-Za-z]+|.)", text):
            if match[1] in macros and match.start() >= position:
                count, body = macros[match[1]]
                given, end = _arguments(text, match.end(), count) if count else ([], match.end())
                for number, argument in enumerate(given, 1):
                    size += body.count(f"#{number}") * len(argument)
                    body = body.replace(f"#{number}", argument) if size < MAX_CHARACTERS else ""
                if (size := size + len(body)) > MAX_CHARACTERS:
                    raise InputError(f"its macros expand past {MAX_CHARACTERS:,} characters.")
                kept += [text[position : match.start()], body]
                position = end
        if not kept:
            break
        text = "".join([*kept, text[position:]])
    return text


@lru_cache(maxsize=4096)
def _symbol(macro: str) -> str:
    r"""Return the character that a macro such as `\alpha` prints; "" if it is no plain symbol."""
    if macro in _USUAL:
        return _USUAL[macro]
    from pylatexenc.latex2text import LatexNodes2Text

    converter = LatexNodes2Text(math_mode="text")
    known = converter.latex_context.get_macro_spec(macro[1:])
    printed = getattr(known, "simplify_repl", None)
    if len(macro) > 2 and not macro[1].isalpha():  # An accent.
        return str(converter.latex_to_text(macro))
    return printed if isinstance(printed, str) and "%" not in printed else ""


def to_text(source: str) -> str:
    r"""Return the plain text that LaTeX source prints, with a superscript after a caret.

    >>> to_text(r"\textbf{0.41}$^{a}$")
    '0.41^a'
    """
    kept, position = [], 0
    for match in _SKIPPED.finditer(source):
        if match.start() >= position:
            kept.append(source[position : match.start()])
            position = _arguments(source, match.end(), _UNPRINTED[match[1]])[1]
    text = "".join([*kept, source[position:]])
    text = re.sub(r"\\cite[a-z]*\*?(?:\[[^\]]*\])*\{([^{}]*)\}", r" [\1]", text)
    text = re.sub(r"(?<=\\footnotemark)\[(\w+)\]", r"{\1}", text)
    text = re.sub(r"\\(textsuperscript|tnote|footnotemark)\b", "^", text)
    text = re.sub(r"\\begin\{tabular\}(\[\w\])?\{(@\{\}|[^{}])*\}|\\(begin|end)\{\w+\}", " ", text)
    text = re.sub(r"(?<!\\)_|\\[,!]", "", _WRAPPER.sub("", text))
    text = re.sub(r"\\frac\s*\{([^{}]*)\}", r"\1/", text)
    text = re.sub(
        r"""\\['`^"~]\{?[A-Za-z]\}?|\\(?:[A-Za-z]+|.)|[{}$]""",
        lambda match: _symbol(match[0]) if len(match[0]) > 1 else "",
        text,
    )
    text = text.replace("---", "\u2014").replace("--", "\u2013").replace("~", " ")
    return re.sub(r"\s*\^\s*", "^", " ".join(text.split())).rstrip("^")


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


def _cell_sources(body: str) -> Iterator[list[str]]:
    """Yield each row of a tabular's body as the source of its cells, not cutting inside braces."""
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


def _without_macros(source: str, macros: dict[str, int]) -> str:
    """Remove each use of some macros from LaTeX source. `macros` gives their argument counts."""
    for names, count in macros.items():
        for start, _, end in reversed(list(calls(source, names, count))):
            source = source[:start] + source[end:]
    return source


def _unwrapped(source: str, macro: str) -> tuple[str, int]:
    """Strip a `multicolumn` or `multirow` from a cell, and return the content and its span.

    The span is 1 if the cell has no such macro, and negative for a `multirow` that reaches up.
    """
    for start, (count, _, content), end in calls(source, macro, 3):
        reach = re.fullmatch(r"\s*(-?\d{1,3})(\.\d*)?\s*", count)
        return source[:start] + content + source[end:], int(reach[1]) if reach else 1
    return source, 1


def _cell(source: str) -> PrintedCell:
    """Read the LaTeX source of one cell into its text, and whether it is bold or underlined."""
    # What counts is the style of the first number, not that of a spread after it.
    digit = re.search(r"\d*\.\d|(?<![\w#])\d+(?![\w,!])", source)
    lead = source[: digit.start()] if digit else source
    return PrintedCell(to_text(source), bool(_BOLD.search(lead)), bool(_UNDERLINED.search(lead)))


def _layout_and_body(source: str, name: str) -> tuple[str, str]:
    """Split a tabular environment into its column specification, such as `lrr`, and its body.

    The heads and feet that a long table repeats on each page are left out.
    """
    takes_width = name in ("tabular*", "tabularx", "tabulary")
    given, start = _arguments(source, source.index("}") + 1, 2 if takes_width else 1)
    body = source[start : source.rindex("\\end")]
    parts = re.split(r"\\end(firsthead|head|foot|lastfoot)\b", body)
    return given[-1], parts[0] + parts[-1] if len(parts) > 1 else body


def _joints(layout: str) -> dict[int, str]:
    """Find the columns that only continue a number, as in `r@{.}l`, and the sign before each."""
    joints, count, position = {}, 0, 0
    while token := _LAYOUT.search(layout, position):
        given, position = _arguments(layout, token.end(), _LAYOUT_ARGUMENTS.get(token[0], 0))
        if token[0] == "*" and given[0].isdecimal() and len(given[0]) < 3 and "*" not in given[1]:
            layout, position = given[1] * int(given[0]) + layout[position:], 0
        elif token[0] == "@" and count and to_text(given[0]) in (".", ",", "\u00b1"):
            joints[count] = to_text(given[0])
        count += token[0].isalpha()
        check_size(1, count)
    return joints


def _rejoined(row: list[PrintedCell], joints: dict[int, str]) -> list[PrintedCell]:
    """Merge each cell that continues a number into the cell on its left, with the sign between."""
    for column in sorted((c for c in joints if c < len(row)), reverse=True):
        left, right = row[column - 1], row.pop(column)
        if right is not left and right.text:
            row[column - 1] = replace(left, text=f"{left.text}{joints[column]}{right.text}")
    return row


def grids_in(text: str) -> Iterator[Grid]:
    """Yield a grid of cells for each outermost `tabular`, or table of its kin, in LaTeX source."""
    for name, start, end in environments(text, TABULARS):
        rows: list[list[PrintedCell]] = []
        ruled, multirows = set(), []
        layout, body = _layout_and_body(text[start:end], name)
        for sources in _cell_sources(body):
            first = _without_macros(sources[0], _BETWEEN_ROWS)
            sources[0] = _without_macros(first, _RULES)
            if sources[0] != first:
                ruled.add(len(rows))
            row: list[PrintedCell] = []
            for source in sources if len(sources) > 1 or sources[0].strip() else ():
                content, across = _unwrapped(source, "multicolumn")
                content, down = _unwrapped(content, "multirow")
                if down != 1:
                    multirows.append((len(rows), len(row), across, down))
                row += [_cell(content)] * max(across, 1)
                check_size(len(rows) + 1, len(row))
            rows += [row] if row else []
        rows = padded(rows)
        for top, left, across, down in multirows:
            # Authors stretch the count to centre a label, so it covers only blanks.
            for number in range(top, top + down, 1 if down > 0 else -1)[1:]:
                if not 0 <= number < len(rows) or rows[number][left].text:
                    break
                rows[number][left : left + across] = rows[top][left : left + across]
        joints = _joints(layout) if "@" in layout else {}
        yield Grid([_rejoined(row, joints) for row in rows], None, frozenset(ruled))
