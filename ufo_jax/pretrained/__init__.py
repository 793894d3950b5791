"""Pretrained models as files: where they lie, and what they declare."""
