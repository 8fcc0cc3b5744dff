"""The naive rules, and the test of whether a forecast beats the best of them."""

import numpy as np

from nearkin.forecast.series import Frequency, Series
from nearkin.forecast.smoothing import Chain

LEVEL = 0.01


def naive_values(
    series: Series, frequency: Frequency, seasons: list[int], targets: np.ndarray, steps: int
) -> dict[str, np.ndarray]:
    values, origins = series.values, targets + 1 - steps
    last = values[origins - 1]
    rules = {"last value": last}
    for season in seasons:
        chain = Chain(frequency.positions(series.times, season), np.isfinite(values))
        links = chain.latest(targets, origins)
        rules[f"same season ({season})"] = np.where(links >= 0, values[chain.rows[links]], last)
    # Without these two, plain noise or a steady climb would pass for something that needs skill.
    rules["average"] = np.cumsum(values)[origins - 1] / origins
    rules["last value plus drift"] = last + steps * (last - values[0]) / (origins - 1)
    return rules


def naive_directions(series: Series, targets: np.ndarray, steps: int) -> dict[str, np.ndarray]:
    last, always = targets - steps, np.ones(len(targets), bool)
    rose = series.values[last] > series.values[np.maximum(last - steps, 0)]
    return {"always up": always, "always down": ~always, "same as last": rose}


def p_value(gains: np.ndarray, steps: int) -> float:
    """The chance of so large a mean gain, date by date, if there were none: Diebold and Mariano's test, one-sided.

    Gains run in streaks, more so when forecasts overlap. Their mean's variance is therefore taken from their slowest
    cosine waves, whose number gives Student's t its degrees of freedom (the equal-weighted cosine estimator).
    """
    from scipy.special import stdtr

    count = len(gains)
    waves = min(int(0.4 * count ** (2 / 3)), count // (2 * steps))
    if waves < 1:
        return 1.0
    spectrum = np.fft.rfft(np.append(gains, gains[::-1]))[1 : waves + 1]
    error = np.sqrt((np.abs(spectrum) ** 2).mean() / 2) / count
    return float(stdtr(waves, -gains.mean() / error)) if error else float(gains.mean() <= 0)
