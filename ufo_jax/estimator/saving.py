"""The estimator's saves and exports."""

from pathlib import Path

from ufo_jax.errors import InputError, notices
from ufo_jax.estimator.settings import Origin, Settings
from ufo_jax.inference.encoder import Json
from ufo_jax.store import folder as saved
from ufo_jax.store.manifest import StrPath
from ufo_jax.store.privacy import SAVE_THEM, without_examples
from ufo_jax.tasks.items import plain


class Saving(Settings):
    def save(self, path: StrPath, *, examples: bool = True) -> None:
        """Write the model to the folder `path`. A model already there is whole until replaced.

        `examples=False` leaves out the training texts and their features, which explanations and
        `partial_fit` need.

        >>> clf.save("tickets")
        """
        origin, model = self._writable_origin("save"), self._whole
        if not examples:
            model = without_examples(model, SAVE_THEM)
        at_home = origin and origin.folder == Path(path).expanduser().resolve()
        replacing = origin.content if origin and at_home and origin.extended else None
        settings, features = self._saved_settings(), model.examples and self._features.to_bytes()
        content = saved.save(model, settings, path, replacing=replacing, features=features or None)
        if origin and at_home:
            self._origin = origin._replace(content=content)

    def export(self, path: StrPath, *, precision: str = "auto", examples: bool = False) -> None:
        """Write a folder that answers with ONNX Runtime, in "float32" or "int8", and check it.

        "auto" is each encoder's own. `examples=True` puts the training texts in, for explanations
        to cite.

        >>> clf.export("tickets-onnx", precision="int8")
        """
        from ufo_jax.export.folder import export

        self._writable_origin("export")
        found = export(self._whole, self._saved_settings(), path, precision, examples=examples)
        notices.info(
            "Exported to %s. On %d trial rows its scores are within %.1g of the float32 model's.",
            *(path, found.items, found.largest),
        )

    def _saved_settings(self) -> Json:
        self._refuse_numbered()
        self._check_rule()  # A rule that the model cannot follow is not saved.
        names = ("seed", "k", "steps", "trainable_layers", "max_length")
        return {name: plain(getattr(self, name)) for name in names} | {
            "source": self._config().source,
            "rule": self._rule.to_json(),
            "columns": self._columns,
            "indicator": self._indicator,
            "chooses_template": self._chooses_template,
        }

    def _writable_origin(self, action: str) -> Origin | None:
        if self._origin and self._origin.is_export:
            raise InputError(
                f"{self._origin.folder} is an export, which only answers; {action} the saved model "
                "that it came from"
            )
        return self._origin

    def _refuse_numbered(self) -> None:
        if self._numbered:  # The numbers may have been the user's own, in another order.
            raise InputError(
                "this model was fitted on numbers in place of its declared labels, so it gives "
                "only predict_proba; give the labels themselves in y"
            )
