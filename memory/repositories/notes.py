"""Notes that the user dictated."""

from dataclasses import dataclass

from memory.database import Database
from memory.text_search import build_ranking_query, extract_keywords


@dataclass(frozen=True, slots=True)
class Note:
    id: int
    time: float
    text: str


class NoteRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, text: str, time: float) -> Note:
        return Note(self._database.insert("notes", time=time, text=text, words=text), time, text)

    def search(self, query: str, until: float, limit: int = 10) -> list[Note]:
        """Return the notes that share keywords with `query`, by score and then newest first.

        An empty query matches all.
        """
        ranking, terms = build_ranking_query("note_words", query)
        rows = self._database.fetch_all(
            f"""select id, time, text from notes left join ({ranking}) using (id) where time <= ? and (score or ?)
            order by score desc, id desc limit ?""",
            [*terms, until, not extract_keywords(query), limit],
        )
        return [Note(row["id"], row["time"], row["text"]) for row in rows]

    def erase_range(self, start: float, end: float) -> None:
        self._database.execute("delete from notes where time between ? and ?", [start, end])
