"""Training examples of enrollments, their classifiers, and the stored descriptors that those classify."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from memory.database import Database
from memory.observations import BackgroundSnapshot
from memory.repositories.event_query import build_in_clause, encode_list

Vectors = npt.NDArray[np.float32]

BATCH_SIZE = 2000
"""Descriptors per read: about 6 MB."""


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    is_positive: bool
    """False for objects that the user rejected, and for background patches."""
    vectors: Vectors
    """One row per appearance: its embedding, then its color histogram."""
    cutout: bytes | None = None


class ExampleRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, enrollment_id: int, example: Example) -> None:
        vectors = example.vectors.astype(np.float32).tobytes()
        self._database.insert(
            "examples", lesson=enrollment_id, is_it=example.is_positive, vectors=vectors, cutout=example.cutout
        )

    def load_vectors(self, width: int, *, is_positive: bool) -> dict[int, list[Vectors]]:
        """Return the feature rows of each positive (or each negative) example, grouped by enrollment id."""
        groups: dict[int, list[Vectors]] = {}
        for row in self._database.fetch_all(
            "select lesson, vectors from examples where is_it = ? order by id", [is_positive]
        ):
            groups.setdefault(row["lesson"], []).append(_decode_floats([row["vectors"]]).reshape(-1, width))
        return groups

    def list_keys(self) -> list[tuple[int, ...]]:
        """Return each example's id and enrollment id, which identify the training set."""
        return [tuple(row) for row in self._database.fetch_all("select id, lesson from examples order by id")]

    def load_cutouts(self, enrollment_id: int) -> list[bytes]:
        sql = "select cutout from examples where lesson = ? and cutout is not null order by id desc"
        return [row["cutout"] for row in self._database.fetch_all(sql, [enrollment_id])]

    def load_classifiers(self) -> dict[int, Vectors]:
        rows = self._database.fetch_all("select id, classifier from lessons where classifier is not null")
        return {row["id"]: _decode_floats([row["classifier"]]) for row in rows}

    def set_classifier(self, enrollment_id: int, weights: Vectors) -> None:
        self._database.execute("update lessons set classifier = ? where id = ?", [weights.tobytes(), enrollment_id])

    def load_snapshots(self, limit: int, source: str | None = None) -> dict[str, BackgroundSnapshot]:
        """Return the background snapshots of the `limit` most recently active sources, or of `source`."""
        rows = self._database.fetch_all(
            """select views.* from views join sources on name = source where source = coalesce(?, source)
            order by watched_until desc limit ?""",
            [source, limit],
        )
        return {
            row["source"]: BackgroundSnapshot(row["time"], row["backdrop"], row["width"], row["height"], False)
            for row in rows
        }

    def iter_descriptors(self, objects: Collection[int] | None = None) -> Iterator[tuple[list[int], Vectors]]:
        """Yield batches of (object ids, feature rows) for the descriptors of `objects`, or of all objects."""
        sql = "select object, embedding, colours from looks"
        cursor = (
            self._database.execute(sql)
            if objects is None
            else self._database.execute(f"{sql} where {build_in_clause('object')}", [encode_list(objects)])
        )
        while rows := cursor.fetchmany(BATCH_SIZE):
            yield (
                [row[0] for row in rows],
                _decode_floats([part for row in rows for part in row[1:]]).reshape(len(rows), -1),
            )


def _decode_floats(blobs: list[bytes]) -> Vectors:
    return np.frombuffer(b"".join(blobs), np.float32)
