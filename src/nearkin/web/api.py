"""Turns a plain function from a question to an answer into a documented route.

FastAPI reads the function's annotations for the OpenAPI document. The request itself takes a shorter way, from bytes
to Pydantic and back, because FastAPI's own costs more than a prediction does.
"""

import logging
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_json, to_jsonable_python
from starlette.requests import ClientDisconnect

from nearkin.errors import NearkinError
from nearkin.web.pooling import Pool

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

LARGEST_BODY = 32_000_000
_JOBS_AT_ONCE = 4  # bounds the memory that large requests take together
_LONGEST_MESSAGE = 500

# The library's notes on a request belong in its answer, not in the server's log.
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class Question(BaseModel):
    """A request's body. A misspelt field is an error, and no type is converted to another."""

    model_config = ConfigDict(strict=True, extra="forbid")

    def is_quick(self) -> bool:
        """Whether answering takes about as long as handing it to a thread would."""
        return False

    def can_pool(self) -> bool:
        return False


class Problem(BaseModel):
    detail: str


class Api:
    def __init__(self, app: FastAPI) -> None:
        self._app, self._jobs = app, CapacityLimiter(_JOBS_AT_ONCE)
        logging.getLogger("nearkin").addFilter(_is_for_the_log)

    def get(self, path: str) -> Callable[[Endpoint], Endpoint]:
        return lambda endpoint: self._add("GET", path, endpoint, None)

    def post(
        self, path: str, example: dict[str, Any], warm: bool = True, pool: Pool | None = None
    ) -> Callable[[Endpoint], Endpoint]:
        """The example goes in the docs. With `warm`, it is also answered now, which loads what the route needs."""

        def add(endpoint: Endpoint) -> Endpoint:
            if warm:
                _answer(endpoint, endpoint.__annotations__["question"].model_validate_json(to_json(example)))
            content = {"application/json": {"example": to_jsonable_python(example)}}
            return self._add("POST", path, endpoint, {"requestBody": {"content": content}}, pool)

        return add

    def _add(
        self, method: str, path: str, endpoint: Endpoint, extra: dict[str, Any] | None, pool: Pool | None = None
    ) -> Endpoint:
        form, jobs = endpoint.__annotations__.get("question"), self._jobs

        async def handle(request: Request) -> Response:
            try:
                questions = [form.model_validate_json(await _body(request))] if form else []
                if pool and questions[0].can_pool() and (answer := await pool.answer(questions[0])):
                    return _as_json(answer)
                if form and questions[0].is_quick():
                    return _answer(endpoint, *questions)
                return await to_thread.run_sync(_answer, endpoint, *questions, limiter=jobs)
            except ValidationError as error:
                return _invalid(error)
            except NearkinError as error:
                return problem(422, str(error))
            except ModuleNotFoundError as error:  # an optional extra; the message has the install command
                return problem(409, str(error))

        class Route(APIRoute):
            def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
                return handle

        refusal = {"model": Problem, "description": "The request is refused; `detail` says why."}
        self._app.router.add_api_route(
            path,
            endpoint,
            methods=[method],
            operation_id=endpoint.__name__,
            responses={"4XX": refusal},
            route_class_override=Route,
            openapi_extra=extra,
        )
        return endpoint


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    if len(detail) > _LONGEST_MESSAGE:  # it may quote a huge value
        detail = f"{detail[: _LONGEST_MESSAGE // 2]} … {detail[-_LONGEST_MESSAGE // 2 :]}"
    return Response(to_json({"detail": detail}), status, headers, "application/json")


def _answer(endpoint: Callable[..., Any], *questions: Question) -> Response:
    notes: list[str] = []
    mark = _notes.set(notes)
    try:
        answer = endpoint(*questions)
    finally:
        _notes.reset(mark)
    if notes:
        answer = answer | {"notes": list(dict.fromkeys(notes))}
    return _as_json(answer)


def _as_json(answer: Any) -> Response:
    return Response(to_json(answer, inf_nan_mode="null", fallback=str), media_type="application/json")


def _is_for_the_log(record: logging.LogRecord) -> bool:
    if (notes := _notes.get()) is not None:
        notes.append(record.getMessage())
    return notes is None


async def _body(request: Request) -> bytearray:
    body, size = bytearray(), int(request.headers.get("content-length", 0))
    try:
        async for chunk in request.stream():
            body += chunk
            if max(size, len(body)) > LARGEST_BODY:
                raise HTTPException(413, f"the body is larger than the limit of {LARGEST_BODY:,} bytes; send less")
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    return body


def _invalid(error: ValidationError) -> Response:
    first = error.errors(include_url=False, include_input=False)[0]
    if first["type"] == "json_invalid":
        return problem(400, f"the body is not valid JSON: {first['ctx']['error']}")
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
    return problem(422, f"{place.removeprefix('.') or 'the body'}: {first['msg']}")
