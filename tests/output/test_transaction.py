"""Fault injection into the writer: after any failure, the directory has all old or all new files."""

import errno
import os
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from sdt.errors import InputError
from sdt.output.directory import MANIFEST_NAME, OutputJob, save_output
from sdt.output.transaction import create_files, recover_directory

OLD_FILES = {"result.json": "old", "points.csv": "old", "same.csv": "same", "figure.svg": "old"}
NEW_FILES = {"result.json": "new", "points.csv": "new", "same.csv": "same"} | {
    "trials.csv": lambda path: path.write_text("new")
}
FILE_EVENTS = {
    "open",
    "os.rename",
    "os.remove",
    "os.mkdir",
    "os.rmdir",
    "os.chmod",
    "os.listdir",
    "os.scandir",
}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or modes")

callbacks = []
sys.addaudithook(lambda event, _: callbacks and event in FILE_EVENTS and callbacks[-1]())


@contextmanager
def intercept_file_operations(callback):
    callbacks.append(callback)
    try:
        yield
    finally:
        callbacks.pop()


def read_tree(directory):
    return {
        path.relative_to(directory).as_posix(): path.is_file() and path.read_bytes()
        for path in directory.rglob("*")
    }


def save_old_files(directory):
    save_output(OutputJob("old", directory, ""), OLD_FILES)
    (directory / "notes.txt").write_text("user")
    return read_tree(directory)


def save_new_files(directory):
    save_output(OutputJob("new", directory, "", force=True), NEW_FILES)


def create_nested_files(directory):
    create_files(directory, {"sheets/a.html": "a", "sheets/b.html": "b", "key.csv": "key"})


@pytest.mark.parametrize("write", [save_new_files, create_nested_files])
@pytest.mark.parametrize("error", [OSError(errno.EIO, "Input/output error"), KeyboardInterrupt()], ids=repr)
def test_a_failure_in_each_file_operation_leaves_all_old_or_all_new_files(tmp_path, write, error):
    old_tree = save_old_files(tmp_path / "expected")
    write(tmp_path / "expected")
    new_tree, rollback_count = read_tree(tmp_path / "expected"), 0
    for failure_index in count():
        directory, indices = tmp_path / str(failure_index), count()
        save_old_files(directory)

        def inject_failure(indices=indices, failure_index=failure_index):
            if next(indices) == failure_index:
                raise error

        try:
            with intercept_file_operations(inject_failure):
                write(directory)
        except InputError, OSError:
            expected_trees = [old_tree]
            rollback_count += 1
        except KeyboardInterrupt:
            expected_trees = [old_tree, new_tree]
            rollback_count += 1
        else:
            expected_trees = [new_tree]
        visible_files = {name: data for name, data in read_tree(directory).items() if name[0] != "."}
        recover_directory(directory)
        tree = read_tree(directory)
        assert visible_files == {name: data for name, data in tree.items() if name[0] != "."}
        if write is save_new_files and expected_trees == [new_tree] and "figure.svg" in tree:
            # A file that could not be read is not known to be unchanged, so it is not removed.
            expected_trees = [new_tree | {name: tree[name] for name in ("figure.svg", MANIFEST_NAME)}]
        assert tree in expected_trees, failure_index
        if next(indices) <= failure_index:
            break
    assert rollback_count > 15


@pytest.mark.parametrize("write", [save_new_files, create_nested_files])
def test_a_kill_before_each_file_operation_is_recovered(tmp_path, write):
    directory, snapshots = tmp_path / "out", []
    old_tree = save_old_files(directory)

    def take_snapshot():
        with intercept_file_operations(lambda: None):
            snapshots.append(shutil.copytree(directory, tmp_path / str(len(snapshots))))

    with intercept_file_operations(take_snapshot):
        write(directory)
    trees = []
    for snapshot in snapshots:
        recover_directory(snapshot)
        trees.append(read_tree(snapshot))
    commit_index = trees.index(read_tree(directory))
    assert commit_index > 15
    assert trees == [old_tree] * commit_index + [read_tree(directory)] * (len(trees) - commit_index)


