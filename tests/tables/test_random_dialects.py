"""A known table in a random dialect: the results are right or, for a malformed file, there is an error."""

import csv
import io
import random
from collections import Counter

import numpy as np
import pytest

from sdt import InputError, analyze

CELLS = ("hits", "misses", "false_alarms", "correct_rejections")
COMMENTS = ["", "ok", "tired, slow; late", 'a 5" screen', "two\nlines", "<p>a, b</p>\n<p>c</p>", "é|ü"]


def generate_trials(rng):
    truths = ["old", "new", *rng.choices(["old", "new"], k=rng.randrange(6, 30))]
    return [
        {
            "item": truth,
            "key": "fj"[index] if index < 2 else rng.choice("fj"),
            "score": rng.randrange(-50, 50) / 4,
            "rt": rng.randrange(300, 900),
        }
        for index, truth in enumerate(truths)
    ]


def format_lines(rng, trials):
    """Return the separator and the lines of a well-formed file, the header first."""
    separator = rng.choice(",;\t|")
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    decimal_mark, comments = rng.choice(".,"), rng.choice([COMMENTS, COMMENTS[:2]])
    names = rng.sample(["item", "key", "score", "rt", "comment"], 5)

    def format_line(cells):
        file = io.StringIO()
        csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n").writerow(cells)
        return file.getvalue()

    lines = [format_line(map(rng.choice([str, str.upper, str.title]), names))]
    for trial in trials:
        key_format = rng.choice(
            ["{0}", " {0} ", "['{0}']", '["{0}","{0}"]'] if len(comments) > 2 else ["{0}"]
        )
        cells = trial | {
            "item": rng.choice([str, str.upper])(trial["item"]),
            "key": key_format.format(trial["key"]),
            "score": str(trial["score"]).replace(".", decimal_mark),
            "comment": rng.choice(comments),
        }
        lines.append(format_line(cells[name] for name in names))
    instructions = format_line("space" if name == "key" else rng.choice(["", "NA", "."]) for name in names)
    for junk in rng.choices(["\n", separator * 4 + "\n", lines[0], instructions], k=rng.randrange(5)):
        lines.insert(rng.randrange(1, len(lines) + 1), junk)
    return separator, lines


def write_lines(rng, path, lines):
    title = rng.choice(["", "", "Study 2\n\n", 'item and key; "score, raw\n'])
    text = (title + "".join(lines)).removesuffix(rng.choice(["", "\n"]))
    path.write_text(
        text, rng.choice(["utf-8", "utf-8-sig", "utf-16"]), newline=rng.choice(["\n", "\r\n", "\r"])
    )


def assert_counts_match(path, trials):
    analysis = analyze(path, truth="item", signal="old", response="key", yes="f")
    expected = Counter((trial["item"], trial["key"]) for trial in trials)
    assert [analysis.groups[0][cell] for cell in CELLS] == [
        expected[item, key] for item in ("old", "new") for key in "fj"
    ]
    return analysis


def assert_area_matches(path, trials):
    signal, noise = (
        np.array([trial["score"] for trial in trials if trial["item"] == item]) for item in ("old", "new")
    )
    (group,) = analyze(path, truth="item", signal="old", score="score").groups
    assert (group["signal_trials"], group["noise_trials"]) == (len(signal), len(noise))
    assert group["auc"] == pytest.approx(np.mean(np.sign(signal[:, None] - noise) + 1) / 2)


@pytest.mark.parametrize("seed", range(60))
def test_a_well_formed_file_gives_the_known_result(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "data.csv"
    trials = generate_trials(rng)
    _, lines = format_lines(rng, trials)
    write_lines(rng, path, lines)
    row_count = assert_counts_match(path, trials).rows["read"]
    # A final empty line may have lost its terminator.
    assert row_count == len(lines) - 1 or (lines[-1] == "\n" and row_count == len(lines) - 2)
    assert_area_matches(path, trials)


@pytest.mark.parametrize("seed", range(60))
def test_a_malformed_file_gives_the_known_result_or_an_error(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "data.csv"
    trials = generate_trials(rng)
    separator, lines = format_lines(rng, trials)
    other_separator = ";" if separator == "," else ","
    corrupt_line = rng.choice(
        [
            lambda line: line[:-1] + separator * rng.randrange(1, 4) + "7\n",
            lambda line: "7" + separator + line,
            lambda line: line[:-1] + '"\n',
            lambda line: '"' + line,
            lambda line: line.replace(separator, other_separator),
            lambda line: line + "Source: lab book\n",
        ]
    )
    for index in rng.sample(range(1, len(lines)), rng.choice([1, 2])):
        lines[index] = corrupt_line(lines[index])
    write_lines(rng, path, lines)
    for assert_matches in (assert_counts_match, assert_area_matches):
        try:
            assert_matches(path, trials)
        except InputError as error:
            assert path.name in str(error)
