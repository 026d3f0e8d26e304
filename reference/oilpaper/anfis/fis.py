"""Reads and writes Sugeno systems in MATLAB's `.fis` text format.

A file has a `[System]` section, one section for each input and output, and `[Rules]`. Whatever is
not supported is refused by name, with its line number.
"""

import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from oilpaper.anfis.memberships import MATLAB_KINDS, shape_of
from oilpaper.anfis.model import Fitted, system_of
from oilpaper.anfis.system import Input, MultiOutputSystem, Rule, SugenoSystem, Term

MAX_BYTES = 16 * 2**20
MAX_OUTPUTS = 100

_FUNCTION = re.compile(r"'([^']*)'\s*:\s*'([^']*)'\s*,\s*\[([^\]]*)\]")
_RULE = re.compile(r"([^,]*),([^(]*)\(([^)]*)\)\s*:\s*([12])")

_Choice = TypeVar("_Choice", bound=str)
_Line = tuple[int, str]
_Consequent = tuple[str, tuple[float, ...]]
# In MATLAB, a rule that leaves an output out adds nothing to it, yet counts in the total strength.
_NO_CONSEQUENT: _Consequent = ("(none)", (0.0,))


@contextmanager
def _at(number: int) -> Iterator[None]:
    """Put a line number in front of any `ValueError` that the block raises."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"line {number}: {error}") from None


def _numbers(text: str) -> tuple[float, ...]:
    """Read a MATLAB vector such as `[0 0.5 1]`."""
    try:
        return tuple(map(float, text.strip("[] ").replace(",", " ").split()))
    except ValueError:
        raise ValueError(f"{text[:60]!r} is not a list of numbers") from None


def _whole(text: str) -> tuple[int, ...]:
    """Read a MATLAB vector that must hold whole numbers."""
    values = _numbers(text)
    if not all(value.is_integer() for value in values):
        raise ValueError(f"{text.strip()[:60]!r} has a hedge or a fraction, which is not supported")
    return tuple(map(int, values))


class _Section:
    """The `key=value` lines under one heading."""

    def __init__(self, sections: dict[str, list[_Line]], name: str) -> None:
        """Take the section of this name from a file's, and refuse a file that lacks it."""
        if name not in sections:
            raise ValueError(f"there is no [{name}] section")
        self.name = name
        parts = ((number, *text.partition("=")) for number, text in sections[name])
        self.entries = {key.strip(): (number, value.strip()) for number, key, _, value in parts}

    def line(self, key: str) -> _Line:
        """Return the line number and the raw value of a key, which must be present."""
        if key not in self.entries:
            raise ValueError(f"[{self.name}] has no {key}")
        return self.entries[key]

    def text(self, key: str) -> str:
        """Return the value of a key without its quotes."""
        return self.line(key)[1].strip("'")

    def choice(self, key: str, *supported: _Choice) -> _Choice:
        """Return a key's value in lower case, and refuse any but the supported ones."""
        value = self.text(key)
        if value.lower() not in supported:
            raise ValueError(
                f"line {self.line(key)[0]}: {key} is {value[:60]!r}, "
                f"but only {' or '.join(supported)} is supported"
            )
        return next(choice for choice in supported if choice == value.lower())

    def count(self, key: str) -> int:
        """Return the value of a key as a whole number, and refuse any other value."""
        number, text = self.line(key)
        if not (text.isdecimal() and len(text) < 10):
            raise ValueError(f"line {number}: {key} is {text[:60]!r}, but must be a whole number")
        return int(text)

    def range(self) -> tuple[float, float]:
        """Return the low and high ends of an input's or output's `Range`."""
        number, text = self.line("Range")
        with _at(number):
            if len(ends := _numbers(text)) != 2:
                raise ValueError("Range needs two numbers")
        return ends[0], ends[1]

    def functions(self, *supported: str) -> Iterator[tuple[int, str, str, tuple[float, ...]]]:
        """Yield the line number, name, kind and parameters of each `MF` entry."""
        for index in range(self.count("NumMFs")):
            number, text = self.line(f"MF{index + 1}")
            with _at(number):
                if not (match := _FUNCTION.fullmatch(text)):
                    raise ValueError("expected 'name':'type',[parameters]")
                if match[2] not in supported:
                    raise ValueError(f"{match[2]!r} is not supported, only {', '.join(supported)}")
                params = _numbers(match[3])
            yield number, match[1], match[2], params


