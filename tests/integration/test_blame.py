"""Faults that are made in the labs' switches, against the parts that are named."""

import pytest
from harness import PROGRAM, mpirun

PAIRS = "-p pairs --duration 800ms --warmup 300ms --cooldown 20ms --flow-timeout 1500ms"


class Lab:
    """Four NICs, numbered from 0, whose shaped links set the rates."""

    def shaper(self, device, share=1.0):
        # The bucket holds 250 ms, so that a pause of the whole lab costs the link nothing.
        rate = int(self.megabits * share * 1000)
        return f"qdisc replace dev {device} root tbf rate {rate}kbit burst {rate * 31} limit 8m"

    def healthy(self):
        return "".join(f"tc {self.shaper(self.port(nic))}\n" for nic in range(4))

    def slow_receiver(self, nic):
        return f"tc {self.shaper(self.port(nic), 0.5)}\n"

    def flapping(self, nic):
        port = self.port(nic)
        flap = f"sleep 0.6; ip link set {port} down; sleep 0.3; ip link set {port} up"
        # It begins with the traffic, since a port that is down at the start is another fault.
        return f"(until [ -e run.h5 ]; do sleep 0.2; done; until [ -e over ]; do {flap}; done) &\n"

    def small_mtu(self, nic):
        return f"ip link set {self.port(nic)} mtu 1000\n"


class Sockets(Lab):
    megabits = 100
    # A wire carries no packet above its MTU, but a veth would.
    setup = "for k in 1 2 3 4; do ip -n node$k link set data0 gso_max_segs 1; done\n"
    command = f"{PROGRAM} run -o run.h5 --hosts 'node[1-4]' -d data0 --send-buffer 128KiB"

    def port(self, nic):
        return f"port{nic + 1}"

    def name(self, nic):
        return (f"node{nic + 1}", "data0")

    def slow_sender(self, nic):
        return f"tc -n node{nic + 1} {self.shaper('data0', 0.5)}\n"

    def lossy(self, nic, percent=3):
        chance = f"numgen random mod 100 <= {percent - 1}"
        return f"""nft 'add table bridge lab;
            add chain bridge lab cut {{ type filter hook forward priority 0; }};
            add rule bridge lab cut oifname "{self.port(nic)}" {chance} drop'
        """


class Verbs(Lab):
    megabits = 12
    setup = "ip link set port1 mtu 9000\n"
    setup += "printf 'qdisc del dev %s root\\n' nic{0..3} | tc -force -batch - 2>&-\n"
    command = mpirun(4, "--size 16KiB --qp-timeout 16")

    def port(self, nic):
        return f"port{nic}"

    def name(self, nic):
        return ("localhost", f"rxe{nic}")

    def slow_sender(self, nic):
        return f"tc {self.shaper(f'nic{nic}', 0.5)}\n"

    def lossy(self, nic, percent=3):
        limits = f"loss {percent}% rate {self.megabits}mbit"
        return f"tc qdisc replace dev {self.port(nic)} root netem {limits}\n"


FAULTS = {
    "none": (lambda lab: "", []),
    "slow receiver": (lambda lab: lab.slow_receiver(2), [("slow", 2, "rx")]),
    "slow sender": (lambda lab: lab.slow_sender(1), [("slow", 1, "tx")]),
    "dead link": (lambda lab: lab.lossy(3, 100), [("unreachable", 3, "both")]),
    "lossy link": (lambda lab: lab.lossy(0), [("lossy", 0, "rx")]),
    "flapping link": (lambda lab: lab.flapping(2), [("intermittent", 2, "both")]),
    "small MTU": (lambda lab: lab.small_mtu(1), [("small_mtu", 1, "both")]),
    "two at once": (
        lambda lab: lab.slow_sender(0) + lab.slow_receiver(3),
        [("slow", 0, "tx"), ("slow", 3, "rx")],
    ),
}


def assert_named(run, lab, fault):
    inject, culprits = FAULTS[fault]
    # Go-back-N on a lossy link can go without progress for some of its timeouts in a row.
    flags = PAIRS.replace("1500ms", "4s") if fault == "lossy link" else PAIRS
    script = f"{lab.setup}{lab.healthy()}{inject(lab)}{lab.command} {flags}\n"
    outcome = run(f"{script}status=$?; touch over; wait\n{lab.setup}exit $status")
    findings = outcome.expect(1 if culprits else 0).json()["findings"]
    named = [(f["kind"], (f["host"], f["device"]), f["direction"]) for f in findings]
    assert sorted(named) == sorted((kind, lab.name(nic), way) for kind, nic, way in culprits)
    for finding in findings:
        assert (finding["part"], finding["alternatives"]) == ("nic", None)
        if finding["kind"] == "slow":
            assert finding["measured"] == pytest.approx(lab.megabits / 2000, rel=0.15)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.shaped
def test_a_fault_is_named_over_tcp(cluster, fault):
    assert_named(cluster, Sockets(), fault)


# The verbs' own ways of failing are retries, timeouts and the path's MTU. The rest is as over TCP.
@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(
            each, marks=[] if each in ("dead link", "lossy link", "small MTU") else pytest.mark.long
        )
        for each in FAULTS
    ],
)
def test_a_fault_is_named_over_verbs(guest, fault):
    assert_named(guest, Verbs(), fault)
