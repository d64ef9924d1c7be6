"""Runs in the background, and every process that they start."""

import contextlib
import os
import signal
import subprocess
import uuid
from pathlib import Path

from harness import Outcome, table, wait_for

MANY_WINDOWS = "--duration 60ms --warmup 20ms --cooldown 0 --repeat 1000"


class Job:
    def __init__(self, folder, command):
        self.folder = folder
        # Children inherit it, so it finds them even after their parent has died.
        self.mark = uuid.uuid4().hex
        with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
            self.launcher = subprocess.Popen(
                # Tests that were started under nohup would pass on that SIGHUP is ignored.
                ["env", "--default-signal=HUP", "bash", "-c", f"exec {command}"],
                cwd=folder,
                stdout=out,
                stderr=err,
                stdin=subprocess.DEVNULL,
                env={**os.environ, "TEST_JOB": self.mark},
            )

    def rows(self, name):
        path = self.folder / "run.h5"
        return len(table(path, name)) if path.exists() else 0

    def processes(self):
        """The environment of each that lives, by its id."""
        found = {}
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                text = Path(f"/proc/{pid}/environ").read_text(errors="replace")
                variables = dict(each.partition("=")[::2] for each in text.split("\0"))
                if variables.get("TEST_JOB") == self.mark:
                    found[int(pid)] = variables
        return found

    def ranks(self):
        return {
            int(variables["OMPI_COMM_WORLD_RANK"]): pid
            for pid, variables in self.processes().items()
            if "OMPI_COMM_WORLD_RANK" in variables
        }

    def finish(self):
        """Fails if anything is left behind."""
        status = self.launcher.wait(90)
        wait_for(lambda: not self.processes(), "the last process to end")
        out, err = ((self.folder / name).read_text() for name in ("out", "err"))
        return Outcome(status, out, err, self.folder)

    def clean_up(self):
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.launcher.wait()


def assert_whole_but_incomplete(outcome, at_least):
    """For a ring of four."""
    windows = len(outcome.table("windows"))
    assert windows >= at_least
    assert len([row for row in outcome.table("flows") if row["window"] < windows]) == 4 * windows
    assert outcome.json()["verdict"] == "incomplete"
