"""The labelling loop: suggesting, adding and several labels a text."""
