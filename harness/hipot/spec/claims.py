"""The `claims:` block of a spec, and the kinds that need no re-run."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from hipot.errors import suggestion
from hipot.spec.fields import Check, Text, Texts, bad_key
from hipot.spec.score_claims import MeasuredClaim, OrderingClaim, RerunClaim
from hipot.spec.statement import Rows, Statement


class PrintedClaim(Rows):
    """A relation between printed numbers, or between them and a data file."""

    kind: Literal["printed"] = "printed"
    meant: Check | None = Field(None, description="The evident intention, if misprinted.")
    solve_for: Texts | None = Field(None, description="On a mismatch; by default every input.")


class UniqueClaim(Statement):
    """Rows with the same configuration have the same results."""

    kind: Literal["unique"]
    tables: Texts = Field(min_length=1)
    same: Texts = Field(min_length=1)
    results: Texts = Field(min_length=1)


class UntestableClaim(Statement):
    """Something needed is unpublished, or missing from our copy."""

    kind: Literal["untestable"]
    needs: str
    printed: Text | None = None


KINDS: dict[str, type[Statement]] = {
    "printed": PrintedClaim,
    "unique": UniqueClaim,
    "untestable": UntestableClaim,
    "rerun": RerunClaim,
    "ordering": OrderingClaim,
    "measured": MeasuredClaim,
}


def _kind(claim: Any) -> Any:
    return claim.get("kind", "printed") if isinstance(claim, dict) else getattr(claim, "kind", None)


def _of_known_kind(claim: Any) -> Any:
    if not isinstance(claim, dict | Statement):
        raise ValueError("a claim is a mapping, with keys such as id, where and check")
    if (kind := str(_kind(claim))) not in KINDS:
        raise bad_key("kind", f'there is no kind of claim "{kind}".{suggestion(kind, KINDS)}')
    for key in claim if isinstance(claim, dict) else ():
        owners = [name for name, other in KINDS.items() if key in other.model_fields]
        if owners and kind not in owners:
            raise bad_key(key, f'"{key}" goes with "kind: {" or ".join(owners)}", not {kind}.')
    return claim


Claim = Annotated[
    Annotated[PrintedClaim, Tag("printed")]
    | Annotated[UniqueClaim, Tag("unique")]
    | Annotated[UntestableClaim, Tag("untestable")]
    | Annotated[RerunClaim, Tag("rerun")]
    | Annotated[OrderingClaim, Tag("ordering")]
    | Annotated[MeasuredClaim, Tag("measured")],
    Discriminator(_kind),
    BeforeValidator(_of_known_kind),
]
