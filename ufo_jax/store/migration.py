"""Formats 1 to 6 → today's. No other code knows of them.

Formats 1 to 4 held one of three predictors, and kept their arrays in an orbax checkpoint.
"""

import json
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.inference.encoder import Checkpoint, Json
from ufo_jax.inference.familiarity import Familiarity
from ufo_jax.inference.records import StoredExample
from ufo_jax.inference.sentences import EncoderSpec
from ufo_jax.pretrained import declaration, hub
from ufo_jax.store.tree import Opens
from ufo_jax.tasks import Entailment, Task, templates
from ufo_jax.tasks.classification import by_text_alone
from ufo_jax.tasks.pairs import may_search

_SAMPLE_KEPT = 512  # Formats 1 and 2 kept no item, and a sample of this size.
_MEND = "copy the whole folder again, or fit again"


def upgrade_manifest(manifest: Json) -> Json:
    """The task and the settings, which need none of the other files."""
    task = manifest["task"]
    if task["kind"] == "classification" and "ordinal" not in task and task.get("descriptions"):
        described = task["descriptions"].items()  # Braces in a description were text.
        task["descriptions"] = {label: templates.literal(text) for label, text in described}
    if task["kind"] == "entailment":
        task["questions"] = False  # They were read as they were asked.
    settings = {"source": "builtin", "columns": {}, "chooses_template": False}
    settings |= manifest["settings"]
    settings["indicator"] = settings.pop("output", None) == "indicator"
    if not manifest.get("adaptation"):  # These were recorded though they did nothing.
        settings |= {"source": None, "trainable_layers": 5, "steps": settings["steps"] and None}
    return manifest | {"settings": settings}


def read_older(
    content: Path, manifest: Json, task: Task, opener: Opens
) -> tuple[Json, list[StoredExample], Json]:
    """The model's tree, its examples and its settings."""
    for name, size in manifest["files"].items():
        if not (content / name).is_file() or (content / name).stat().st_size != size:
            raise InputError(f"{content / name} is missing or cut short; {_MEND}")
    arrays, examples = _arrays(content), _examples(content / "examples.json", manifest, task)
    settings, tree = dict(manifest["settings"]), {"review": manifest.get("review")}
    if teacher := settings.pop("teacher", None):
        tree["teacher"], settings["max_length"] = {"name": teacher["model"]}, teacher["max_length"]
    if "base_model" in manifest:
        tree |= _pair_terms(manifest, arrays, task)
    if own := manifest.get("blend") or (manifest if "encoder" in manifest else None):
        tree = _with_text_terms(tree, own, arrays, opener)
    learnt = examples or arrays.keys() & {"params", "probe", "familiarity"} or tree["review"]
    # Before format 3, nothing else tells a blend's fit from zero-shot.
    tree["fitted"] = bool(learnt or (own and manifest["format_version"] < 3))
    return tree, examples, settings


def with_mix(tree: Json, task: Task, examples: Sequence[StoredExample]) -> Json:
    """Before format 7, the mix of classes that a model expects was worked out from their counts."""
    if not (classes := task.fixed_answers()) or "tagger" in tree["terms"]:
        return tree
    own = (row.label if task.multi_label else [row.label] for row in examples)
    seen = Counter(str(label) for labels in own for label in labels)
    counts, total = np.array([seen[str(label)] for label in classes]), len(examples)
    if tree.get("counts") is not None:
        counts, total = tree["counts"][:-1], tree["counts"][-1]
    # Only a probe had a bias for each label, so the mix was learnt as far as a probe had weight.
    learnt = min(1, sum(np.max(tree["weights"].get(name, 0)) for name in ("probe", "text_probe")))
    counts = counts**learnt * counts.mean() ** (1 - learnt) + 1
    return tree | {"mix": counts / (total + 2 if task.multi_label else counts.sum())}


def _arrays(content: Path) -> Json:
    from flax.traverse_util import unflatten_dict

    from ufo_jax.store.orbax_arrays import read_arrays

    try:
        return dict(unflatten_dict(read_arrays(content / "weights", 0), sep=":"))
    except InputError as error:
        raise InputError(f"{error}; {_MEND}") from error


