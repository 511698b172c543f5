"""Schemathesis fuzzing of a running server."""

import re

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from argus_live.core.time import format_iso
from tests.command import TIMEOUT_S

OWNER_PATHS = re.compile(r"/api/(forget|sources|cameras/pause|settings|names/forget|objects/.*)")
"""None of these connects to anything. With the bearer token, those that could are refused before they run."""

CHECKS = ["not_a_server_error", "status_code_conformance", "content_type_conformance", "response_schema_conformance"]


def fuzz_api(server, hall, examples):
    """Send `examples` requests to each route that ends, and return how many were sent.

    Random text is never a source or a time, so some requests get real ones, and reach the code behind those checks.
    """
    schema = schemathesis.openapi.from_dict(server.api.get("/openapi.json").json())
    schemathesis.checks.load_all_checks()
    checks, responses = schemathesis.checks.CHECKS.get_by_names(CHECKS), []
    early, late = format_iso(hall.start + 3), format_iso(hall.start + 9)
    valid_values = {
        "source": "hall",
        "time": early,
        "start": early,
        "since": early,
        "at": late,
        "end": late,
        "until": late,
    }
    operations = [operation.ok() for operation in schema.exclude(path="/api/events/stream").get_all_operations()]
    assert len(operations) > 40

    # Destructive routes run last, so that the others have data.
    for operation in sorted(operations, key=lambda item: item.method.upper() == "DELETE" or "forget" in item.path):

        @settings(
            max_examples=examples, suppress_health_check=list(HealthCheck), phases=[Phase.generate], deadline=None
        )
        @given(operation.as_strategy(), st.sets(st.sampled_from(sorted(valid_values)), max_size=2))
        def send(case, random_names):
            for given_values in (case.query, case.body):
                if isinstance(given_values, dict):
                    given_values.update(
                        {name: valid_values[name] for name in (valid_values.keys() & given_values) - random_names}
                    )
            cookies = dict(server.owner.cookies) if OWNER_PATHS.fullmatch(case.operation.path) else None
            headers = {"Authorization": f"Bearer {server.token}"}
            request_options = {"base_url": server.url, "headers": headers, "cookies": cookies, "timeout": TIMEOUT_S}
            responses.append(case.call_and_validate(checks=checks, **request_options))

        send()
    return len(responses)
