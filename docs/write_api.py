"""Writes api.md from the signatures, docstrings and options: `python docs/write_api.py`."""

import inspect
import re
import textwrap
from importlib import import_module
from pathlib import Path

import click

from nearkin.cli import command

PAGE = Path(__file__).with_name("api.md")
MODULES = ["nearkin", "nearkin.ocr", "nearkin.cluster", "nearkin.web", "nearkin.neighbors"]

# Members that serve other parts of nearkin, or scikit-learn's metadata routing.
INTERNAL = {"from_state", "state", "history", "of", "neighbours_of", "neighbours_within", "next_id"}
# Classes that users get from a function, and the members of theirs that are for users.
MADE_FOR_USERS = {"Alphabet": ["save"], "ShardedModel": ["predict", "predict_proba", "save"]}
# Members whose names say it all, and so have no docstring.
OBVIOUS = {
    "classes_": "The labels, in sorted order.",
    "feature_names_in_": "The names of the columns that it was fitted on.",
    "n_features_in_": "How many columns it was fitted on.",
    "predict": "An array with a prediction for each row.",
    "metric": "The name of the distance.",
    "ids": "The ids of the points.",
    "width": "The number of columns.",
    "save": "Write a model file, which `nearkin.load` opens.",
    "text": "All of its text.",
}

OPENING = """\
# API reference

Every public name and every command. `python docs/write_api.py` writes this page from the code.

[Python](#nearkin): {modules}. [Commands](#commands): {commands}.

A user's mistake raises `NearkinError`, a `ValueError`. Notes go to the logger `nearkin`. A frame comes back as pandas
if it came in as pandas, and otherwise as Polars.
"""
COMMANDS = """\
## Commands

Results go to standard output: a table on a terminal, CSV in a pipe, JSON with `--json`. Notes and progress go to
standard error. A mistake is one line there, with exit status 1, or 2 if the command line cannot be parsed; Ctrl-C gives
130. `nearkin spam` has [statuses of its own](spam.md#commands). Every command takes `-h`.
"""
DROP_INS = """\
These have the arguments, methods and results of their namesakes in `sklearn.neighbors` and `sklearn.impute`; see
[Moving from scikit-learn](from-scikit-learn.md).
"""


def page():
    context = click.Context(command, info_name="nearkin")
    opening = OPENING.format(
        modules=", ".join(f"[`{name}`](#{name.replace('.', '')})" for name in MODULES[1:]),
        commands=", ".join(f"[{name}](#nearkin-{name})" for name in command.list_commands(context)),
    )
    parts = [opening, *(part for name in MODULES for part in _module(name)), COMMANDS, *_command(context)]
    return "\n\n".join(part.strip("\n") for part in parts if part) + "\n"


def _module(path):
    module = import_module(path)
    yield f"## `{path}`"
    if path == "nearkin.neighbors":
        yield from _drop_ins(module)
        return
    for name in module.__all__:
        value = getattr(module, name)
        if module.__name__ == "nearkin" or name not in import_module("nearkin").__all__:
            yield f"### `{name}`"
            if name not in {*MADE_FOR_USERS, "Exclude", "NearkinError"}:
                yield _code(f"{path}.{name}{_signature(value)}")
            yield _prose(value.__doc__) if not (value.__doc__ or "").startswith(f"{name}(") else ""
            if inspect.isclass(value):
                yield "\n".join(_members(value))


def _drop_ins(module):
    own = [name for name in module.__all__ if getattr(getattr(module, name), "__module__", "").startswith("nearkin")]
    yield DROP_INS
    yield textwrap.fill("With nearkin's search: " + ", ".join(f"`{name}`" for name in own) + ".", 120)
    yield textwrap.fill(
        "scikit-learn's own: " + ", ".join(f"`{name}`" for name in module.__all__ if name not in own) + ".", 120
    )


def _members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("nearkin")]
    found = {name for base in ours for name in vars(base) if not re.match(r"_|set_\w+_request", name)} - INTERNAL
    for name in MADE_FOR_USERS.get(kind.__name__) or sorted(found):
        member = getattr(kind, name)
        if callable(member) or isinstance(member, property):
            call = name + (_signature(member) if callable(member) else "")
            text = " ".join((member.__doc__ or OBVIOUS.get(name, "")).split())
            yield f"- `{call}`" + (f": {text}" if text else "")


def _signature(function):
    signature = inspect.signature(function)
    parameters = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return str(signature.replace(parameters=parameters, return_annotation=signature.empty))


def _prose(text):
    paragraphs = inspect.cleandoc(text or "").split("\n\n")
    return "\n\n".join(textwrap.fill(" ".join(paragraph.split()), 120) for paragraph in paragraphs)


def _code(line):
    return f"```text\n{textwrap.fill(line, 116, subsequent_indent='    ')}\n```"


def _meaning(text):
    """An option's help, less click's notes of its range."""
    return re.sub(r"; x>=\d+| \[[\d<=>]*x[\d<=>]+\]", "", " ".join(text.split()))


def _command(context):
    current = context.command
    if context.parent:
        yield f"### `{context.command_path}`"
    yield _code(" ".join([context.command_path, *current.collect_usage_pieces(context)]))
    yield _prose((current.help or "").replace("\b", ""))
    records = [one.get_help_record(context) for one in current.params if isinstance(one, click.Option)]
    rows = [f"`{flags}`\t{_meaning(text)}".replace("|", r"\|") for flags, text in filter(None, records)]
    if rows:
        yield "\n".join(
            ["| Option | Meaning |", "|---|---|", *("| " + row.replace("\t", " | ") + " |" for row in rows)]
        )
    if isinstance(current, click.Group):
        for name in current.list_commands(context):
            yield from _command(click.Context(current.get_command(context, name), context, name))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
