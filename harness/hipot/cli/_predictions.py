"""`hipot grade SPEC --predictions FILE`"""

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
    from hipot.predictions.array_files import holds_arrays
    from hipot.predictions.scorecard import scorecard_text, task_text
    from hipot.predictions.scoring import ScoringOptions, score_predictions, write_template
    from hipot.spec.loader import load_spec
    from hipot.tables import ReadOptions

    if (truth or scale) and not (file and holds_arrays(file)):
        raise InputError("--truth and --scale go with --predictions in a .npy or .npz file.")
    options = ScoringOptions(
        dataset=dataset,
        horizon=horizon,
        data=data_files(data),
        reading=reading or ReadOptions(),
        truth=truth,
        scale=scale,
    )
    if file and not template:
        card = score_predictions(load_spec(spec), file, options)
        typer.echo(card.model_dump_json(indent=1) if as_json else scorecard_text(card))
    elif template and not file:
        task = write_template(load_spec(spec), template, options)
        typer.echo(task.model_dump_json(indent=1) if as_json else task_text(task))
        typer.echo(f"Wrote {template}. Fill in its forecast column.", err=True)
    else:
        raise InputError("Give either --predictions FILE to score or --template FILE to write.")
