"""Text-image embeddings of logged objects, and the labels derived from them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from memory.database import Database
from memory.labels import UNNAMED
from memory.repositories.event_query import build_in_clause, encode_list

DETECTOR_LABEL = f"coalesce(detector_label, iif(probable and name is null, '{UNNAMED}', label))"
"""SQL for the label that the detector gave a row of `objects`, regardless of later relabeling."""
BATCH_SIZE = 4096
INT8_SCALE = 180
"""SigLIP's unit embeddings have a few components of up to 0.7, which must not be clipped."""


@dataclass(frozen=True, slots=True)
class PendingCrop:
    descriptor_id: int
    object_id: int
    label: str
    detector_label: str
    jpeg: bytes


@dataclass(frozen=True, slots=True, eq=False)
class EmbeddingBatch:
    last_id: int
    descriptor_ids: npt.NDArray[np.int64]
    embeddings: npt.NDArray[np.int8]
    """Multiplied by `INT8_SCALE`."""
    normalizers: npt.NDArray[np.float32]


class ObjectEmbeddingRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find_pending(self, before_descriptor_id: int | None, after_descriptor_id: int) -> PendingCrop | None:
        """Return the newest crop between two descriptor ids whose object has no embedding."""
        row = self._database.fetch_one(
            f"""select looks.id, object, label, {DETECTOR_LABEL}, crop
            from looks join objects on objects.id = object
            where looks.id > ? and looks.id < ? and not exists (
                select 1 from looks as other join look_embeddings on look = other.id where other.object = looks.object
            ) order by looks.id desc limit 1""",
            [after_descriptor_id, before_descriptor_id or 2**62],
        )
        return PendingCrop(*row) if row else None

    def get_last_descriptor_id(self, object_id: int | None = None) -> int:
        """Return the highest descriptor id of one object or of all, or 0 if there is none."""
        condition, parameters = ("", []) if object_id is None else ("where object = ?", [object_id])
        return int(self._database.fetch_all(f"select coalesce(max(id), 0) from looks {condition}", parameters)[0][0])

    def add(self, descriptor_id: int, embedding: npt.NDArray[np.float32], normalizer: float) -> None:
        """Does nothing if the descriptor has been erased meanwhile."""
        quantized = np.round(embedding * INT8_SCALE).clip(-127, 127).astype(np.int8)
        self._database.execute(
            """insert or replace into look_embeddings (look, embedding, normalizer)
            select id, ?, ? from looks where id = ?""",
            [quantized.tobytes(), normalizer, descriptor_id],
        )

    def set_label(self, object_id: int, label: str, confidence: float, *, is_probable: bool) -> None:
        """Relabel an object, unless the user rejected that label for it."""
        self._database.execute(
            f"""update objects
            set detector_label = {DETECTOR_LABEL},
                label = ?2, confidence = ?3, probable = iif(name is null, ?4, probable)
            where id = ?1 and not exists (
                select 1 from matches join names using (lesson) where object = ?1 and verdict = 0 and folded = ?2
            )""",
            [object_id, label, confidence, is_probable],
        )

    def read_batches(self, after_id: int) -> Iterator[EmbeddingBatch]:
        """The embeddings added since the batch whose `last_id` is `after_id`."""
        sql = "select id, look, embedding, normalizer from look_embeddings where id > ? order by id limit ?"
        while rows := self._database.fetch_all(sql, [after_id, BATCH_SIZE]):
            ids, descriptor_ids, blobs, normalizers = zip(*rows, strict=True)
            embeddings, after_id = np.frombuffer(b"".join(blobs), np.int8).reshape(len(rows), -1), ids[-1]
            yield EmbeddingBatch(after_id, np.array(descriptor_ids), embeddings, np.array(normalizers, np.float32))

    def get_object_ids(self, descriptor_ids: Collection[int]) -> dict[int, int]:
        """Map each of `descriptor_ids` that still exists to its object id."""
        rows = self._database.fetch_all(
            f"select id, object from looks where {build_in_clause('id')}", [encode_list(descriptor_ids)]
        )
        return {row["id"]: row["object"] for row in rows}