def test_recovery_keeps_a_file_that_the_user_wrote_after_the_kill(tmp_path, monkeypatch):
    directory, replace = tmp_path / "out", os.replace
    old_tree = save_old_files(directory)

    def replace_and_snapshot(source, target):
        replace(source, target)
        if target == directory / "points.csv":
            shutil.copytree(directory, tmp_path / "killed")

    monkeypatch.setattr(os, "replace", replace_and_snapshot)
    save_new_files(directory)
    (tmp_path / "killed" / "points.csv").write_text("edited")
    recover_directory(tmp_path / "killed")
    assert read_tree(tmp_path / "killed") == old_tree | {"points.csv": b"edited", "points.kept-1.csv": b"old"}


@pytest.mark.parametrize("name", ["result.json", "points.csv", "figure.svg"])
def test_a_file_that_windows_has_locked_is_named_and_nothing_changes(tmp_path, monkeypatch, name):
    old_tree, replace = save_old_files(tmp_path), os.replace

    def replace_unless_locked(source, target):
        if tmp_path / name in (source, target):
            raise PermissionError(errno.EACCES, "Access is denied", str(source))
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_locked)
    with pytest.raises(InputError, match="another program") as raised:
        save_new_files(tmp_path)
    assert str(tmp_path / name) in str(raised.value) and "staging" not in str(raised.value)
    assert read_tree(tmp_path) == old_tree
    assert save_old_files(tmp_path) == old_tree, "an unchanged rerun replaces nothing"


@posix_only
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_during_staging_leaves_no_staging_directory(tmp_path, signal_name):
    old_tree = save_old_files(tmp_path)
    script = f"""
import pathlib, signal
from sdt.output.directory import OutputJob, save_output
signal.signal(signal.SIGHUP, signal.SIG_DFL)
files = {{"points.csv": "new", "trials.csv": lambda path: signal.raise_signal(signal.{signal_name})}}
save_output(OutputJob("new", pathlib.Path(), "", force=True), files)
"""
    status = subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode
    if signal_name == "SIGKILL":
        assert (tmp_path / ".sdt-staging").is_dir()
        save_old_files(tmp_path)
    else:
        assert status == 128 + getattr(signal, signal_name)
    assert read_tree(tmp_path) == old_tree


@posix_only
def test_new_files_inherit_permissions_and_replaced_files_keep_their_mode(tmp_path):
    save_old_files(tmp_path)
    (tmp_path / "reference").mkdir()
    (tmp_path / "points.csv").chmod(0o600)
    staging_modes = []

    def write_trials(path):
        staging_modes.extend(parent.stat().st_mode for parent in path.parents[:2])
        path.touch()

    save_output(OutputJob("old", tmp_path, ""), NEW_FILES | {"trials.csv": write_trials})
    assert staging_modes == [(tmp_path / "reference").stat().st_mode] * 2
    assert (tmp_path / "trials.csv").stat().st_mode == (tmp_path / "notes.txt").stat().st_mode
    assert stat.S_IMODE((tmp_path / "points.csv").stat().st_mode) == 0o600


def test_concurrent_jobs_get_separate_directories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save_job(job_id):
        return save_output(OutputJob(job_id, None, "name"), {"a.csv": job_id, "b.csv": job_id})

    with ThreadPoolExecutor(4) as executor:
        directories = list(executor.map(save_job, "1234"))
    assert [(path / name).read_text() for path in directories for name in ("a.csv", "b.csv")] == [*"11223344"]
    assert len(list(Path("results").glob("*/*"))) == 4 * 3


def test_create_files_names_every_existing_file(tmp_path):
    old_tree = save_old_files(tmp_path)
    with pytest.raises(InputError, match=r"notes\.txt exists already; .*points\.csv exists already"):
        create_files(tmp_path, {"new.txt": "", "notes.txt": "", "points.csv": ""})
    assert read_tree(tmp_path) == old_tree
