"""One JSON object → a task's item, as if it were a file of one row."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from ufo_jax.errors import InputError
from ufo_jax.files.opening import ReadingOptions, stream_of
from ufo_jax.files.table import Origin, Table, TableRow
from ufo_jax.tasks import Task


class RecordReader:
    """For items that arrive one by one, where a fault in one must not stop the others."""

    def __init__(
        self, task: Task, remembered: Mapping[str, str], columns: Mapping[str, str] | None = None
    ) -> None:
        self._options: ReadingOptions = {"task": task, "remembered": remembered, "columns": columns}
        self._origin = Origin("an item")  # One for all, so that a notice is given once.

    def item(self, value: Any) -> Any:
        """An `InputError` for a mapping that holds no item. Other values are the task's to read."""
        if not isinstance(value, Mapping):
            return value
        cells = {str(name): list(own) if type(own) is tuple else own for name, own in value.items()}
        if not cells:
            return InputError("the item has no fields; give its text")
        table = Table(list(cells), iter([TableRow("", cells)]), keyed=True)
        try:
            rows = list(
                stream_of(lambda *_: table, self._origin, ExitStack(), False, self._options)
            )
        except InputError as error:
            return InputError(str(error).removeprefix(f"{self._origin.name}: "))
        if len(rows) != 1:
            return InputError("the item lists several texts; give each as an item of its own")
        return InputError(rows[0].problem) if rows[0].problem else rows[0].item
