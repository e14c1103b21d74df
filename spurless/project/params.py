"""Editing of params.yaml that preserves the user's values and comments, and the presets."""

import io
from collections.abc import Iterator, Mapping, MutableMapping
from datetime import date
from functools import reduce
from operator import getitem, or_
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.representer import SafeRepresenter

from spurless.config import paths
from spurless.config.schema import SCRATCH
from spurless.config.settings import Settings
from spurless.errors import SpurlessError
from spurless.files import read_yaml, validate_config, write_text
from spurless.project import template
from spurless.project.defaults import get_default_values, render_default_params

_PRESET_DIRECTORY = template.ROOT / "presets"


class ParamsFile:
    """The params.yaml in `directory` or, without one, the defaults. Nothing is written before `save_file`."""

    def __init__(self, directory: Path | None = None) -> None:
        self.directory = directory or Path()
        self.path = self.directory / paths.PARAMS
        self.is_new = directory is None or not self.path.exists()
        self._yaml = YAML()
        self._yaml.preserve_quotes = True
        self._yaml.width = 4096
        self._yaml.representer.add_representer(type(None), SafeRepresenter.represent_none)  # Writes `null`.
        if not self.is_new:
            read_yaml(self.path, dict[str, Any])  # Raises SpurlessError unless the file is a valid YAML mapping.
        self.document: Any = self._yaml.load(render_default_params() if self.is_new else self.path) or {}
        _upgrade_max_tokens(self.document)
        _add_missing_keys(self.document, get_default_values())

    def update_values(self, changes: Mapping[str, Any]) -> None:
        """Set each dotted key in `changes`. A section that is replaced gets the defaults for its omitted keys."""
        for key, value in changes.items():
            *parents, leaf = key.removeprefix("+").split(".")
            section = self.document
            for parent in parents:
                section = section.setdefault(parent, {})
                if not isinstance(section, MutableMapping):
                    raise SpurlessError(f"Cannot set {key}: {parent} is not a mapping.")
            section[leaf] = _normalize_value(value)
        _add_missing_keys(self.document, get_default_values())

    def apply_preset(self, name: str) -> dict[str, Any]:
        """Apply the preset `name` and return its changes. A classification preset first resets the keys of `math`."""
        changes = read_preset(name)
        if self.document["task"]["kind"] == "math" and changes.get("task", {}).get("kind") == "classification":
            defaults = get_default_values()
            changes = {key: reduce(getitem, key.split("."), defaults) for key in read_preset("math")} | changes
        self.update_values(changes)
        return changes

    def to_settings(self) -> Settings:
        """Return the validated settings, with the paths of existing files and directories made absolute."""
        validate_config(self.document, Settings, paths.PARAMS)
        values = _normalize_value(self.document)
        for section, key in _find_path_settings(values):
            if (path := self.directory / section[key]).exists():
                section[key] = str(path.absolute())
        return validate_config(values, Settings, paths.PARAMS)

    def normalize_paths(self) -> None:
        """Rewrite paths that are relative to the working directory: relative to the project, or else absolute."""
        validate_config(self.document, Settings, paths.PARAMS)
        for section, key in _find_path_settings(self.document):
            path = Path(section[key])
            if path.is_absolute() or (path.exists() and not (self.directory / path).exists()):
                path, directory = path.resolve(), self.directory.resolve()
                section[key] = (path.relative_to(directory) if path.is_relative_to(directory) else path).as_posix()

    def save_file(self) -> None:
        """Write the document to `path` atomically."""
        if isinstance(cutoff := self.document["data"]["cutoff"], date):
            self.update_values({"data.cutoff": cutoff})
        self._yaml.dump(self.document, stream := io.StringIO())
        write_text(self.path, stream.getvalue())


def list_preset_names() -> list[str]:
    """Return the names of the bundled presets, sorted."""
    return sorted(path.stem for path in _PRESET_DIRECTORY.glob("*.yaml"))


def read_preset(name: str) -> dict[str, Any]:
    """Return the values of the preset `name` by dotted key, merged over those of the presets that it extends."""
    if name.lower() not in list_preset_names():
        raise SpurlessError(f"There is no preset {name!r}. Choose from {', '.join(list_preset_names())}.")
    changes = read_yaml(_PRESET_DIRECTORY / f"{name.lower()}.yaml", dict[str, Any])
    return reduce(or_, [*map(read_preset, changes.pop("extends", [])), changes])


def parse_assignment(assignment: str) -> tuple[str, Any]:
    """Split `assignment`, of the form `KEY=VALUE`, and parse the value as YAML."""
    key, separator, value = assignment.partition("=")
    if not (key.strip() and separator):
        raise SpurlessError(f"--set {assignment!r}: write it as KEY=VALUE, such as train.max_tokens=128.")
    try:
        return key.strip(), YAML(typ="safe", pure=True).load(value)
    except YAMLError as error:
        raise SpurlessError(f"--set {key}: the value is not YAML; put it in quotation marks. {error}") from error


def _upgrade_max_tokens(document: Any) -> None:
    """Reset the former default of 256 in a project that predates the `device` key, so that no limit changes."""
    train = document.get("train")
    if "device" not in document and isinstance(train, Mapping) and train.get("max_tokens") == 256:
        document["train"]["max_tokens"] = None


def _add_missing_keys(section: Any, defaults: Any) -> None:
    for key, default in defaults.items():
        if key not in section:
            section[key] = default
        # The user names the members, so a missing one was removed on purpose.
        elif key != "ensemble" and isinstance(default, Mapping) and isinstance(section[key], Mapping):
            _add_missing_keys(section[key], default)


def _find_path_settings(values: Any) -> Iterator[tuple[Any, str]]:
    """Yield the section and key of each setting that may hold a local path."""
    yield values["data"], "source"
    yield from ((values["tests"], name) for name in values["tests"])
    yield from ((values["repair"], key) for key in ["extra_examples"] if values["repair"][key])
    yield from ((values["judge"], key) for key in values["judge"] if key.endswith("_model"))
    yield from ((values[name], "model") for name in ("language_model", "autocad") if not values[name].get("url"))
    yield from ((values["quality"], key) for key in ["perplexity_model"] if values["quality"][key])
    yield from ((member, "model") for member in values["ensemble"].values() if member["model"] != SCRATCH)


def _normalize_value(value: Any) -> Any:
    """Convert dates, paths and mapping keys to strings, since DVC accepts no other type for them."""
    if isinstance(value, Mapping):
        return {str(key): _normalize_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_normalize_value, value))
    return str(value) if isinstance(value, date | Path) else value
