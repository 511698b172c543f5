"""Response generation for state regions."""

from dataclasses import dataclass

from argus_live.core.messages import Answer
from argus_live.core.time import TimeRange, describe_duration, describe_since, describe_time
from argus_live.core.time.numbers import spell_number
from argus_live.nlg.phrases import join_sentences, select_verb_form
from argus_live.nlg.states import get_participle
from argus_live.states.queries import StateQueries
from memory.models import Evidence, Source
from memory.repositories.states import StateRegion


@dataclass(frozen=True, slots=True)
class StateAnswer(Answer):
    state_name: str = ""
    """What "it" refers to in the next turn."""
    value: str | None = None


class StateResponseGenerator:
    """Answers as of `now`, and uses nothing later."""

    def __init__(self, queries: StateQueries, region: StateRegion, source: Source, now: float) -> None:
        self._queries, self._region, self._source, self._now = queries, region, source, now
        self._subject = f"the {region.name}"
        self._it, self._is, self._was, self._has = (
            select_verb_form(region.name, *forms)
            for forms in (("it", "they"), ("is", "are"), ("was", "were"), ("has", "have"))
        )

    def describe_value(self, expected: str | None, timestamp: float | None = None) -> Answer:
        """Give the value now or at `timestamp`, opening with yes or no if `expected` is given."""
        as_of = self._now if timestamp is None else timestamp
        status = self._queries.get_status(self._region, as_of)
        if status.last_value is None or status.since is None:
            return self._build_answer([f"I can't tell: I have no clear view of {self._subject} by then"], [as_of])
        if status.value is None:
            cause = "I wasn't watching" if status.unwatched_since else "the view is blocked, or unlike any example"
            last_seen = status.unwatched_since and f", {self._describe_time(status.unwatched_since)}"
            pronoun = select_verb_form(self._region.name, "it", "them")
            last = f"{self._subject} {self._was} {status.last_value} when I last saw {pronoun}"
            return self._build_answer(
                [f"I can't tell: {cause}", f"{last}{last_seen or ''}"], [status.unwatched_since or as_of]
            )
        verdict = "" if expected is None else "yes, " if expected == status.value else "no, "
        if timestamp is None:
            since = describe_since(status.since, self._now, self._source)
            caveat = self._describe_gap(status.since, as_of)
            parts = [
                f"{verdict}{self._subject} {self._is} {status.value}",
                f"{self._it} {self._has} been {status.value} {since}{caveat}",
            ]
        else:
            parts = [f"{verdict}{self._subject} {self._was} {status.value} {self._describe_time(as_of)}"]
        count = None if expected is None else int(expected == status.value)
        return self._build_answer(parts, [as_of, status.since], count, expected or status.value)

    def describe_change(
        self, value: str | None, time_range: TimeRange | None, *, is_first: bool, is_yes_no: bool
    ) -> Answer:
        start, end = self._get_range(time_range)
        times, verb = self._queries.list_change_times(self._region, value, start, end), get_participle(value)
        if not times:
            if value and (periods := self._queries.list_periods(self._region, value, start, end)):
                text = f"{self._subject} {self._was} already {value} {self._describe_time(periods[0].start)}"
                return self._build_answer(
                    [f"I didn't see {self._subject} being {verb}", text], [periods[0].start], value=value
                )
            gap = self._describe_gap(start, end)
            text = f"I haven't seen {self._subject} being {verb}{_describe_span(time_range)}{gap}"
            return self._build_answer([f"no, {text}" if is_yes_no and not gap else text], [], None if gap else 0, value)
        timestamp = times[0] if is_first else times[-1]
        text = f"{self._subject} {self._was} {'first' if is_first else 'last'} {verb} {self._describe_time(timestamp)}"
        return self._build_answer(
            [f"yes, {text}" if is_yes_no else text], [timestamp], len(times) if is_yes_no else None, value
        )

    def describe_change_count(self, value: str | None, time_range: TimeRange | None) -> Answer:
        start, end = self._get_range(time_range)
        times = self._queries.list_change_times(self._region, value, start, end)
        if not times:
            return self.describe_change(value, time_range, is_first=False, is_yes_no=False)
        count = {1: "once", 2: "twice"}.get(len(times), f"{spell_number(len(times))} times")
        text = f"{self._subject} {self._was} {get_participle(value)} {count}{_describe_span(time_range)}"
        return self._build_answer([text + self._describe_gap(start, end)], times[:-6:-1], len(times), value)

    def describe_duration(self, value: str, time_range: TimeRange | None) -> Answer:
        """Give the total in `time_range`, or without one the length of the last period."""
        start, end = self._get_range(time_range)
        periods = self._queries.list_periods(self._region, value, start, end)
        if not periods:
            text = f"I haven't seen {self._subject} {value}{_describe_span(time_range)}{self._describe_gap(start, end)}"
            return self._build_answer([text], [], value=value)
        last = periods[-1]
        if time_range:
            total = describe_duration(sum(period.watched_s for period in periods))
            text = (
                f"{self._subject} {self._was} {value} for"
                f" {total}{_describe_span(time_range)}{self._describe_gap(start, end)}"
            )
        else:
            verb = f"{self._has} been" if last.is_ongoing else self._was
            ending = "" if last.is_ongoing else f", until {self._describe_time(last.end).removeprefix('at ')}"
            duration = describe_duration(last.end - last.start)
            text = f"{self._subject} {verb} {value} for {duration}{ending}{self._describe_gap(last.start, last.end)}"
        evidence = tuple(
            Evidence(self._region.source, state_period.start, state_period.end)
            for state_period in periods[: -6 if time_range else -2 : -1]
        )
        return StateAnswer(join_sentences(text), evidence=evidence, state_name=self._region.name, value=value)

    def _get_range(self, time_range: TimeRange | None) -> tuple[float, float]:
        if time_range is None:
            return self._source.started, self._now
        end = min(time_range.end, self._now)
        return (time_range.start if self._source.live else min(max(time_range.start, self._source.started), end)), end

    def _describe_gap(self, start: float, end: float) -> str:
        unwatched_s = self._queries.measure_unwatched_s(self._region, start, end)
        return f", but I wasn't watching for {describe_duration(unwatched_s)} of that time" if unwatched_s else ""

    def _describe_time(self, timestamp: float) -> str:
        return describe_time(timestamp, self._now, self._source)

    def _build_answer(
        self, parts: list[str], timestamps: list[float], count: int | None = None, value: str | None = None
    ) -> Answer:
        evidence = tuple(Evidence(self._region.source, timestamp, timestamp) for timestamp in dict.fromkeys(timestamps))
        return StateAnswer(
            join_sentences(*parts), count=count, evidence=evidence, state_name=self._region.name, value=value
        )


def _describe_span(time_range: TimeRange | None) -> str:
    return f" {time_range.adverbial}" if time_range else ""
