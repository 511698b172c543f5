"""The same operations through the CLI, HTTP and Python. Each client uses the data directory in `ARGUS_DATA`."""

import json
from contextlib import ExitStack
from datetime import date
from pathlib import Path

import httpx

from argus_live import Argus
from argus_live.core.time import format_iso
from memory.geometry import Box
from tests.command import run_argus
from tests.polling import wait_until
from tests.server import start_argus_process

TIMEOUT_S = 1800
Examples = list[tuple[str, float]]
Corners = tuple[float, float, float, float]


class CliClient:
    def __init__(self, directory: Path, _exit_stack: ExitStack) -> None:
        self._directory = directory

    def get_help(self) -> str:
        return self._run("--help")

    def index_video(self, video: Path) -> str:
        return self._run("index", video)

    def ask_question(self, question: str, at: float, source: str | None = None) -> str:
        return self._ask(question, at, source)["text"]

    def find_object(self, phrase: str, at: float, source: str) -> list[Box]:
        return [Box(*record["box"]) for record in self._ask(f"Where is the {phrase}?", at, source)["objects"]]

    def get_brief(self, at: float, source: str) -> str:
        return self.ask_question("What did I miss?", at, source)

    def teach_object(self, name: str, photo: Path) -> str:
        return self._run("teach", name, photo)

    def teach_state(self, name: str, examples: Examples, source: str, box: Corners) -> None:
        options = [f"--example={value}={format_iso(time)}" for value, time in examples]
        self._run("states", "add", name, "--source", source, "--box", ",".join(map(str, box)), *options)

    def add_watch(self, label: str) -> str:
        return self._run("watch", label, "--when", "appeared")

    def list_alerts(self) -> list[str]:
        return [record["text"] for record in json.loads(self._run("alerts", "--json"))]

    def count_frames(self, source: str, start: float, count: int) -> int:
        time_range = "--from", format_iso(start), "--to", format_iso(start + count - 1)
        return self._run("frames", source, *time_range, "--out", self._directory / "frames").count(".jpg")

    def count_matching_events(self, words: str) -> int:
        return len(json.loads(self._run("events", "--search", words, "--json")))

    def count_exported_events(self) -> int:
        return len(self._run("events", "--csv").splitlines()) - 1

    def erase_range(self, start: float, end: float) -> int:
        return int(self._run("forget", "--from", format_iso(start), "--to", format_iso(end)).split()[1])

    def _ask(self, question: str, at: float, source: str | None) -> dict:
        source_option = ["--source", source] if source else []
        return json.loads(self._run("ask", question, "--at", format_iso(at), "--json", *source_option))

    def _run(self, *arguments: object) -> str:
        result = run_argus(*arguments, timeout=TIMEOUT_S)
        assert result.returncode == 0, result.stderr
        return result.stdout


class HttpClient:
    def __init__(self, _directory: Path, exit_stack: ExitStack) -> None:
        self._api = exit_stack.enter_context(start_argus_process("run")).owner
        self._api.headers["origin"], self._api.timeout = str(self._api.base_url), TIMEOUT_S
        self._api.event_hooks["response"] = [self._check_status]

    def index_video(self, video: Path) -> object:
        self._api.post("/api/videos/upload", params={"filename": video.name}, content=video.read_bytes())
        return wait_until(lambda: self._api.get("/api/jobs").json()[-1]["stage"] == "done", TIMEOUT_S, interval_s=0.5)

    def ask_question(self, question: str, at: float, source: str | None = None) -> str:
        body = {"question": question, "at": format_iso(at), "source": source}
        return self._api.post("/api/ask", json=body).json()["text"]

    def find_object(self, phrase: str, at: float, source: str) -> list[Box]:
        response = self._api.get("/api/search", params={"phrase": phrase, "at": format_iso(at), "source": source})
        return [Box(*record["box"]) for record in response.json()["objects"]]

    def get_brief(self, at: float, source: str) -> str:
        parameters = {"day": date.fromtimestamp(at).isoformat(), "source": source}  # noqa: DTZ012
        return self._api.get("/api/brief", params=parameters).json()["overview"]

    def teach_object(self, name: str, photo: Path) -> str:
        return self._api.post("/api/teach", data={"name": name}, files={"photos": photo.read_bytes()}).text

    def teach_state(self, name: str, examples: Examples, source: str, box: Corners) -> None:
        records = [{"value": value, "time": format_iso(time)} for value, time in examples]
        self._api.post("/api/states", json={"name": name, "source": source, "box": box, "examples": records})

    def add_watch(self, label: str) -> str:
        return self._api.post("/api/watches", json={"what": label, "kinds": ["appeared"]}).json()["description"]

    def list_alerts(self) -> list[str]:
        return [record["text"] for record in self._api.get("/api/alerts", params={"limit": 1000}).json()]

    def count_frames(self, source: str, start: float, count: int) -> int:
        responses = (
            self._api.get("/api/frame", params={"source": source, "time": format_iso(start + index)})
            for index in range(count)
        )
        return len({response.headers["argus-frame-time"] for response in responses})

    def count_matching_events(self, words: str) -> int:
        return len(self._api.get("/api/events", params={"search": words, "limit": 1000}).json())

    def count_exported_events(self) -> int:
        return len(self._api.get("/api/events/export").text.splitlines()) - 1

    def erase_range(self, start: float, end: float) -> int:
        return self._api.post("/api/forget", json={"start": format_iso(start), "end": format_iso(end)}).json()["events"]

    @staticmethod
    def _check_status(response: httpx.Response) -> None:
        assert response.is_success, response.read()


class PythonClient:
    def __init__(self, _directory: Path, exit_stack: ExitStack) -> None:
        self._argus = argus = exit_stack.enter_context(Argus())
        self.index_video, self.erase_range = argus.index, argus.forget

    def ask_question(self, question: str, at: float | None, source: str | None = None) -> str:
        return self._argus.ask(question, at, source=source).text

    def find_object(self, phrase: str, at: float, source: str) -> list[Box]:
        return [match.box for match in self._argus.ask(f"Where is the {phrase}?", at, source=source).objects]

    def get_brief(self, at: float, source: str) -> str:
        return self.ask_question("What did I miss?", at, source)

    def teach_object(self, name: str, photo: Path) -> str:
        return self._argus.teach(name, photo).text

    def teach_state(self, name: str, examples: Examples, source: str, box: Corners) -> None:
        self._argus.teach_state(name, examples, source, box)

    def add_watch(self, label: str) -> str:
        return self.ask_question(f"Tell me whenever a {label} appears", None)

    def list_alerts(self) -> list[str]:
        return [alert.text for alert in self._argus.alerts()]

    def count_frames(self, source: str, start: float, count: int) -> int:
        return sum(1 for _ in self._argus.frames(source, start, start + count - 1))

    def count_matching_events(self, words: str) -> int:
        return len(self._argus.events(search=words))

    def count_exported_events(self) -> int:
        return len(self._argus.events())


Client = CliClient | HttpClient | PythonClient
CLIENTS = {"command": CliClient, "http": HttpClient, "python": PythonClient}
