"""Devices, precision, and running a backbone over packed sequences. Private."""
