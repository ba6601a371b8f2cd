"""The output directory of `sdt figures`, whose manifest is figures.json."""

import json
import os
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib as mpl

from sdt.errors import InputError
from sdt.gallery.figure_spec import FigureSpec
from sdt.gallery.page import PAGE, render_gallery_page
from sdt.gallery.plotted_data import PlottedData
from sdt.gallery.sources import resolve_recorded_arguments
from sdt.output.transaction import (
    compute_content_digest,
    compute_file_digest,
    describe_protection,
    find_backup_path,
    format_conflicts,
    is_unmodified,
    lock_directory,
    prepare_directory,
    replace_files,
)
from sdt.plots.export import export_figure
from sdt.plots.style import paper_style
from sdt.serialization import format_json
from sdt.simulation.cluster import get_library_versions

MANIFEST_NAME = "figures.json"
_MAX_DIFFERENCE_COUNT = 5
_UNRECORDED = "was not made by sdt figures"

Progress = Callable[[float], None]


@dataclass(frozen=True)
class FigureManifest:
    figures: dict[str, dict[str, Any]]
    """By name: the title, caption and arguments, and the versions that made it."""
    files: dict[str, str]
    """The SHA-256 of each file as it was written."""

    @classmethod
    def read(cls, directory: Path) -> FigureManifest:
        path = directory / MANIFEST_NAME
        if not path.exists():
            return cls({}, {})
        try:
            manifest = cls(**json.loads(path.read_text(encoding="utf-8-sig")))
            render_gallery_page(manifest.figures, manifest.files.keys(), directory)
        except ValueError, TypeError, LookupError, AttributeError:
            raise InputError(
                f"{path} is not a record of sdt's figures. Move it, or choose another --out."
            ) from None
        return manifest

    @classmethod
    def read_existing(cls, directory: Path) -> FigureManifest:
        """Read the manifest, omitting the files and figures that have since been deleted."""
        manifest = cls.read(directory)
        files = {name: digest for name, digest in manifest.files.items() if (directory / name).exists()}
        stems = {Path(name).stem for name in files}
        return cls({name: entry for name, entry in manifest.figures.items() if name in stems}, files)


def get_versions() -> dict[str, str]:
    return get_library_versions() | {"matplotlib": mpl.__version__, "python": platform.python_version()}


def write_figures(
    specs: Sequence[FigureSpec], directory: Path, *, svg: bool, progress: Progress
) -> list[str]:
    """Write the figures, their CSV files and the page in one transaction. Return notes for the user."""
    prepare_directory(directory)
    manifest = FigureManifest.read_existing(directory)
    formats = {spec.name: _list_formats(spec, manifest, svg=svg) for spec in specs}
    # A possible conflict depends on the rendered bytes, so those figures are drawn and checked first.
    suspect_specs = [
        spec
        for spec in specs
        if any(
            _may_conflict(directory / f"{spec.name}.{suffix}", manifest)
            for suffix in ("csv", *formats[spec.name])
        )
    ]
    contents: dict[str, bytes] = {}
    for index, spec in enumerate([*suspect_specs, *(spec for spec in specs if spec not in suspect_specs)]):
        if index == len(suspect_specs):
            _check_conflicts(directory, contents, manifest)
        progress(index / len(specs))
        contents |= _render_files(spec, formats[spec.name])

    with lock_directory(directory):
        # Another command may have added figures since the first read.
        manifest = FigureManifest.read_existing(directory)
        _check_conflicts(directory, contents, manifest)
        figures = manifest.figures | {spec.name: _build_entry(spec) for spec in specs}
        page, notes = render_gallery_page(figures, {*manifest.files, *contents}, directory).encode(), []
        if _is_unrecorded(directory / PAGE, page, manifest):
            notes.append(f"{directory / PAGE} {_UNRECORDED}, so it stays, and there is no gallery page.")
        else:
            contents[PAGE] = page
        backups = {}
        for name, content in contents.items():
            path = directory / name
            if path.exists() and not _has_content(path, content) and not is_unmodified(path, manifest.files):
                backup = find_backup_path(path)
                backups[backup.name] = path.read_bytes()
                notes.append(f"{path} had been changed since it was made. That version is now {backup}.")
        digests = manifest.files | {name: compute_content_digest(data) for name, data in contents.items()}
        document = format_json({"figures": figures, "files": dict(sorted(digests.items()))})
        replace_files(directory, {**backups, **contents, MANIFEST_NAME: document})
    return notes


