"""Where a command may save a model: never over work that the new model lacks."""

from collections.abc import Iterable
from pathlib import Path

from ufo_jax.errors import InputError, without_notices
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.overwriting import refuse_inputs
from ufo_jax.store import examples as example_file
from ufo_jax.store.folder import EXAMPLES, check_destination, locked
from ufo_jax.store.manifest import MANIFEST, read_manifest, saved_task
from ufo_jax.store.tree import trees_in
from ufo_jax.tasks import Questions, Task
from ufo_jax.tasks.base import Answer, Item
from ufo_jax.tasks.pairs import key_of

Examples = Iterable[tuple[Item, Answer]]


def check_model_output(out: str, inputs: Iterable[str | None]) -> None:
    check_destination(out)
    refuse_inputs("--out", out, inputs)


def replaces_another(model: str, out: str | None, overwrite: bool) -> bool:
    """Whether a command that changes the saved `model` must ask before it saves in `out`."""
    if out is None and overwrite:
        raise InputError("--overwrite needs --out DIR; leave it out")
    own, other = (Path(folder).expanduser().resolve() for folder in (model, out or model))
    return own != other and not overwrite


def refuse_loss(out: str, examples: Examples, rule: DecisionRule | None = None) -> None:
    """`examples` are those given to the new model, and `rule` is the one that it will follow."""
    folder = Path(out).expanduser()
    if (folder / MANIFEST).exists() and (loss := _loss(folder, examples, rule or DecisionRule())):
        raise InputError(
            f"--out {out} holds a model {loss}, and is left as it is; name another folder, or give "
            "--overwrite to replace it"
        )


@without_notices()
def _loss(folder: Path, examples: Examples, rule: DecisionRule) -> str | None:
    try:
        with locked(folder, writing=False):
            manifest = read_manifest(folder)
            stored = example_file.from_json((folder / manifest["content"] / EXAMPLES).read_bytes())
        task = saved_task(folder, manifest)
        old_rule = DecisionRule.from_json(manifest["settings"].get("rule"), task)
    except (OSError, LookupError, TypeError, ValueError):
        return "whose examples cannot be read"
    if _calibration(old_rule) not in map(_calibration, (DecisionRule(), rule)):
        return "whose decision rule was calibrated"
    if any(example.item is None for example in stored) or (
        not stored and any(own.get("fitted", True) for own in trees_in(manifest.get("model", {})))
    ):
        return "that was saved without its examples, which may be other than these"
    if isinstance(task, Questions):  # It holds an example once for each question.
        rows = ((item, label) for item, label in examples if isinstance(label, dict))
        examples = [(item, {name: label[name]}) for item, label in rows for name in label]
    given = {_key(task, item, label) for item, label in examples} - {None}
    if lost := sum(_key(task, example.item, example.label) not in given for example in stored):
        return f"with {lost} example(s) that the new one lacks, or labels differently"
    return None


def _calibration(rule: DecisionRule) -> object:
    return rule.scale, rule.scales, rule.offsets


def _key(task: Task, item: Item, label: Answer) -> tuple[str, frozenset[str]] | None:
    """None for an item or a label that is not of the old model's task."""
    try:
        answer = task.resolve(item, label)
        return key_of(task, item), frozenset(map(str, answer if type(answer) is list else [answer]))
    except InputError:
        return None
