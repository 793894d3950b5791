"""A task plus a scorer: fitting on examples, and answering items. Private."""
