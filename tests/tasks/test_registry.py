import json

import numpy as np
import pytest

from ufo_jax.errors import InputError
from ufo_jax.store.migration import upgrade_manifest
from ufo_jax.tasks import Classification, Coreference, Entailment, MultipleChoice, Relation
from ufo_jax.tasks.paper import PaperCoreference
from ufo_jax.tasks.registry import from_settings, to_settings


@pytest.mark.parametrize(
    "task",
    [
        Entailment(positive=np.int64(1)).with_labels(np.array([0, 1])),
        Entailment(labels=[True, False]),
        Classification(labels=[10, "2", 1.5], descriptions={10: "Ten."}, encoder=None),
        MultipleChoice(sentences=None),
        Coreference(),
        Relation(labels=["a", 0], descriptions={"a": "{head} a {tail}"}, none_label=0),
        PaperCoreference(threshold=0.2),
    ],
)
def test_settings_survive_json(task):
    loaded = from_settings(json.loads(json.dumps(to_settings(task))))
    assert repr(loaded) == repr(task)
    assert {loaded} == {task}


def test_a_subclass_is_not_stored_as_its_parent():
    class Mine(Coreference):
        pass

    with pytest.raises(InputError, match="not a built-in task"):
        to_settings(Mine())


@pytest.mark.parametrize("settings", [{}, {"kind": "poem"}, {"kind": "choice", "rhyme": 1}])
def test_unknown_settings_are_refused(settings):
    with pytest.raises(InputError):
        from_settings(settings)


def test_braces_in_the_descriptions_of_an_earlier_format_stay_text():
    text = "It is {bad}, {} or {{worse}}."
    saved = {"kind": "classification", "labels": [0, 1], "descriptions": {"0": text}}
    task = from_settings(upgrade_manifest({"task": saved, "settings": {"steps": None}})["task"])
    assert task.pairs("x")[0].hypothesis == text
