"""Where the stages read and write, relative to the project's root. dvc.yaml declares the same paths."""

from pathlib import Path

PARAMS = Path("params.yaml")
DVC_LOCK = Path("dvc.lock")
VERDICTS = Path("verdicts.yaml")
PREVIOUS = Path("data/previous.json")
LOCAL = Path(".spurless/local")
UNFINISHED = LOCAL / "unfinished"
LATEST = LOCAL / "latest.json"
REPLIES = LOCAL / "replies.sqlite"
RESUME = LOCAL / "resume"
RATING_KEY = Path("ratings/key.json")

DERIVED = Path("data/derived")
FINGERPRINTS = DERIVED / "fingerprints"
TRAIN = DERIVED / "train.parquet"
VALIDATION = DERIVED / "validation.parquet"
VALIDATION_REVISED = DERIVED / "validation_revised.parquet"
EXTRA_EXAMPLES = DERIVED / "extra_examples.parquet"
TESTS = DERIVED / "tests"
# No entry of `tests` can have this name, so an entry named `test` can replace it.
INTERNAL_TEST_NAME = "own-split"
INTERNAL_TEST = TESTS / f"{INTERNAL_TEST_NAME}.parquet"
LABEL_DESCRIPTIONS = DERIVED / "meanings.json"
PROVENANCE = DERIVED / "provenance.json"
CANDIDATES = DERIVED / "candidates.json"
CLUSTERS = DERIVED / "clusters.json"
SCREENING = DERIVED / "screening.json"
EXPLAINED_ROWS = DERIVED / "explained_rows.parquet"
JUDGMENTS = DERIVED / "opinions.json"
ATTRIBUTIONS = DERIVED / "attributions"
INTERVENTIONS = DERIVED / "interventions"
DIAGNOSIS = DERIVED / "diagnosis.json"
TO_REPAIR = DERIVED / "to_repair.json"
SOURCES = DERIVED / "sources.json"
NEW_ROWS = DERIVED / "new_rows"
SPECS = DERIVED / "specs"
ATTEMPTS = DERIVED / "attempts"
QUALITY = DERIVED / "quality"
PREDICTIONS = DERIVED / "predictions.parquet"
STRENGTHS = DERIVED / "strengths.json"
COUNTER_ROWS = DERIVED / "counter.parquet"
ATTENTION = DERIVED / "attention.json"
COMPARISON = DERIVED / "comparison.json"
REPAIR_EXAMPLES = DERIVED / "repair_examples.json"
# Git gets neither file, since they quote the data. These copies take them to a DVC remote.
COPIES = {path: DERIVED / path.name for path in (VERDICTS, PREVIOUS)}
REPAIRED = Path("data/repaired")

MEMBERS = Path("models/members")
RETRAINED = Path("models/retrained")
CONTROLS = Path("models/controls")
BEST = Path("models/best")
TRAINING_RECORD = "training.json"

SHORTCUTS = Path("reports/shortcuts.json")
METRICS = Path("reports/metrics.json")
HEADLINE = Path("reports/headline.json")
METRICS_FILES = (METRICS, HEADLINE)  # Git tracks them.
PLOTS = Path("reports/plots")
EARLY_REPORT = Path("reports/diagnosis.html")
REPORT = Path("reports/report.html")


def get_repeat_directory(model: str, offset: int | str) -> Path:
    """Return the directory of `model`, the baseline or a method, under the `offset` in `repair.more_seeds`."""
    return RETRAINED / f"{model}-{offset}"
