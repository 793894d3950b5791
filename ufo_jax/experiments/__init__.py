"""A config in, results out; sweeps, tables and plots. Private."""
