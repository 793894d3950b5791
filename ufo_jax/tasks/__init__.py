"""Tasks: how an item becomes entailment pairs, and how their scores become an answer."""

from ufo_jax.tasks.base import Pair, Task
from ufo_jax.tasks.choice import MultipleChoice
from ufo_jax.tasks.classification import Classification
from ufo_jax.tasks.coreference import Coreference
from ufo_jax.tasks.entailment import Entailment
from ufo_jax.tasks.extraction import Extraction
from ufo_jax.tasks.fields import Fields
from ufo_jax.tasks.questions import Questions
from ufo_jax.tasks.relation import Relation

__all__ = [
    "Classification",
    "Coreference",
    "Entailment",
    "Extraction",
    "Fields",
    "MultipleChoice",
    "Pair",
    "Questions",
    "Relation",
    "Task",
]
