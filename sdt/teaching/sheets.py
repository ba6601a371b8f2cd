"""Writes a printable problem sheet for each student, and a separate answer key."""

import csv
from pathlib import Path

import numpy as np

from sdt.errors import InputError
from sdt.output.transaction import create_files, prepare_directory
from sdt.serialization import format_csv
from sdt.teaching.markup import get_macros
from sdt.teaching.names import build_file_stem, hash_name, normalize_name
from sdt.teaching.problems import create_problem_set

MAX_STUDENT_COUNT = 5000
_MAX_FILE_BYTES = 2_000_000


def _validate_student_count(count: int) -> None:
    if not 1 <= count <= MAX_STUDENT_COUNT:
        raise InputError(f"a class may have from 1 to {MAX_STUDENT_COUNT:,} students, not {count:,}")


def create_numbered_names(count: int) -> list[str]:
    _validate_student_count(count)
    return [f"Student {number}" for number in range(1, count + 1)]


def read_names(path: Path) -> list[str]:
    """Read one name from each line. The CSV cells of a line are joined."""
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f"{path} is too large for a list of names: the limit is {_MAX_FILE_BYTES:,} bytes")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 text, or as CSV UTF-8.") from None
    names: dict[str, str] = {}
    for number, line in enumerate(lines, start=1):
        try:
            if cells := [cell.strip() for cell in next(csv.reader([line])) if cell.strip()]:
                name = normalize_name(", ".join(cells))
                if hash_name(name) in names:
                    raise InputError(f"{name} is listed twice. Add an initial or a number to one of them.")
                names[hash_name(name)] = name
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    _validate_student_count(len(names))
    return list(names.values())


def write_sheets(names: list[str], seed: int, output_directory: Path) -> None:
    """Each sheet depends only on `seed` and its name, so adding a name changes no other sheet."""
    prepare_directory(output_directory)
    if any(output_directory.iterdir()):
        raise InputError(
            f"{output_directory} is not empty, and may contain the key to distributed sheets. "
            "Choose another --out."
        )
    problem_sets = {
        name: create_problem_set(np.random.default_rng([int(hash_name(name), 16), seed])) for name in names
    }
    key = [
        {"student": name, "seed": seed, "problem": number}
        | {"answer": problem.answer, "within": problem.tolerance, "question": problem.question}
        for name, problems in problem_sets.items()
        for number, problem in enumerate(problems, start=1)
    ]
    pages = get_macros("pages")
    files = {
        f"sheets/{build_file_stem(name)}.html": pages.render_sheet(name, problems)
        for name, problems in problem_sets.items()
    }
    files |= {"key.html": pages.render_answer_key(seed, problem_sets), "key.csv": format_csv(key)}
    create_files(output_directory, files)
