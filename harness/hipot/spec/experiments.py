"""The outline of a spec's `datasets:`, `models:` and `experiments:` blocks.

Only what all tasks and all families of models share is validated here. The rest stays plain JSON,
which each task or family in `hipot.experiments` checks for itself.
"""

import json
from math import prod
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, WithJsonSchema, model_validator

from hipot.spec.document import plain
from hipot.spec.fields import Name, Part, Slug, Text, Texts, bad_key


def _finite(value: object) -> object:
    """Convert a part of a document to plain JSON values, refusing a number that overflows."""
    try:
        json.dumps(value := plain(value), allow_nan=False)
    except ValueError:
        raise ValueError("a number is too large: the limit is 1e308") from None
    return value


Json = Annotated[JsonValue, BeforeValidator(_finite)]


class Dataset(Part):
    """The paper's own data, for experiments and for formulas."""

    file: str | None = Field(None, description="Beside the spec; not needed for an ETT set.")
    sha256: str | None = Field(
        None, pattern="^[0-9a-f]{64}$", description="A file with this checksum is the paper's."
    )
    description: str = ""


class Experiment(Part):
    """A re-run. Its other keys are the task's settings, where `$name` is an assumption's value."""

    task: str
    settings: dict[str, Json] = {}
    quick: dict[str, Json] | Literal["skip"] = Field({}, description="Replaced in that profile.")
    vary: dict[Name, dict[str, Json]] = Field(
        {}, description="Assumptions whose alternatives also run, with these settings replaced."
    )

    @model_validator(mode="before")
    @classmethod
    def _gather_settings(cls, data: object) -> object:
        """Move every key but `task`, `quick` and `vary` under `settings`, and require a task."""
        if not isinstance(data, dict):
            return data
        if "kind" in data:
            raise bad_key("kind", '"kind" is of format 1. In format 2 an experiment has a "task".')
        if not data.get("task"):
            raise bad_key("task", 'an experiment needs a "task", such as series or regression.')
        outline = {key: data[key] for key in ("task", "quick", "vary") if key in data}
        return outline | {"settings": {key: data[key] for key in data if key not in outline}}


MAX_CANDIDATES = 1000


class Select(Part):
    """A choice by the lowest error."""

    over: list[str] | dict[Name, list[Json]] = Field(
        description="Other models, or the values of each {name} in this one."
    )
    on: Literal["validation", "test"] = "validation"

    @model_validator(mode="after")
    def _countable(self) -> Self:
        """Refuse a choice that has no candidates, or more than the limit."""
        sizes = map(len, self.over.values()) if isinstance(self.over, dict) else [len(self.over)]
        if not self.over or not 1 <= prod(sizes) <= MAX_CANDIDATES:
            raise bad_key("over", f"select needs 1 to {MAX_CANDIDATES:,} candidates.")
        return self


class ModelSpec(Part):
    """A network of `layers`, an `estimator`, or a choice among other models."""

    label: Text = ""
    where: Text = ""
    layers: list[Json] = []
    optimizer: str = "adam"
    learning_rate: Annotated[Json, WithJsonSchema({"type": ["number", "null"]})] = Field(
        None, description="By default the optimizer's own."
    )
    loss: str = "mse"
    training: dict[str, Json] = Field({}, description="Replaces the experiment's.")
    estimator: str | None = None
    parameters: dict[str, Json] = {}
    prepare: list[Json] = Field([], description="Steps that follow the experiment's.")
    select: Select | None = None
    for_each: Texts = Field([], description="Tables: one model for each row.")
    name: str = Field("", description="Of the model of one row, such as grid-{no}.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        """Require layers, an estimator or a choice, and refuse keys that go with another."""
        selects_among_models = self.select is not None and isinstance(self.select.over, list)
        if bool(self.layers) + bool(self.estimator) + selects_among_models != 1:
            raise ValueError("a model has either layers or an estimator, or selects among others")
        owners = dict.fromkeys(("optimizer", "learning_rate", "loss", "training"), "layers")
        owners |= {"parameters": "estimator", "name": "for_each"}
        for key in self.model_fields_set & owners.keys():
            if not getattr(self, owners[key]):
                raise bad_key(key, f'"{key}" belongs to a model with "{owners[key]}".')
        if selects_among_models and (self.prepare or self.for_each):
            raise ValueError("a choice among other models has no prepare or for_each of its own")
        return self


def _labelled(models: object) -> object:
    """Give each model that has no label its own key as its label."""
    if not isinstance(models, dict):
        return models
    return {
        key: {"label": key} | model if isinstance(model, dict) else model
        for key, model in models.items()
    }


Models = Annotated[dict[Slug, ModelSpec], BeforeValidator(_labelled)]
