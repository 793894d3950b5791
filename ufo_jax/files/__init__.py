"""Users' files, as people save them: bytes → lines → a table → a task's items."""

from ufo_jax.files.descriptions import read_descriptions
from ufo_jax.files.examples import FileExamples, read_examples
from ufo_jax.files.items import ItemRow, ItemStream
from ufo_jax.files.label_cells import Labels
from ufo_jax.files.opening import open_items
from ufo_jax.files.shaping import Item

__all__ = [
    "FileExamples",
    "ItemStream",
    "Item",
    "ItemRow",
    "Labels",
    "open_items",
    "read_descriptions",
    "read_examples",
]
