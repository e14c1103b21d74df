"""Creating and refreshing a project, and the inputs that an audit rejects before it writes anything."""

import json
import shutil
import subprocess

import polars as pl
import pytest
from filelock import FileLock

from spurless import SpurlessError, audit, check, init, preset
from spurless.config import paths
from spurless.examples import Example
from spurless.files import read_records, read_yaml, write_records
from spurless.project import driver, dvc_cli, git, template
from spurless.project.params import ParamsFile, list_preset_names
from tests.support.commands import run_spurless
from tests.support.rows import make_reviews, write_rows
from tests.support.toy_project import create_copy_stage, create_toy_project, run_dvc


@pytest.mark.parametrize("name", list_preset_names())
def test_init_each_preset_bundles_its_data_sources(tmp_path, name):
    settings = ParamsFile(init(tmp_path, name)).to_settings()
    for path in (settings.data.source, *settings.tests.values()):
        assert path.is_relative_to(tmp_path) and path.is_file()


def test_preset_command_applies_over_init_preset(tmp_path):
    run_spurless("init", "project", "--preset", "quick", cwd=tmp_path)
    run_spurless("preset", "banking77", cwd=tmp_path / "project")
    settings = ParamsFile(tmp_path / "project").to_settings()
    assert (list(settings.ensemble), settings.data.source.stem) == (["minilm"], "banking77")
    with pytest.raises(SpurlessError, match=r"no preset 'slow'. Choose from .*quick"):
        preset("slow", tmp_path / "project")


