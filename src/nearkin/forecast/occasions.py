"""Public holidays, from the `holidays` package."""

from functools import lru_cache

import numpy as np

from nearkin.errors import NearkinError


@lru_cache(maxsize=16)
def public_holidays(country: str | None, first_year: int, last_year: int) -> tuple[np.ndarray, np.ndarray]:
    """The days since 1970, sorted, and a number for each one's name. `country` is a code such as US or DE-SH."""
    names: dict = {}
    if country:
        import holidays

        nation, _, region = country.strip().upper().partition("-")
        try:
            names = holidays.country_holidays(nation, region or None, range(first_year - 1, last_year + 2))
        except NotImplementedError:
            raise NearkinError(
                f"no holidays are known for {country!r}; give an ISO 3166 code, such as US, GB-SCT or DE-SH"
            ) from None
    days = sorted(names)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names[day] for day in days))}
    return np.array(days, "M8[D]").astype(np.int64), np.array([numbers[names[day]] for day in days], np.int64)
