"""Two things that scikit-learn assumes of a classifier, and never tells it.

Its scorers take `predict_proba`'s columns to be sorted, whatever `classes_` says, while a user's
own code relies on the order that the task declares. `cross_val_predict` swaps the labels for
numbers. Neither passes a sign of this, so the call stack is all that there is to go by.
"""

import inspect
from collections.abc import Iterator, Sequence
from types import FrameType

from ufo_jax.errors import InputError, notices
from ufo_jax.tasks import Entailment, Task
from ufo_jax.tasks.base import Answer
from ufo_jax.tasks.labels import listing, sorted_labels

# These only pass a call on, from whoever made it.
_WRAPPERS = ("sklearn.pipeline", "sklearn.model_selection._search", "sklearn.frozen")


def _callers(estimator: object) -> Iterator[FrameType]:
    """scikit-learn's frames, from the estimator's own methods up to the nearest other code."""
    frame = inspect.currentframe()
    while frame and (frame := frame.f_back):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package == "sklearn":
            yield frame
        elif package != "ufo_jax" and frame.f_locals.get("self") is not estimator:
            return


def expects_sorted(estimator: object) -> bool:
    """Whether the answer to this call is for scikit-learn's own use."""
    for frame in _callers(estimator):
        if not frame.f_globals["__name__"].startswith(_WRAPPERS):
            return True
    return False


def named_again(estimator: object, task: Task, labels: Sequence[Answer]) -> Sequence[Answer]:
    """The task's labels in place of the numbers that `cross_val_predict` has given them."""
    for frame in _callers(estimator):
        if frame.f_code.co_name == "_fit_and_predict" and frame.f_locals.get("method") != "predict":
            return _names(task, labels)
    return labels


def _names(task: Task, numbers: Sequence[Answer]) -> Sequence[Answer]:
    undeclared = isinstance(task, Entailment) and task.labels is None
    declared = None if undeclared else task.fixed_answers()
    if declared is None:
        notices.warning(
            "cross_val_predict has replaced the labels with numbers; declare them on the task, "
            "with labels=[...], so that their wording counts"
        )
        return numbers
    names = sorted_labels(declared)
    if set(numbers) != set(range(len(names))):
        raise InputError(
            "cross_val_predict has replaced the labels with numbers, and those of this fold do "
            f"not match {listing(names)}; declare only the labels in y, and use stratified folds"
        )
    notices.warning("cross_val_predict numbered the labels; read them as %s", listing(names))
    return [names[number] for number in numbers]
