"""The rows of a table experiment, and where they come from."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator

from hipot.data.files import DatasetFile
from hipot.errors import InputError, suggestion
from hipot.experiments.registry import OneOrMore, Registry
from hipot.experiments.study import Study
from hipot.records import DataSource, Evidence
from hipot.spec.fields import Name, Part, Text, bad_key
from hipot.trials.trial import derive_seed
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.fleet import COMBUSTIBLE, VARIABLES, simulate_fleet

if TYPE_CHECKING:
    from hipot.tables import UserTable

FEWEST_ROWS = 4
Label = Annotated[Text, Field(coerce_numbers_to_str=True)]
"""A header or a class, which may look like a number."""


@dataclass(frozen=True)
class SourceRows:
    """The rows that have a target and every input."""

    source: DataSource
    columns: Mapping[str, FloatArray]
    """The inputs by name, and whatever else the source knows, which may be NaN in places."""
    target: NDArray[Any]
    """Numbers, or the names of classes."""
    lower_bound: BoolArray
    """True where the truth is only known to be at least the target."""
    groups: NDArray[np.str_] | None = None
    """Rows that share a name, such as the samples of one transformer, stay on one side."""


@dataclass(frozen=True)
class TableDataset:
    """The rows of one file, or of a training file and then a test file, ready to be fitted."""

    sources: Sequence[DataSource]
    columns: Mapping[str, FloatArray]
    inputs: list[str]
    X: FloatArray
    y: NDArray[Any]
    """Numbers, or indices into `classes`."""
    classes: Sequence[str]
    lower_bound: BoolArray
    groups: IntArray | None

    @classmethod
    def of(cls, parts: Sequence[SourceRows], inputs: Sequence[str]) -> Self:
        """Join the rows of one or more files into a data set, numbering its classes and groups."""
        shared = [name for name in parts[0].columns if all(name in p.columns for p in parts)]
        columns = {name: np.concatenate([p.columns[name] for p in parts]) for name in shared}
        target, classes = np.concatenate([part.target for part in parts]), list[str]()
        if target.dtype.kind == "U":
            classes, target = _numbered(target)
        names = [part.groups for part in parts if part.groups is not None]
        groups = _numbered(np.concatenate(names))[1] if len(names) == len(parts) else None
        X = np.column_stack([columns[name] for name in inputs])
        bounds = np.concatenate([part.lower_bound for part in parts])
        sources = [part.source for part in parts]
        return cls(sources, columns, [*inputs], X, target, classes, bounds, groups)

    def blocks(self, rows: IntArray) -> list[BoolArray]:
        """Divide these rows into ten parts that split no group, and return a mask of each.

        A score's spread over the parts measures the noise of the test rows.
        """
        labels = rows if self.groups is None else self.groups[rows]
        _, units = np.unique(labels, return_inverse=True)
        return [units % 10 == part for part in range(10)]

    @cached_property
    def input_ids(self) -> IntArray:
        """A number for each row, which it shares with the rows that have the same inputs."""
        return np.unique(self.X, axis=0, return_inverse=True)[1]

    @property
    def evidence(self) -> Evidence:
        """The kind of data that it is, which is `paper-data` only if every file is the paper's."""
        others = (source.evidence for source in self.sources if source.evidence != "paper-data")
        return next(others, "paper-data")


def _numbered(names: NDArray[np.str_]) -> tuple[list[str], IntArray]:
    """Return the distinct names of classes or groups, and each row's index among them.

    Spellings are merged: `2.0` is 2, and `Pd.` is PD. The order is scikit-learn's, on which its
    ties and draws depend.
    """
    try:
        keys: NDArray[Any] = names.astype(float)
    except ValueError:
        distinct, which = np.unique(names, return_inverse=True)
        plain = [normalize("NFKC", name).casefold().rstrip(".") for name in distinct]
        _, earliest, same = np.unique(plain, return_index=True, return_inverse=True)
        keys = earliest[same][which]
    _, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return names[first].tolist(), numbers


class TableSource(Part):
    """A way to get the rows of a table experiment."""

    def check(self, study: Study, data: "TableData") -> None:
        """Refuse settings that are wrong for this source, without reading any file."""

    def read(self, study: Study, data: "TableData", file: DatasetFile) -> SourceRows:
        """Read from a file the rows that have the target and every input."""
        raise NotImplementedError

    def stand_in(self, study: Study, data: "TableData", name: str) -> SourceRows:
        """Return simulated rows for a data set that has no file, or by default refuse it."""
        remedy = f"declare its `file` under `datasets`, or pass --data {name}=PATH"
        study.refuse(f'the data set "{name}" is not here: {remedy}.', "data", "from")


