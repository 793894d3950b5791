"""Parquet and xlsx, in which a number stays a number and a text stays text."""
