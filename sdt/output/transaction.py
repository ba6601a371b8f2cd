"""The one writer of output files. A transaction changes all of its files or none.

New files are written to a staging directory. The commit saves a journal, moves the old files into the
staging directory, moves the new ones into place, and deletes the journal. While the journal exists,
this process or the next can roll the commit back.
"""

import hashlib
import json
import os
import shutil
import signal
import stat
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path, PurePath

from filelock import FileLock

from sdt.errors import InputError
from sdt.serialization import escape_surrogates

type Content = str | bytes | Callable[[Path], None]
"""The content of a file or, for one too large for memory, a function that writes it to a path."""
type Files = Mapping[str, Content]

_LOCK_NAME = ".sdt-lock"
_STAGING_NAME = ".sdt-staging"
_JOURNAL_NAME = "journal.json"
_TERMINATION_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


def _encode_content(content: str | bytes) -> bytes:
    return escape_surrogates(content).encode() if isinstance(content, str) else content


def compute_content_digest(content: Content) -> str:
    """Return the SHA-256 of `content`, or "" for a function, whose output is not known yet."""
    return "" if callable(content) else hashlib.sha256(_encode_content(content)).hexdigest()


def compute_file_digest(path: Path) -> str | None:
    """Return the SHA-256 of `path`, or None unless it is a readable regular file."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def is_unmodified(path: Path, digests: Mapping[str, str]) -> bool:
    """Whether `path` still has the digest that `digests` records for its name."""
    return path.name in digests and not path.is_symlink() and compute_file_digest(path) == digests[path.name]


def describe_protection(path: Path) -> str | None:
    """Return the reason why `path` must not be replaced or removed, even with --force, if there is one."""
    if not path.exists():
        return None
    if not path.is_file():
        return "is not a regular file"
    if not path.stat().st_mode & stat.S_IWUSR:
        return "is read-only"
    try:
        path.open("r+b").close()
    except PermissionError:
        return "is open in another program, or is not writable"
    return None


def format_conflicts(conflicts: Mapping[Path, str]) -> str:
    """Format a sentence that names every path with its reason."""
    return "; ".join(f"{path} {reason}" for path, reason in conflicts.items()) + "."


def find_backup_path(path: Path) -> Path:
    candidates = (path.with_suffix(f".kept-{number}{path.suffix}") for number in count(1))
    return next(candidate for candidate in candidates if not os.path.lexists(candidate))


@contextmanager
def _translate_os_error(action: str) -> Iterator[None]:
    """Report an OSError in terms of the user's path, not the staging path."""
    try:
        yield
    except OSError as error:
        hint = ". If another program has it open, close it there." * isinstance(error, PermissionError)
        raise InputError(f"cannot {action}: {error.strerror or error}{hint}") from error


def _create_directory(directory: Path) -> None:
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        raise InputError(f"cannot write to the directory {directory}: {error.strerror}") from None


def prepare_directory(directory: Path) -> None:
    """Create `directory` and verify that it is writable, so that a long job cannot fail at its last step."""
    _create_directory(directory)
    recover_directory(directory)


