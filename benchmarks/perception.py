"""Whether the log is true.

`still` is an hour in which nothing happens. `varied` is the scorer's four clips in other forms, and `mirrored` its real
rooms mirrored at 0.8 of their size. `loop CLIP MINUTES` plays a clip forwards and backwards, and counts the objects.
`live CLIP` compares the log of a clip that is served over RTSP with that of the file.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from argus_live import Argus
from argus_live.core.serializers import serialize_event
from benchmarks.rig import ARRIVAL_KINDS, REMOVAL_KINDS, start_observed_run
from benchmarks.things import scorer
from memory.labels import MOVERS
from memory.models import FOUND_BY_SEARCH
from processors.media.file_source import probe
from tests.polling import wait_until
from tests.requirements import SHARED
from tests.rtsp import RtspServer
from tests.synthetic_video import SHELF, SyntheticVideo, make_daylight_effect, make_lamp_effect, render_keys

HOUR_S, LEAD_IN_S = 3600, 30
VARIATIONS = {
    "mirrored": "hflip",
    "reversed": "reverse",
    "larger": "scale=iw*1.5:-2",
    "smaller": "scale=trunc(iw*.375)*2:-2",
    "dark": "colorlevels=romax=.55:gomax=.55:bomax=.55,format=yuv420p",
    "noisy": "fps=15,noise=alls=8:allf=t",
    "grey": "fps=10,hue=s=0",
}
OPPOSITE = {"arrive": "leave", "leave": "arrive"}


def check_still_hour(directory: Path) -> bool:
    """Sensor noise, daylight that drifts by a third, and a lamp that is on for five minutes in every ten."""
    switched = make_lamp_effect(150, 450)
    video = SyntheticVideo(
        HOUR_S, make_daylight_effect(1400), lambda frame, time: switched(frame, time % 600), noise=4
    ).add_object(render_keys(), SHELF)
    with Argus(data=directory / "data") as argus:
        argus.index(video.write(directory / "still.mp4"), start=scorer.START)
        later = [event for event in argus.events() if event.time > scorer.START.timestamp()]
    print(f"{len(later)} events after the opening inventory (target 0)", *(event.text for event in later), sep="\n")
    return not later


def check_varied_clips(directory: Path) -> bool:
    """The scorer's own `events` suite, on a data directory of varied clips with their truth varied to match."""
    (clips := directory / "clips").mkdir()
    truth = {}
    for clip, entry in scorer.clips_with(SHARED / "data", "events"):
        changes, length = entry["events"], probe(clip).duration
        for name, filters in VARIATIONS.items() if changes and length < 60 else ():
            # A reversed move ends where the original began, which the ground truth lacks.
            if name != "reversed" or all(change["kind"] in OPPOSITE for change in changes):
                out = clips / f"{clip.stem}-{name}.mp4"
                options = ["-an", "-vf", filters, "-preset", "veryfast", "-g", "30"]
                run_ffmpeg("-i", clip, *options, out)
                truth[out.name] = {"events": [_transform_change(change, name, length) for change in changes]}
    (clips / "truth.json").write_text(json.dumps(truth))
    passed, figure = scorer.events(directory)
    print(f"{len(truth)} clips, {figure}")
    return bool(passed)


def _transform_change(change: dict, name: str, length: float) -> dict:
    (x, y), (early, late) = change["point"], change["between"]
    if name == "reversed":  # An object leaves when it is lifted, but arrives only once the hand has let go.
        return change | {"kind": OPPOSITE[change["kind"]], "between": [length - late - 1, length - early + 1.5]}
    return change | {"point": [1 - x, y]} if name == "mirrored" else change


def check_mirrored_rooms(directory: Path) -> bool:
    truth = json.loads((SHARED / "data/real/truth.json").read_text())
    for name, entry in truth.items():
        options = ["-an", "-vf", "hflip,scale=trunc(iw*0.4)*2:-2", "-preset", "veryfast", "-crf", "22", "-g", "30"]
        run_ffmpeg("-i", SHARED / "data/real" / name, *options, directory / name)
        entry["events"] = [_transform_change(change, "mirrored", 0) for change in entry["events"]]
        entry["ignore"] = [[1 - x, y] for x, y in entry.get("ignore", [])]
    (directory / "truth.json").write_text(json.dumps(truth))
    return not subprocess.call([sys.executable, SHARED / "tools/score_real.py", "--suite=events", "--data", directory])


def check_loop(directory: Path, clip: Path, minutes: float) -> bool:
    """Every pass ends with the scene as it began, so the objects in view should be the same after each."""
    single_pass, looped = directory / "pass.mp4", directory / "loop.mp4"
    filters = "fps=10,split[a][b];[b]reverse[c];[a][c]concat"
    run_ffmpeg("-i", clip, "-an", "-filter_complex", filters, "-preset", "veryfast", "-g", "20", single_pass)
    duration = probe(single_pass).duration
    pass_count = round(60 * minutes / duration)
    run_ffmpeg("-stream_loop", pass_count - 1, "-i", single_pass, "-c", "copy", looped)
    with Argus(data=directory / "data") as argus:
        argus.index(looped, start=scorer.START)
        counts = []
        for index in (1, pass_count):
            as_of = scorer.START.timestamp() + index * duration - 0.2
            answer = argus.ask("What do you see?", as_of)
            counts.append(len(answer.objects))
            print(f"after pass {index}, {counts[-1]} objects in view: {answer.text}")
    return counts[0] == counts[1]


def check_live(directory: Path, clip: Path) -> bool:
    """The clip's first and last frames are held, so that the models load before it and its changes settle after it."""
    padded = directory / "padded.mp4"
    filters = f"tpad=start_duration={LEAD_IN_S}:start_mode=clone:stop_duration=5:stop_mode=clone"
    run_ffmpeg("-i", clip, "-an", "-vf", filters, "-preset", "veryfast", "-bf", "0", "-g", "30", padded)
    with Argus(data=directory / "data") as argus:
        argus.index(padded, start=scorer.START)
        file_changes = _list_changes(map(serialize_event, argus.events()))
    with RtspServer(directory) as server, start_observed_run(f"room={server.publish(padded, loop=False)}") as run:
        wait_until(lambda: any(event["kind"] == "offline" for event in run.events[1:]), 2 * probe(padded).duration)
        live_changes = _list_changes(run.server.api.get("/api/events", params={"limit": 1000}).json())
    print(f"file: {file_changes}\nlive: {live_changes}")
    return file_changes == live_changes


def _list_changes(events: Iterable[dict]) -> list[tuple]:
    """The type and grid cell of each object's events, without first sightings."""
    return [
        (str(event["kind"]), event["zone"])
        for event in events
        if event["kind"] in ARRIVAL_KINDS | REMOVAL_KINDS and event["label"] not in MOVERS
        if event["kind"] != "appeared" or event["reason"] not in (None, FOUND_BY_SEARCH)
    ]


def run_ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


if __name__ == "__main__":
    checks = {"still": check_still_hour, "varied": check_varied_clips, "mirrored": check_mirrored_rooms}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=[*checks, "loop", "live"])
    parser.add_argument("clip", nargs="?", type=Path)
    parser.add_argument("minutes", nargs="?", type=float, default=60)
    arguments = parser.parse_args()
    checks["loop"] = partial(check_loop, clip=arguments.clip, minutes=arguments.minutes)
    checks["live"] = partial(check_live, clip=arguments.clip)
    with tempfile.TemporaryDirectory() as temporary_directory:
        sys.exit(not checks[arguments.check](Path(temporary_directory)))
