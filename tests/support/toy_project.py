"""A real project whose dvc.yaml is replaced by a few cheap stages, and a search of its git objects."""

import json
import subprocess
from io import BytesIO

from spurless import init
from spurless.config import paths
from spurless.project import dvc_cli, git, template
from spurless.project.params import ParamsFile

SOURCE = "rows.csv"
_STAGE_MODULE = """\
import sys, time
from pathlib import Path
from spurless.pipeline.stages import STAGES, Stage
from spurless.project.stage_entry import main

def run_stage(settings, store, *arguments):
    {body}

STAGES["{name}"] = Stage("__main__")
sys.argv.insert(1, "{name}")
main()
"""


def create_toy_project(directory, stages, settings=None, **top_level):
    init(directory)
    (directory / SOURCE).write_text("text,label\ngreat,positive\n")
    update_params(directory, {"data.source": SOURCE} | (settings or {}))
    (directory / "dvc.yaml").write_text(json.dumps({"stages": stages, **top_level}))
    return directory


def create_copy_stage(command=f"cp {SOURCE} copy.csv"):
    """Return a stage that copies `data.source` and writes the metrics file."""
    return {
        "cmd": f"{command} && mkdir -p reports && echo '{{\"rows\": 1}}' > reports/metrics.json",
        "deps": ["${data.source}"],
        "params": ["data"],
        "outs": ["copy.csv"],
        "metrics": [{paths.METRICS.as_posix(): {"cache": False}}],
    }


def write_stage_module(directory, name, body):
    """Write `stages/<name>.py`, which runs the statement `body` through the stages' entry point."""
    (directory / f"stages/{name}.py").write_text(_STAGE_MODULE.format(name=name, body=body))


def update_params(directory, changes):
    params = ParamsFile(directory)
    params.update_values(changes)
    params.save_file()


def run_dvc(directory, *arguments):
    """Run DVC as a user would, without the variables that spurless sets for its own calls."""
    command, variables = [*dvc_cli.COMMAND, *arguments], dvc_cli.build_environment() | git.IDENTITY
    completed = subprocess.run(command, cwd=directory, env=variables, capture_output=True, text=True)
    assert completed.returncode == 0, completed.stderr
    return completed.stdout


def find_in_git_objects(directory, texts):
    """Return the texts that occur in any git object, reachable or not, except in the files that spurless bundles."""
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    stream, contents = BytesIO(subprocess.check_output(command, cwd=directory)), set()
    while header := stream.readline():
        contents.add(stream.read(int(header.split()[2]) + 1)[:-1])
    searched = b"\n".join(contents - set(template.build_managed_files().values())).lower()
    assert b"learning_rate" in searched
    return {text for text in texts if text.lower().encode() in searched}
