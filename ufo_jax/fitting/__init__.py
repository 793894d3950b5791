"""Examples → a fitted model."""
