"""The paper's benchmarks: MNLI, RTE, SciTail, MCTest-500 and GAP."""

from ufo_jax.data.benchmarks.layouts import NAMES
from ufo_jax.data.benchmarks.loading import load_split
from ufo_jax.data.benchmarks.metrics import evaluate
from ufo_jax.data.benchmarks.sampling import sample_examples, sample_items
from ufo_jax.data.benchmarks.split import Split

__all__ = ["NAMES", "Split", "evaluate", "load_split", "sample_examples", "sample_items"]
