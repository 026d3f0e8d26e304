"""LaTeX as text to be read. Macros are substituted, within limits, and nothing is executed."""

import re
from collections.abc import Iterator
from functools import lru_cache

from hipot.errors import InputError

MAX_CHARACTERS = 10_000_000
_MAX_DEPTH = 6

_TOKEN = re.compile(r"\\.|[{}]", re.DOTALL)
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


def group_end(text: str, start: int) -> int:
    """Just past the brace that closes the one at `start`; the end, if none does."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return len(text)


def arguments(text: str, start: int, count: int) -> tuple[list[str], int]:
    """The next `count` arguments in braces, passing over optional ones, and where they end."""
    found: list[str] = []
    while True:
        optional = re.compile(r"\s*(\[[^\]\n]{0,200}\]|\([lr]{1,2}(\{[^}]*\})?\))").match(
            text, start
        )
        if optional and (len(found) < count or not count):
            start = optional.end()
            continue
        opening = re.compile(r"\s*(\{|\\[A-Za-z]+|\S)").match(text, start)
        if len(found) == count or not opening:
            return found + [""] * (count - len(found)), start
        start = group_end(text, opening.start(1)) if opening[1] == "{" else opening.end()
        found.append(text[opening.end() : start - 1] if opening[1] == "{" else opening[1])


def calls(text: str, name: str, count: int) -> Iterator[tuple[int, list[str], int]]:
    """Where each use of a macro starts, its arguments, and where it ends."""
    end = 0
    for match in re.finditer(rf"\\(?:{name})(?![A-Za-z])\*?", text):
        if match.start() >= end:
            found, end = arguments(text, match.end(), count)
            yield match.start(), found, end


def environments(text: str, names: str) -> Iterator[tuple[str, int, int]]:
    """The name, start and end of the outermost environments that match `names`."""
    depth = start = 0
    for match in re.finditer(rf"\\(begin|end)\s*\{{({names})\}}", text):
        if match[1] == "begin":
            start, depth = start if depth else match.start(), depth + 1
        elif depth and not (depth := depth - 1):
            yield match[2], start, match.end()


def without_comments(text: str) -> str:
    text = re.sub(r"(\\.)|%.*\n?[ \t]*", lambda match: match[1] or "", text)
    kept, position = [], 0
    for _, start, end in environments(text, "comment|verbatim|lstlisting"):
        kept.append(text[position:start])
        position = end
    kept, text, depth, position = [], "".join([*kept, text[position:]]), 0, 0
    for match in re.finditer(r"\\(if(?!f\b|thenelse)[a-z]*|else|fi)\b", text):
        if not depth and match[1] == "iffalse":
            kept.append(text[position : match.start()])
            depth = 1
        elif depth:
            depth += -1 if match[1] == "fi" else -(depth == 1) if match[1] == "else" else 1
            position = match.end()
    return "".join([*kept, text[position:]])


def expanded(text: str) -> str:
    """The text with its own macros' definitions taken out and put in where they are used."""
    macros: dict[str, tuple[int, str]] = {}
    kept, position = [], 0
    for match in _DEFINITION.finditer(text):
        if match.start() >= position:
            kept.append(text[position : match.start()])
            position = group_end(text, match.end())
            count = int(match[2] or len(match[4] or "") // 2)
            macros[match[1] or match[3]] = count, text[match.end() + 1 : position - 1]
    text = "".join([*kept, text[position:]])
    for _ in range(_MAX_DEPTH):
        kept, position, size = [], 0, len(text)
        for match in re.finditer(r"\\([A-Za-z]+|.)", text):
            if match[1] in macros and match.start() >= position:
                count, body = macros[match[1]]
                given, end = arguments(text, match.end(), count) if count else ([], match.end())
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
    """A macro that takes arguments prints nothing itself, and they stay."""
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
    """What it prints, with a superscript after a caret."""
    kept, position = [], 0
    for match in _SKIPPED.finditer(source):
        if match.start() >= position:
            kept.append(source[position : match.start()])
            position = arguments(source, match.end(), _UNPRINTED[match[1]])[1]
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
