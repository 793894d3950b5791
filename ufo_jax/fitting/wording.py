"""Choosing a template by the labels' names, where the user gave none."""

import dataclasses

from ufo_jax.tasks import Task
from ufo_jax.tasks.classification import UnchosenTemplate, by_text_alone
from ufo_jax.tasks.wording import distinct_words
from ufo_jax.text.english import is_adjective

FOR_QUALITIES = "This text is {}."


def worded(task: Task) -> Task:
    """The default template suits topics. Where most labels are adjectives, they are qualities."""
    if not by_text_alone(task) or not isinstance(task.template, UnchosenTemplate):
        return task
    heads = [name.lower().rpartition(" ")[2] for name in distinct_words(task.answers())]
    if 2 * sum(map(is_adjective, heads)) <= len(heads):
        return task
    return dataclasses.replace(task, template=FOR_QUALITIES)
