"""Chooses the output directory of a job, and enforces the ownership rule of docs/output.md."""

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from sdt.errors import InputError
from sdt.output.transaction import (
    Files,
    Transaction,
    compute_content_digest,
    compute_file_digest,
    describe_protection,
    format_conflicts,
    is_unmodified,
    lock_directory,
    prepare_directory,
    recover_directory,
)
from sdt.serialization import format_json

MANIFEST_NAME = ".sdt-manifest.json"


@dataclass(frozen=True)
class OutputJob:
    job_id: str
    """Equal for two commands if the second repeats the first."""
    requested_directory: Path | None
    default_name: str
    """NAME in results/NAME, results/NAME-2, …, which are used if `requested_directory` is None."""
    inputs: Sequence[Path] = ()
    force: bool = False

    def get_directory(self, number: int = 1) -> Path:
        suffix = f"-{number}" if number > 1 else ""
        return self.requested_directory or Path("results", self.default_name + suffix)


@dataclass(frozen=True)
class _Manifest:
    """For each file that sdt wrote, by name: its SHA-256 and the ID of its job."""

    digests: dict[str, str] = field(default_factory=dict)
    job_ids: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, directory: Path) -> _Manifest:
        """Omit deleted files. A missing or invalid manifest is empty, so all files are the user's."""
        try:
            entries = json.loads((directory / MANIFEST_NAME).read_bytes())["files"]
            names = sorted(entries.keys() & set(os.listdir(directory)))
            return cls(*({name: entries[name][key] for name in names} for key in ("sha256", "job")))
        except FileNotFoundError, NotADirectoryError, PermissionError:
            return cls()
        except ValueError, LookupError, TypeError, AttributeError:
            return cls()

    def to_json(self) -> str:
        entries = {
            name: {"sha256": digest, "job": self.job_ids[name]} for name, digest in self.digests.items()
        }
        return format_json({"files": dict(sorted(entries.items()))})


@dataclass(frozen=True)
class _WritePlan:
    directory: Path
    manifest: _Manifest
    removed_names: list[str]
    conflicts: dict[Path, str]
    """The reason why each file needs --force."""
    protected: dict[Path, str]
    """The reason why each file cannot be replaced even with --force."""

    def check_job(self, job: OutputJob) -> bool:
        """Whether `job` can proceed. If not, raise InputError unless it can use another directory."""
        # --force applies only to the directory that the user expects, never to results/NAME-2.
        force = job.force and self.directory == job.get_directory()
        if not self.protected and (force or not self.conflicts):
            return True
        if job.requested_directory is None:
            return False
        if self.protected:
            conflicts, advice = self.protected | ({} if force else self.conflicts), "."
        else:
            conflicts, advice = self.conflicts, ", or add --force to replace the files named here."
        raise InputError(f"{format_conflicts(conflicts)} Choose another --out{advice}")


def _create_write_plan(
    directory: Path, job: OutputJob, digests: Mapping[str, str], *, is_unrecorded_rerun: bool = False
) -> _WritePlan:
    """`digests` has the SHA-256 of each file to write, or "" where the content is not known yet."""
    manifest = _Manifest.read(directory)
    conflicts: dict[Path, str] = {}
    protected: dict[Path, str] = {}

    def is_input(path: Path) -> bool:
        return path.exists() and any(source.exists() and path.samefile(source) for source in job.inputs)

    for name, digest in digests.items():
        path = directory / name
        if not os.path.lexists(path) or (digest and compute_file_digest(path) == digest):
            continue
        is_owned = is_unmodified(path, manifest.digests)
        is_rerun = is_owned and manifest.job_ids[name] == job.job_id
        if not digest and (is_rerun or is_unrecorded_rerun):
            continue  # The bytes are probably identical. The final check compares them.
        if is_input(path):
            protected[path] = "is read by this command, and the results would replace the input"
        elif reason := describe_protection(path):
            protected[path] = reason
        elif name not in manifest.digests:
            conflicts[path] = "is not recorded as written by sdt"
        elif not is_owned:
            conflicts[path] = "has been modified since sdt wrote it"
        elif not is_rerun:
            conflicts[path] = "comes from another experiment, seed, input or version"

    # Another job's remaining files would be mistaken for this job's, unless this job reads its results.
    input_job_ids = {job_id for name, job_id in manifest.job_ids.items() if is_input(directory / name)}
    removed_names = [
        name
        for name, job_id in manifest.job_ids.items()
        if name not in digests
        and job_id not in (job.job_id, *input_job_ids)
        and is_unmodified(directory / name, manifest.digests)
        and not describe_protection(directory / name)
    ]
    conflicts |= {directory / name: "comes from another job, and would be removed" for name in removed_names}
    return _WritePlan(directory, manifest, removed_names, conflicts, protected)


def _iterate_candidates(job: OutputJob) -> Iterator[Path]:
    for directory in map(job.get_directory, count(1)):
        if job.requested_directory or not directory.is_file():
            recover_directory(directory)
            yield directory


def choose_output_directory(
    job: OutputJob, file_names: Collection[str], has_same_result: Callable[[Path], bool]
) -> Path:
    """Before the job runs, return a writable directory for `file_names`, or raise InputError.

    In a directory that has no manifest but `has_same_result`, only `save_output` can detect a conflict.
    """

    def is_available(directory: Path) -> bool:
        is_rerun = not (directory / MANIFEST_NAME).exists() and has_same_result(directory)
        plan = _create_write_plan(directory, job, dict.fromkeys(file_names, ""), is_unrecorded_rerun=is_rerun)
        return plan.check_job(job)

    directory = next(filter(is_available, _iterate_candidates(job)))
    prepare_directory(directory)
    return directory


def save_output(job: OutputJob, files: Files, *, preferred_directory: Path | None = None) -> Path:
    """Write `files` and the manifest in one transaction, and return their directory."""
    if preferred_directory and _try_write(preferred_directory, job, files):
        return preferred_directory
    digests = {name: compute_content_digest(content) for name, content in files.items()}
    return next(
        directory
        for directory in _iterate_candidates(job)
        if _create_write_plan(directory, job, digests).check_job(job) and _try_write(directory, job, files)
    )


def _try_write(directory: Path, job: OutputJob, files: Files) -> bool:
    with lock_directory(directory), Transaction(directory) as transaction:
        transaction.stage_files(files)
        # Staging can take minutes, so ownership is checked after it.
        plan = _create_write_plan(directory, job, transaction.digests)
        if not plan.check_job(job):
            return False
        previous = plan.manifest
        digests = {name: value for name, value in previous.digests.items() if name not in plan.removed_names}
        manifest = _Manifest(
            digests | transaction.digests, previous.job_ids | dict.fromkeys(files, job.job_id)
        )
        transaction.stage_files({MANIFEST_NAME: manifest.to_json()})
        transaction.commit(plan.removed_names)
    return True