def recover_directory(directory: Path) -> None:
    """Wait for a running transaction in `directory`, or roll back one whose process was killed."""
    if any(os.path.lexists(directory / name) for name in (_LOCK_NAME, _STAGING_NAME)):
        with lock_directory(directory):
            pass


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """Raise SystemExit on SIGTERM and SIGHUP, whose default action would skip every `finally` block."""

    def raise_exit(number: int, _frame: object) -> None:
        raise SystemExit(128 + number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [n for n in _TERMINATION_SIGNALS if is_main_thread and signal.getsignal(n) == signal.SIG_DFL]
    try:
        for number in numbers:
            signal.signal(number, raise_exit)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Exclude other threads and processes from writing to `directory`. The lock is not reentrant."""
    _create_directory(directory)
    with _exit_on_termination(), FileLock(directory / _LOCK_NAME):
        try:
            _roll_back(directory)
            yield
        finally:
            # POSIX: unlink while locked, so that waiters retry. Windows: filelock unlinks on release.
            with suppress(OSError):
                (directory / _LOCK_NAME).unlink()


class Transaction:
    """Stages files for one locked directory. Leaving its `with` block before `commit` changes nothing."""

    def __init__(self, directory: Path) -> None:
        self.directory, self._staging = directory, directory / _STAGING_NAME
        self.digests: dict[str, str] = {}
        """The SHA-256 of each staged file, by name."""

    def __enter__(self) -> Transaction:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_details: object) -> None:
        if exception_type is None:
            shutil.rmtree(self._staging, ignore_errors=True)
        else:
            _roll_back(self.directory)

    def stage_files(self, files: Files) -> None:
        for name, content in files.items():
            path = self._staging / "new" / name
            with _translate_os_error(f"write {self.directory / name}"):
                # Unlike mkdtemp, mkdir lets the files inherit the output directory's group and ACL.
                path.parent.mkdir(parents=True, exist_ok=True)
                if callable(content):
                    content(path)
                    with path.open("rb") as file:
                        self.digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
                else:
                    path.write_bytes(_encode_content(content))
                    self.digests[name] = compute_content_digest(content)

    def commit(self, removed_names: Collection[str] = ()) -> None:
        """Install the staged files that differ from the existing ones, and remove `removed_names`."""
        changed = {
            name: digest
            for name, digest in self.digests.items()
            if compute_file_digest(self.directory / name) != digest
        }
        paths = [self.directory / name for name in (*changed, *removed_names)]
        if protected := {path: reason for path in paths if (reason := describe_protection(path))}:
            raise InputError(f"{format_conflicts(protected)} No file was changed.")
        if len(changed) == 1 and not removed_names:
            # One rename is atomic, so readers never find the file missing.
            self._install_file(*changed)
        elif paths:
            self._install_with_journal(changed, removed_names)

    def _install_with_journal(self, digests: Mapping[str, str], removed_names: Collection[str]) -> None:
        journal, draft = self._staging / _JOURNAL_NAME, self._staging / "journal.draft"
        with _translate_os_error(f"write to {self.directory}"):
            draft.write_text(json.dumps(dict.fromkeys(removed_names) | dict(digests)), encoding="ascii")
            _flush_file(draft)
            os.replace(draft, journal)
        # JSON goes out first and comes in last, so it never describes a mixture of old and new files.
        names = sorted(digests, key=lambda name: name.endswith(".json"))
        for name in (*reversed(names), *removed_names):
            if os.path.lexists(self.directory / name):
                with _translate_os_error(f"replace {self.directory / name}"):
                    _move_file(self.directory / name, self._staging / "old" / name)
        for name in names:
            self._install_file(name)
        with _translate_os_error(f"write to {self.directory}"):
            journal.unlink()

    def _install_file(self, name: str) -> None:
        source, target = self._staging / "new" / name, self.directory / name
        with _translate_os_error(f"write {target}"):
            for previous in (target, self._staging / "old" / name):
                if previous.is_file():
                    _flush_file(source)
                    with suppress(PermissionError):  # Some file systems have no modes.
                        shutil.copymode(previous, source)
            _move_file(source, target)


def _flush_file(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _move_file(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(source, target)


def _roll_back(directory: Path) -> None:
    """Undo an incomplete commit, if there is one, and delete the staging directory. It is idempotent."""
    staging = directory / _STAGING_NAME
    journal = staging / _JOURNAL_NAME
    with _translate_os_error(f"restore the previous files from {staging}"):
        try:
            digests = json.loads(journal.read_bytes())
        except FileNotFoundError:
            pass
        else:
            for name, digest in digests.items():
                if not PurePath(name).anchor and ".." not in PurePath(name).parts:
                    _restore_file(directory, name, digest)
            journal.unlink()
    shutil.rmtree(staging, ignore_errors=True)


def _restore_file(directory: Path, name: str, new_digest: str | None) -> None:
    target = directory / name
    old, new = (directory / _STAGING_NAME / version / name for version in ("old", "new"))
    if new_digest and not new.exists() and compute_file_digest(target) == new_digest:
        os.replace(target, new)
    if os.path.lexists(old):
        # A target that still exists was written by the user after the process was killed.
        os.replace(old, find_backup_path(target) if os.path.lexists(target) else target)
    elif target.parent != directory:
        with suppress(OSError):
            target.parent.rmdir()


def replace_files(directory: Path, files: Files) -> None:
    """Write `files` in one transaction. The caller holds `lock_directory`, and has checked ownership."""
    with Transaction(directory) as transaction:
        transaction.stage_files(files)
        transaction.commit()


def create_files(directory: Path, files: Files, *, advice: str = "Choose another --out.") -> None:
    """Write `files` in one transaction, unless any exists. `advice` ends the error message."""
    with lock_directory(directory):
        if existing := [directory / name for name in files if os.path.lexists(directory / name)]:
            raise InputError(f"{format_conflicts(dict.fromkeys(existing, 'exists already'))} {advice}")
        replace_files(directory, files)