@pytest.mark.parametrize("name", ["dvc.yaml", "models/a.txt", "reports/a.html", ".gitignore", "stages/custom.py"])
def test_init_directory_with_conflicting_file_raises_and_writes_nothing(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("user content")
    with pytest.raises(SpurlessError, match="not a spurless project"):
        init(tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["user content"]


def test_init_existing_project_adds_missing_settings_and_keeps_edits(tmp_path):
    params, launcher = init(tmp_path) / paths.PARAMS, tmp_path / "flows/run.py"
    params.write_text(params.read_text().replace("  patience: 2\n", "").replace("\nseed: 0", "\nseed: 7  # Fixed."))
    launcher.write_text("# Edited.\n")
    init(tmp_path)
    assert "patience: 2" in params.read_text() and "seed: 7  # Fixed." in params.read_text()
    manifest = json.loads((tmp_path / template.MANIFEST).read_bytes())
    manifest["files"]["flows/run.py"] = "the hash of an older version"
    (tmp_path / template.MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(SpurlessError, match=r"run\.py has local changes"):
        init(tmp_path)
    assert launcher.read_text() == "# Edited.\n"


def test_init_new_project_has_only_launchers_and_one_code_dependency(tmp_path):
    stages = read_yaml(init(tmp_path) / "dvc.yaml", dict)["stages"]
    assert stages["fingerprint"]["deps"] == [template.LIBRARY_CHECKSUM]
    assert (tmp_path / template.LIBRARY_CHECKSUM).is_file()
    assert sum(len(path.read_text().splitlines()) for path in tmp_path.rglob("*.py")) < 80


def test_init_locked_project_raises(tmp_path):
    with FileLock(init(tmp_path) / paths.LOCAL / "audit.lock"), pytest.raises(SpurlessError, match="Another audit"):
        init(tmp_path)


def test_audit_input_in_output_directory_raises(tmp_path):
    (init(tmp_path) / paths.REPAIRED).mkdir()
    with pytest.raises(SpurlessError, match="among the project's outputs"):
        audit(write_rows(tmp_path / paths.REPAIRED / "train.csv", make_reviews(100)), tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, r"labels \['negative', 'positive'\], but the model's are \['LABEL_0', 'LABEL_1'\]"),
        ({"auto_map": {"AutoModel": "custom.Model"}, "model_type": "custom"}, "remote code"),
        ({"problem_type": "multi_label_classification"}, "multi-label"),
        ({"architectures": ["BertForMaskedLM"]}, "not a trained text classifier"),
        (None, "Pickled weights are refused"),
    ],
)
def test_audit_unsupported_model_raises_and_writes_nothing(tmp_path, tiny_model_factory, changes, message):
    model = shutil.copytree(tiny_model_factory("bert"), tmp_path / "model")
    if changes is None:
        (model / "model.safetensors").rename(model / "pytorch_model.bin")
    else:
        (model / "config.json").write_text(json.dumps(json.loads((model / "config.json").read_bytes()) | changes))
    with pytest.raises(SpurlessError, match=message):
        audit(write_rows(tmp_path / "rows.csv", make_reviews(100)), tmp_path / "out", model=model)
    assert not (tmp_path / "out").exists()


def test_init_default_methods_rewrite_no_rows_until_coba_preset(tmp_path):
    assert not any(method.rewrites_sources for method in ParamsFile(init(tmp_path)).to_settings().methods)
    preset("coba", tmp_path)
    assert "coba" in ParamsFile(init(tmp_path)).to_settings().repair.methods


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"file": pl.DataFrame({"text": ["great"]})}, r"file must be a path .* got polars\.DataFrame"),
        ({"file": [("great", "positive")]}, "file must be a path .* got list"),
        ({"file": b"rows.csv"}, "file must be a path .* got bytes"),
        ({"test": pl.DataFrame({"text": ["great"]})}, r"test must be a path .* got polars\.DataFrame"),
        ({"model": object()}, "model must be a path .* got object"),
        ({"out": None}, "project directory must be a path .* got NoneType"),
    ],
)
def test_audit_and_check_non_path_argument_is_named(tmp_path, arguments, message):
    with pytest.raises(SpurlessError, match=message):
        audit(**{"file": "rows.csv", "out": tmp_path / "out"} | arguments)
    assert not (tmp_path / "out").exists()
    if arguments.keys() <= {"file", "test"}:
        with pytest.raises(SpurlessError, match=message):
            check(**{"file": "rows.csv"} | arguments)


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        ("harmless.accuracy", "'harmless' is not one of the sets"),
        ("test.acuracy", "'acuracy' is not one of the metrics"),
        ("test.false_positive_rate.spam", r"one of the labels \['negative', 'positive'\]"),
    ],
)
def test_audit_and_check_invalid_objective_raises_and_writes_nothing(tmp_path, objective, message):
    file, settings = write_rows(tmp_path / "rows.csv", make_reviews(100)), {"compare.objective": objective}
    with pytest.raises(SpurlessError, match=message):
        check(file, settings=settings)
    with pytest.raises(SpurlessError, match=message):
        audit(file, tmp_path / "out", settings=settings)
    assert not (tmp_path / "out").exists()


def test_read_records_directory_with_glob_characters_reads_file(tmp_path):
    write_records(path := tmp_path / "audit [v2] *?/rows.parquet", rows := make_reviews(3))
    assert read_records(path, Example) == rows


def test_save_experiment_with_unusual_git_defaults_succeeds(tmp_path, monkeypatch):
    (tmp_path / "gitconfig").write_text(
        "[init]\ndefaultObjectFormat = sha256\ndefaultRefFormat = reftable\n"
        "[core]\nsplitIndex = true\n[feature]\nmanyFiles = true\n[commit]\ngpgSign = true\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    project = create_toy_project(tmp_path / "audit [v2]", {"copy": create_copy_stage()})
    run_dvc(project, "repro")
    dvc_cli.save_experiment(project, "audit-1")
    assert json.loads(git.read_experiment_file(project, "audit-1", paths.METRICS)) == {"rows": 1}


def test_update_results_existing_sha256_repository_is_refused_before_any_stage(tmp_path):
    shutil.rmtree(init(tmp_path) / ".git")
    subprocess.run(["git", "init", "--quiet", "--object-format=sha256"], cwd=tmp_path, check=True)
    init(tmp_path)
    with pytest.raises(SpurlessError, match="objectformat=sha256, which DVC cannot read"):
        driver.update_results(tmp_path, lambda *_: pytest.fail("A stage ran."), print_message=print, may_commit=True)
