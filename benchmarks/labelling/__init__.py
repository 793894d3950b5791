"""The labelling page: what its questions are worth, and how fast it is."""
