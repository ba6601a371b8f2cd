"""Finds, links and copies the lessons in a directory."""

import ast
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from sdt.errors import InputError
from sdt.output.transaction import create_files

BUNDLED_DIRECTORY = Path(str(files("sdt") / "lessons"))


@dataclass(frozen=True)
class Lesson:
    """A marimo notebook. Its docstring's first line is the title, and the rest is the objective."""

    path: Path
    title: str
    objective: str

    @property
    def url_path(self) -> str:
        return f"/{quote(self.path.stem)}/"

    @property
    def names(self) -> set[str]:
        """For `3_likelihood_ratio.py`: 3, likelihood_ratio and 3_likelihood_ratio."""
        return {self.path.stem, *self.path.stem.split("_", 1)}


def list_lessons(directory: Path) -> list[Lesson]:
    """Return the notebooks in numeric order, skipping other Python files."""
    lessons = []
    # Padding puts 10 after 9.
    for path in sorted(
        directory.glob("*.py"), key=lambda path: (path.stem.split("_")[0].zfill(9), path.stem)
    ):
        if b"marimo.App(" in (source := path.read_bytes()):
            try:
                title, _, objective = (ast.get_docstring(ast.parse(source)) or path.stem).partition("\n")
            except SyntaxError as error:
                raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
            lessons.append(Lesson(path, title, " ".join(objective.split())))
    return lessons


def resolve_course(selector: str | None) -> tuple[list[Lesson], str]:
    """Return the lessons and start URL path for a lesson number or name, a notebook or a directory."""
    bundled = list_lessons(BUNDLED_DIRECTORY)
    if selector is None:
        return bundled, "/"
    for lesson in bundled:
        if selector.lower().replace("-", "_") in lesson.names:
            return bundled, lesson.url_path
    path = Path(selector).resolve()
    if path.is_dir():
        if lessons := list_lessons(path):
            return lessons, "/"
        raise InputError(
            f"the directory {selector} contains no marimo notebook. Create one with: sdt teach --copy DIR"
        )
    if path.is_file():
        lessons = list_lessons(path.parent)
        for lesson in lessons:
            if lesson.path == path:
                return lessons, lesson.url_path
        raise InputError(f"{selector} is not a marimo notebook")
    valid_names = ", ".join(lesson.path.stem.replace("_", " or ", 1) for lesson in bundled)
    raise InputError(f"{selector} is not a lesson, notebook or directory. The lessons are {valid_names}.")


def copy_lessons(directory: Path) -> None:
    contents = {lesson.path.name: lesson.path.read_bytes() for lesson in list_lessons(BUNDLED_DIRECTORY)}
    create_files(directory, contents, advice="Name another directory.")


def links(notebook: str) -> str:
    """Return Markdown links from a lesson to the contents and to its neighbours."""
    path = Path(notebook).resolve()
    lessons = list_lessons(path.parent)
    index = [lesson.path for lesson in lessons].index(path)
    previous_link = [f"[← {lesson.title}]({lesson.url_path})" for lesson in lessons[:index][-1:]]
    next_link = [f"[Next: {lesson.title} →]({lesson.url_path})" for lesson in lessons[index + 1 : index + 2]]
    return " · ".join([*previous_link, "[Contents](/)", *next_link])
