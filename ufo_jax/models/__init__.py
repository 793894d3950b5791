"""Flax modules and weight loading. Private."""
