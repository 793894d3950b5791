import gc
import shutil
import weakref

import ufo_jax
from ufo_jax import UFOEntail, tasks
from ufo_jax.pretrained.sharing import shared


def test_models_share_a_base_however_many_others_were_opened_between(tiny_model, tmp_path):
    def runner(model):
        return model._model.scorer.encoder.runner

    def on_jax(base):
        return UFOEntail(tasks.Entailment(), base, precision="float32")

    base = shutil.copytree(tiny_model, tmp_path / "base")
    first = on_jax(base).fit([("a", "b"), ("c", "d")], [True, False])
    first.save(tmp_path / "saved")
    for number in range(5):
        other = on_jax(shutil.copytree(base, tmp_path / str(number)))
        assert runner(other).backbone is not runner(first).backbone
    gc.collect()
    for later in (on_jax(base), ufo_jax.load(tmp_path / "saved", precision="float32")):
        assert runner(later) is runner(first)


def test_only_the_latest_few_outlast_their_users():
    load = shared(lambda name: {name})
    loaded = [weakref.ref(load(name)) for name in "abcde"]
    assert [one() for one in loaded] == [None, None, {"c"}, {"d"}, {"e"}]