def _examples(file: Path, manifest: Json, task: Task) -> list[StoredExample]:
    data = file.read_bytes()
    try:
        records = json.loads(data)
    except ValueError:
        records = None
    if records is None or manifest.get("examples_checksum") not in (None, zlib.crc32(data)):
        raise InputError(f"{file} is damaged; {_MEND}")
    for one in records if len(records) < _SAMPLE_KEPT else ():
        if by_text_alone(task):
            one.setdefault("item", one["premise"])
        elif type(task) is Entailment:
            one.setdefault("item", [one["premise"], one["hypothesis"]])
    return [StoredExample(**one) for one in records]


def _pair_terms(manifest: Json, arrays: Json, task: Task) -> Json:
    if trained := manifest["adaptation"]:
        head = {
            "block_weight" if key == "reach" else key: one for key, one in trained["head"].items()
        }
        trained = {"head": head, "depth": trained["depth"], "entailment_bias": trained["offset"]}
        trained |= {"params": arrays["params"], "prototypes": arrays["prototypes"]}
    reader = {"checkpoint": manifest["base_model"], "adaptation": trained}
    tree = {
        "entailment": reader | {name: manifest[name] for name in ("max_length", "cut")},
        "terms": {"entailment": {"kind": "entailment"}},
        "weights": {"entailment": manifest["scale"]},
    }
    if manifest.get("search") and may_search(task):
        tree["search"] = {"checkpoint": {"name": manifest["search"]}}
    if probe := arrays.get("probe"):
        tree["weights"] = {"entailment": float(probe["scale"]), "probe": 1.0}
        tree["terms"]["probe"] = {
            "kind": "probe",
            "pair_scaling": _scaling(probe),
            "shared": probe["shared"],
            "own": probe["own"],
            "answers": manifest["probe_answers"],
            "link_scaling": _scaling(arrays["link"]) if "link" in arrays else None,
        }
    return tree


def _scaling(fields: Json) -> np.ndarray:
    return np.stack([fields["centre"], fields["spread"]])


def _with_text_terms(tree: Json, own: Json, arrays: Json, opener: Opens) -> Json:
    checkpoint = own["encoder"] | {"role": "sentence"}
    if not (spec := own.get("encoder_spec")):  # Formats 1 and 2 followed only the pooling.
        found = opener.encoder("encoder", Checkpoint(**checkpoint), None, "float32").checkpoint
        pooling = declaration.declared_pooling(hub.locate(found.name, found.revision))
        spec = EncoderSpec(own.get("prefix", ""), pooling, prefix_apart=True)._asdict()
    ones = np.ones(len(arrays["text"]["directions"]), np.float32)
    scaling = own.get("scaling", {"scale": 1.0, "offset": 0.0})
    weights: Json = {"prototypes": scaling["scale"], "offset": scaling["offset"], "prior": 1.0}
    terms = {
        "prototypes": {"kind": "prototypes", **arrays["text"]},
        "offset": {"kind": "constant", "values": ones},
        "prior": {"kind": "constant", "values": ones * arrays.get("log_prior", 0.0)},
    }
    if blend := own.get("weights"):
        tree["shortlist"] = {
            "worded": np.array(own["worded"], int),
            "size": own["shortlist"],
            "weights": weights,
            "widest_gap": own.get("reach"),
            "scale": tree["weights"]["entailment"],
        }
        weights = weights | {"prototypes": blend["similarity"], "offset": blend["offset"]}
        weights["entailment"] = blend["entailment"]
        if unbounded := own.get("unbounded"):
            alone = np.isin(np.arange(len(ones)), unbounded)
            for name in ("entailment", "prototypes", "offset"):
                weights[name] = np.where(alone, name == "entailment", weights[name])
    if "familiarity" in arrays:
        tree["familiarity"] = Familiarity.of(**arrays["familiarity"])._asdict()
    reader = {"checkpoint": checkpoint, "adaptation": None, "spec": spec}
    return tree | {
        "encoder": reader | {"dense": arrays.get("dense", {})},
        "terms": tree.get("terms", {}) | terms,
        "weights": weights,
        "unlabelled": arrays.get("unlabelled"),
    }
