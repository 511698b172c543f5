"""`argus index`, `argus videos` and `argus relink`."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from argus_live.cli.context import create_container
from argus_live.cli.output import shorten_timestamp

if TYPE_CHECKING:
    from argus_live.indexing.progress import Job, Progress


def index_videos(
    targets: Annotated[
        list[str], typer.Argument(metavar="FILE|URL...", help="Video files, directories, URLs or playlists.")
    ],
    start: Annotated[str | None, typer.Option(metavar="TIME", help="The time of the first frame.")] = None,
    mot: Annotated[Path | None, typer.Option(metavar="OUT", help="Write people's tracks as MOTChallenge rows.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Examine the pictures on a Ray cluster.")] = None,
    describe: Annotated[
        float | None,
        typer.Option(
            metavar="DOLLARS", min=0, max=1000, help="Have the vision model describe scenes, for at most this."
        ),
    ] = None,
    debug_video: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Write an MP4 of the foreground, tracks, candidates and decisions."),
    ] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Group the videos as dated footage of this camera.")
    ] = None,
) -> None:
    """Add recorded videos to the memory. Run it again to go on with a job that was stopped."""
    from argus_live.core.time import format_video_position, parse_timestamp
    from argus_live.inference.priority import has_cameras, lower_process_priority

    container = create_container()
    timestamp = None if start is None else parse_timestamp(start, time.time())
    indexed_names = container.indexing_service.get_finished_names()
    with _open_progress_bar() as draw_progress:

        def report_progress(job: "Job") -> None:
            # Checked on each report, since the first camera may be added while a long job runs.
            if has_cameras(container.app_context):
                lower_process_priority()
            draw_progress(job)

        sources = container.indexing_service.index(targets, timestamp, mot, report_progress, ray)
    if camera and camera.strip():
        container.indexing_service.assign_camera(sources, camera.strip())
    for source in sources:
        state = "already indexed" if source.name in indexed_names else "indexed"
        typer.echo(f"{source.name}: {format_video_position(source.watched_until - source.started)} {state}.")
    new_names = {source.name for source in sources} - indexed_names
    if estimated := new_names & container.indexing_service.get_estimated_start_names():
        subject = min(estimated) if len(estimated) == 1 else f"{len(estimated)} videos"
        typer.echo(
            f"The start time of {subject} is estimated from the file's modification time, so dates and times of day "
            "may be wrong. Positions in the video are not affected. --start gives the true time.",
            err=True,
        )
    if debug_video:
        container.indexing_service.write_debug_video(sources, debug_video)
    if describe:
        from argus_live.agent.scene_captioning import describe_scenes

        typer.echo(describe_scenes(container, [source.name for source in sources], describe))


def list_videos() -> None:
    """List the indexed videos, and say which are unfinished or have moved."""
    from rich.console import Console
    from rich.table import Table

    from argus_live.core.time import format_iso, format_video_position

    table = Table("Name", "Length", "State", "File", "Start", box=None)
    for video in create_container().indexing_service.list_videos():
        state = "moved" if video.missing else "indexed" if video.finished else "unfinished"
        start = shorten_timestamp(format_iso(video.source.started)) + (" (estimated)" if video.start_estimated else "")
        table.add_row(video.source.name, format_video_position(video.duration), state, video.source.location, start)
    Console(markup=False, emoji=False).print(table)


def relink_video(
    name: Annotated[str, typer.Argument(help="The video's name, as `argus videos` lists it.")],
    path: Annotated[Path, typer.Argument(help="Where the file is now.")],
) -> None:
    """Tell Argus where an indexed file has been moved to."""
    create_container().indexing_service.relink(name, path)


@contextmanager
def _open_progress_bar() -> Iterator["Progress"]:
    """Yield a progress callback that draws a bar if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda job: None
        return

    from rich import progress
    from rich.console import Console

    from argus_live.core.time import format_video_position

    text_columns = [progress.TextColumn(f"{{task.fields[{field}]}}", markup=False) for field in ("job", "left")]
    columns = text_columns[0], progress.BarColumn(), progress.TaskProgressColumn(), text_columns[1]
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=None, job="Starting", left="")

        def draw_progress(job: "Job") -> None:
            remaining = "" if job.seconds_left is None else f"{format_video_position(job.seconds_left)} left"
            bar.update(
                task, completed=job.done, total=job.total or None, job=f"{job.name[:40]}: {job.stage}", left=remaining
            )

        yield draw_progress
