"""Reads what `show --prometheus` prints, once promtool has accepted it."""

import json
import re
import shutil
import subprocess

from harness import cannot_run, fabricmark


def promtool(*arguments, text=None):
    if not shutil.which("promtool"):
        cannot_run("the tests of monitoring need promtool; run ./dev test")
    done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


class Metrics:
    def __init__(self, text):
        promtool("check", "metrics", text=text)
        lines = [it.rpartition(" ") for it in text.split("\n") if it and not it.startswith("#")]
        assert len({it[0] for it in lines}) == len(lines)
        self.series = [
            (
                key.partition("{")[0].removeprefix("fabricmark_"),
                {
                    name: json.loads(it)
                    for name, it in re.findall(r'(\w+)=("(?:\\.|[^"\\])*")', key)
                },
                float(value),
            )
            for key, _, value in lines
        ]

    def of(self, name, *keys, **wanted):
        """The values of the series with the wanted labels, by their other `keys`."""
        chosen = (it for it in self.series if it[0] == name and wanted.items() <= it[1].items())
        return {" ".join(labels[key] for key in keys): value for _, labels, value in chosen}


def metrics_of(*paths):
    shown = fabricmark("show", *paths, "--prometheus")
    assert shown.returncode == 0, shown.stderr
    return Metrics(shown.stdout)
