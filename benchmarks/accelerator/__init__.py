"""Checks an accelerator against the CPU, and times it."""
