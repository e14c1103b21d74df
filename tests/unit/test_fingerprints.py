"""A stage's fingerprint changes with the code that it uses, and with no other."""

import shutil

import grimp
import pytest

from benchmarks.project import ROOT
from spurless.config import paths
from spurless.files import read_yaml
from spurless.pipeline.fingerprint import IGNORED_MODULES, PACKAGE_DIRECTORY, compute_fingerprints, find_stage_files
from spurless.pipeline.stages import STAGES
from spurless.tasks.registry import TASKS

TRAINING_STAGES = {"train", "retrain", "train_again", "retrain_again"}
REPORT_STAGES = {"early_report", "report"}


@pytest.fixture
def package_copy(tmp_path):
    return shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "spurless", ignore=shutil.ignore_patterns("__pycache__"))


def find_changed_stages(package_directory, pattern, task_kind="classification"):
    """Append a line to each file that matches `pattern`, and return the stages whose fingerprint changes."""
    before = compute_fingerprints(task_kind, package_directory)
    files = list(package_directory.glob(pattern))
    assert files
    for path in files:
        path.write_bytes(path.read_bytes() + b"\n# Edited.\n")
    after = compute_fingerprints(task_kind, package_directory)
    return {name for name in STAGES if before[name] != after[name]}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("execution/console.py", set()),
        ("cli/*.py", set()),
        ("tasks/math/solvers/*.py", set()),
        ("report/**/*.*", {*REPORT_STAGES, "export"}),
        ("report/templates/page.css", REPORT_STAGES),
        ("diagnosis/clustering.py", {"clusters"}),
        ("judge/encoder_judge.py", {"judge", "sources"}),
        ("repair/baselines/autocad.py", {"perturb"}),
        ("repair/prompt_templates.yaml", {"perturb"}),
        ("training/fine_tuning.py", {*TRAINING_STAGES, "perturb"}),
    ],
)
def test_compute_fingerprints_edit_changes_only_dependent_stages(package_copy, pattern, expected):
    assert find_changed_stages(package_copy, pattern) == expected


@pytest.mark.parametrize(
    ("task_kind", "pattern"), [("classification", "tasks/classification/model.py"), ("math", "tasks/math/solvers/*.py")]
)
def test_compute_fingerprints_edit_to_task_model_changes_training_stages(package_copy, task_kind, pattern):
    changed_stages = find_changed_stages(package_copy, pattern, task_kind)
    assert changed_stages >= TRAINING_STAGES and changed_stages.isdisjoint({"ingest", "judge", "select", "diagnose"})


@pytest.mark.parametrize("task_kind", TASKS)
@pytest.mark.parametrize("pattern", ["features/concepts.yaml", "features/*.py"])
def test_compute_fingerprints_edit_to_features_changes_no_training_stage(package_copy, task_kind, pattern):
    changed_stages = find_changed_stages(package_copy, pattern, task_kind)
    assert changed_stages >= {"candidates", "screen", "judge", "intervene", "diagnose", "perturb", "evaluate"}
    assert changed_stages.isdisjoint({*TRAINING_STAGES, "attribute"})


def test_compute_fingerprints_other_location_and_line_endings_are_equal(package_copy):
    for path in package_copy.rglob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert compute_fingerprints("math", package_copy) == compute_fingerprints("math")


@pytest.mark.parametrize(
    ("statement", "is_included"),
    [
        ("import spurless.pipeline.extra", True),
        ("lazy from spurless.pipeline.extra import name", True),
        ("from . import extra", True),
        ("def load():\n    try:\n        pass\n    except OSError:\n        from spurless.pipeline import extra", True),
        ("if TYPE_CHECKING:\n    from spurless.pipeline import extra", False),
    ],
)
def test_find_stage_files_follows_only_runtime_imports(package_copy, statement, is_included):
    (extra_module := package_copy / "pipeline/extra.py").touch()
    (package_copy / "pipeline/compare.py").write_text(statement)
    assert (extra_module in find_stage_files("math", package_copy)["compare"]) == is_included


def test_find_stage_files_includes_every_import_that_grimp_finds():
    graph = grimp.build_graph("spurless", cache_dir=None, exclude_type_checking_imports=True)
    for task_kind in TASKS:
        for name, files in find_stage_files(task_kind).items():
            names = (".".join(path.relative_to(ROOT).with_suffix("").parts) for path in files if path.suffix == ".py")
            modules = {module.removesuffix(".__init__") for module in names}
            imports = set().union(*map(graph.find_modules_directly_imported_by, modules))
            assert {STAGES[name].module, *imports} <= modules | IGNORED_MODULES, name


def test_find_stage_files_covers_every_data_file_of_the_package():
    stage_files = {path for task_kind in TASKS for files in find_stage_files(task_kind).values() for path in files}
    data_files = {path for path in PACKAGE_DIRECTORY.rglob("*.*") if path.suffix not in (".py", ".pyc", ".typed")}
    assert data_files and data_files <= stage_files


def test_dvc_yaml_each_stage_depends_on_its_fingerprint():
    declarations = read_yaml(ROOT / "dvc.yaml", dict)["stages"]
    assert declarations.keys() == STAGES.keys()
    for name in STAGES.keys() - {"fingerprint"}:
        assert (paths.FINGERPRINTS / name).as_posix() in declarations[name].get("do", declarations[name])["deps"]
