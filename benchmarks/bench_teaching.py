"""Rendering a lesson's charts.

`python benchmarks/bench_teaching.py` measures the end-to-end latency of every lab in Chromium:
from a slider's input event until the frame that holds the new chart has been painted.
"""

import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import Case

import sdt
from sdt.plots.style import render_figure
from sdt.teaching.course import BUNDLED_DIRECTORY, list_lessons

LIMIT_MS = 100
MOVE_COUNT = 40

# Each slider in turn jumps across its range. A timer set during a frame fires after its paint.
_MEASURE_LATENCY_SCRIPT = """async (form, moveCount) => {
  const sliders = form.querySelectorAll("input[type=range]"), latencies = [];
  form.scrollIntoView({ block: "center", behavior: "instant" });
  for (let move = 0; move < moveCount; move++) {
    await new Promise((resolve) => setTimeout(resolve, 50));
    const slider = sliders[move % sliders.length], valueCount = Number(slider.max) + 1;
    const changed = new Promise((resolve) =>
      new MutationObserver(resolve).observe(form.querySelector(".view"), { childList: true }));
    const start = performance.now();
    const offset = 1 + Math.floor(move * 0.37 * valueCount) % (valueCount - 1);
    slider.value = (Number(slider.value) + offset) % valueCount;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    await changed;
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    latencies.push(performance.now() - start);
  }
  return latencies;
}"""


def create_redraw_case(_):
    _, names = runpy.run_path(str(BUNDLED_DIRECTORY / "3_likelihood_ratio.py"))["app"].run()

    def draw_with_matplotlib():
        model = sdt.Gaussian(d_prime=1.5)
        point = model.roc(beta=2)
        with sdt.plots.paper_style():
            figure, (left, right) = sdt.plots.panels(2)
            sdt.plots.distributions(left, model, log_beta=[point.log_beta])
            sdt.plots.roc_axes(right)
            sdt.plots.roc_curve(right, model)
            sdt.plots.tangents(right, point.false_alarm_rate, point.hit_rate, 2)
            return render_figure(figure, "svg")

    return lambda: list(map(str, names["show_tangent"](beta=2, d_prime=1.5))), {
        "matplotlib": draw_with_matplotlib
    }


CASES = [Case("Distributions, ROC and tangent, as SVG", create_redraw_case, 1, target=2, grows=False)]


def main():
    from playwright.sync_api import sync_playwright

    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from teaching_server import PROJECTOR_VIEWPORT, run_course_server

    print("| Lesson | Lab | Median | 95th percentile | Limit |\n|---|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as directory,
        run_course_server(Path(directory)) as course,
        sync_playwright() as driver,
    ):
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport=PROJECTOR_VIEWPORT
        )
        for number, lesson in enumerate(list_lessons(BUNDLED_DIRECTORY), start=1):
            course.open_lesson(page, lesson.path.stem)
            for lab in page.locator("form.lab").all():
                median, percentile_95 = np.percentile(
                    lab.evaluate(_MEASURE_LATENCY_SCRIPT, MOVE_COUNT), [50, 95]
                )
                limit = f"{LIMIT_MS} ms" + ", **missed**" * int(percentile_95 > LIMIT_MS)
                name = lab.get_attribute("aria-label")
                print(
                    f"| {number} | {name} | {median:.0f} ms | {percentile_95:.0f} ms | {limit} |", flush=True
                )


if __name__ == "__main__":
    main()
