"""Figures do not depend on the caller's rcParams or on other threads, and do not change either."""

import io
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import matplotlib as mpl
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

import sdt
from experiments import build_experiment
from sdt.plots.style import StyledFigure

CALLER_SETTINGS = {"font.size": 20, "font.family": "serif", "savefig.dpi": 40, "savefig.facecolor": "red"}


def create_panel_figure():
    figure, (ax, _) = sdt.plots.panels(2, title="β and d′")
    with sdt.plots.paper_style():
        sdt.plots.roc_axes(ax, "z")
    return figure


@pytest.fixture(scope="module")
def results():
    table = {"truth": [0, 0, 1, 0, 1, 1] * 5, "score": list(range(30))}
    return {
        "run": sdt.run(build_experiment(trials=2000)),
        "power": sdt.power(build_experiment(trials=200), runs=20),
        "analysis": sdt.analyze(table, truth="truth", score="score"),
    }


def save_figure(figure, file_format):
    buffer = io.BytesIO()
    figure.savefig(
        buffer, format=file_format, metadata={"CreationDate": None} if file_format == "pdf" else {}
    )
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["run", "power", "analysis", "panels"])
def test_savefig_gives_the_same_file_outside_the_style(kind, results):
    create_figure = create_panel_figure if kind == "panels" else results[kind].figure
    with sdt.plots.paper_style():
        expected = list(map(partial(save_figure, create_figure()), ["pdf", "png"]))
    with mpl.rc_context(CALLER_SETTINGS):
        pdf, png = map(partial(save_figure, create_figure()), ["pdf", "png"])
        assert mpl.rcParams["font.size"] == 20
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert [pdf, png] == expected


def test_settings_changed_inside_the_style_apply_to_savefig():
    with sdt.plots.paper_style():
        mpl.rcParams["svg.fonttype"] = "none"
        assert "β and d′</text>" in save_figure(create_panel_figure(), "svg").decode()
    assert mpl.rcParams["svg.fonttype"] == "path"


def test_log_axis_set_by_the_caller_has_plain_tick_labels():
    figure, (ax,) = sdt.plots.panels(1)
    ax.set(xscale="log", xlim=(1, 1e5))
    save_figure(figure, "svg")
    assert {"1", "100", "10⁴"} <= {label.get_text() for label in ax.get_xticklabels()}


def test_pdf_pages_encodes_text_for_the_fonts_that_it_embeds():
    def write_document(figure_class):
        buffer = io.BytesIO()
        with PdfPages(buffer, metadata={"CreationDate": None}) as document:
            figure = figure_class()
            figure.text(0.5, 0.5, "β and d′")
            document.savefig(figure)
        return buffer.getvalue()

    with mpl.rc_context({"text.hinting": "no_hinting"}):
        assert write_document(StyledFigure) == write_document(Figure)


def test_reports_in_threads_are_identical_and_leave_rcparams_unchanged(results):
    expected = [sdt.html_report(result) for result in results.values()]
    with mpl.rc_context(CALLER_SETTINGS), ThreadPoolExecutor(4) as executor:
        settings = dict(mpl.rcParams.copy())
        pages = list(executor.map(sdt.html_report, [*results.values()] * 2))
        assert dict(mpl.rcParams.copy()) == settings
    assert pages == expected * 2


def test_thread_draws_while_another_holds_the_style():
    with ThreadPoolExecutor(1) as executor, sdt.plots.paper_style():
        figure = executor.submit(create_panel_figure).result(timeout=60)
        assert mpl.rcParams["font.size"] == 8
    assert len(figure.axes) == 2
