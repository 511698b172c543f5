"""Assigns enrolled names to objects. A name identifies one object, so its matches compete or are merged."""

import math
from collections.abc import Collection, Mapping
from functools import cache

from memory.association.merge_split import have_cooccurred, list_presence_intervals, merge_histories
from memory.database import Database
from memory.labels import FURNITURE, UNNAMED
from memory.repositories.enrollments import BUILTIN_LABEL, EnrollmentRepository
from memory.repositories.event_query import build_in_clause, encode_list

MIN_LOG_ODDS, BASE_OBJECT_COUNT, MAX_OBJECT_COUNT = -2.5, 8, 200
"""The log-odds from which the best of `BASE_OBJECT_COUNT` objects is named as probable.

More objects give more false matches, so the threshold rises with the logarithm of their count, up to
`MAX_OBJECT_COUNT`.
"""
LIKELY_LOG_ODDS = 0.0
"""The log-odds from which an object that appears while the best match is absent is also named, as probable."""
CERTAIN_LOG_ODDS = 2.0
"""The log-odds from which a name is certain, and two objects that never co-occurred are merged."""
TIE_LOG_ODDS = 1.0
"""Two matches within this many log-odds of each other are tied."""
LARGE_AREA = 0.25
"""An object above this fraction of the frame, like furniture, needs `LIKELY_LOG_ODDS` to be named."""
MAX_CANDIDATES = 50
"""The number of best matches considered for one name."""


