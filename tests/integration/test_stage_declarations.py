"""dvc.yaml declares every file and setting that a stage reads. Otherwise DVC would keep stale outputs."""

import shutil
from contextlib import chdir
from functools import partial

import pytest

from spurless.config import paths
from spurless.config.schema import SettingsSection
from spurless.config.settings import load_settings
from spurless.files import copy_atomically
from spurless.pipeline import train
from spurless.pipeline.stages import STAGES
from spurless.pipeline.store import ArtifactStore
from spurless.project.stage_state import read_declaration
from tests.support.rows import make_reviews, write_rows
from tests.support.workspace import create_feature_workspace

UNTRACKED_KEYS = ("batch_tokens", "device", "endpoint", "execution")


def record_setting_reads(settings, function):
    """Call `function`, and return the dotted keys of the values of `settings` that it reads."""
    sections = {id(value): f"{name}." for name, value in settings if isinstance(value, SettingsSection)}
    prefixes, keys = sections | {id(settings): ""}, set()

    def get_attribute(section, name):
        value = object.__getattribute__(section, name)
        if id(section) in prefixes and name in type(section).model_fields and id(value) not in sections:
            keys.add(prefixes[id(section)] + name)
        return value

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SettingsSection, "__getattribute__", get_attribute, raising=False)
        function()
    return keys


def test_stages_read_only_declared_files_and_settings(tiny_params, chat_server, tmp_path, monkeypatch):
    """Each stage runs in a directory that holds only its dependencies, so it fails if it reads another file."""
    monkeypatch.setattr(train, "check_before_training", lambda *_: None)  # It affects no output.
    changes = {"repair.methods": ["coba+reweight"], "language_model.url": chat_server.url, "repair.more_seeds": [1]}
    changes |= {"repair.extra_examples": "extra.csv", "tests.other": "other.csv", "repair.strengths": [0.5]}
    project = create_feature_workspace(tmp_path, tiny_params | changes)
    for seed, file_name in enumerate(("extra.csv", "other.csv"), start=1):
        write_rows(project.directory / file_name, make_reviews(20, seed))
    undeclared_keys = {}
    with chdir(project.directory):
        settings = load_settings(paths.PARAMS)
        for name, stage in STAGES.items():
            [arguments], store = stage.list_arguments(settings), ArtifactStore(tmp_path / name)
            declaration = read_declaration(settings, [name, *arguments])
            for path in declaration.dependencies:
                copy_atomically(path, store / path)
            (store / paths.NEW_ROWS).mkdir(parents=True, exist_ok=True)  # `evaluate` prunes it without reading it.
            with chdir(store.directory):
                keys = record_setting_reads(settings, partial(stage.load_function(), settings, store, *arguments))
            shutil.copytree(store.directory, project.directory, dirs_exist_ok=True)
            tracked = {*declaration.params, *UNTRACKED_KEYS}
            if f"ensemble.{settings.repair.member}" in tracked:
                tracked |= {"ensemble", "repair.member"}  # They select that key.
            if paths.MEMBERS / settings.repair.member in declaration.dependencies:
                tracked.add("repair.member")  # It is part of that dependency's path.
            if name == "ingest_test":
                tracked.add("tests")  # Its one entry is a dependency.
            assert keys
            undeclared_keys[name] = {key for key in keys if tracked.isdisjoint({key, key.partition(".")[0]})}
    assert {name: keys for name, keys in undeclared_keys.items() if keys} == {}
