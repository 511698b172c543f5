"""`argus watch` and `argus alerts`."""

import json
import re
import sys
from typing import Annotated

import typer

from argus_live.cli.context import create_container
from argus_live.cli.output import shorten_timestamp
from memory.errors import ArgusError
from memory.models import EventType


def edit_watches(
    what: Annotated[str | None, typer.Argument(help="A taught name, a kind of thing, a state, or `anything`.")] = None,
    when: Annotated[
        list[EventType] | None,
        typer.Option(
            metavar="KIND", case_sensitive=False, help="A kind of event; by default any arrival, move or leaving."
        ),
    ] = None,
    value: Annotated[
        str | None, typer.Option("--value", metavar="VALUE", help="A state's value, such as open.")
    ] = None,
    zone: Annotated[str | None, typer.Option(metavar="NAME", help="Only in this zone.")] = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Only on this camera.")] = None,
    after: Annotated[str | None, typer.Option(metavar="HH:MM", help="Only from this time of day.")] = None,
    before: Annotated[
        str | None, typer.Option("--before", "--by", metavar="HH:MM", help="Only until this time of day.")
    ] = None,
    days: Annotated[str | None, typer.Option("--days", metavar="DAYS", help="Such as mon,wed or weekdays.")] = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="DURATION", help="Only once it has lasted this long, such as 2m.")
    ] = None,
    absent: Annotated[
        bool, typer.Option("--absent", help="Fire if it has not happened --by a time, or --for so long.")
    ] = False,
    brief: Annotated[str | None, typer.Option(metavar="HH:MM", help="Send the daily brief at this time.")] = None,
    once: Annotated[bool, typer.Option("--once", help="End the watch when it first fires.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Read the watch back without setting it.")] = False,
    cancel: Annotated[int | None, typer.Option(metavar="ID", help="End this watch.")] = None,
) -> None:
    """Be told when something happens, or does not. Alone, list the watches."""
    from argus_live.alerts.request import build_rule_spec

    service, spec = create_container().alert_rules, None
    if any((what, when, value, zone, source, after, before, days, duration, absent, brief, once, dry_run)):
        requested = build_rule_spec(
            subject_text=what, kinds=when or (), zone=zone, source=source, once=once, value=value, after=after,
            before=before, days=[days or ""], duration_s=_parse_duration(duration) if duration else None,
            absent=absent, brief_at=brief,
        )  # fmt: skip
        spec = service.validate_rule(requested)
        print(service.describe_rule(spec), file=sys.stdout if dry_run else sys.stderr)
        for warning in service.list_warnings(spec):
            print(warning, file=sys.stderr)
    if dry_run:
        return
    if cancel is not None:
        service.cancel_rule(cancel)
    if spec:
        service.add_rule(spec)
    lines = [f"{rule.id}  {service.summarize_rule(rule.spec)}" for rule in service.list_rules()]
    print("\n".join(lines) or "There are no watches.")


def list_alerts(
    unread: Annotated[bool, typer.Option("--unread", help="Only those that are unread.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON array.")] = False,
    test: Annotated[bool, typer.Option("--test", help="Send a test notification to `alerts.url`.")] = False,
) -> None:
    """List the alerts, oldest first."""
    from argus_live.alerts.serializers import build_alert_record
    from argus_live.integrations.apprise_client import send_test_notification

    container = create_container()
    if test:
        print(send_test_notification(container.app_context.settings.alerts))
        return
    records = [build_alert_record(alert) for alert in container.inbox.list_alerts(unread_only=unread)]
    lines = [f"{shorten_timestamp(record['time'])}  {record['text']}" for record in records]
    print(json.dumps(records) if as_json else "\n".join(lines) or "There are no alerts.")


def _parse_duration(text: str) -> float:
    from argus_live.core.time.durations import DURATION, read_duration

    words = re.sub(r"(?<=[a-z])(?=\d)", " ", text.strip().casefold()[:60])
    if not re.fullmatch(DURATION, words):
        raise ArgusError(f"{text[:40]!r} is not a duration. Try 90s, 2m or '1 hour'.")
    return read_duration(words)[0]
