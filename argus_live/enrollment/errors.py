"""Enrollment errors that a caller can resolve by asking the user."""

from memory.errors import ArgusError


class NameConflictError(ArgusError):
    """The object to be named `new_name` already has the taught name `current_name`."""

    def __init__(self, object_id: int, current_name: str, new_name: str) -> None:
        self.object_id, self.current_name, self.new_name = object_id, current_name, new_name
        super().__init__(
            f'That is already your {current_name}. Add "{new_name}" as another name for it, or rename it. '
            f"If it is not your {current_name}, correct that first."
        )
