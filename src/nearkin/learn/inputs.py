"""What a fitted model expects of a file."""

from nearkin.files.cells import NUMBER, TEXT
from nearkin.files.matching import Inputs
from nearkin.files.names import numbered_names
from nearkin.learn.model import Model


def inputs_of(model: Model) -> Inputs | None:
    """None for a model of pictures or sounds that came from no table."""
    columns = getattr(model, "columns", None)
    if columns is None:
        return None
    names = columns if isinstance(columns, list) else columns.names or numbered_names(columns.width)
    target_kind = NUMBER if model.classes is None else TEXT if model.classes.dtype.kind in "OUT" else None
    return Inputs(names, dict.fromkeys(names, NUMBER), model.target, target_kind)
