"""One question's limits on seconds of video, pictures, and dollars or tokens."""

import threading
from functools import cache
from typing import Literal

from genai_prices import Usage, calc_price

from argus_live.core.messages import UsageReport
from argus_live.settings.llm import LlmSettings
from memory.errors import ArgusError
from memory.models import Evidence

BudgetUnit = Literal["seconds of video", "pictures", "dollars", "tokens"]

SAMPLE_TOKENS = 10_000
"""The request size at which prices are looked up: below every provider's long-context tier."""


class BudgetExceededError(ArgusError):
    def __init__(self, unit: BudgetUnit, required_amount: float, limit: float) -> None:
        self.unit: BudgetUnit = unit
        self.required_amount = required_amount
        amounts = f"${required_amount:.2f}, and the limit is ${limit:.2f}"
        if unit != "dollars":
            amounts = f"{required_amount:,.0f} {unit}, and the limit is {limit:,.0f}"
        super().__init__(f"Going on would take at least {amounts}.")


class Budget:
    """Thread-safe, and shared with sub-agents. A charge that would exceed a limit raises before it is made."""

    def __init__(self, settings: LlmSettings, *, dollars: float | None = None, frames: int | None = None) -> None:
        self._prices = _get_prices(settings)
        dollars = settings.max_dollars if dollars is None else dollars
        self._initial_limits: dict[BudgetUnit, float] = {
            "seconds of video": settings.max_video_s,
            "pictures": settings.max_frames if frames is None else frames,
            "dollars": dollars,
            "tokens": settings.max_tokens * dollars / settings.max_dollars,
        }
        self._limits = dict(self._initial_limits)
        self._spent = dict.fromkeys(self._initial_limits, 0.0)
        self._decoded_spans: set[Evidence] = set()
        self._input_tokens = self._output_tokens = 0
        self._lock = threading.RLock()

    @property
    def dollars(self) -> float | None:
        """The cost so far, or None if the price is unknown."""
        return self._spent["dollars"] if self._prices else None

    @property
    def usage(self) -> UsageReport:
        """The totals so far. A request whose usage was never reported counts at its reservation."""
        return UsageReport(self._input_tokens, self._output_tokens, self.dollars)

    def charge_video(self, span: Evidence) -> None:
        """Each second of video is charged once, however often it is decoded."""
        with self._lock:
            self._spend(
                "seconds of video",
                _compute_covered_seconds(self._decoded_spans | {span}) - self._spent["seconds of video"],
            )
            self._decoded_spans.add(span)

    def charge_pictures(self, picture_count: int) -> None:
        self._spend("pictures", picture_count)

    def reserve(self, input_tokens: int, output_tokens: int) -> None:
        """Reserve a request's estimated cost, so that concurrent requests cannot exceed the limit together."""
        with self._lock:
            self._spend(*self._compute_cost(input_tokens, output_tokens))
            self._input_tokens += input_tokens
            self._output_tokens += output_tokens

    def adjust_reservation(self, input_tokens: int, output_tokens: int) -> None:
        """Adjust a reservation by its difference from the reported usage."""
        unit, amount = self._compute_cost(input_tokens, output_tokens)
        with self._lock:
            self._spent[unit] += amount
            self._input_tokens += input_tokens
            self._output_tokens += output_tokens

    def extend(self, error: BudgetExceededError) -> None:
        """Raise the exceeded limit to `error.required_amount` plus its initial value."""
        self._limits[error.unit] = error.required_amount + self._initial_limits[error.unit]

    def _compute_cost(self, input_tokens: int, output_tokens: int) -> tuple[BudgetUnit, float]:
        if self._prices is None:
            return "tokens", input_tokens + output_tokens
        return "dollars", input_tokens * self._prices[0] + output_tokens * self._prices[1]

    def _spend(self, unit: BudgetUnit, amount: float) -> None:
        with self._lock:
            if (required_amount := self._spent[unit] + amount) > self._limits[unit]:
                raise BudgetExceededError(unit, required_amount, self._limits[unit])
            self._spent[unit] = required_amount


def _compute_covered_seconds(spans: set[Evidence]) -> float:
    total, covered_until = 0.0, dict[str, float]()
    for span in sorted(spans, key=lambda span: span.start):
        start = max(span.start, covered_until.get(span.source, span.start))
        covered_until[span.source] = max(span.end, start)
        total += covered_until[span.source] - start
    return total


def _get_prices(settings: LlmSettings) -> tuple[float, float] | None:
    """Return the price in dollars of one input token and of one output token."""
    if settings.input_price is not None and settings.output_price is not None:
        return settings.input_price / 1e6, settings.output_price / 1e6
    return _look_up_prices(settings.model or "", settings.endpoint)


@cache
def _look_up_prices(model: str, endpoint: str) -> tuple[float, float] | None:
    """Use the table bundled with genai-prices. Nothing is fetched."""
    try:
        price = calc_price(
            Usage(input_tokens=SAMPLE_TOKENS, output_tokens=SAMPLE_TOKENS), model, provider_api_url=endpoint
        )
    except LookupError:
        return None
    return float(price.input_price) / SAMPLE_TOKENS, float(price.output_price) / SAMPLE_TOKENS
