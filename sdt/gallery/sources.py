"""From the names on the command line to the figures that they stand for."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import sdt
from sdt.config.loading import find_experiment, list_bundled_experiments, read_document
from sdt.config.study import Study
from sdt.errors import InputError
from sdt.gallery.catalog import GALLERY
from sdt.gallery.figure_spec import FigureSpec
from sdt.parameters import suggest_choice
from sdt.plots.figures.run import draw_condition_figure
from sdt.results.power import PowerResult

_RESULT_FILE_NAMES = ("result.json", "power.json")
_DEFAULT_SEED = 1
"""For an experiment that has none, since its figure has to come back the same."""


@dataclass(frozen=True)
class _Source:
    """A file that has been read and checked, and is simulated only when a figure asks."""

    path: Path
    study: Study
    run: Callable[[], sdt.Result] | None
    power: Callable[[], PowerResult] | None

    @property
    def name(self) -> str:
        path = self.path.resolve()
        return (path.parent.name if path.name in _RESULT_FILE_NAMES else self.path.stem) or "result"

    @property
    def argument(self) -> str:
        """A bundled experiment goes by its name, which holds on any machine."""
        return self.name if self.path == list_bundled_experiments().get(self.name) else self.path.as_posix()


def resolve_figure_specs(
    names: Sequence[str], together: str | None = None, labels: Sequence[str] = ()
) -> list[FigureSpec]:
    """With no names, the gallery. Every file is checked here, before any trial is drawn."""
    if together is not None:
        return [_create_combined_spec(names, together, labels)]
    if labels:
        raise InputError("--label names the results on a shared plot, so it needs --together NAME")
    specs: dict[str, FigureSpec] = {}
    for name in names or GALLERY:
        direct = (
            [GALLERY[name]]
            if name in GALLERY
            else [p for source in _resolve_sources(name) for p in _iter_specs(source)]
        )
        for spec in direct:
            other = specs.setdefault(spec.name.casefold(), spec)
            if other.arguments != spec.arguments:
                both = f"{other.arguments[0]} and {spec.arguments[0]}"
                raise InputError(f"{both} would both be drawn as {spec.name}. Rename one of them.")
    return list(specs.values())


def resolve_recorded_arguments(*arguments: str) -> list[FigureSpec]:
    """The figures that a spec's `arguments` stand for."""
    if "--together" not in arguments[:-1]:
        return resolve_figure_specs(arguments)
    flag = arguments.index("--together")
    return resolve_figure_specs(arguments[:flag], arguments[flag + 1], arguments[flag + 3 :: 2])


def _resolve_sources(name: str) -> list[_Source]:
    path = Path(name)
    if path.is_dir() and (files := _list_source_files(path)):
        return list(map(_read_source, files))
    try:
        file = find_experiment(name)
    except InputError:
        if path.is_dir():
            raise InputError(
                f"the directory {name} holds no experiment (.toml) and no saved result"
            ) from None
        if not name.isidentifier() or Path(f"{name}.toml").exists():
            raise
        hint = suggest_choice(name, [*GALLERY, *list_bundled_experiments()])
        raise InputError(f"no figure, experiment or directory is named {name}. {hint}") from None
    return [_read_source(file)]


def _list_source_files(directory: Path) -> list[Path]:
    """The directory's own result, or else its experiments and the results in the directories within it."""
    direct = [directory / record for record in _RESULT_FILE_NAMES if (directory / record).is_file()]
    nested = [
        path
        for path in directory.iterdir()
        if path.suffix.lower() == ".toml" and path.name != "pyproject.toml"
    ]
    nested += [path for record in _RESULT_FILE_NAMES for path in directory.glob(f"*/{record}")]
    return direct or sorted(path for path in nested if path.is_file() and not path.name.startswith("."))


@contextmanager
def _prefix_errors_with_path(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None


def _read_source(path: Path) -> _Source:
    with _prefix_errors_with_path(path):
        document = read_document(path)
        if "format" not in document:
            table = document if document.get("seed") is not None else document | {"seed": _DEFAULT_SEED}
            power = partial(sdt.power, table) if "power" in table else None
            return _Source(path, Study.from_table(table), cache(partial(sdt.run, table)), power)
        conditions = document.get("conditions")
        if (
            isinstance(conditions, list)
            and conditions
            and all(_is_power_condition(condition) for condition in conditions)
        ):
            stored_power = sdt.load_power(path)
            return _Source(path, stored_power.study, None, lambda: stored_power)
        result = sdt.load_result(path)
        return _Source(path, result.study, lambda: result, None)


def _is_power_condition(condition: Any) -> bool:
    return isinstance(condition, dict) and {"verdict_shares", "parameters", "measures"} <= condition.keys()


def _iter_specs(source: _Source) -> Iterator[FigureSpec]:
    first, run, power = source.study.first, source.run, source.power
    title, caption = first.title or source.name, f"Simulated with seed {source.study.seed}."

    def create_spec(suffix: str, heading: str, draw: Callable[[], Figure]) -> FigureSpec:
        return FigureSpec(
            source.name + suffix, heading, caption, draw, [source.argument], first.figure.formats
        )

    if run:
        yield create_spec("", title, lambda: run().figure())
        if first.figure.each_condition and len(source.study.conditions) > 1:
            for index in range(len(source.study.conditions)):
                draw = partial(lambda index: draw_condition_figure(run(), index), index)
                yield create_spec(f"-condition-{index + 1}", f"{title}: condition {index + 1}", draw)
    if power:
        yield create_spec("-power" if run else "", f"{title}: many runs", lambda: power().figure())


def _create_combined_spec(names: Sequence[str], together: str, labels: Sequence[str]) -> FigureSpec:
    if not together.strip(". ") or Path(together).name != together or "\\" in together:
        raise InputError(
            f"--together takes a name for the figure's files, not {together!r}. Use --out for the directory."
        )
    if together.lower().endswith((".toml", ".json")):
        raise InputError(
            f"--together takes a name for the figure first, as in --together comparison {together}"
        )
    if gallery_name := next((name for name in names if name in GALLERY), None):
        raise InputError(
            f"{gallery_name} is a finished figure. --together takes experiments and saved results."
        )
    sources = [source for name in names for source in _resolve_sources(name)]
    if not sources:
        raise InputError("--together needs the experiments or saved results that are to share the plot")
    if study := next((source for source in sources if not source.run), None):
        raise InputError(
            f"{study.path} is a power study. --together takes experiments and results of sdt run."
        )
    if labels and len(labels) != len(sources):
        raise InputError(f"give one --label for each of the {len(sources)} results, not {len(labels)}")
    titles = [source.study.first.title for source in sources]
    distinct = all(titles) and len(set(titles)) == len(titles)
    legend_labels = labels or [
        str(title) if distinct else source.name for title, source in zip(titles, sources, strict=True)
    ]
    return FigureSpec(
        together,
        together,
        f"{len(sources)} results on shared panels.",
        lambda: sdt.result_figure([source.run() for source in sources if source.run], labels=legend_labels),
        [*names, "--together", together, *(part for label in labels for part in ("--label", label))],
        sources[0].study.first.figure.formats,
    )
