"""`hipot grade SPEC --predictions FILE`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hipot.cli._grading import data_files
from hipot.errors import InputError

if TYPE_CHECKING:
    from hipot.tables import ReadOptions

PredictionsOption = Annotated[
    Path | None,
    typer.Option(
        "--predictions",
        metavar="FILE",
        help="Score these forecasts on SPEC's split: a table, .npy, .npz or a folder of results.",
    ),
]
TruthOption = Annotated[
    Path | None,
    typer.Option("--truth", metavar="FILE", help="An array's true values, if not saved beside it."),
]
ScaleOption = Annotated[
    Literal["raw", "standardised", "min-max"] | None,
    typer.Option("--scale", help="The units of an array's forecasts, if they cannot be told."),
]
TemplateOption = Annotated[
    Path | None,
    typer.Option("--template", metavar="FILE", help="Write the rows to forecast to this new CSV."),
]
DatasetOption = Annotated[
    str | None,
    typer.Option("--dataset", metavar="NAME", help="The data set, if the file does not tell."),
]
HorizonOption = Annotated[
    int | None,
    typer.Option("--horizon", metavar="STEPS", help="How far ahead; by default as in the spec."),
]


def grade_predictions(
    spec: str,
    file: Path | None,
    *,
    template: Path | None = None,
    truth: Path | None = None,
    scale: str | None = None,
    dataset: str | None = None,
    horizon: int | None = None,
    data: list[str] | None = None,
    reading: "ReadOptions | None" = None,
    as_json: bool = False,
) -> None:
    """Score the forecasts in `file`, or write the `template` for them."""
    from hipot.predictions import predictions, presentation
    from hipot.predictions.array_file import holds_arrays
    from hipot.predictions.array_scores import score_arrays
    from hipot.spec.loader import load_spec

    arrays = file is not None and holds_arrays(file)
    if (truth or scale) and not arrays:
        raise InputError("--truth and --scale go with --predictions in a .npy or .npz file.")
    if file and not template:
        score = partial(score_arrays, truth=truth, scale=scale)
        card = (score if arrays else predictions.score_predictions)(
            load_spec(spec),
            file,
            dataset=dataset,
            horizon=horizon,
            data=data_files(data),
            reading=reading,
        )
        typer.echo(card.model_dump_json(indent=1) if as_json else presentation.scorecard(card))
    elif template and not file:
        task = predictions.write_template(
            load_spec(spec), template, dataset=dataset, horizon=horizon, data=data_files(data)
        )
        typer.echo(task.model_dump_json(indent=1) if as_json else presentation.heading(task))
        typer.echo(f"Wrote {template}. Fill in its forecast column.", err=True)
    else:
        raise InputError("Give either --predictions FILE to score or --template FILE to write.")