def _unpadded(params: tuple[float, ...], wanted: int) -> tuple[float, ...]:
    """Drop the zeros with which MATLAB fills a row of its table of parameters."""
    return params if any(params[wanted:]) else params[:wanted]


def _input(section: _Section) -> Input:
    """Read an `[Input]` section, with its range and terms."""
    terms = []
    for number, name, kind, params in section.functions(*MATLAB_KINDS):
        with _at(number):
            terms.append(Term(name, kind, _unpadded(params, len(shape_of(kind).roles))))
    return Input(section.text("Name"), section.range(), tuple(terms))


def _consequents(output: _Section, width: int) -> list[_Consequent]:
    """Read an output's functions, placed at the numbers by which rules name them.

    Number 0 is for a rule that leaves this output out.
    """
    consequents = [_NO_CONSEQUENT]
    for number, name, kind, padded in output.functions("constant", "linear"):
        wanted = 1 if kind == "constant" else width + 1
        if len(params := _unpadded(padded, wanted)) != wanted:
            raise ValueError(f"line {number}: a {kind} output takes {wanted} parameters")
        consequents.append((name, params))
    return consequents


def _rule_per_output(text: str, outputs: Sequence[Sequence[_Consequent]]) -> Iterator[Rule]:
    """Read one line of `[Rules]` as one rule for each output."""
    if not (match := _RULE.fullmatch(text)):
        raise ValueError("expected a rule such as `1 2, 1 (1) : 1`")
    terms, chosen, weight = _whole(match[1]), _whole(match[2]), float(match[3])
    if len(chosen) != len(outputs):
        raise ValueError(f"the rule has {len(chosen)} outputs, but NumOutputs is {len(outputs)}")
    for index, consequents in zip(chosen, outputs, strict=True):
        if not 0 <= index < len(consequents):
            raise ValueError(f"the output has no function {index}")
        label, coefficients = consequents[index]
        yield Rule(terms, coefficients, weight, "and" if match[4] == "1" else "or", label)


def _sections(text: str) -> dict[str, list[_Line]]:
    """Split a `.fis` file into the numbered lines under each heading, without comments."""
    sections: dict[str, list[_Line]] = {}
    lines: list[_Line] = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line.startswith("["):
            lines = sections.setdefault(line.strip("[]"), [])
        elif line and line[0] not in "%#":
            lines.append((number, line))
    return sections


def _system_per_output(text: str) -> Iterator[SugenoSystem]:
    """Read the text of a `.fis` file as one system for each output."""
    sections = _sections(text)
    head = _Section(sections, "System")
    if head.text("Type").lower() == "mamdani":
        raise ValueError("Type is 'mamdani', but only Sugeno systems are supported, not Mamdani")
    head.choice("Type", "sugeno")
    width = head.count("NumInputs")
    inputs = tuple(_input(_Section(sections, f"Input{k + 1}")) for k in range(width))
    outputs = [_Section(sections, f"Output{k + 1}") for k in range(head.count("NumOutputs"))]
    if not 1 <= len(outputs) <= MAX_OUTPUTS:
        raise ValueError(f"NumOutputs is {len(outputs)}, but must be from 1 to {MAX_OUTPUTS}")
    consequents = [_consequents(output, width) for output in outputs]
    rules = []
    for number, line in sections.get("Rules", ()):
        with _at(number):
            rules.append(tuple(_rule_per_output(line, consequents)))
    if len(rules) != head.count("NumRules"):
        raise ValueError(f"NumRules is {head.count('NumRules')}, but [Rules] has {len(rules)}")
    for index, output in enumerate(outputs):
        yield SugenoSystem(
            inputs,
            tuple(rule[index] for rule in rules),
            name=head.text("Name"),
            output_name=output.text("Name"),
            output_range=output.range(),
            and_method=head.choice("AndMethod", "prod", "min"),
            or_method=head.choice("OrMethod", "probor", "max"),
            defuzzification=head.choice("DefuzzMethod", "wtaver", "wtsum"),
        )


