"""Load shedding: when any camera lags, the analysis rate of all cameras is reduced."""

OVERLOAD_LAG_S, RECOVERY_LAG_S = 1.0, 0.25
"""The lag above which a camera is overloaded, and below which it has recovered."""

OVERLOAD_DURATION_S, RECOVERY_DURATION_S = 2.0, 4.0
"""How long each condition must last before the rate changes. Loading a model causes a brief lag, not overload."""

SLOWDOWN_STEP, MAX_SLOWDOWN = 1.5, 4.0
"""The factor by which the analysis interval changes in one step, and its maximum.

At a longer interval, a change that lasts two seconds could be missed.
"""


class LoadShedder:
    def __init__(self) -> None:
        self.slowdown = 1.0
        self._is_overloaded: bool | None = None
        self._since = self._previous_lag = 0.0

    def observe(self, lag: float, now: float) -> str | None:
        """Update `slowdown` from the highest camera `lag`. Return a notice when overload begins or ends."""
        is_overloaded = True if lag > OVERLOAD_LAG_S else False if lag < RECOVERY_LAG_S else None
        if is_overloaded != self._is_overloaded:
            self._is_overloaded, self._since, self._previous_lag = is_overloaded, now, lag
        if is_overloaded is None or now - self._since < (OVERLOAD_DURATION_S if is_overloaded else RECOVERY_DURATION_S):
            return None
        previous_slowdown, is_lag_falling = self.slowdown, lag < self._previous_lag
        self._since, self._previous_lag = now, lag
        if is_overloaded and is_lag_falling:
            return None
        self.slowdown = (
            min(previous_slowdown * SLOWDOWN_STEP, MAX_SLOWDOWN)
            if is_overloaded
            else max(previous_slowdown / SLOWDOWN_STEP, 1.0)
        )
        if previous_slowdown == 1 < self.slowdown:
            return (
                "This machine cannot keep up, so every camera is examined less often. Recording is not affected. "
                "Set a substream, or pause a camera."
            )
        return "The cameras are examined at the full rate again." if previous_slowdown > 1 == self.slowdown else None
