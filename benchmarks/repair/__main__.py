"""Run the default pipeline with three seeds on natural and planted shortcuts: `python -m benchmarks.repair DIRECTORY`.

It needs the extra `benchmarks`. Each case's figures go to benchmarks/repair/record.json, and are printed as a table.
"""

import argparse
import json
from pathlib import Path

from benchmarks.repair.cases import CASES
from benchmarks.repair.peers import PEERS, run_group_dro, run_never_planted
from benchmarks.repair.summary import summarize_case
from benchmarks.repair.table import RECORD, build_repair_rows
from benchmarks.tables import format_table
from spurless.files import write_json
from spurless.pipeline.runner import run_pipeline
from spurless.pipeline.stages import STAGES
from spurless.pipeline.store import ArtifactStore

_PEER_STEPS = {f"peers@{offset}": offset for offset in range(3)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    steps = [*STAGES, *_PEER_STEPS]
    parser.add_argument("--steps", nargs="*", choices=steps, default=steps, help="reuse the outputs of the others")
    arguments = parser.parse_args()
    for name in arguments.only:
        case, store = CASES[name], ArtifactStore(arguments.directory / name)
        settings = case.build_settings(store.directory)
        if stages := [step for step in arguments.steps if step in STAGES]:
            run_pipeline(settings, store.directory, stages)
        for offset in (_PEER_STEPS[step] for step in arguments.steps if step in _PEER_STEPS):
            if case.find_attributes:
                store.write_artifact(PEERS / f"{offset}.parquet", run_group_dro(case, settings, store, offset))
            elif settings.data.plant:
                store.write_artifact(PEERS / f"{offset}.parquet", run_never_planted(settings, store, offset))
        summary = summarize_case(case, settings, store)
        records = (json.loads(RECORD.read_bytes()) if RECORD.exists() else {}) | {name: summary}
        write_json(RECORD, {key: records[key] for key in CASES if key in records})
        print(format_table(build_repair_rows({name: summary})))


if __name__ == "__main__":
    main()
