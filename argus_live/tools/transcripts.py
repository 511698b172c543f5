"""Tools that search transcripts and on-screen text, and browse a video's tree of chapters and scenes."""

from argus_live.queries.scenes import SceneMatch, find_scenes, list_nodes
from argus_live.queries.transcripts import list_segments, search_segments
from argus_live.tools.arguments import ShortText, SourceName, Timestamp
from argus_live.tools.context import ToolContext
from memory.repositories.transcripts import SegmentKind, TranscriptFilter, TranscriptSegment
from memory.repositories.video_tree import Level, Node

MAX_TRANSCRIPT_LINES = 200
MAX_NODES = 100
"""The limit on the nodes of one level. The latest are returned."""


def search_passages(
    context: ToolContext,
    as_of: float,
    query: ShortText,
    kind: SegmentKind | None = None,
    source: SourceName | None = None,
) -> list[TranscriptSegment]:
    """Find when something is said or written on screen in the indexed videos. `exact` is false for a near match.

    Args:
        query: The words or topic alone, not a question.
        kind: Only `speech`, or only text on `screen`.
    """
    return search_segments(context.app_context, query, TranscriptFilter(as_of, kind, source))


def get_transcript(
    context: ToolContext, as_of: float, source: SourceName, start: Timestamp, end: Timestamp
) -> list[TranscriptSegment]:
    """What is said and written on screen in a range of an indexed video, up to 200 lines."""
    return list_segments(context.app_context, source, start, min(end, as_of), MAX_TRANSCRIPT_LINES)


def browse_video(
    context: ToolContext,
    as_of: float,
    source: SourceName,
    start: Timestamp | None = None,
    end: Timestamp | None = None,
    below: Level | None = None,
) -> list[Node]:
    """One level of a source's tree of days, chapters, scenes, events and evidence. Titles are signposts, not proof.

    Args:
        start: The start of the node to open. Leave it out for the top level.
        end: The end of that node.
        below: The kind of that node.
    """
    return list_nodes(context.app_context, source, start, end, below, as_of)[-MAX_NODES:]


def locate(context: ToolContext, as_of: float, question: ShortText) -> list[SceneMatch]:
    """The few scenes, in any video or camera, most likely to answer a question, with their events and passages."""
    return find_scenes(context.app_context, question, as_of)
