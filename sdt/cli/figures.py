"""`sdt figures`"""

from pathlib import Path
from typing import Annotated

import typer

from sdt.cli.study import Plugins, load_plugins
from sdt.cli.terminal import print_blocks, show_progress
from sdt.formatting import Table
lazy from sdt.gallery.directory import check_figures, list_recorded_specs, write_figures
lazy from sdt.gallery.sources import resolve_figure_specs


def register_commands(app: typer.Typer) -> None:
    app.command("figures")(draw_figures)


def draw_figures(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help="A figure of the gallery, an experiment, a saved result, or a directory of those. "
            "Leave it out for the whole gallery or, with --check, for every figure made in --out.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")] = Path("figures"),
    check: Annotated[
        bool, typer.Option("--check", help="Recompute the numbers, and exit with 1 if the CSVs differ.")
    ] = False,
    svg: Annotated[bool, typer.Option("--svg", help="Write SVG too.")] = False,
    together: Annotated[
        str | None, typer.Option(metavar="NAME", help="Put the results on one plot, with this name.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="With --together: once for each result, in order."),
    ] = None,
    plugins: Plugins = None,
    list_only: Annotated[bool, typer.Option("--list", help="List the gallery's figures.")] = False,
) -> None:
    """Draw the field's classic figures, or those of your own paper."""
    load_plugins(plugins)
    if check and not (names or label) and together is None:
        specs = list_recorded_specs(out)
    else:
        specs = resolve_figure_specs(names or [], together, label or [])
    count_text = f"{len(specs):,} figure{'s' * (len(specs) > 1)}"
    if list_only:
        return print_blocks([Table(["Name", "Figure"], [(spec.name, spec.title) for spec in specs])])
    if not check:
        with show_progress("Drawing") as progress:
            notes = write_figures(specs, out, svg=svg, progress=progress)
        return print_blocks(
            [*notes, f"Saved {count_text} in {out}: {', '.join(spec.name for spec in specs)}"]
        )
    with show_progress("Checking") as progress:
        differences = check_figures(specs, out, progress=progress)
    if differences:
        print_blocks(
            [
                *map("\n".join, differences.values()),
                f"Checked {count_text}. Different: {', '.join(differences)}",
            ]
        )
        raise typer.Exit(1)
    print_blocks([f"Checked {count_text}. The numbers in {out} are as recomputed."])
