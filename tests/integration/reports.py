"""Writes reports, and reads them in headless Chromium."""

import gzip
import io
import json
import math
import shutil
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from harness import ROOT, Outcome, cannot_run, wait_for
from harness import fabricmark as program

import fabricmark
from fabricmark.cli import main
from fabricmark.file import native

FIXTURES = sorted((ROOT / "tests" / "data").glob("format-*.h5.gz"))
each_fixture = pytest.mark.parametrize("packed", FIXTURES, ids=lambda path: path.name[:-6])
SCREEN = (1280, 800)

# The middle of a cell of the heat map that is showing, in the window.
CELL_POSITION = """
const plot = document.querySelector("#heat-map figure:not([hidden]) .drawing");
plot.scrollIntoView({block: "center"});
const area = plot.querySelector(".draglayer .xy .nsewdrag").getBoundingClientRect();
const [row, column, side] = arguments;
return [area.left + area.width * (column + 0.5) / side,
        area.top + area.height * (row + 0.5) / side];
"""
MIDDLE_OF = """
const element = document.querySelector(arguments[0]);
element.scrollIntoView({block: "center"});
const box = element.getBoundingClientRect();
return [box.left + box.width / 2, box.top + box.height / 2];
"""


def unpack(packed, folder):
    path = folder / packed.stem
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    return path


