"""`sdt teach` and `sdt problems`"""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated
lazy import secrets
lazy import webbrowser
lazy from threading import Thread

import typer

from sdt.errors import InputError, quote_argument
from sdt.teaching import OUTPUT_DIRECTORY_VARIABLE
lazy from sdt.teaching.course import copy_lessons, resolve_course
lazy from sdt.teaching.server import serve_course
lazy from sdt.teaching.sheets import create_numbered_names, read_names, write_sheets


def register_commands(app: typer.Typer) -> None:
    app.command("teach")(start_course)
    app.command("problems", short_help="Write a problem set for each student, and an answer key.")(
        write_problem_sheets
    )


def start_course(
    lesson: Annotated[
        str | None,
        typer.Argument(
            help="A lesson's number or name, or your own notebook or directory. By default, the contents."
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="By default, a free one.", show_default=False),
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the operator task saves its trials.")
    ] = Path("results", "operator"),
    copy: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy the lessons here to edit, and serve nothing.")
    ] = None,
) -> None:
    """Open a short course in the browser."""
    if copy is not None:
        if lesson is not None:
            raise InputError("--copy takes the whole course, so name no lesson with it")
        copy_lessons(copy)
        print(
            f"Copied the lessons to {copy}. Edit them, and then: "
            f"sdt teach {quote_argument(str(copy.resolve()))}"
        )
        return

    lessons, start_path = resolve_course(lesson)
    if missing := [name for name in ("marimo", "anywidget") if find_spec(name) is None]:
        raise InputError(
            f"the course needs {' and '.join(missing)}. "
            'In the directory of sdt\'s source, install the teach extra: pip install ".[teach]"'
        )

    def announce_url(url: str) -> None:
        print(
            f"The course is at {url}\nThe operator task saves to {out}. Ctrl+C stops the course.",
            flush=True,
        )
        if not no_browser:
            Thread(target=webbrowser.open, args=[url], daemon=True).start()

    os.environ[OUTPUT_DIRECTORY_VARIABLE] = str(out.resolve())
    serve_course(lessons, start_path, port, announce_url)
    # An ordinary exit would wait for marimo's threads, which never end. Every trial is on disk already.
    os._exit(0)


def write_problem_sheets(
    names: Annotated[
        Path | None, typer.Argument(metavar="[NAMES]", help="A text file with one student's name a line.")
    ] = None,
    students: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Instead of NAMES: this many numbered sheets.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="By default, one is drawn and noted in the key.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty directory.")] = Path("problems"),
) -> None:
    """Write a different problem set for each student, and an answer key."""
    if names is not None and students is None:
        student_names = read_names(names)
    elif students is not None and names is None:
        student_names = create_numbered_names(students)
    else:
        raise InputError("give either a file of names or --students N")
    seed = secrets.randbelow(10**9) if seed is None else seed
    write_sheets(student_names, seed, out)
    print(f"Wrote a sheet for each student ({len(student_names):,}) to {out / 'sheets'}, with seed {seed}.")
    print(f"Keep {out / 'key.html'} and {out / 'key.csv'} to yourself.")
