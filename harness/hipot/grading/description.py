"""Describes a spec and the machine for the results, so that a report needs nothing else."""

import os
import platform
import re
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata

from hipot.formula.latex import name_to_latex, to_latex
from hipot.records import DataSource, FigureData
from hipot.results import (
    AssumptionUsed,
    ExperimentRun,
    Graded,
    Paper,
    PaperCoverage,
    TypesetEquation,
)
from hipot.spec.equations import Equation
from hipot.spec.schema import Spec
from hipot.spec.scope import equations_and_names_used

_LIBRARIES = ("hipot", "numpy", "scipy", "numba", "scikit-learn", "keras")
_NUMBERED = re.compile(r"\b(Eq|Table)s?\.? ?(\d{1,3})(?:-(\d{1,3}))?")


def library_versions(backend: str) -> dict[str, str]:
    """Return the versions of Python, hipot and the installed libraries that compute the scores."""
    versions = {"python": platform.python_version()}
    for name in (*_LIBRARIES, backend):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def hardware() -> str:
    """Return this machine in a few words, such as "8 cores, x86_64, Linux"."""
    return f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}"


def _typeset(name: str, equation: Equation) -> TypesetEquation:
    """Return an equation of the spec in LaTeX, as printed and, if misprinted, as meant."""
    symbols = {key: given.symbol for key, given in equation.inputs.items() if given.symbol}
    left = equation.symbol or name_to_latex(name)
    return TypesetEquation(
        name=name,
        where=equation.where,
        says=equation.says,
        printed=f"{left} = {to_latex(equation.formula, symbols)}",
        meant=equation.meant and f"{left} = {to_latex(equation.meant, symbols)}",
    )


def _touched(spec: Spec, claims: Iterable[Graded]) -> set[str]:
    """Return the paper's equations and tables that graded claims are about or read, as "Eq 3"."""
    places = [claim.where for claim in claims]
    graded = {claim.claim for claim in claims}
    for claim in (claim for claim in spec.claims if claim.id in graded):
        formulas = [getattr(claim, "check", None), *getattr(claim, "let", {}).values()]
        equations, names = equations_and_names_used(spec, formulas)
        names += [getattr(claim, "for_each", ""), *getattr(claim, "tables", ())]
        places += [spec.equations[name].where for name in equations]
        places += [
            where for name in names if name in spec.tables for where in spec.tables[name].where
        ]
    return {
        f"{kind} {number}"
        for kind, first, last in _NUMBERED.findall(" ".join(places))
        for number in range(int(first), int(last or first) + 1)
    }


def describe_spec(
    spec: Spec,
    claims: Iterable[Graded],
    sources: Iterable[DataSource],
    experiments: list[ExperimentRun],
    figures: list[FigureData],
) -> Paper:
    """Return all that a report shows of a spec, apart from its verdicts, findings and scores."""
    touched = _touched(spec, claims)

    def covered(kind: str, total: int) -> PaperCoverage:
        """Return which of the paper's `total` items of a kind, "Eq" or "Table", go untouched."""
        every = (f"{kind} {number}" for number in range(1, total + 1))
        return PaperCoverage(total=total, untouched=[name for name in every if name not in touched])

    return Paper(
        id=spec.id,
        title=spec.title,
        citation=spec.citation,
        doi=spec.doi,
        sources=list({source.name: source for source in sources}.values()),
        experiments=experiments,
        figures=figures,
        assumptions=[
            AssumptionUsed(name=name, **assumption.model_dump())
            for name, assumption in spec.assumptions.items()
        ],
        equations=[_typeset(name, equation) for name, equation in spec.equations.items()],
        models={
            name: model.model_dump(mode="json", exclude_defaults=True)
            for name, model in spec.models.items()
        },
        coverage={
            "equations": covered("Eq", spec.coverage.equations),
            "tables": covered("Table", spec.coverage.tables),
        },
    )
