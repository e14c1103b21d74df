"""Find the shortcuts a text model has learned, repair the data and measure the effect."""

import os

from spurless.errors import SpurlessError
lazy from spurless.api.auditing import audit
lazy from spurless.api.checking import check
lazy from spurless.api.inference import explain, predict
lazy from spurless.api.projects import gate, init, preset
lazy from spurless.api.rating import rating_sheet, read_ratings
lazy from spurless.api.scoring import score, score_sentences

__all__ = [
    "SpurlessError",
    "audit",
    "check",
    "explain",
    "gate",
    "init",
    "predict",
    "preset",
    "rating_sheet",
    "read_ratings",
    "score",
    "score_sentences",
]

# Set before any of these libraries is imported; child processes inherit it.
os.environ.update(
    DISABLE_SAFETENSORS_CONVERSION="1",  # Otherwise transformers calls a hosted service to convert pickled weights.
    DO_NOT_TRACK="1",
    DVC_NO_ANALYTICS="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
)
# Enables transparent huge pages in torch. Without them, page faults can take half a training step on long texts.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
