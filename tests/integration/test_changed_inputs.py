"""Inputs that change during a run or between runs, on toy pipelines."""

import json
import subprocess
import sys

import pytest

from benchmarks.project import ROOT
from spurless import SpurlessError, init
from spurless.config import paths
from spurless.data.local_inputs import find_checksum_changes, record_initial_checksums
from spurless.files import read_yaml
from spurless.project import audit_history, driver, dvc_cli, git
from spurless.project.params import ParamsFile
from tests.support.toy_project import (
    SOURCE,
    create_copy_stage,
    create_toy_project,
    run_dvc,
    update_params,
    write_stage_module,
)

ENTRY = {"name": "own", "files": {"all": {"path": SOURCE}}}


@pytest.fixture
def recorded_checksums(monkeypatch):
    """Collects the inputs' checksum of each recorded audit. A toy pipeline has no results to record."""
    checksums = []
    monkeypatch.setattr(audit_history, "record_audit", lambda _directory, inputs, *_, **__: checksums.append(inputs))
    return checksums


def update_results(project, after_run=lambda: None):
    """Return the driver's messages and the names of the stages that ran."""
    output = []

    def run_stages(_settings, _stale):
        dvc_cli.run_repro(project, output.append)
        after_run()

    driver.update_results(project, run_stages, print_message=output.append, may_commit=False)
    return output


def append_row(path):
    path.write_text(f"{path.read_text()}awful,negative\n")


def test_update_results_source_changed_inside_stage_records_new_version(tmp_path, recorded_checksums):
    project = create_toy_project(tmp_path, {"copy": create_copy_stage("python -m stages.copy")})
    body = "text = settings.data.source.read_text(); Path('copy.csv').write_text(text); "
    write_stage_module(project, "copy", body + "'great' in text and settings.data.source.write_text('new version')")
    message = f"{project / SOURCE} changed during the run. The stages that depend on it run again."
    assert update_results(project) == ["copy", message, "copy"]
    assert (project / "copy.csv").read_text() == "new version"
    assert recorded_checksums == [audit_history.start_audit(project, ParamsFile(project).to_settings())]


def test_update_results_source_keeps_changing_stops_and_names_it(tmp_path, recorded_checksums):
    project = create_toy_project(tmp_path, {"copy": create_copy_stage()})
    with pytest.raises(SpurlessError, match=r"rows\.csv changed during each of 3 attempts"):
        update_results(project, lambda: append_row(project / SOURCE))
    assert recorded_checksums == [] and (project / paths.UNFINISHED).exists()


def test_update_results_file_behind_catalogue_entry_changed_reruns_stage(tmp_path, recorded_checksums):
    project = create_toy_project(tmp_path, {"copy": create_copy_stage()}, {"data.source": "own.yaml"})
    (project / "own.yaml").write_text(json.dumps(ENTRY))
    assert update_results(project) == ["copy"]
    append_row(project / SOURCE)
    assert update_results(project) == ["copy"] and "awful" in (project / "copy.csv").read_text()
    assert len(set(recorded_checksums)) == 2


def test_save_experiment_after_source_changed_leaves_stage_stale(tmp_path):
    report = create_copy_stage("true") | {"deps": ["copy.csv"], "outs": []}
    split = {"cmd": f"cp {SOURCE} copy.csv", "deps": [SOURCE], "outs": ["copy.csv"]}
    project = create_toy_project(tmp_path, {"split": split, "report": report})
    run_dvc(project, "repro")
    append_row(project / SOURCE)
    dvc_cli.save_experiment(project, "audit-1")
    assert dvc_cli.find_stale_stages(project) == {"split"}
    assert json.loads(git.read_experiment_file(project, "audit-1", paths.METRICS)) == {"rows": 1}


