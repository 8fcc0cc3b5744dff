"""One side of one job, in a process of its own: python -m benchmarks.interfaces.child MODULE:CLASS ACTION [PORT]"""

import sys
import time
from importlib import import_module


def fit(side):
    side.save(side.fit(side.examples()))


def use(side):
    model, questions = side.load(), side.questions()
    side.print(questions, side.use(model, questions))


def timings(side):
    """Print the seconds to the first answer, for a warm one, and for a warm fit if there is one."""
    began = time.perf_counter()
    model, questions = side.load(), side.questions()
    side.use(model, questions)
    print(time.perf_counter() - began)

    from benchmarks.harness import best_of

    print(best_of(lambda: side.use(model, questions), repeats=20, patience=1.5)[0])
    if hasattr(side, "fit"):
        examples = side.examples()
        print(best_of(lambda: side.fit(examples), repeats=3, patience=2)[0])


def serve(side, port):
    """The least that FastAPI can do: no check of the request, and the quickest JSON that it has."""
    import uvicorn
    from fastapi import FastAPI, Request, Response
    from pydantic_core import from_json, to_json

    app, model = FastAPI(), side.load()

    @app.post("/{route}")
    async def answer(request: Request):
        return Response(to_json(side.answer(model, from_json(await request.body()))), media_type="application/json")

    uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning", access_log=False)


if __name__ == "__main__":
    reference, action, *arguments = sys.argv[1:]
    module, name = reference.split(":")
    globals()[action](getattr(import_module(f"benchmarks.interfaces.{module}"), name)(), *arguments)
