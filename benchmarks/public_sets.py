"""The whole pipeline on a public set, sized for two cores: `public_sets {sst2,snli,banking77} DIRECTORY`."""

import argparse
import time
from pathlib import Path
from typing import Any

from benchmarks.project import ScratchProject

MINILM = {"model": "sentence-transformers/all-MiniLM-L6-v2", "learning_rate": 1e-4, "epochs": 2}
RUNS: dict[str, dict[str, Any]] = {
    "sst2": {
        "data.source": "data/catalogue/sst2.yaml",
        "tests": {name: f"data/catalogue/{name}.yaml" for name in ("amazon", "yelp")},
        "ensemble": {"minilm": MINILM | {"epochs": 1}},
        "candidates.max_phrases": 100,
    },
    "snli": {
        "data.source": "data/catalogue/snli.yaml",
        "data.max_train_rows": 6000,
        "tests": {f"revised_{side}": f"data/catalogue/snli_revised_{side}.yaml" for side in ("premise", "hypothesis")},
        "ensemble": {"minilm": MINILM | {"epochs": 1}},
    },
    "banking77": {
        "data.source": "data/catalogue/banking77.yaml",
        "data.validation_share": 0.1,
        "ensemble": {"minilm": MINILM | {"learning_rate": 2e-4}},
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RUNS)
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()
    project = ScratchProject(arguments.directory / arguments.name)
    project.write_params(RUNS[arguments.name])
    start = time.monotonic()
    project.run_dvc("repro")
    print(f"{arguments.name}: {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