SOURCES: Registry[type[TableSource]] = Registry("source")


def _describe_source(
    file: DatasetFile, table: "UserTable", kept: BoolArray, reason: str
) -> DataSource:
    """Return the record of a data file, whose description counts the rows not `kept` and why.

    It refuses a file that has too few rows left.
    """
    if kept.sum() < FEWEST_ROWS:
        raise InputError(f"{table.source}: {kept.sum()} usable rows are too few to split.")
    left_out = [] if kept.all() else [f"rows left out {reason}: {(~kept).sum():,}"]
    text = "; ".join([file.description, *left_out, *(note.rstrip(".") for note in table.notes)])
    return file.source(int(kept.sum())).model_copy(update={"description": text})


@SOURCES.register("file")
class FileSource(TableSource):
    """Any table, by its headers."""

    empty_cells: Literal["refuse", "leave-out"] = "refuse"
    """`leave-out` drops and counts the rows that have one."""

    def read(self, study: Study, data: "TableData", file: DatasetFile) -> SourceRows:
        """Read the inputs, target and groups by their headers, refusing or dropping empty cells."""
        from hipot.tables import Column, read_table

        text_columns = [data.groups]
        if study.task == "classification":
            text_columns.append(data.target)
        names = [*data.inputs, data.target, *filter(None, [data.groups])]
        complete = self.empty_cells == "refuse"
        wanted = [
            Column(name, kind="text" if name in text_columns else "number", complete=complete)
            for name in names
        ]
        table = read_table(file.path, wanted)
        texts = {name: np.array(cells, dtype=str) for name, cells in table.texts.items()}
        empty = [*map(np.isnan, table.numbers.values()), *(x == "" for x in texts.values())]
        kept = ~np.any(empty, axis=0)
        columns = {name: values[kept] for name, values in (table.numbers | texts).items()}
        return SourceRows(
            _describe_source(file, table, kept, "for an empty cell"),
            {name: columns[name] for name in data.inputs},
            columns[data.target],
            np.zeros(kept.sum(), dtype=bool),
            columns.get(data.groups),
        )


