"""The outline of a spec's `datasets:` and `experiments:`. Each task checks its own settings."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from hipot.spec.document import plain
from hipot.spec.fields import Name, Part, bad_key


def _finite(value: Any) -> Any:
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
    def _gathered(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if "kind" in data:
            raise bad_key("kind", '"kind" is of format 1. In format 2 an experiment has a "task".')
        if not data.get("task"):
            raise bad_key("task", 'an experiment needs a "task", such as series or regression.')
        own = {key: data[key] for key in ("task", "quick", "vary") if key in data}
        return own | {"settings": {key: data[key] for key in data if key not in own}}
