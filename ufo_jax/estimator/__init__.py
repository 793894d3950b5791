"""`UFOEntail`, a thin scikit-learn wrapper of `fitting` and `inference`."""

from ufo_jax.estimator.estimator import UFOEntail
from ufo_jax.estimator.loading import load

__all__ = ["UFOEntail", "load"]