def _list_formats(spec: FigureSpec, manifest: FigureManifest, *, svg: bool) -> list[str]:
    """Include every format written earlier, so that no file keeps outdated numbers."""
    earlier = [suffix for suffix in ("png", "pdf", "svg") if f"{spec.name}.{suffix}" in manifest.files]
    return sorted({*spec.formats, *["svg"] * svg, *earlier})


def _render_files(spec: FigureSpec, formats: Sequence[str]) -> dict[str, bytes]:
    with paper_style():
        figure = spec.draw()
        table = PlottedData.from_figure(figure).csv().encode()
    return {f"{spec.name}.csv": table} | export_figure(spec.name, figure, formats)


def _build_entry(spec: FigureSpec) -> dict[str, Any]:
    description = {"title": spec.title, "caption": spec.caption, "arguments": spec.arguments}
    return description | {"versions": get_versions()}


def _has_content(path: Path, content: bytes) -> bool:
    return compute_file_digest(path) == compute_content_digest(content)


def _is_unrecorded(path: Path, content: bytes, manifest: FigureManifest) -> bool:
    return os.path.lexists(path) and path.name not in manifest.files and not _has_content(path, content)


def _may_conflict(path: Path, manifest: FigureManifest) -> bool:
    return os.path.lexists(path) and (path.name not in manifest.files or bool(describe_protection(path)))


def _check_conflicts(directory: Path, contents: Mapping[str, bytes], manifest: FigureManifest) -> None:
    conflicts = {}
    for name, content in contents.items():
        path = directory / name
        if _may_conflict(path, manifest) and not _has_content(path, content):
            conflicts[path] = describe_protection(path) or _UNRECORDED
    if conflicts:
        raise InputError(f"{format_conflicts(conflicts)} Move those files, or choose another --out.")


def list_recorded_specs(directory: Path) -> list[FigureSpec]:
    """Resolve the figures in the manifest from their recorded arguments."""
    figures, specs = FigureManifest.read(directory).figures, []
    if not figures:
        raise InputError(
            f"no figures are listed in {directory / MANIFEST_NAME}. Make them first, or give --out."
        )
    # Figures with one source share its simulation.
    resolve_arguments = cache(resolve_recorded_arguments)
    for name, entry in figures.items():
        try:
            specs.append(_find_spec(name, resolve_arguments(*entry["arguments"])))
        except InputError as error:
            raise InputError(
                f"{directory / MANIFEST_NAME} lists {name}, which cannot be recomputed: "
                f"{str(error).rstrip('.')}. Run this where the figures were made, or name those to check."
            ) from None
    return specs


def _find_spec(name: str, specs: Sequence[FigureSpec]) -> FigureSpec:
    for spec in specs:
        if spec.name == name:
            return spec
    raise InputError("its source no longer gives a figure of that name")


def check_figures(
    specs: Sequence[FigureSpec], directory: Path, *, progress: Progress
) -> dict[str, list[str]]:
    """Return the differences from the saved numbers, by figure name, without writing any file."""
    if not directory.is_dir():
        raise InputError(
            f"there is no directory {directory} to check. Make the figures first, or give --out."
        )
    manifest, differences = FigureManifest.read_existing(directory), {}
    for index, spec in enumerate(specs):
        progress(index / len(specs))
        path = directory / f"{spec.name}.csv"
        if problems := _list_differences(spec, path):
            recorded, current = manifest.figures.get(spec.name, {}).get("versions", {}), get_versions()
            changed = [
                f"{key} {recorded[key]} (now {version})"
                for key, version in current.items()
                if recorded.get(key, version) != version
            ]
            problems += [f"it was made with {', '.join(changed)}"] * bool(changed)
            differences[spec.name] = [f"{path}: {problem}" for problem in problems]
    return differences


def _list_differences(spec: FigureSpec, path: Path) -> list[str]:
    if not path.is_file():
        return ["the file is missing"]
    with paper_style():
        problems = PlottedData.from_figure(spec.draw()).differences(
            path.read_text("utf-8-sig", errors="replace")
        )
    omitted_count = len(problems) - _MAX_DIFFERENCE_COUNT
    return problems[:_MAX_DIFFERENCE_COUNT] + [f"and {omitted_count:,} more"] * (omitted_count > 0)
