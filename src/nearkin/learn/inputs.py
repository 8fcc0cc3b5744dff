"""What a fitted model expects of a file."""

from nearkin.features import column
from nearkin.files.cells import NUMBER, PLACES, TEXT
from nearkin.files.matching import Inputs
from nearkin.learn.model import Model

_KINDS = {column.NUMBER: NUMBER, column.CATEGORY: TEXT, column.TEXT: TEXT}


def inputs_of(model: Model) -> Inputs | None:
    """None for a model of pictures or sounds that came from no table."""
    columns = getattr(model, "columns", None)
    if columns is None:
        return None
    target_kind = NUMBER if model.classes is None else TEXT if model.classes.dtype.kind in "OUT" else None
    if isinstance(columns, list):
        return Inputs(columns, dict.fromkeys(columns, NUMBER), model.target, target_kind, are_pixels=True)
    # A column of numbers that held stray words in training may hold them again.
    kinds = {one.name: None if one.kind == NUMBER and one.levels else _KINDS.get(one.kind) for one in columns.used}
    if not columns.named:  # it goes by position, so it needs even the columns that it set aside
        kinds = dict.fromkeys(columns.names) | kinds
    levels = {one.name: one.levels for one in columns.used if one.kind == column.CATEGORY}
    kinds |= {name: PLACES for name, known in levels.items() if "NA" in known}
    if target_kind == TEXT and model.classes is not None and "NA" in model.classes:
        target_kind = PLACES
    return Inputs(columns.names, kinds, model.target, target_kind, levels)
