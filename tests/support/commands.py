"""Runs the command line without an activated virtual environment."""

import os
import subprocess
import sys
from pathlib import Path


def run_spurless(*arguments, program=(sys.executable, "-m", "spurless"), exit_code=0, **options):
    """Run `program` with `arguments`, and assert that it exits with `exit_code` and prints no traceback."""
    search_path = [path for path in os.environ["PATH"].split(os.pathsep) if Path(path) != Path(sys.executable).parent]
    environment = os.environ | {"PATH": os.pathsep.join(search_path), "PYTHONUTF8": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Otherwise every stage would recompile torch.
    environment.pop("VIRTUAL_ENV", None)
    command = [*program, *map(str, arguments)]
    process = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", **options)
    assert process.returncode == exit_code, process.stdout + process.stderr
    assert "Traceback" not in process.stderr, process.stderr
    return process
