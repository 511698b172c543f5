"""Against a real Mosquitto, read by a client of its own."""

import asyncio
import getpass
import json
import re
import socket
import subprocess
import threading

import aiomqtt
import paho.mqtt.client as paho
import pytest
from hypothesis import given
from hypothesis import strategies as st

from argus_live.core.settings_updates import change_settings
from argus_live.integrations import mqtt, mqtt_client
from argus_live.integrations.home_assistant import slugify
from memory.errors import ArgusError
from memory.models import EventType
from memory.repositories.alert_rules import RuleSpec
from memory.repositories.states import StateExample, StateReading, StateRepository
from tests.event_log_builder import LEFT, RIGHT, EventLogBuilder
from tests.names import enroll_name
from tests.polling import wait_until
from tests.requirements import require_program

pytestmark = pytest.mark.slow

LOGIN = {"username": "argus", "password": "p@ss word"}


class Mosquitto:
    def __init__(self, directory):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._config, passwords = directory / "mosquitto.conf", directory / "passwords"
        subprocess.run([require_program("mosquitto_passwd"), "-c", "-b", passwords, *LOGIN.values()], check=True)
        self._config.write_text(f"listener {self.port} 127.0.0.1\npassword_file {passwords}\nuser {getpass.getuser()}")

    def start(self):
        self._process = subprocess.Popen([require_program("mosquitto"), "-c", self._config], stderr=subprocess.DEVNULL)
        wait_until(self._is_listening, 10)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def create_client(self):
        return aiomqtt.Client("127.0.0.1", self.port, **LOGIN)

    async def wait_for_message(self, topic, expected=lambda message: True):
        """Return the topic's first matching message, retained or new."""
        async with self.create_client() as client, asyncio.timeout(20):
            await client.subscribe(topic)
            return await anext(message async for message in client.messages if expected(message.payload.decode()))


@pytest.fixture
def mosquitto(tmp_path):
    server = Mosquitto(tmp_path)
    server.start()
    yield server
    server.stop()


@pytest.fixture
async def publisher(app_context, container, mosquitto, monkeypatch):
    """The MQTT publisher, configured with the broker only after it has started."""
    monkeypatch.setattr(mqtt_client, "REFRESH_INTERVAL_S", 0.02)
    monkeypatch.setattr(mqtt_client, "RETRY_DELAY_S", 0.2)
    task = asyncio.create_task(mqtt.run_publisher(app_context, container.inbox))
    await asyncio.sleep(0)
    change_settings(app_context, {"mqtt": {"host": "127.0.0.1", "port": mosquitto.port, **LOGIN}})
    await mosquitto.wait_for_message("argus/status")
    yield task
    task.cancel()
    await asyncio.wait([task])


async def test_sensor_tracks_a_taught_object(app_context, mosquitto, publisher):
    enroll_name(app_context, "car keys")
    config = json.loads((await mosquitto.wait_for_message("homeassistant/sensor/argus/car_keys/config")).payload)
    assert (config["name"], config["value_template"]) == ("car keys", "{{ value_json.place }}")
    assert (await mosquitto.wait_for_message(config["availability_topic"])).payload == b"online"

    async def wait_for_location(location):
        await mosquitto.wait_for_message(
            config["state_topic"], lambda message: json.loads(message)["place"] == location
        )

    await wait_for_location("not seen")
    log_builder = EventLogBuilder(app_context, length=1e10)
    keys = log_builder.put("object", LEFT, at=0, name="car keys")
    await wait_for_location("left")
    log_builder.move(keys, RIGHT, at=5)
    await wait_for_location("right")
    log_builder.take(keys, at=9)
    await wait_for_location("gone")


@pytest.mark.parametrize("name", ["<img onerror=x>", "=1+1", "a/#", "$SYS/+", "{{ 7*7 }}", "鍵"])
async def test_special_characters_in_a_name_are_escaped(app_context, mosquitto, publisher, name):
    enroll_name(app_context, name)
    message = await mosquitto.wait_for_message("homeassistant/#")
    assert re.fullmatch(r"homeassistant/sensor/argus/[a-z0-9_-]+/config", str(message.topic))
    config = json.loads(message.payload)
    assert [key for key, value in config.items() if name in str(value)] == ["name"]