def read_fis(
    path: str | os.PathLike[str], *, encoding: str = "utf-8-sig"
) -> SugenoSystem | MultiOutputSystem:
    """Read the Sugeno system in a `.fis` file. Whatever is not supported is refused by name.

    Args:
        path: A file as MATLAB's `writeFIS` saves it.
        encoding: Of the names. MATLAB before R2020a wrote the system's own, such as "cp1252".
            A letter that does not decode becomes U+FFFD, and changes no number.

    Returns:
        A `MultiOutputSystem` if the file has several outputs, and otherwise a `SugenoSystem`.

    >>> import tempfile
    >>> system = SugenoSystem.on_grid("trimf", [[[-1, 0, 1], [0, 1, 2]]], [10, 20])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_fis(system, f"{folder}/ramp.fis")
    ...     read_fis(f"{folder}/ramp.fis").predict([0.5]).tolist()
    [15.0]
    """
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"{path}: a .fis file may have at most {MAX_BYTES >> 20} MiB")
    try:
        systems = tuple(_system_per_output(content.decode(encoding, errors="replace")))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return MultiOutputSystem(systems) if len(systems) > 1 else systems[0]


def _quoted(name: str) -> str:
    """Put a name in single quotes, and refuse one with a quote or an unprintable character."""
    if "'" in name or not name.isprintable():
        raise ValueError(f"the name {name!r} cannot be written: .fis has no way to quote it")
    return f"'{name}'"


def _vector(values: Iterable[float]) -> str:
    """Write numbers with every digit as a MATLAB vector, such as `[0.0 0.5 1.0]`."""
    return f"[{' '.join(repr(float(value)) for value in values)}]"


def _variable(
    heading: str,
    name: str,
    ends: tuple[float, float],
    functions: list[tuple[str, str, tuple[float, ...]]],
) -> Iterator[str]:
    """Yield the lines of one `[Input]` or `[Output]` section."""
    yield f"\n[{heading}]\nName={_quoted(name)}\nRange={_vector(ends)}\nNumMFs={len(functions)}"
    for number, (label, kind, params) in enumerate(functions, 1):
        yield f"MF{number}={_quoted(label)}:'{kind}',{_vector(params)}"


def _lines(outputs: Sequence[SugenoSystem]) -> Iterator[str]:
    """Yield the lines of a `.fis` file for systems that differ only in their output."""
    system = outputs[0]
    yield f"[System]\nName={_quoted(system.name)}\nType='sugeno'\nVersion=2.0"
    yield f"NumInputs={len(system.inputs)}\nNumOutputs={len(outputs)}\nNumRules={len(system.rules)}"
    yield f"AndMethod='{system.and_method}'\nOrMethod='{system.or_method}'"
    yield f"ImpMethod='prod'\nAggMethod='sum'\nDefuzzMethod='{system.defuzzification}'"
    for number, x in enumerate(system.inputs, 1):
        if any(term.kind not in MATLAB_KINDS for term in x.terms):
            raise ValueError(
                f"input {x.name} has the dsigmf of a model saved in format 1, for which MATLAB "
                "would give other outputs; train the model again"
            )
        terms = [(term.name, term.kind, term.params) for term in x.terms]
        yield from _variable(f"Input{number}", x.name, x.range, terms)
    chosen = []
    for number, output in enumerate(outputs, 1):
        used = [(r.label or f"rule{n}", r.coefficients) for n, r in enumerate(output.rules, 1)]
        numbers = {function: n for n, function in enumerate(dict.fromkeys([_NO_CONSEQUENT, *used]))}
        functions = [(name, "linear" if p[1:] else "constant", p) for name, p in numbers][1:]
        yield from _variable(f"Output{number}", output.output_name, output.output_range, functions)
        chosen.append([numbers[function] for function in used])
    yield "\n[Rules]"
    for rule, *results in zip(system.rules, *chosen, strict=True):
        premise, connective = " ".join(map(str, rule.terms)), 2 if rule.connective == "or" else 1
        yield f"{premise}, {' '.join(map(str, results))} ({rule.weight}) : {connective}"


def write_fis(model: Fitted | MultiOutputSystem, path: str | os.PathLike[str]) -> None:
    """Save a system, a fitted model or a fitted estimator as a `.fis` file, with every digit.

    The format holds neither intervals nor `saturate`: the file gives the model's outputs for
    inputs within their ranges. `read_fis` has an example.

    Args:
        model: What to save.
        path: The file, which is replaced only once the new one is whole.
    """
    outputs = model.outputs if isinstance(model, MultiOutputSystem) else (system_of(model),)
    text, target = "\n".join(_lines(outputs)) + "\n", Path(path)
    staged = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
    try:
        staged.write_text(text, encoding="utf-8")
        staged.replace(target)
    finally:
        staged.unlink(missing_ok=True)
