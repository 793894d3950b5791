"""Few-shot classification: ufo-jax, SetFit and the zero-shot pipeline on the same rows."""
