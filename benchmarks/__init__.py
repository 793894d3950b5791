"""Comparisons with other tools. Peers run in an interpreter of their own."""

import os

# As `ufo_jax.telemetry` does, which a peer's interpreter need not have.
for _switch in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
    os.environ[_switch] = os.environ.get(_switch) or "1"
