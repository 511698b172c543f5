"""An indexed video's files on the timeline."""

from memory.repositories.videos import VideoFile
from processors.media.seek import Piece


def list_file_pieces(file: VideoFile) -> list[Piece]:
    return [
        Piece(part.path, file.started + part.begin, file.started + part.begin, file.started + part.end, segment=False)
        for part in file.parts
    ]
