"""Someone else connects or sends to a data port of a run on loopback."""

import contextlib
import os
import re
import signal
import socket
import subprocess

import pytest
from harness import mpirun, wait_for

RUN = "--devices lo,lo -p one_to_one --validate -D 50ms --warmup 10ms --cooldown 0 --qps 20"
# So that the ranks' only sockets are those of the data path.
NO_MPI_SOCKETS = "--mca btl self,vader"
JUNK = [b"x", b"GET / HTTP/1.0\r\n\r\n", bytes(16), b"\xff" * 1400]


@contextlib.contextmanager
def target_held_with_open_ports(job, ss_flags):
    """A port lives for a moment, so the target is stopped until it is caught with one."""
    pid = wait_for(lambda: job.ranks().get(1), "the target")

    def catch():
        os.kill(pid, signal.SIGSTOP)
        listed = subprocess.check_output(["ss", "-Hnp", ss_flags], text=True)
        lines = [line for line in listed.splitlines() if f"pid={pid}," in line]
        if not lines:
            os.kill(pid, signal.SIGCONT)
        return [int(re.search(r"127\.0\.0\.1\S*:(\d+)", line)[1]) for line in lines]

    yield wait_for(catch, "a data port")
    os.kill(pid, signal.SIGCONT)


def flows_of_the_next_windows(job):
    seen = job.rows("windows")
    wait_for(lambda: job.rows("windows") > seen + 2 or job.launcher.poll(), "more windows")
    job.launcher.send_signal(signal.SIGUSR1)
    outcome = job.finish()
    outcome.refused("stopped by a signal", status=3)
    flows = outcome.table("flows")
    assert {(flow["status"], flow["corrupt_ops"]) for flow in flows} == {("ok", 0)}
    return flows


@pytest.mark.serial
def test_strangers_at_a_tcp_port_cost_no_flow_and_not_all_descriptors(background):
    run = mpirun(2, f"--transport tcp {RUN} --repeat 10000", NO_MPI_SOCKETS)
    job = background(f"prlimit --nofile=256 {run}")
    with contextlib.ExitStack() as strangers:
        with target_held_with_open_ports(job, "-lt") as (port,):
            for junk in [*JUNK, *[b""] * 400]:
                caller = strangers.enter_context(socket.create_connection(("127.0.0.1", port), 10))
                caller.sendall(junk)
        for flow in flows_of_the_next_windows(job):
            assert flow["dst_total_bytes"] == flow["src_total_bytes"]


@pytest.mark.serial
def test_a_strangers_datagrams_are_not_counted(background):
    flags = f"--transport udp --size 1400 --rate 1kops {RUN} --repeat 10000"
    job = background(mpirun(2, flags, NO_MPI_SOCKETS))
    with socket.socket(type=socket.SOCK_DGRAM) as stranger:
        for _ in range(10):
            with target_held_with_open_ports(job, "-au") as ports:
                for port in ports:
                    for junk in JUNK:
                        stranger.sendto(junk, ("127.0.0.1", port))
    for flow in flows_of_the_next_windows(job):
        assert flow["dst_total_bytes"] == flow["src_total_bytes"]
        assert flow["duplicate_ops"] == 0
