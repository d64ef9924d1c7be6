"""The trend of many runs: on made-up series, and on copies of a stored run with other figures."""

import os
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from drifts import PLANTED, named
from harness import ROOT
from large_run import append, change_text, write_texts
from reports import report, unpack

from fabricmark import trend
from fabricmark.readings import Measure, Readings, read

NIGHTS = 14
MARKUP = '</script><img src="x" onerror="window.ran=1">'


def trend_of(matrix):
    """Takes rates by NIC and night."""
    history = trend.History()
    for night in reversed(range(matrix.shape[1])):
        readings = Readings("pass", len(matrix))
        readings.add(Measure("rate", "tx"), pd.Series(matrix[:, night]).rename(index=str))
        history.add(f"{night}.h5", pd.Timestamp(night * 86400, unit="s"), readings)
    return trend.find_trend(history)


def rates(nics=32, nights=60):
    return np.random.default_rng(1).normal(390, 0.5, (nics, nights))


def drifting(matrix):
    return [it.name for it in trend_of(matrix).drifting]


def test_noise_hardly_names_a_nic_and_drifts_are_found():
    pages = [named(32, 45, [7, page], drifts=True) for page in range(12)]
    assert sum(bool(it - PLANTED) for it in pages) <= 1
    assert sum(len(it & PLANTED) for it in pages) >= 0.9 * len(pages) * len(PLANTED)


def test_a_change_of_the_cluster_names_no_nic_even_if_most_joined_after_it():
    matrix = rates()
    matrix[:, 50:] *= 0.9
    matrix[8:, :52] = np.nan
    found = trend_of(matrix)
    assert found.drifting == []
    assert found.series[0].shared_change == pytest.approx((390, 351), rel=0.005)
    matrix[3, -4:] *= 0.95
    assert drifting(matrix) == ["3"]


@pytest.mark.parametrize(
    ("nights", "factor", "expected"),
    [
        (slice(-3, None), 0.96, ["0"]),
        (slice(-3, None), 0.99, []),
        (slice(-3, None), 1.1, []),
        (slice(-2, None), 0.5, []),
        (slice(-12, -2), 0.9, []),
        (slice(None), 0.5, []),
    ],
    ids=["step", "small", "better", "two bad nights", "repaired", "always slow"],
)
def test_only_a_lasting_change_for_the_worse_is_a_drift(nights, factor, expected):
    matrix = rates()
    matrix[0, nights] *= factor
    assert drifting(matrix) == expected


def test_a_nic_that_missed_an_improvement_or_left_long_ago_is_not_drifting():
    matrix = rates()
    matrix[1:, -5:] *= 1.1
    matrix[1, 15:20] *= 0.8
    matrix[1, 20:] = np.nan
    assert drifting(matrix) == []


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """node2 receives ever slower, node3's light fades, and a trunk counts ever more errors."""
    folder = tmp_path_factory.mktemp("nights")
    sample = unpack(ROOT / "tests/data/format-4.h5.gz", folder)
    # The names are not in the order of the times.
    paths = [folder / f"{night * 5 % NIGHTS}.h5" for night in range(NIGHTS)]
    for night, path in enumerate(paths):
        worse = max(night - 9, 0)
        with h5py.File(shutil.copy(sample, path), "r+") as file:
            change_text(file, "info/started_utc", 0, f"2026-03-{night + 1:02}T02:00:00Z")
            write_texts(file, "endpoints/device", [MARKUP] * 4)
            for table, end in (("flows", "dst"), ("verdicts/retests", "receiver")):
                file[f"{table}/gbps"][:] = np.where(
                    file[f"{table}/{end}"][:] == 1, 100 - 2 * worse, 100
                )
            light = {"quantity": "rx_power", "rank": [0, 1, 2, 3, 3], "lane": [1, 1, 1, 1, 2]}
            append(
                file,
                "fabric/modules",
                5,
                **light,
                value=[0, 0, -0.7 * worse, 0, -10.0 * worse - 31],
            )
            ends = {"switch": "spine", "port": list("12345678"), "peer_switch": "leaf"}
            counts = {"symbol_errors": [worse * 30] + [0] * 7, "seconds": 60}
            append(file, "fabric/ports", 8, **ends, peer_port=list("abcdefgh"), **counts)
    return paths


def test_the_page_leads_with_what_drifts_and_a_damaged_file_hides_nothing(
    nights, tmp_path, browser
):
    cut, copy, page = tmp_path / "cut.h5", tmp_path / "copy.h5", tmp_path / "page.html"
    cut.write_bytes(nights[0].read_bytes()[:5000])
    shutil.copy(nights[-1], copy)
    outcome = report(cut, *sorted(nights), copy, "--trend", "-o", page).expect(3)
    assert "cut.h5: not a whole HDF5 file" in outcome.err
    assert "2 NICs and 1 link are drifting" in outcome.out
    browser.show(page).draw_everything()
    browser.expect_clean()
    assert browser.is_on_first_screen("#drifting table")
    assert sorted(row[:5] for row in browser.rows("#drifting")) == [
        ["leaf:a → spine:1", "errors", "0 a minute", "90.00 a minute", "new"],
        [f"node2:{MARKUP}", "rate, receiving (pairs)", "100.0 Gb/s", "94.00 Gb/s", "-6.0%"],
        [
            f"node3:{MARKUP}",
            "light of the weakest lane, receiving",
            "0.0 dBm",
            "-2.1 dBm",
            "-2.1 dB",
        ],
    ]
    assert f"{NIGHTS} runs from 2026-03-01" in browser.texts("header")[0]
    assert all(name in browser.texts("#runs")[0] for name in ("cut.h5", "copy.h5: is a copy"))


def test_other_traffic_is_another_measure_and_other_limits_are_not(nights, tmp_path):
    def measures(old, new):
        with h5py.File(shutil.copy(nights[0], tmp_path / "run.h5"), "r+") as file:
            settings = file["workloads/settings"].asstr()[0]
            assert old in settings
            change_text(file, "workloads/settings", 0, settings.replace(old, new))
        return {it for it in read(tmp_path / "run.h5").figures if it.quantity == "rate"}

    usual = measures("", "")
    assert usual == measures('"seed":1', '"seed":2,"min_gbps":3')
    assert usual and usual.isdisjoint(measures('"size":8192', '"size":4096'))


def test_totals_under_load_name_no_nic(small_run, tmp_path):
    readings = read(small_run)
    assert not readings.figures and readings.left_out
    outcome = report(small_run, "--trend", "-o", tmp_path / "page.html").expect()
    assert outcome.out.startswith("Too early to tell")


def crash_on_the_first(path):
    return os._exit(1) if path.name == "0.h5" else read(path)


def test_a_crash_costs_one_file_and_the_oldest_runs_make_room(nights, monkeypatch):
    monkeypatch.setattr(trend, "read", crash_on_the_first)
    history = trend.read_history(nights[:3])
    assert [it.path for it in history.runs] == [nights[2], nights[1]]
    assert len(history.unread) == 1 and "0.h5: is damaged" in history.unread[0]
    monkeypatch.setattr(trend, "MOST_FIGURES", 1)
    history = trend.read_history(nights[:3])
    assert ([it.path for it in history.runs], history.too_old) == ([nights[2]], 2)


def test_without_any_run_there_is_no_page(tmp_path):
    assert "cannot read it" in report(tmp_path / "none.h5", "--trend").expect(2).err
    assert list(tmp_path.iterdir()) == []
