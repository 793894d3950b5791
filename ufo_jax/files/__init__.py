"""Users' files, as people save them: bytes → lines → a table → a task's items."""

from ufo_jax.files.descriptions import read_descriptions
from ufo_jax.files.examples import Examples, read_examples
from ufo_jax.files.items import ItemStream, Row, open_items

__all__ = ["Examples", "ItemStream", "Row", "open_items", "read_descriptions", "read_examples"]
