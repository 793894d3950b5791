"""Methods, the step, the loop and the scoring path. Private."""
