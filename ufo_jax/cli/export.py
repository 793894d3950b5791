"""`ufo-jax export`: a saved model → a folder that answers without JAX."""

from argparse import Namespace
from pathlib import Path

import ufo_jax
from ufo_jax.errors import InputError, notices


def run(args: Namespace) -> None:
    from ufo_jax.export.folder import check_destination, export
    from ufo_jax.saving import is_saved_model

    if not is_saved_model(args.model):
        raise InputError(
            f"{args.model} is not a saved model; give the folder that `ufo-jax fit` saved. To "
            "export a zero-shot model, call UFOEntail(task, model).export(folder) in Python"
        )
    check_destination(args.out)
    model = ufo_jax.load(args.model, precision="float32")
    agreement = export(model._solver, model._columns, args.out, args.precision)
    notices.info(
        "Exported to %s. On %d trial rows its scores are within %.1g of the model's.",
        *(args.out, agreement.items, agreement.largest),
    )
    notices.info("Run it with: python %s < rows.jsonl", Path(args.out) / "predict.py")