class NameAssigner:
    def __init__(self, database: Database) -> None:
        self._database = database

    def compute_threshold(self) -> float:
        """The minimum log-odds of a match, given the number of stored objects."""
        [(object_count,)] = self._database.fetch_all(
            "select count(*) from (select distinct object from looks limit ?)", [MAX_OBJECT_COUNT]
        )
        return MIN_LOG_ODDS + math.log(max(object_count / BASE_OBJECT_COUNT, 1))

    def store_scores(self, enrollment_id: int, scores: Mapping[int, float], scored_ids: Collection[int] | None) -> bool:
        """Replace the matches of `scored_ids` (None: all objects). Returns whether names must be reassigned."""
        deleted = self._database.execute(
            "delete from matches where lesson = ?1 and verdict is null and (?2 is null or"
            f" {build_in_clause('object', '?2')})",
            [enrollment_id, None if scored_ids is None else encode_list(scored_ids)],
        )
        for object_id, score in scores.items():
            self._database.execute(
                "insert into matches values (?1, ?2, ?3, null) on conflict do update set score = ?3",
                [enrollment_id, object_id, score],
            )
        return bool(deleted.rowcount or scores)

    def confirm_match(self, enrollment_id: int, object_id: int) -> None:
        """Record the user's confirmation, which overrides earlier confirmations of this enrollment or this object."""
        self._database.execute("update matches set verdict = null where verdict and lesson = ?", [enrollment_id])
        self._database.execute("update matches set verdict = 0 where verdict and object = ?", [object_id])
        self._database.execute(
            "insert or replace into matches values (?, ?, ?, 1)", [enrollment_id, object_id, CERTAIN_LOG_ODDS]
        )

    def reject_match(self, enrollment_id: int, object_id: int) -> None:
        """Record the user's rejection of this match."""
        self._database.execute("insert or replace into matches values (?, ?, 0, 0)", [enrollment_id, object_id])
        self._database.execute(
            """update objects set label = ?, probable = probable and name is not null
            where id = ? and label in (select folded from names where lesson = ?)""",
            [UNNAMED, object_id, enrollment_id],
        )

    def assign_guessed_label(self, object_ids: Collection[int]) -> None:
        """Label as keys those of `object_ids` that have no label, unless the user rejected that label."""
        self._database.execute(
            f"""update objects set label = :label, probable = probable or name is null
            where {build_in_clause("id", ":objects")} and label = :unnamed and not exists (
                select 1 from matches join names using (lesson) where object = id and verdict = 0 and folded = :label
            )""",
            {"label": BUILTIN_LABEL, "objects": encode_list(object_ids), "unnamed": UNNAMED},
        )

    def list_guessed_objects(self) -> list[int]:
        """The most recently changed objects whose label is a guess."""
        sql = "select id from objects where label = ? and probable and name is null order by changed desc limit ?"
        return [row["id"] for row in self._database.fetch_all(sql, [BUILTIN_LABEL, BASE_OBJECT_COUNT])]

    def withdraw_guess(self, object_ids: Collection[int]) -> None:
        self._database.execute(
            f"""update objects set label = ?, probable = 0
            where label = ? and probable and name is null and {build_in_clause("id")}""",
            [UNNAMED, BUILTIN_LABEL, encode_list(object_ids)],
        )

    def assign_names(self) -> None:
        for row in self._database.fetch_all("select id from lessons"):
            self._assign_name(row["id"])

    def _assign_name(self, enrollment_id: int) -> None:
        """Name the best match, and merge into it every certain match that never co-occurred with it."""
        enrollments = EnrollmentRepository(self._database)
        enrollments.clear_object_names(enrollment_id)
        candidates = self._database.fetch_all(
            f"""select object, score, verdict from matches as ours join objects on id = object
            where lesson = ? and verdict is not 0
            and (verdict or score >= ? or not ({build_in_clause("label")} or (x2 - x1) * (y2 - y1) > ?))
            and not exists (
                select 1 from matches where object = ours.object and lesson != ours.lesson and verdict is not 0
                and (coalesce(verdict, 0), score, lesson) > (coalesce(ours.verdict, 0), ours.score, ours.lesson)
            ) order by verdict desc, score desc limit ?""",
            [enrollment_id, LIKELY_LOG_ODDS, encode_list(FURNITURE), LARGE_AREA, MAX_CANDIDATES],
        )
        if not candidates:
            return
        best, *rest = candidates
        object_id, tied_ids, substitute_ids = best["object"], [], []
        get_intervals = cache(lambda: list_presence_intervals(self._database, object_id))
        for other_id, score, _ in rest:
            is_tied = not best["verdict"] and score > best["score"] - TIE_LOG_ODDS
            if score < LIKELY_LOG_ODDS and not is_tied:
                break
            if have_cooccurred(get_intervals(), list_presence_intervals(self._database, other_id)):
                tied_ids += [other_id] * (is_tied and score >= CERTAIN_LOG_ODDS)
            elif score < CERTAIN_LOG_ODDS:
                substitute_ids.append(other_id)
            else:
                object_id, newer_id = sorted((object_id, other_id))
                merge_histories(self._database, object_id, newer_id)
                get_intervals.cache_clear()
        self._database.execute(
            "insert or replace into matches values (?, ?, ?, ?)",
            [enrollment_id, object_id, best["score"], best["verdict"]],
        )
        is_certain = best["verdict"] or (best["score"] >= CERTAIN_LOG_ODDS and not tied_ids)
        self._database.execute(
            f"update objects set name = ?, probable = id is not ? where {build_in_clause('id')}",
            [
                enrollments.get_name(enrollment_id),
                object_id if is_certain else None,
                encode_list([object_id, *tied_ids, *substitute_ids]),
            ],
        )

    def is_confirmed(self, object_id: int) -> bool:
        return self._database.fetch_one("select 1 from matches where object = ? and verdict", [object_id]) is not None

    def list_named_objects(self, enrollment_id: int) -> list[int]:
        """Certain matches first, then the most recently changed."""
        sql = """select id from objects where name = (select name from lessons where id = ?)
            order by probable, changed desc"""
        return [row["id"] for row in self._database.fetch_all(sql, [enrollment_id])]

    def erase_object(self, object_id: int) -> None:
        """Delete an object, its events and descriptors, and the thumbnails that no other event references."""
        with self._database.transaction():
            self._database.execute(
                """delete from pictures where id in (select picture from events where object = ?1)
                and not exists (select 1 from events where picture = pictures.id and object is not ?1)""",
                [object_id],
            )
            self._database.execute("delete from objects where id = ?", [object_id])
