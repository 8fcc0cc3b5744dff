"""What a forecast tells its user besides the numbers. However many series there are, each thing is said once."""

import logging
import re

from nearkin.errors import NearkinError
from nearkin.files.names import listed
from nearkin.forecast.history import FEWEST_ROWS, History
from nearkin.forecast.recipe import Recipe
from nearkin.forecast.sheets import of_series

_logger = logging.getLogger("nearkin")


class Notes:
    def __init__(self, history: History) -> None:
        self._history = history
        self.left_out: dict[str, str] = {}
        self.unsupplied: dict[str, None] = {}
        self._short: list[str] = []
        self._recipes: list[Recipe] = []

    def learnt(self, recipe: Recipe) -> None:
        self._recipes.append(recipe)
        self.left_out |= {self._history.columns[number]: reason for number, reason in sorted(recipe.leaks.items())}

    def too_short(self, name: tuple, rows: int, needed: int = FEWEST_ROWS, purpose: str = "a forecast") -> None:
        self._short.append(
            f"the history{of_series(name)} is too short: it has {rows} rows with a value of {self._history.target!r} "
            f"(leading zeros aside), and {purpose} needs {needed}; supply at least {needed - rows} more"
        )

    def check(self) -> None:
        """One new product does not stop the forecasts of the others, but some series must be long enough."""
        if not self._recipes:
            raise NearkinError(self._short[0] if self._short else "there are no coming days to forecast")

    def tell(self) -> None:
        recipe = max(self._recipes, key=lambda recipe: recipe.rows)
        seasons = " and ".join(map(str, recipe.seasons))
        _logger.info(
            f"Dates in {self._history.date!r}, {recipe.frequency}"
            + (f", in {len(self._recipes):,} series" if self._history.by else "")
            + (f"; a season of {seasons} steps" if seasons else "; no clear season")
        )
        for reason in dict.fromkeys(self.left_out.values()):
            names = [name for name, why in self.left_out.items() if why == reason]
            cause = re.sub(r"\bit\b", "each", reason) if len(names) > 1 else reason
            advice = "Name a column with --known if it is known in advance"
            _logger.warning(f"Left out {listed(list(map(repr, names)))}: {cause}. {advice}")
        if self.unsupplied:
            _logger.warning(
                f"Forecast without {listed(list(map(repr, self.unsupplied)))}, which the coming days lack. "
                f"To use them, supply rows for those days with {self._history.target!r} empty"
            )
        if self._short:
            _logger.warning(f"Skipped {len(self._short):,} series; {self._short[0]}")