def report(path, *arguments):
    """Runs the command in this process, which saves importing pandas each time."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([str(path), *map(str, arguments)])
    return Outcome(status, out.getvalue(), err.getvalue(), path.parent)


def same(ours, theirs):
    if theirs is None:
        return ours is None or pd.isna(ours)
    return math.isclose(ours, theirs, rel_tol=1e-9) if isinstance(theirs, float) else ours == theirs


def expect_the_programs_figures(path):
    shown = json.loads(program("show", path, "--json").stdout)
    with fabricmark.load(path) as run:
        assert (run.verdict, run.info["reason"]) == (shown["verdict"], shown["reason"])
        assert sorted(run.findings["kind"]) == sorted(it["kind"] for it in shown["findings"])
        theirs = [(case, workload) for case in shown["cases"] for workload in case["workloads"]]
        ours = zip(run.cases.to_dict("records"), run.workloads, strict=True)
        for (row, workload), (case, its) in zip(ours, theirs, strict=True):
            expected = {key: case[key] for key in ("name", "verdict", "seconds", "start_skew_us")}
            expected |= {key: its[key] for key in row.keys() & its.keys() - {"name"}}
            for group in ("flow_gbps", "latency_us"):
                expected |= {f"{group}_{key}": value for key, value in its[group].items()}
            wrong = {
                key for key in row.keys() & expected.keys() if not same(row[key], expected[key])
            }
            assert not wrong, (row, expected)
            assert len(row.keys() & expected.keys()) >= 28

            flows = run.flows.query(f"case == {row['case']} and workload == {row['workload']}")
            for flow, their_flow in zip(flows.to_dict("records"), its["flows"], strict=True):
                for key in ("src", "dst", "status", "bytes", "seconds", "gbps", "coarse"):
                    assert same(flow[key], their_flow[key]), (key, flow, their_flow)
            for endpoint in its["endpoints"] if len(flows) else ():
                for side in ("tx", "rx"):
                    rate = workload.by_endpoint(f"{side}_gbps")[endpoint["rank"]]
                    assert same(rate, endpoint[f"{side}_gbps"]), (row["name"], side, endpoint)
            if len(rates := workload.by_repeat("gbps")) > 1:
                assert same(sum(rates) / len(rates), its["repeated_gbps"]["mean"])


def expect_summaries_to_be_the_sums(path):
    """Holds each stored summary to what Python adds up from the windows by itself."""
    with fabricmark.load(path) as run:
        measured = [it for it in run.workloads if it.case.windows]
        assert run.file.length("summaries/workloads") == len(measured) > 0
        for stored in measured:
            summed = replace(stored, stored=None)
            assert stored.stored and len(summed.summary.figures) > 10
            for name, value in summed.summary.figures.items():
                assert same(value, stored.figure(name)), (stored.title, name)
            assert stored.summary.lists.keys() == summed.summary.lists.keys()
            for table, rows in summed.summary.lists.items():
                theirs = stored.summary.lists[table]
                if table == "histograms":
                    theirs = theirs[theirs["timed"] != "post"]
                for name in rows.columns:
                    if table == "endpoints":
                        np.testing.assert_allclose(stored.by_endpoint(name), rows[name], 1e-9)
                    elif not (name.endswith("_us") and stored.count("iteration_us_count")):
                        cells = zip(rows[name].tolist(), theirs[name].tolist(), strict=True)
                        assert all(same(a, native(b)) for a, b in cells), (
                            stored.title,
                            table,
                            name,
                        )
            theirs = vars(stored.flows())
            for name, cells in vars(summed.flows()).items():
                if isinstance(cells, np.ndarray):
                    np.testing.assert_allclose(theirs[name], cells, 1e-9, err_msg=name)


class Browser:
    def __init__(self):
        driver = shutil.which("chromedriver")
        if not driver:
            cannot_run("the report's tests need Chromium and chromedriver; run ./dev test")
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service

        options = webdriver.ChromeOptions()
        # No name resolves, so neither the browser nor a faulty page reaches anything.
        flags = ["--headless", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server"]
        for flag in (*flags, "--host-resolver-rules=MAP * ~NOTFOUND"):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(driver), options=options)
        size = {"width": SCREEN[0], "height": SCREEN[1], "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def open(self, path, *arguments, status=0):
        """Reports on a result file, and opens the page."""
        report(path, *arguments).expect(status)
        return self.show(path.with_suffix(".html"))

    def show(self, page):
        self.driver.get("about:blank")
        for log in ("browser", "performance"):
            self.driver.get_log(log)
        self.url = page.as_uri()
        self.driver.get(self.url)
        return self

    def draw_everything(self):
        """Picks each chart and each grouping in turn, and ends on the first."""
        self.run("""
            const visit = (select) => {
              for (let index = select.length - 1; index >= 0; --index) {
                select.selectedIndex = index;
                select.dispatchEvent(new Event("change"));
              }
            };
            document.querySelectorAll(".charts > label select").forEach(visit);
            document.querySelectorAll("select.grouping").forEach(visit);""")
        assert self.run("return document.querySelectorAll('.drawing:not(:has(svg))').length") == 0

    def expect_clean(self):
        """No console error, and no request but for the page itself."""
        assert [it for it in self.driver.get_log("browser") if it["level"] == "SEVERE"] == []
        events = [json.loads(it["message"])["message"] for it in self.driver.get_log("performance")]
        sent = (it["params"] for it in events if it["method"] == "Network.requestWillBeSent")
        urls = {it["request"]["url"] for it in sent}
        assert {url for url in urls if not url.startswith(("data:", "blob:"))} == {self.url}

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((it) => it.textContent)"
        return [" ".join(text.split()) for text in self.run(script, selector)]

    def rows(self, selector):
        script = """return [...document.querySelectorAll(arguments[0] + " tbody tr")].map(
            (row) => [...row.cells].map((cell) => cell.textContent.trim()))"""
        return self.run(script, selector)

    def sections(self):
        return self.run("return [...document.querySelectorAll('section')].map((it) => it.id)")

    def is_on_first_screen(self, selector):
        script = (
            "return document.querySelector(arguments[0]).getBoundingClientRect().bottom + scrollY"
        )
        return 0 < self.run(script, selector) <= SCREEN[1]

    def choose(self, selector, option):
        script = """const select = document.querySelector(arguments[0]);
            const isWanted = (option) => option.text.includes(arguments[1]);
            select.selectedIndex = [...select.options].findIndex(isWanted);
            select.dispatchEvent(new Event("change"));
            return select.selectedIndex"""
        assert self.run(script, selector, option) >= 0

    def traces(self, section):
        """Of the first chart that is showing, by name."""
        script = (
            "return document.querySelector(`#${arguments[0]} figure:not([hidden]) .drawing`).data"
        )
        return {trace.get("name"): trace for trace in reversed(self.run(script, section))}

    def point_at(self, selector, answer, clicks=False):
        """Moves the mouse to an element, and returns the texts that then show under `answer`."""
        x, y = self.run(MIDDLE_OF, selector)
        button = {"button": "left", "clickCount": 1}

        def texts():
            for kind in ("mousePressed", "mouseReleased") if clicks else ("mouseMoved",):
                event = {"type": kind, "x": x, "y": y, **(button if clicks else {})}
                self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)
            return self.texts(answer)

        return wait_for(texts, answer)

    def point_at_cell(self, row, column, side):
        """What the heat map says when the mouse is on a cell."""
        x, y = self.run(CELL_POSITION, row, column, side)
        self.run(
            "Plotly.Fx.unhover(document.querySelector('#heat-map figure:not([hidden]) .drawing'))"
        )

        def labels():
            for nudge in (1, 0):
                move = {"type": "mouseMoved", "x": x + nudge, "y": y}
                self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", move)
            return self.texts("#heat-map figure:not([hidden]) .hovertext")

        return wait_for(labels, "the cell's label")[0]