@pytest.mark.parametrize(
    ("body", "expected_name"),
    [
        ("Path('extra.csv').write_text('new'); raise KeyError('83fa')", "extra.csv"),
        ("Path('verdicts.yaml').write_text('pin: genuine')", "verdicts.yaml"),
        ("Path('judge/config.json').write_text('[]')", "judge/config.json"),
        ("(p := Path('params.yaml')).write_text(p.read_text().replace('seed: 0', 'seed: 1'))", "seed in params.yaml"),
        ("Path('rows.csv').write_text(''); (p := Path('params.yaml')).write_text(p.read_text() + '# A note')", None),
    ],
)
def test_stage_input_changed_while_running_fails_only_if_declared(tmp_path, body, expected_name):
    stage = {"foreach": "${tests}", "do": {"deps": ["${item}", "verdicts.yaml"], "params": ["seed", "judge"]}}
    settings = {"tests": {"extra": "extra.csv"}, "judge.entailment_model": "judge"}
    project = create_toy_project(tmp_path, {"toy": stage}, settings)
    (project / "judge").mkdir()
    for name in ("extra.csv", "judge/config.json"):
        (project / name).touch()
    write_stage_module(project, "toy", body)
    completed = subprocess.run(
        [sys.executable, "-m", "stages.toy", "extra"], cwd=project, capture_output=True, text=True
    )
    message = f"Error: {expected_name} changed while the stage toy@extra was running, so it must run again.\n"
    assert (completed.returncode, completed.stderr) == ((2, message) if expected_name else (0, ""))


@pytest.mark.parametrize(
    ("settings", "edited_file", "section", "stages"),
    [
        ({"data.source": "own.yaml"}, SOURCE, "data", ["ingest", "export"]),
        ({"data.source": "revised.yaml"}, SOURCE, "data", ["ingest", "sources"]),
        ({"tests.extra": "own.yaml"}, SOURCE, "data", ["ingest_test"]),
        ({"judge.embedding_model": "model"}, "model/config.json", "judge", ["clusters", "judge", "sources", "perturb"]),
        (
            {"language_model.model": "model", "judge.by": "language_model"},
            "model/config.json",
            "language_model",
            ["judge", "sources", "perturb"],
        ),
        (
            {"autocad.model": "model", "repair.methods": ["autocad"]},
            "model/config.json",
            "autocad",
            ["perturb"],
        ),
        ({"quality.perplexity_model": "model"}, "model/config.json", "quality", ["quality"]),
        ({"ensemble.minilm.model": "model"}, "model/config.json", "ensemble.minilm", []),
    ],
)
def test_find_checksum_changes_edited_local_input_changes_tracked_section(
    tmp_path, settings, edited_file, section, stages
):
    (tmp_path / "model").mkdir()
    (tmp_path / edited_file).write_text("first version")
    (tmp_path / "own.yaml").write_text(json.dumps(ENTRY))
    (tmp_path / "revised.yaml").write_text(json.dumps({"name": "revised", "revised_in": ["own.yaml"]}))
    update_params(tmp_path, settings)
    record_initial_checksums(ParamsFile(tmp_path).to_settings(), tmp_path)
    assert find_checksum_changes(ParamsFile(tmp_path).to_settings(), tmp_path) == {}
    (tmp_path / edited_file).write_text("the second version")
    changes = find_checksum_changes(ParamsFile(tmp_path).to_settings(), tmp_path)
    assert list(changes) == [f"{section}.checksum"]
    update_params(tmp_path, changes)
    assert find_checksum_changes(ParamsFile(tmp_path).to_settings(), tmp_path) == {}
    declared = read_yaml(ROOT / "dvc.yaml", dict)["stages"]
    assert all(section in declared[name].get("do", declared[name])["params"] for name in stages)


def test_init_sets_checksum_of_user_entry_but_not_of_bundled_sample(tmp_path):
    assert ParamsFile(init(init(tmp_path))).to_settings().data.checksum is None
    (tmp_path / "data/catalogue/own.yaml").write_text(json.dumps(ENTRY))
    (tmp_path / "data/catalogue" / SOURCE).write_text("text,label\n")
    update_params(tmp_path, {"data.source": "data/catalogue/own.yaml"})
    assert ParamsFile(init(tmp_path)).to_settings().data.checksum
