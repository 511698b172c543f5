"""Enrolled names and their aliases. Reading them loads no model."""

import unicodedata

from memory.database import Database
from memory.errors import ArgusError
from memory.names import normalize_name, strip_possessive

MAX_NAME_CHARS = 60
BUILTIN_LABEL = "keys"
"""The label that is assigned without enrollment, always as probable."""


def clean_name(name: str) -> str:
    """Validate `name` and return its stored form: "my  Keys" becomes "Keys"."""
    cleaned = strip_possessive(normalize_name(name))
    if not 0 < len(cleaned) <= MAX_NAME_CHARS or any(
        unicodedata.category(character) in ("Cc", "Cs") for character in cleaned
    ):
        raise ArgusError(f'A name needs 1 to {MAX_NAME_CHARS} printable characters. Try one such as "keys".')
    return cleaned


class EnrollmentRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get_name_map(self) -> dict[str, str]:
        """Map each enrolled name and alias to its canonical name."""
        sql = "select names.name, lessons.name from names join lessons on id = lesson where classifier is not null"
        return {row[0]: row[1] for row in self._database.fetch_all(sql)}

    def get_crop(self, object_id: int) -> bytes | None:
        """Return the object's latest crop as a JPEG."""
        row = self._database.fetch_one(
            "select crop from looks where object = ? order by time desc limit 1", [object_id]
        )
        return row["crop"] if row else None

    def find(self, name: str) -> int | None:
        row = self._database.fetch_one("select lesson from names where folded = ?", [clean_name(name).casefold()])
        return row["lesson"] if row else None

    def require_id(self, name: str) -> int:
        if (enrollment_id := self.find(name)) is None:
            raise ArgusError(f'Nothing has been taught as "{name}". Check the name, or teach it first.')
        return enrollment_id

    def get_name(self, enrollment_id: int) -> str:
        return str(self._database.fetch_all("select name from lessons where id = ?", [enrollment_id])[0][0])

    def open(self, name: str) -> int:
        """Return the id of the enrollment with this name, creating it if necessary."""
        with self._database.transaction():
            if (enrollment_id := self.find(name)) is None:
                enrollment_id = self._database.insert("lessons", name=clean_name(name))
                self.add_alias(enrollment_id, name)
            return enrollment_id

    def add_alias(self, enrollment_id: int, alias: str) -> None:
        alias = clean_name(alias)
        with self._database.transaction():
            if self.find(alias) not in (None, enrollment_id):
                raise ArgusError(f'"{alias}" already names another thing. Choose another name, or forget that one.')
            self._database.insert_or_replace("names", folded=alias.casefold(), name=alias, lesson=enrollment_id)

    def remove_alias(self, alias: str) -> None:
        self._database.execute("delete from names where folded = ?", [clean_name(alias).casefold()])

    def rename(self, enrollment_id: int, name: str) -> None:
        with self._database.transaction():
            old, new = self.get_name(enrollment_id), clean_name(name)
            self.remove_alias(old)
            self.add_alias(enrollment_id, new)
            self._database.execute("update lessons set name = ? where id = ?", [new, enrollment_id])
            self._database.execute("update objects set name = ? where name = ?", [new, old])

    def merge(self, enrollment_id: int, other_id: int) -> None:
        """Merge `other` into `enrollment_id`. Its name becomes an alias."""
        with self._database.transaction():
            for table in ("names", "examples"):
                self._database.execute(f"update {table} set lesson = ? where lesson = ?", [enrollment_id, other_id])
            self.delete(other_id)

    def delete(self, enrollment_id: int) -> None:
        """Delete an enrollment. Its objects stay in the log without a name."""
        with self._database.transaction():
            self.clear_object_names(enrollment_id)
            self._database.execute("delete from lessons where id = ?", [enrollment_id])

    def clear_object_names(self, enrollment_id: int) -> None:
        sql = "update objects set name = null, probable = (label = ?) where name = ?"
        self._database.execute(sql, [BUILTIN_LABEL, self.get_name(enrollment_id)])