@given(st.sets(st.text(), min_size=2))
def test_every_name_has_a_topic_level_of_its_own(names):
    levels = {slugify(name) for name in names}
    assert len(levels) == len(names)
    assert all(re.fullmatch(r"[a-z0-9_-]+", level) for level in levels)


async def test_sensors_of_objects_erased_since_an_earlier_run_are_removed(app_context, mosquitto, publisher):
    async with mosquitto.create_client() as client, asyncio.timeout(20):
        await client.publish("homeassistant/sensor/second/wallet/config", "{}", qos=1, retain=True)
        await client.subscribe("homeassistant/sensor/second/#")
        change_settings(app_context, {"mqtt": {"topic": "second"}})
        assert [(await anext(client.messages)).payload for _ in range(2)] == [b"{}", b""]
    await mosquitto.wait_for_message("argus/status", lambda status: status == "offline")


async def test_messages_queued_during_an_outage_are_published_unless_erased(
    app_context, container, mosquitto, publisher
):
    notices = []
    app_context.notices.listen(notices.append)
    container.alert_rules.add_rule(RuleSpec("cup", frozenset({EventType.APPEARED})))
    container.alert_monitor.subscribe()
    mosquitto.stop()
    await asyncio.to_thread(wait_until, lambda: notices)
    log_builder = EventLogBuilder(app_context)
    for box, second in ((RIGHT, 2), (LEFT, 9)):
        cup = log_builder.put("cup", box, at=second)
        app_context.events.send(app_context.event_log.get_latest_event(cup, log_builder.start + second))
    container.erasure.erase_range(log_builder.start + 1, log_builder.start + 3)

    # The loop is held until the reader has subscribed, so that Argus cannot reconnect first.
    mosquitto.start()
    texts, reader = {}, paho.Client(paho.CallbackAPIVersion.VERSION2)
    reader.username_pw_set(**LOGIN)
    reader.on_connect = lambda *_: reader.subscribe([("argus/events", 0), ("argus/alerts", 0)])
    reader.on_subscribe = lambda *_: subscribed.set()
    reader.on_message = lambda _client, _data, message: texts.setdefault(
        message.topic, json.loads(message.payload)["text"]
    )
    subscribed = threading.Event()
    reader.connect("127.0.0.1", mosquitto.port)
    reader.loop_start()
    assert subscribed.wait(20)
    await asyncio.to_thread(wait_until, lambda: len(texts) == 2, 20)
    reader.disconnect()
    assert texts["argus/events"] == "cup appeared at left" and texts["argus/alerts"].endswith("left.")
    assert len(notices) == 1 and "Cannot reach the MQTT broker" in notices[0]


async def test_erasure_replaces_retained_messages(app_context, container, mosquitto, publisher):
    enroll_name(app_context, "keys")
    log, states = EventLogBuilder(app_context, length=1e10), StateRepository(app_context.database)
    log.put("object", LEFT, at=0, name="keys")
    states.add_example(states.add_region("door", "hall", LEFT), StateExample("open", log.start, b""))
    states.append_reading(states.find_region("door"), StateReading(log.start + 1, "open"))
    await mosquitto.wait_for_message("argus/things/keys", lambda payload: "left" in payload)
    await mosquitto.wait_for_message("argus/states/door", lambda payload: json.loads(payload)["last_value"] == "open")
    await asyncio.to_thread(container.erasure.erase_range, log.start - 1, log.start + 2e10)
    await mosquitto.wait_for_message("argus/states/door", lambda payload: json.loads(payload)["last_value"] is None)
    await mosquitto.wait_for_message("argus/things/keys", lambda payload: "left" not in payload)
    assert json.loads((await mosquitto.wait_for_message("argus/things/keys")).payload) == {
        "name": "keys",
        "place": "not seen",
    }


async def test_wrong_password_is_reported_as_a_login_error(app_context, mosquitto):
    change_settings(
        app_context, {"mqtt": {"host": "127.0.0.1", "port": mosquitto.port, **LOGIN, "password": "hunter2"}}
    )
    with pytest.raises(ArgusError, match="refused the login") as caught:
        await mqtt_client.check_login(app_context.settings.mqtt)
    assert "hunter2" not in str(caught.value)
