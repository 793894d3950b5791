"""Labelling a file while a model learns. `Workbench` is what the routes of the page call."""
