"""Turns a plain function from a question to an answer into a documented route.

FastAPI reads the function's annotations for the OpenAPI document. The request itself takes a shorter way, from bytes
to Pydantic and back and past FastAPI's middleware, which together cost more than a prediction does.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_json, to_jsonable_python
from starlette.types import Receive, Scope, Send

from nearkin.errors import NearkinError
from nearkin.web.pooling import Pool
from nearkin.web.refusals import Problem, refusal, refusal_of

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
Handler = Callable[[Request], Coroutine[Any, Any, Response]]

LARGEST_BODY = 32_000_000
_JOBS_AT_ONCE = 4  # bounds the memory that large requests take together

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


class Api:
    """An ASGI application that answers its own routes, and leaves any other request to `app`."""

    def __init__(self, app: FastAPI) -> None:
        self.app, self._jobs = app, ThreadPoolExecutor(_JOBS_AT_ONCE, "nearkin-request")
        self._handlers: dict[tuple[str, str], Handler] = {}
        logging.getLogger("nearkin").addFilter(_is_for_the_log)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handle = scope["type"] == "http" and self._handlers.get((scope["method"], own_path(scope)))
        await (await handle(Request(scope, receive)) if handle else self.app)(scope, receive, send)

    def get(self, path: str) -> Callable[[Endpoint], Endpoint]:
        return lambda endpoint: self._add("GET", path, endpoint)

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
        self, method: str, path: str, endpoint: Endpoint, docs: dict[str, Any] | None = None, pool: Pool | None = None
    ) -> Endpoint:
        handle = self._handlers[method, path] = self._handler(endpoint, pool)

        class Route(APIRoute):
            def get_route_handler(self) -> Handler:
                return handle

        self.app.router.add_api_route(
            path,
            endpoint,
            methods=[method],
            operation_id=endpoint.__name__,
            responses={"4XX": {"model": Problem, "description": "The request is refused; `detail` says why."}},
            route_class_override=Route,
            openapi_extra=docs,
        )
        return endpoint

    def _handler(self, endpoint: Callable[..., Any], pool: Pool | None) -> Handler:
        form = endpoint.__annotations__.get("question")

        async def handle(request: Request) -> Response:
            try:
                if not form:
                    return await asyncio.wrap_future(self._jobs.submit(_answer, endpoint))
                question = form.model_validate_json(await _body(request))
                if pool and question.can_pool() and (answer := await pool.answer(question)):
                    return _as_json(answer)
                if question.is_quick():
                    return _answer(endpoint, question)
                return await asyncio.wrap_future(self._jobs.submit(_answer, endpoint, question))
            except HTTPException as error:
                return refusal(error.status_code, error.detail)
            except ValidationError as error:
                return refusal_of(error)
            except NearkinError as error:
                return refusal(422, str(error))
            except ModuleNotFoundError as error:  # an optional extra; the message has the install command
                return refusal(409, str(error))

        return handle


def own_path(scope: Scope) -> str:
    """The path below the place where the application is mounted."""
    return scope["path"].removeprefix(scope.get("root_path", ""))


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
    body = bytearray()
    while (message := await request.receive())["type"] == "http.request":
        body += message.get("body", b"")
        more = message.get("more_body")
        if len(body) > LARGEST_BODY or (more and int(request.headers.get("content-length", 0)) > LARGEST_BODY):
            raise HTTPException(413, f"the body is larger than the limit of {LARGEST_BODY:,} bytes; send less")
        if not more:
            return body
    raise HTTPException(400, "the body was cut short")
