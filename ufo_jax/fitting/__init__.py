"""Examples → a fitted predictor, and items → its answers. Private."""
