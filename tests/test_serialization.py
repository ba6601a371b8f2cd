import csv
import json

import numpy as np
import pytest

from sdt.serialization import convert_to_json_types, format_csv, format_json


def format_label(label):
    return next(csv.DictReader(format_csv([{"label": label}]).splitlines()))["label"]


@pytest.mark.parametrize("label", ["-5", "+5", "-0.25", "-.5", "-5.", "-1e-3", "a-b"])
def test_a_plain_number_gets_no_apostrophe(label):
    assert format_label(label) == label


@pytest.mark.parametrize(
    "label", ["=1+1", "-1+2", "-A1", "+SUM(A1)", "@x", "-", "-5 dB", "-inf", "\t5", "=5"]
)
def test_a_formula_gets_an_apostrophe(label):
    assert format_label(label) == f"'{label}"


@pytest.mark.parametrize(("text", "escaped"), [("é", "é"), ("\udcff", "\\udcff")], ids=["utf8", "surrogate"])
def test_frozendicts_and_tuples_are_serialized(text, escaped):
    value = frozendict(rows=(frozendict(x=np.int64(1), y=float("nan"), z=np.array([2.0])),), text=text)
    expected = {"rows": [{"x": 1, "y": None, "z": [2.0]}], "text": escaped}
    assert convert_to_json_types(value) == json.loads(format_json(value)) == expected
    assert format_csv([frozendict(a=frozendict(b_interval=(1, 2)))]) == "a.b_low,a.b_high\n1,2\n"
