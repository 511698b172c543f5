"""The "where is my thing?" scenes of the shared scorer in one process, also mirrored and rescaled.

Keys that are taught after the footage, and have no rival in it, are first asked for untaught.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Any

from argus_live import Argus
from tests.requirements import SHARED

PHOTOS = SHARED / "data/photos"
FILTERS = {"mirrored": "hflip", "540p": "scale=960:540", "1080p": "scale=1920:1080"}
TARGETS, MOST_MISLED = {"taught": 0.9, "untaught": 0.6}, 0.03

sys.path.append(str(SHARED / "tools"))
scorer, scenes = import_module("score"), import_module("make_scene")


def get_scene_clip(obj: str, seed: int, variations: list[str], clips: Path) -> tuple[Path, dict[str, Any]]:
    """The scorer's clip for this seed, and its truth. Both are kept in `clips`."""
    is_initially_present, has_distractor = seed % 4 == 3, seed % 3 == 1
    clip = clips / f"{obj}_{seed}_{is_initially_present:d}_{has_distractor:d}.mp4"
    if not (noted := clip.with_suffix(".json")).exists():
        noted.write_text(json.dumps(scenes.make_scene(PHOTOS, obj, seed, clip, is_initially_present, has_distractor)))
    truth = json.loads(noted.read_text())
    if not variations:
        return clip, truth
    if not (varied := clip.with_stem("_".join([clip.stem, *variations]))).exists():
        options = ["-vf", ",".join(FILTERS[variation] for variation in variations), "-preset", "superfast", "-g", "20"]
        subprocess.run(["ffmpeg", "-v", "error", "-i", clip, *options, varied], check=True)
    for check in truth["checks"]:
        if "mirrored" in variations and "point" in check:
            check["point"][0] = 1 - check["point"][0]
    return varied, truth


def ask(argus: Argus, clip: Path, truth: dict[str, Any], mode: str) -> Counter[str]:
    tally = Counter[str]()
    for check in truth["checks"]:
        answer = argus.ask(f"Where is my {truth['name']}?", scorer.START.timestamp() + check["at"])
        objects = [{"box": list(obj.box), "state": obj.state} for obj in answer.objects]
        right = scorer.answers({"text": answer.text, "objects": objects}, check)
        placed = not objects or ("point" in check and scorer.holds(objects[0]["box"], check["point"]))
        tally.update(asked=1, right=int(right), misled=int(not placed))
        if not right:
            print(f"{clip.stem}, {mode}, {truth['size_px']} px: {check} got {answer.text!r}", flush=True)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("things", nargs="*", help="directories of photos; all by default")
    parser.add_argument("--seed", type=int, default=0, help="as the scorer's SCENE_SEED")
    parser.add_argument("--vary", nargs="+", choices=FILTERS, default=[])
    parser.add_argument("--clips", type=Path, help="a directory in which to keep the clips for next time")
    parser.add_argument("--logs", type=Path, help="a directory in which to keep each scene's data")
    options, tallies = parser.parse_args(), {mode: Counter[str]() for mode in TARGETS}
    for number, directory in enumerate(sorted({photo.parent for photo in PHOTOS.glob("things/*/teach*")})):
        if options.things and directory.name not in options.things:
            continue
        with tempfile.TemporaryDirectory() as temporary_directory:
            seed = options.seed + number
            clip, truth = get_scene_clip(directory.name, seed, options.vary, options.clips or Path(temporary_directory))
            enrollment = truth["name"], *sorted(directory.glob("teach*"))
            with Argus((options.logs or Path(temporary_directory)) / clip.stem) as argus:
                if seed % 2:
                    argus.teach(*enrollment)
                argus.index(clip, scorer.START)
                if not seed % 2:
                    if truth["name"] == "keys" and seed % 3 != 1:
                        tallies["untaught"] += ask(argus, clip, truth, "untaught")
                    argus.teach(*enrollment)
                tallies["taught"] += ask(argus, clip, truth, "taught")
    met = True
    for mode, tally in tallies.items():
        print(f"{mode}: {tally['right']}/{tally['asked']} right, {tally['misled']} pointed elsewhere")
        met &= tally["right"] >= TARGETS[mode] * tally["asked"] and tally["misled"] <= MOST_MISLED * tally["asked"]
    sys.exit(not met)


if __name__ == "__main__":
    main()
