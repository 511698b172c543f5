"""The retained MQTT messages: a Home Assistant sensor for each taught object and state region."""

import hashlib
import json
import re
import unicodedata

from argus_live.core.context import AppContext
from argus_live.core.serializers import serialize_object
from argus_live.queries.entity_resolver import Entity
from argus_live.queries.names import group_aliases
from argus_live.queries.objects import locate_objects
from argus_live.settings.integrations import MqttSettings
from argus_live.states.queries import StateQueries
from argus_live.states.serializers import build_state_record
from memory.models import Object, State

MAX_STATE_CHARS = 255
"""Home Assistant refuses a longer state."""


def slugify(name: str) -> str:
    """Return `name` as one topic level, in the characters that Home Assistant allows. The mapping is injective."""
    if re.fullmatch(r"[a-z0-9]+( [a-z0-9]+)*", name):
        return name.replace(" ", "_")
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return "-".join(filter(None, ["_".join(re.findall(r"[a-z0-9]+", letters))[:40] or "thing", digest]))


class Topics:
    def __init__(self, settings: MqttSettings) -> None:
        self.node = slugify(settings.topic)
        self.status, self.events, self.alerts = (f"{settings.topic}/{name}" for name in ("status", "events", "alerts"))
        self._settings = settings

    def get_object_topic(self, level: str) -> str:
        return f"{self._settings.topic}/things/{level}"

    def get_region_topic(self, level: str) -> str:
        return f"{self._settings.topic}/states/{level}"

    def get_discovery_topic(self, level: str) -> str:
        return f"{self._settings.discovery_prefix}/sensor/{self.node}/{level}/config"


def build_retained_messages(app_context: AppContext, topics: Topics) -> dict[str, str]:
    """Return the expected payload of each retained topic."""
    messages = {}
    for name in group_aliases(app_context):
        level = slugify(name)
        messages[topics.get_discovery_topic(level)] = json.dumps(_build_discovery_config(name, level, topics))
        messages[topics.get_object_topic(level)] = json.dumps(
            _build_object_record(name, _find_best_object(app_context, name))
        )
    for status in StateQueries(app_context).list_statuses(app_context.now()):
        level = slugify(status.region.name)
        # `slugify` never yields two hyphens in a row, so this cannot collide with an object's sensor.
        sensor_id = f"state--{level}"
        config = _build_discovery_config(status.region.name, sensor_id, topics) | {
            "state_topic": topics.get_region_topic(level),
            "json_attributes_topic": topics.get_region_topic(level),
            # Home Assistant shows the payload "None", which is how the template renders null, as unknown.
            "value_template": "{{ value_json.value }}",
            "icon": "mdi:eye-outline",
        }
        messages[topics.get_discovery_topic(sensor_id)] = json.dumps(config)
        messages[topics.get_region_topic(level)] = json.dumps(build_state_record(status))
    return messages


def _find_best_object(app_context: AppContext, name: str) -> Object | None:
    """Return the visible object called `name`, else the one last seen."""
    return next(
        iter(locate_objects(app_context, Entity(name, names=frozenset({name}), is_enrolled=True), app_context.now())),
        None,
    )


def _build_discovery_config(name: str, level: str, topics: Topics) -> dict[str, object]:
    return {
        "name": name,
        "unique_id": f"{topics.node}_{level}",
        "state_topic": topics.get_object_topic(level),
        "value_template": "{{ value_json.place }}",
        "json_attributes_topic": topics.get_object_topic(level),
        "availability_topic": topics.status,
        "icon": "mdi:map-marker",
        "device": {"identifiers": [f"argus_live_{topics.node}"], "name": "Argus Live"},
    }


def _build_object_record(name: str, obj: Object | None) -> dict[str, object]:
    if obj is None:
        return {"name": name, "place": "not seen"}
    location = obj.zone if obj.state in (State.VISIBLE, State.HIDDEN) else obj.state
    record: dict[str, object] = {**serialize_object(obj), "place": location[:MAX_STATE_CHARS]}
    # Home Assistant drops an attribute named `state`. That key stays for other subscribers.
    record["object_state"] = obj.state
    # For a visible object this is the current time, which would change the payload at every refresh.
    if obj.state is State.VISIBLE:
        del record["last_seen"]
    return record
