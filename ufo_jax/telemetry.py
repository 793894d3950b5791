"""Keeps the libraries from reporting to their makers. They read these when first imported."""

import os


def switch_off() -> None:
    for switch in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
        os.environ[switch] = os.environ.get(switch) or "1"