class TableData(Part):
    """The `data:` of a table experiment."""

    from_: str = Field(alias="from")
    inputs: OneOrMore[Label] = Field(min_length=1, max_length=1000)
    target: Label
    groups: Label = Field("", description="A column whose rows stay on one side of every split.")
    source: Annotated[TableSource, SOURCES] = FileSource()

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        """Refuse a column that is named twice among the inputs, the target and the groups."""
        names = [name.casefold() for name in (*self.inputs, self.target, self.groups)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise bad_key("inputs", f'"{twice[0]}" is named twice among inputs, target and groups.')
        return self

    def rows(self, study: Study, name: str) -> SourceRows:
        """Return the rows of a data set from its file, or the source's stand-in if it has none."""
        file = study.file(name)
        return (
            self.source.read(study, self, file) if file else self.source.stand_in(study, self, name)
        )


_KNOWN_FILES = {
    "8baae331bc5486a01c9bdc2adf4c859bed23c40f482b8d1cc5883b14e4491ee7": (
        "public table of 730 oil tests, origin unconfirmed"
    )
}
_FEWEST_MEASURED = 20


@SOURCES.register("oil-tests")
class OilTests(TableSource):
    """The user's table, or else a simulated fleet with the printed correlations.

    The target is the DP that an equation of the spec gives for each test's furan.
    """

    equation: Name = Field(description="Gives the target from `furan`, in ppm.")
    correlations: OneOrMore[Name] = Field([], description="Tables of each `variable` and its `r`.")
    units: int = Field(100, ge=10, le=4000, description="Of the simulated fleet.")
    furan_unit: Literal["ppm", "ppb"] = "ppm"
    """Of a file whose header states none."""
    detection_limit_ppm: PositiveFloat | Literal["lowest"] = "lowest"
    """What `ND` and 0 lie below; by default the lowest value in the file."""
    undetected: Literal["bound", "leave-out"] = "bound"
    """Every model learns a bound as a value. In scoring, a prediction above it is no error."""

    def check(self, study: Study, data: TableData) -> None:
        """Refuse a task other than regression, an equation not of furan, or an unknown oil test."""
        if study.task != "regression" or data.groups:
            study.refuse("oil tests are for regression, and are grouped by unit.", "data", "source")
        study.equation(self.equation, "data", "source")
        if [*study.spec.equations[self.equation].inputs] != ["furan"]:
            study.refuse(f'"{self.equation}" must have the one input `furan`.', "data", "source")
        for name in (*data.inputs, *self._correlations(study)):
            if name not in VARIABLES:
                study.refuse(f'"{name}" is not an oil test.{suggestion(name, VARIABLES)}', "data")

    def read(self, study: Study, data: TableData, file: DatasetFile) -> SourceRows:
        """Read a fleet's oil tests, with the DP that each test's furan implies as the target.

        Furan below detection makes the DP a lower bound. Tests are grouped by their transformer.
        """
        from hipot.tables import ReadOptions
        from hipot.tables.oil import furan_of, read_oil_tests

        required = ["furan", *data.inputs]
        table = read_oil_tests(file.path, required=required)
        if "furan" not in table.units:
            stated = ReadOptions(units={"furan": self.furan_unit})
            table = read_oil_tests(file.path, stated, required=required)
        limit = self.detection_limit_ppm
        furan = furan_of(table, None if limit == "lowest" else limit)
        kept = ~np.isnan(furan.ppm + sum(table.numbers[name] for name in data.inputs))
        if self.undetected == "leave-out":
            kept &= ~furan.is_limit
        names = table.texts.get("unit", [""] * len(table))
        units = np.array([f"unit {x}" if x else f"row {row}" for row, x in enumerate(names)])
        measured = kept & ~furan.is_limit
        count = len(set(units[measured]))
        if count < max(_FEWEST_MEASURED, len(set(units[kept])) / 4):
            raise InputError(
                f"{table.source}: {count} units have {', '.join(data.inputs)} and a furan value "
                f"above detection. The experiment needs {_FEWEST_MEASURED} such units, and a "
                "quarter of the fleet."
            )
        tests = {name: table.numbers[name][kept] for name in VARIABLES if name in table.numbers}
        if all(gas in tests for gas in COMBUSTIBLE):
            tests.setdefault("tdcg", np.sum([tests[gas] for gas in COMBUSTIBLE], axis=0))
        file = replace(file, description=_KNOWN_FILES.get(file.sha256, file.description))
        source = _describe_source(file, table, kept, "for lack of furan or of an input")
        dp = self._dp(study, furan.ppm[kept])
        return SourceRows(source, tests, dp, furan.is_limit[kept], units[kept])

    def stand_in(self, study: Study, data: TableData, name: str) -> SourceRows:
        """Simulate a fleet whose oil tests have the printed correlations, if the spec gives any."""
        if not (correlations := self._correlations(study)):
            return super().stand_in(study, data, name)
        seed = derive_seed(study.seed, name)
        fleet = simulate_fleet(correlations, units=self.units, seed=seed)
        # The recipe is hashed, since the last digits of the values differ between machines.
        recipe = repr((correlations, self.units, seed)).encode()
        source = DataSource(
            name=name,
            description=f"simulated fleet of {self.units} units with the printed correlations",
            evidence="simulated",
            sha256=hashlib.sha256(recipe).hexdigest(),
            rows=self.units,
        )
        dp = self._dp(study, fleet.furan_ppm)
        return SourceRows(source, fleet.tests, dp, np.zeros(self.units, dtype=bool))

    def _correlations(self, study: Study) -> dict[str, float]:
        """Return the printed correlation `r` of each variable, from the spec's tables."""
        rows = [row for table in self.correlations for row in study.rows(table, "data", "source")]
        if not all(isinstance(row.get("r"), float) and abs(row["r"]) <= 1 for row in rows):
            study.refuse("each row of `correlations` needs an `r` from -1 to 1.", "data", "source")
        return {str(row.get("variable")): row["r"] for row in rows}

    def _dp(self, study: Study, furan_ppm: FloatArray) -> FloatArray:
        """Return the degree of polymerization that the spec's equation gives for each furan."""
        dp = study.equation(self.equation)(furan=furan_ppm)
        if dp.shape != furan_ppm.shape or not np.isfinite(dp).all():
            study.refuse(
                f'"{self.equation}" must give a finite DP for each furan.', "data", "source"
            )
        return dp
