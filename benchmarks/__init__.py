"""Comparisons with other tools. Peers run in an interpreter of their own."""
