"""Adversarial questions: `python -m benchmarks.questions SET CLIP_DIRECTORY [--keep DIRECTORY] [--classifier]`.

A set in `benchmarks/adversarial` has lines `# CLIP SECOND` and `QUESTION|TRUTH`, model-labelled. A truth of `?`
cannot be known from the footage. Wrong verdicts are marked; the other replies are printed to be judged by reading.
"""

import argparse
import re
import tempfile
from pathlib import Path

import numpy as np

from argus_live.app.container import Container
from argus_live.core.context import AppContext
from argus_live.dialog.intent_router import IntentRouter
from argus_live.nlu.intents import Intent
from argus_live.nlu.parser import parse_turn
from argus_live.nlu.tagger import Tagger
from argus_live.settings import Settings
from processors.text.embedder import SentenceEmbedder
from tests.argus_live.dialog import scene
from tests.argus_live.dialog.test_verdicts import PROVEN, REFUTED, UNDECIDABLE
from tests.event_log_builder import START

NEIGHBOR_COUNT = 5
THRESHOLDS = (0.4, 0.5, 0.6, 0.7)


def ask_set(path, clip_directory, data_directory):
    """Yield (question, truth, reply) for each line of the set at `path`."""
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            _, clip, second = line.split()
            container = Container(AppContext(Settings(data=data_directory / f"{clip}.mp4")))
            if not container.app_context.sources.list_all():
                container.indexing_service.index([str(clip_directory / f"{clip}.mp4")], START)
            continue
        question, _, truth = line.partition("|")
        router, at = IntentRouter(container), START + float(second)
        yield question, truth, (router.answer(question, at) or router.answer_fallback(question, at)).text


def compare_classifier(results, data_directory):
    """Print how often a nearest-neighbor classifier on sentence embeddings accepts a question for a verdict."""
    app_context = AppContext(Settings(data=data_directory))
    scene.populate_log(app_context)
    tagger = Tagger(app_context, scene.END)
    paths = ("phrasings.txt", "second_set.txt", "paraphrases.txt", "fallback_only.txt")
    examples = dict.fromkeys(UNDECIDABLE, False) | dict.fromkeys((*PROVEN, *REFUTED), True)
    for question in (item for path in paths for item, _ in scene.load_phrasings(path) if ">>" not in item):
        parse_result = parse_turn(question, tagger, None)
        examples[question] = parse_result.is_complete and parse_result.questions[0].intent is Intent.VERIFY
    embedder = SentenceEmbedder(app_context.models)
    similarities = embedder.embed([question for question, *_ in results]) @ embedder.embed(list(examples)).T
    votes = np.array(list(examples.values()))[np.argsort(-similarities)[:, :NEIGHBOR_COUNT]].mean(axis=1)
    is_unknowable = np.array([truth == "?" for _, truth, _ in results])
    has_verdict = np.array([bool(parse_verdict(reply)) for *_, reply in results])
    print(
        f"rules: {has_verdict.sum()} verdicts, {(has_verdict & is_unknowable).sum()} of {is_unknowable.sum()} unknown"
    )
    for threshold in THRESHOLDS:
        is_accepted = (votes > 0.5) & (similarities.max(axis=1) >= threshold)
        print(
            f"classifier at {threshold}: accepts {(is_accepted & has_verdict).sum()} of those verdicts,"
            f" {(is_accepted & is_unknowable).sum()} unknowable"
        )


def parse_verdict(reply):
    verdict = re.match(r"(Yes|No)\.", reply)
    return verdict and verdict[1][0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("clip_directory", type=Path)
    parser.add_argument("--keep", type=Path, help="Keep each clip's log in this directory, or use those there.")
    parser.add_argument("--classifier", action="store_true", help="Compare a learned classifier with the rules.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        results = list(ask_set(options.set, options.clip_directory, options.keep or Path(temporary_directory)))
        for question, truth, reply in results:
            is_wrong = truth[:1] in "YN?" and parse_verdict(reply) not in (None, truth[:1])
            print(f"{'WRONG ' if is_wrong else ''}{question} [{truth}] {reply}")
        if options.classifier:
            compare_classifier(results, Path(temporary_directory, "scene"))


if __name__ == "__main__":
    main()
