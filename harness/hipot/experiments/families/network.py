"""Keras networks, from a spec's layers."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, JsonValue, ValidationInfo, field_validator

from hipot.errors import suggestion
from hipot.experiments.families.base import FAMILIES, Examples, Family, Fitted
from hipot.spec.fields import Part
from oilpaper import networks
from oilpaper.networks.layers import UnknownNameError
from oilpaper.networks.layers import flat as flat_layers


class Training(Part):
    """How long networks train. See `oilpaper.networks.fit`."""

    epochs: int = Field(100, ge=1, le=100_000)
    batch_size: int = Field(32, ge=1, le=100_000)
    patience: int | None = Field(None, ge=1)
    keep: Literal["best", "last"] = "best"
    schedule: Literal["constant", "plateau", "cosine", "halving"] = "constant"

    @property
    def needs_validation(self) -> bool:
        return self.patience is not None or self.schedule == "plateau"


@FAMILIES.register("network")
class Network(Family, Training):
    """What a model with `layers` stands for."""

    random: ClassVar[bool] = True
    keras: ClassVar[bool] = True

    layers: list[JsonValue]
    optimizer: str = "adam"
    learning_rate: Annotated[float, Field(gt=0, le=10)] | None = None
    loss: str = "mse"

    @field_validator("layers")
    @classmethod
    def _in_the_vocabulary(cls, layers: list[JsonValue]) -> list[JsonValue]:
        try:
            networks.parse_layers(layers)
        except UnknownNameError as error:
            raise ValueError(error.problem + suggestion(error.word, error.known)) from None
        return layers

    @field_validator("optimizer", "loss")
    @classmethod
    def _known(cls, name: str, info: ValidationInfo) -> str:
        known = networks.OPTIMIZERS if info.field_name == "optimizer" else tuple(networks.LOSSES)
        if name not in known:
            raise ValueError(f'"{name}" is unknown.{suggestion(name, known)}')
        return name

    def check(self, inputs: int, outputs: int) -> None:
        size = networks.parse_layers(self.layers, features=inputs)[-1].size
        if size not in (None, outputs):
            raise ValueError(f'its last layer has {size} outputs, not {outputs}; write "output"')

    def fit(self, examples: Examples, seed: int) -> Fitted:
        how = self.model_dump()
        network = networks.fit(
            windows=examples.X, targets=examples.y, validation=examples.validation, seed=seed, **how
        )
        facts = {
            "loss": np.array(network.loss),
            "validation_loss": np.array(network.validation_loss),
            "settled": np.array(network.settled),
        }
        return Fitted(network.predict, facts, network.rollout, network.sample)

    def cost(self, rows: int, width: int) -> float:
        layers = flat_layers(networks.parse_layers(self.layers))
        sweeps = sum(1 + layer.bidirectional for layer in layers if layer.kind in ("lstm", "gru"))
        return 0.5 + self.epochs * rows * (1e-6 + 2.5e-7 * width * sweeps)
