"""How good a model's answers are: figures, and a page that shows them. No jax."""
