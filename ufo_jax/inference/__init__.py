"""A fitted model, and the one path from items to answers. It imports no JAX."""
