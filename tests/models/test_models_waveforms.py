import json
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import sdt
from sdt.models.waveforms import build_template

SHORT = {"waveform": "chirp", "waveform_length": 5}
MODELS = [
    *(sdt.Radar(snr_db=3, pulses=4, swerling=case, **SHORT) for case in range(5)),
    *(sdt.Radar(snr_db=0, pulses=4, swerling=case, integration="coherent", **SHORT) for case in (0, 1, 3)),
    sdt.Radar(snr_db=2, pulses=3, swerling=4, waveform=[1]),
    sdt.Radar(snr_db=0, pulses=3, integration="coherent", phase="known", waveform=[1]),
    sdt.Radar(snr_db=3, pulses=4, swerling=3, integration="binary", required_detections=2, waveform=[1]),
    sdt.Cfar(snr_db=6, reference_cells=4, **SHORT),
    sdt.Cfar(snr_db=3, reference_cells=4, pulses=2, method="greatest_of", waveform=[1]),
    sdt.Cfar(snr_db=3, reference_cells=4, pulses=2, swerling=0, method="smallest_of", waveform=[1]),
    sdt.Cfar(snr_db=3, reference_cells=4, pulses=2, swerling=4, method="ordered_statistic", waveform=[1]),
    sdt.Orthogonal(snr_db=3, signals=4, rule="ideal", waveform=[1]),
    sdt.MatchedFilter(snr_db=0, waveform="barker", waveform_length=13),
    sdt.MatchedFilter(snr_db=0, waveform=[3e200, -1e200, 0]),
    sdt.Envelope(snr_db=4, waveform=np.array([1j, 2, -1 - 1j])),
    sdt.Orthogonal(snr_db=3, signals=8, waveform="tone", waveform_length=3),
    sdt.Energy(snr_db=0, samples=7, waveform="tone"),
    sdt.GaussianSignal(snr_db=0, samples=7, waveform="noise"),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.kind)
def test_waveform_trials_give_the_roc_of_direct_ones(model):
    direct = type(model)(**model.model_dump(exclude={"waveform", "waveform_length"}))
    assert direct.numbers_per_trial == 1 < model.numbers_per_trial
    assert type(model)(**json.loads(model.model_dump_json())) == model
    rng = np.random.default_rng(1)
    for signal in (False, True):
        sampled, drawn = (each.draw(rng, 30_000, signal=signal) for each in (model, direct))
        # 44 comparisons in all, so correct code fails one in 0.4% of seeds.
        assert stats.ks_2samp(sampled, drawn, method="asymp").pvalue > 1e-4


def test_a_trace_ends_on_the_evidence_of_its_samples():
    trace = sdt.Radar(snr_db=10, pulses=3, waveform=[1, -1]).trace(np.random.default_rng(1), signal=True)
    first, second = trace.received.reshape(3, 2).T
    assert trace.output[-1] == pytest.approx(np.sum(np.abs(first - second) ** 2) / 2)
    assert np.sum(np.abs(trace.signal) ** 2) == pytest.approx(30)


@pytest.mark.parametrize("chips", [2, 3, 4, 5, 7, 11, 13])
def test_barker_codes_have_sidelobes_of_one_chip(chips):
    code = build_template("barker", chips, real=True)
    assert np.abs(np.correlate(code, code, "full")[chips:]).max() == pytest.approx(1 / chips)


def test_memory_stays_small_for_long_trains_of_long_pulses():
    model = sdt.Radar(snr_db=0, pulses=200, waveform="chirp", waveform_length=10_000)
    tracemalloc.start()
    model.draw(np.random.default_rng(1), 1, signal=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * model.numbers_per_trial / 10


@pytest.mark.parametrize(
    ("kind", "keys", "message"),
    [
        (sdt.Radar, {"waveform": "chrip"}, "waveform: .* Did you mean chirp"),
        (sdt.Radar, {"waveform": 3}, "waveform: should be tone, chirp, barker or a list"),
        (sdt.Radar, {"waveform": []}, "waveform: should hold from 1"),
        (sdt.Radar, {"waveform": [0, 0]}, "waveform: .* not all zero"),
        (sdt.Radar, {"waveform": [1, np.nan]}, "waveform: .* finite"),
        (sdt.Radar, {"waveform": [1, "2"]}, "waveform: each sample"),
        (sdt.Radar, {"waveform": "barker", "waveform_length": 17}, "waveform: a Barker code"),
        (sdt.Radar, {"waveform_length": 64}, "waveform_length: applies only"),
        (sdt.Radar, {"pulses": 2, "swerling": 2, "integration": "coherent"}, "integration: a Swerling 2"),
        (sdt.MatchedFilter, {"waveform": [1j]}, "waveform: .* real samples"),
        (sdt.Energy, {"samples": 3, "waveform": [1, 2]}, r"waveform: .* samples \(3\), not 2"),
    ],
)
def test_bad_keys_are_named(kind, keys, message):
    with pytest.raises(sdt.InputError, match=message):
        kind(snr_db=0, **keys)
