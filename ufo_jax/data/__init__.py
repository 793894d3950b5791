"""Files, benchmarks, tokens, packing and episodes. Private; imports no jax."""
