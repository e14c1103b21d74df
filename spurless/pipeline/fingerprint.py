"""Stage `fingerprint`: one hash per stage, over the source files in its import closure. That stage depends on it."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from spurless.config import paths
from spurless.config.repair_methods import EXTRA_EXAMPLES, REPAIR_METHODS
from spurless.config.settings import Settings
from spurless.files import write_text
from spurless.pipeline.stages import STAGES
from spurless.pipeline.store import ArtifactStore
from spurless.seeding import compute_content_hash, compute_hash
from spurless.tasks.registry import TASKS

PACKAGE_DIRECTORY = Path(__file__).parent.parent
# These affect no result. The root package also imports the whole public API, lazily.
IGNORED_MODULES = frozenset({"spurless", "spurless.execution.console"})


def run_stage(settings: Settings, store: ArtifactStore) -> None:
    """Write one file per stage to `store`, for the task of `settings`."""
    for name, fingerprint in compute_fingerprints(settings.task.kind).items():
        write_text(store / paths.FINGERPRINTS / name, f"{fingerprint}\n")


def compute_fingerprints(task_kind: str, package_directory: Path = PACKAGE_DIRECTORY) -> dict[str, str]:
    """Return each stage's fingerprint for the task `task_kind`, from the source files in `package_directory`."""
    stage_files = find_stage_files(task_kind, package_directory)
    hashes = {
        path: (path.relative_to(package_directory).as_posix(), compute_content_hash(path.read_bytes()))
        for path in set[Path]().union(*stage_files.values())
    }
    return {name: compute_hash(sorted(hashes[path] for path in files)) for name, files in stage_files.items()}


def find_stage_files(task_kind: str, package_directory: Path = PACKAGE_DIRECTORY) -> dict[str, set[Path]]:
    """Return the modules and data files in `package_directory` that each stage uses for the task `task_kind`."""
    module_paths: dict[str, Path] = {}
    for path in package_directory.rglob("*.py"):
        module = ".".join(("spurless", *path.relative_to(package_directory).with_suffix("").parts))
        module_paths[module.removesuffix(".__init__")] = path
    task, parse_module, stage_files = TASKS[task_kind], cache(_parse_module), dict[str, set[Path]]()
    for name, stage in STAGES.items():
        pending = {stage.module, *(f"{task.package}.{module}" for module in stage.task_modules)}
        if name == "perturb":
            pending |= {
                f"spurless.repair.{REPAIR_METHODS[method].module}" for method in (*task.repair_methods, EXTRA_EXAMPLES)
            }
        visited = set(IGNORED_MODULES)
        while pending:
            visited.add(module := pending.pop())
            files, imports = parse_module(module, module_paths[module])
            stage_files.setdefault(name, set()).update(files)
            pending |= (imports & module_paths.keys()) - visited
    return stage_files


def _parse_module(module: str, path: Path) -> tuple[list[Path], set[str]]:
    """Return the files of `module` and the names that it imports, including its parent package.

    Its files are `path`, the YAML file with the same stem, and those in `templates` if it names that directory.
    """
    source, parent = path.read_text("utf-8"), module.rpartition(".")[0]
    templates = path.with_name("templates").rglob("*") if '"templates"' in source else ()
    files = [file for file in (path, path.with_suffix(".yaml"), *templates) if file.is_file()]
    return files, {parent, *_find_imports(ast.parse(source).body, module if path.stem == "__init__" else parent)}


def _find_imports(nodes: Iterable[ast.AST], package: str) -> Iterator[str]:
    """Yield each dotted name that is imported at run time. `from a import b` yields both `a` and `a.b`."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING"):
            yield from _find_imports(node.orelse, package)
        elif not isinstance(node, ast.expr):
            yield from _find_imports(ast.iter_child_nodes(node), package)
