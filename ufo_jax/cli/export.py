"""`ufo-jax export`: a saved model → a folder that answers without JAX."""

from argparse import Namespace
from pathlib import Path

import ufo_jax
from ufo_jax.errors import InputError, notices
from ufo_jax.export.folder import check_destination
from ufo_jax.inference.rule import FLAGS
from ufo_jax.store.manifest import is_saved_model
from ufo_jax.task_options import given


def run(args: Namespace) -> None:
    if not is_saved_model(args.model):
        raise InputError(
            f"{args.model} is not a saved model; give the folder that `ufo-jax fit` saved. To "
            "export a zero-shot model, call UFOEntail(task, model).export(folder) in Python"
        )
    check_destination(args.out)
    model = ufo_jax.load(args.model, base=args.base or ()).set_params(**given(vars(args), FLAGS))
    model.export(args.out, precision=args.precision, examples=args.with_examples)
    notices.info("Run it with: python %s < rows.jsonl", Path(args.out) / "predict.py")
