"""A stage's fingerprint includes every module whose functions the stage calls, even one that is imported by name."""

import inspect
import sys
from pathlib import Path

from spurless.pipeline.fingerprint import IGNORED_MODULES, PACKAGE_DIRECTORY, find_stage_files
from spurless.pipeline.stages import STAGES, Stage
from tests.support.rows import make_reviews, write_rows
from tests.support.workspace import create_feature_workspace

_TOOL_ID = 4


def record_called_files(function, *arguments):
    """Call `function`, and return the package's files in which any function was called meanwhile."""
    file_names, monitoring = set(), sys.monitoring

    def on_start(code, _offset):
        if code.co_flags & inspect.CO_OPTIMIZED:  # Excludes the bodies of modules and classes.
            file_names.add(code.co_filename)
        return monitoring.DISABLE

    monitoring.use_tool_id(_TOOL_ID, __name__)
    monitoring.register_callback(_TOOL_ID, monitoring.events.PY_START, on_start)
    monitoring.restart_events()
    monitoring.set_events(_TOOL_ID, monitoring.events.PY_START)
    try:
        function(*arguments)
    finally:
        monitoring.free_tool_id(_TOOL_ID)
    return {path for path in map(Path, file_names) if path.is_relative_to(PACKAGE_DIRECTORY)}


def test_find_stage_files_includes_every_file_that_a_run_executes(tmp_path, tiny_params, monkeypatch):
    called_files, load_function = {}, Stage.load_function

    def load_recording_function(stage):
        name, function = next(name for name in STAGES if STAGES[name] is stage), load_function(stage)
        return lambda *arguments: called_files.setdefault(name, set()).update(record_called_files(function, *arguments))

    monkeypatch.setattr(Stage, "load_function", load_recording_function)
    extra_examples = write_rows(tmp_path / "extra.csv", make_reviews(10, seed=7))
    create_feature_workspace(tmp_path, tiny_params | {"repair.extra_examples": extra_examples}).run_in_process()
    ignored_files = {PACKAGE_DIRECTORY.parent / f"{module.replace('.', '/')}.py" for module in IGNORED_MODULES}
    stage_files = find_stage_files("classification")
    missing_files = {name: files - stage_files[name] - ignored_files for name, files in called_files.items()}
    assert {name: files for name, files in missing_files.items() if files} == {}
    assert PACKAGE_DIRECTORY / "tasks/classification/model.py" in called_files["train"]
    assert PACKAGE_DIRECTORY / "judge/encoders.py" in called_files["clusters"]
