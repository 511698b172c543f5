"""Search by description: `python -m benchmarks.search index`, or `python -m benchmarks.search calibration CLIPS`.

`index` times phrases against 100,000 stored embeddings, and a search of a new frame.
`calibration` refits the region score with each room left out, on a directory of clips with a `truth.json`.
"""

import json
import re
import statistics
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.demo.room import draw_room
from argus_live.search.service import PROBABLE_LOG_ODDS, REGIONS_VERIFIED
from argus_live.settings import Settings
from memory.geometry import Box
from memory.models import EventType
from memory.observations import AppearanceDescriptor
from memory.repositories.event_writer import EventWriter
from memory.repositories.object_embeddings import ObjectEmbeddingRepository
from processors.open_vocabulary.scoring import DETECTOR_WEIGHT, REGION_BIAS, VERIFIER_WEIGHT
from processors.recognition.arrays import normalize_vectors
from tests.clips import add_file, write_clip

OBJECT_COUNT = 100_000
START = 1.7e9
SAME_ROOM_SIMILARITY = 0.85
PHRASES = ["red mug", "leather wallet", "vacuum cleaner", "small toy car", "green scarf", "steel thermos", "old radio"]


def time_call(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return 1000 * (time.perf_counter() - start)


def fill_index(database, template):
    """Objects whose embeddings are noisy copies of one real crop's."""
    writer, embeddings, random = EventWriter(database), ObjectEmbeddingRepository(database), np.random.default_rng(0)
    descriptor = AppearanceDescriptor(np.ones(1), np.ones(1), b"")
    with database.transaction():
        for index in range(OBJECT_COUNT):
            object_id = writer.create("room", "object", 0.5, START)
            writer.record(object_id, EventType.DISAPPEARED, START, "room", Box(0.1, 0.1, 0.2, 0.2))
            writer.add_descriptor(object_id, START, descriptor)
            embeddings.add(
                index + 1, normalize_vectors(template.vector + random.normal(0, 0.01, 768)), template.normalizer
            )


def benchmark_index(container, directory):
    context, scorer = container.app_context, container.open_vocabulary.get_scorer()
    add_file(context, write_clip(directory / "room.mp4", [draw_room()] * 5), START)
    fill_index(context.database, scorer.embed_crop(draw_room()))
    scorer.scan(draw_room())
    search, sources = container.object_search, context.sources.list_all()
    print(
        f"first phrase, loading the index: {time_call(search.search, 'guitar', START + 1, sources, look=False):.0f} ms"
    )
    for name in ("new", "repeated"):
        times = [time_call(search.search, phrase, START + 1, sources, look=False) for phrase in PHRASES]
        print(f"{name} phrase: median {statistics.median(times):.1f} ms, worst {max(times):.1f} ms")
    print(f"search of a new 720p frame: {time_call(search.search, 'umbrella', START + 1, sources):.0f} ms")


def collect_regions(scorer, clips):
    """For each question: its clip's index, whether the object is absent, and each region's features and correctness."""

    @cache
    def scan(name, second):
        video = cv2.VideoCapture(str(clips / name))
        video.set(cv2.CAP_PROP_POS_MSEC, 1000 * second)
        image = video.read()[1]
        return image, scorer.scan(image)

    views, questions = [], []
    for name, truth in json.loads((clips / "truth.json").read_text()).items():
        for question in truth["questions"]:
            phrase = re.split(r" (?:my|the) ", question["ask"], maxsplit=1)[1].rstrip("?").lower()
            image, regions = scan(name, question["at"])
            features, is_correct = [], []
            for box, logit in scorer.propose_matches(phrase, *regions, REGIONS_VERIFIED):
                log_odds = scorer.verify_match(phrase, image, box, logit).log_odds
                features.append([1, logit, (log_odds - REGION_BIAS - DETECTOR_WEIGHT * logit) / VERIFIER_WEIGHT])
                point = Box(*question.get("point", [-1, -1]) * 2).expand(0.03)
                is_correct.append(box.intersection_area(point) > 0 and box.area <= question.get("area", 0.1))
            questions.append((len(views), "point" not in question, np.array(features), np.array(is_correct)))
        views.append(scorer.embed_crop(image).vector)
    return connected_components(np.array(views) @ np.array(views).T > SAME_ROOM_SIMILARITY)[1], questions


def fit_weights(questions):
    features, labels = (np.concatenate([question[column] for question in questions]) for column in (2, 3))
    return minimize(lambda weights: np.logaddexp(0, (1 - 2 * labels) * (features @ weights)).sum(), np.zeros(3)).x


def benchmark_calibration(scorer, clips):
    rooms, questions = collect_regions(scorer, clips)
    weights = {
        room: fit_weights([question for question in questions if rooms[question[0]] != room]) for room in set(rooms)
    }
    outcomes = []
    for clip_index, is_absent, features, is_correct in questions:
        log_odds = features @ weights[rooms[clip_index]]
        answer = "none" if log_odds.max() < PROBABLE_LOG_ODDS else "right" if is_correct[log_odds.argmax()] else "wrong"
        outcomes.append(f"{'absent' if is_absent else 'present'} {answer}")
    print(f"{len(weights)} rooms; bias and weights on all: {fit_weights(questions).round(2)}")
    print({outcome: outcomes.count(outcome) for outcome in sorted(set(outcomes))})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        container = Container(AppContext(Settings(data=Path(temporary, "data"))))
        container.open_vocabulary.prepare()
        if sys.argv[1] == "index":
            benchmark_index(container, Path(temporary))
        else:
            benchmark_calibration(container.open_vocabulary.get_scorer(), Path(sys.argv[2]))
