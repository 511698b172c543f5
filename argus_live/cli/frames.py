"""`argus frames`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from argus_live.cli.context import create_container
from memory.errors import ArgusError

if TYPE_CHECKING:
    from argus_live.recording.reader import Frame


def save_frames(
    source: Annotated[str, Argument(help="A camera or an indexed video, by name.")],
    start: Annotated[str, Option("--from", metavar="TIME", help="The first moment.")],
    end: Annotated[str, Option("--to", metavar="TIME", help="The last moment.")],
    every: Annotated[float, Option(metavar="SECONDS", help="The time between frames. 0 saves every frame.")] = 1.0,
    out: Annotated[Path, Option(metavar="DIR", help="The directory to save them in.")] = Path("frames"),
) -> None:
    """Save frames of a recording or video as JPEGs, each named by its own time."""
    from argus_live.core.time import format_iso

    container = create_container()
    first, last = container.app_context.parse_open_range(start, end, source)
    saved_count = 0
    for frame in container.recording_reader.read_frames(source, first, last, every):
        saved_count += 1
        print(_save_frame(frame, out), format_iso(frame.time) + (" (estimated)" if frame.estimated else ""), sep="\t")
    if not saved_count:
        raise ArgusError("No frame falls on those times. Widen the range, or lower --every.")


def _save_frame(frame: "Frame", directory: Path) -> Path:
    from datetime import UTC, datetime

    from processors.media.images import to_jpeg

    # UTC, so that names sort chronologically across a daylight saving change.
    stamp = datetime.fromtimestamp(round(frame.time, 3), UTC).strftime("%Y%m%dT%H%M%S.%f")[:-3]
    path = directory / f"{stamp}Z.jpg"
    try:
        directory.mkdir(parents=True, exist_ok=True)
        path.write_bytes(to_jpeg(frame.image, quality=95))
    except OSError as error:
        raise ArgusError(
            f"Could not write to {directory} ({error.strerror}). Choose another --out directory."
        ) from None
    return path
