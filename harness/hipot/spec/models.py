"""The outline of a spec's `models:` block. Each family checks its own parameters."""

from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from hipot.spec.experiments import Json
from hipot.spec.fields import Name, Part, Slug, Text, Texts, bad_key

MAX_CANDIDATES = 1000


class Select(Part):
    """A choice by the lowest error."""

    over: list[str] | dict[Name, list[Json]] = Field(
        description="Other models, or the values of each {name} in this one."
    )
    on: Literal["validation", "test"] = "validation"

    @model_validator(mode="after")
    def _countable(self) -> Self:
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
        among = self.select is not None and isinstance(self.select.over, list)
        if bool(self.layers) + bool(self.estimator) + among != 1:
            raise ValueError("a model has either layers or an estimator, or selects among others")
        owners = dict.fromkeys(("optimizer", "learning_rate", "loss", "training"), "layers")
        owners |= {"parameters": "estimator", "name": "for_each"}
        for key in self.model_fields_set & owners.keys():
            if not getattr(self, owners[key]):
                raise bad_key(key, f'"{key}" belongs to a model with "{owners[key]}".')
        if among and (self.prepare or self.for_each):
            raise ValueError("a choice among other models has no prepare or for_each of its own")
        return self


def _labelled(models: Any) -> Any:
    if not isinstance(models, dict):
        return models
    return {key: {"label": key} | m if isinstance(m, dict) else m for key, m in models.items()}


Models = Annotated[dict[Slug, ModelSpec], BeforeValidator(_labelled)]
