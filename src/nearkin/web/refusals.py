"""A refused request gets a 4xx, and a body whose `detail` names the cause."""

from fastapi import Response
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

_LONGEST_DETAIL = 500


class Problem(BaseModel):
    detail: str


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    if len(detail) > _LONGEST_DETAIL:  # it may quote a huge value
        detail = f"{detail[: _LONGEST_DETAIL // 2]} … {detail[-_LONGEST_DETAIL // 2 :]}"
    return Response(to_json({"detail": detail}), status, headers, "application/json")


def refusal_of(error: ValidationError) -> Response:
    first = error.errors(include_url=False, include_input=False)[0]
    if first["type"] == "json_invalid":
        return refusal(400, f"the body is not valid JSON: {first['ctx']['error']}")
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
    return refusal(422, f"{place.removeprefix('.') or 'the body'}: {first['msg']}")
