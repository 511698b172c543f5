"""Captions a video's scenes with the vision model, most active first, until the budget is spent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from argus_live.agent.budget import Budget, BudgetExceededError
from argus_live.agent.captioning import caption_frames
from argus_live.core.context import AppContext
from argus_live.tools.context import ToolContext
from memory.errors import ArgusError
from memory.repositories.coverage import CoverageRepository
from memory.repositories.findings import FindingRepository
from memory.repositories.video_tree import VideoTreeRepository

FRAMES_PER_SCENE = 6
"""Enough to show what happens in a scene of a minute or so."""


@dataclass(frozen=True, slots=True)
class _SceneSample:
    source: str
    times: list[float]
    activity: int
    """The number of the scene's samples that were triggered by activity rather than by the coverage interval."""


def describe_scenes(context: ToolContext, sources: Sequence[str], dollars: float) -> str:
    """Caption the scenes that have no model findings, and return a summary line."""
    app_context = context.app_context
    if not app_context.settings.llm.model:
        raise ArgusError("--describe needs a vision model. Set llm.model, and run the command again.")
    scene_samples = sorted(
        (scene_sample for name in sources for scene_sample in _sample_scenes(app_context, name)),
        key=lambda scene_sample: -scene_sample.activity,
    )
    budget = Budget(
        app_context.settings.llm, dollars=dollars, frames=app_context.settings.library.evidence_frames * len(sources)
    )
    scene_count = observation_count = 0
    for scene_sample in scene_samples:
        frames = [context.recording_reader.read_frame(scene_sample.source, time) for time in scene_sample.times]
        try:
            observation_count += len(caption_frames(app_context, scene_sample.source, frames, budget))
        except BudgetExceededError:
            break
        scene_count += 1
    cost = "" if budget.dollars is None else f" for ${budget.dollars:.2f}"
    return f"Described {scene_count} of {len(scene_samples)} scenes{cost}. Observations stored: {observation_count}."


def _sample_scenes(app_context: AppContext, source: str) -> Iterator[_SceneSample]:
    tree = VideoTreeRepository(app_context.database)
    for chapter in tree.list_roots(source):
        for scene in tree.list_children(source, chapter.kind, chapter.start, chapter.end):
            samples = CoverageRepository(app_context.database).get_samples(source, scene.start, scene.end)
            times, count = list(samples), min(len(samples), FRAMES_PER_SCENE)
            if times and not any(
                finding.by_model
                for finding in FindingRepository(app_context.database).list_in_range(source, times[0], times[-1])
            ):
                sampled_times = [times[index * (len(times) - 1) // max(count - 1, 1)] for index in range(count)]
                yield _SceneSample(source, sampled_times, sum(reason != "anchor" for reason in samples.values()))
