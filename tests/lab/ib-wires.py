#!/usr/bin/python3
"""Joins the strict provider to the subnet of ib-fabric, which alone calls it.

    ib-wires.py start STATE RATE UPLINK_RATE    writes STATE/subnet for strict_nic/subnet.hpp
    ib-wires.py count STATE                     keeps passing the links' bytes to the simulator
    ib-wires.py cable STATE FROM TO ACTION      is the lab's `cable`

The routes come from OpenSM's tables, as dump_fts prints them.
"""

import csv
import mmap
import re
import struct
import subprocess
import sys
import time
from pathlib import Path

MOST_ADAPTERS = 64
ROUTES = 8 + 40 * MOST_ADAPTERS
LINKS = ROUTES + 16 * MOST_ADAPTERS**2
SIZE = LINKS + 24 * 2**15
# Setting a counter forgets the management packets that it had counted, which must be fewer.
LEAST_STEP = 2**18


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def bits_per_second(rate):
    found = re.fullmatch(r"([\d.]+)([kmg])bit", rate)
    if not found:
        sys.exit(f"ib-fabric: '{rate}' is not a rate such as 50mbit")
    return int(float(found[1]) * 1000 ** (1 + "kmg".index(found[2])))


class Subnet:
    def __init__(self, state):
        self.state = Path(state)
        with (self.state / "cables.csv").open() as file:
            self.links = dict(enumerate(csv.DictReader(file), 1))
        self.leaving = {(it["from"], int(it["port"])): n for n, it in self.links.items()}
        names = [it["from"] for it in self.links.values() if it["from"].startswith("node")]
        self.adapters = sorted(names, key=self.place)[:MOST_ADAPTERS]
        with (self.state / "subnet").open("a+b") as file:
            file.truncate(SIZE)
            self.memory = mmap.mmap(file.fileno(), SIZE)

    @staticmethod
    def place(adapter):
        return tuple(map(int, re.fullmatch(r"node(\d+) mlx5_(\d+)", adapter).groups()))

    def set_rate(self, number, rate):
        struct.pack_into("q", self.memory, LINKS + 24 * number, rate)

    def mend(self, number):
        link = self.links[number]
        nic_rate, uplink_rate = (self.state / "rates").read_text().split()
        rate = nic_rate if "node" in link["from"] + link["to"] else uplink_rate
        self.set_rate(number, bits_per_second(rate) * int(link["width"]) // 4)

    def start(self, *rates):
        (self.state / "rates").write_text(" ".join(rates))
        for number in self.links:
            self.mend(number)
        ports = output("on-fabric", "ibnetdiscover", "--ports")
        found = re.findall(r"^CA +(\d+) +1 (0x\w+) (\d+)x .*\( '(.*?)'", ports, re.MULTILINE)
        facts = {name: (int(lid), int(guid, 16), int(lanes)) for lid, guid, lanes, name in found}
        struct.pack_into("q", self.memory, 0, len(self.adapters))
        for index, name in enumerate(self.adapters):
            struct.pack_into("5q", self.memory, 8 + 40 * index, *self.place(name), *facts[name])
        self.follow_tables()

    def follow_tables(self):
        """Returns the links that the routes now take."""
        tables = {}
        for block in output("on-fabric", "dump_fts", "-n").split("Unicast lids")[1:]:
            entries = re.findall(r"^(0x\w+) (\d+)", block, re.MULTILINE)
            tables[re.search(r"\((\w+)\):", block)[1]] = dict(entries)
        taken = set()
        for to, target in enumerate(self.adapters):
            (lid,) = struct.unpack_from("q", self.memory, 8 + 40 * to + 16)
            for source, name in enumerate(self.adapters):
                route = [self.leaving[name, 1]]
                while (at := self.links[route[-1]]["to"]) != target:
                    port = int(tables.get(at, {}).get(f"{lid:#06x}", 0))
                    if (at, port) not in self.leaving or len(route) == 7:
                        # The last link has no rate, and so stands for a dead end.
                        route.append(2**15 - 1)
                        break
                    route.append(self.leaving[at, port])
                if name != target:
                    taken.update(route)
                offset = ROUTES + 16 * (source * MOST_ADAPTERS + to)
                struct.pack_into("8h", self.memory, offset, *route, *[0] * (8 - len(route)))
        return taken

    def count(self):
        passed_on = dict.fromkeys(self.links, 0)
        with (self.state / "console").open("w", buffering=1) as console:
            while True:
                for number, link in self.links.items():
                    (sent,) = struct.unpack_from("q", self.memory, LINKS + 24 * number + 16)
                    if sent - passed_on[number] < LEAST_STEP:
                        continue
                    passed_on[number] = sent
                    for node, port, way in (("from", "port", "Xmit"), ("to", "to_port", "Rcv")):
                        start = f'PerformanceSet "{link[node]}"[{link[port]}] PortCountersExtended'
                        console.write(f"{start}.Port{way}Data={sent // 4}\n")
                        console.write(f"{start}.Port{way}Pkts={sent // 4096}\n")
                time.sleep(0.05)

    def find(self, sender, receiver):
        """Takes spine2.2 for the second cable to spine2, and node3:1 for an adapter on rail 1."""
        receiver, _, which = receiver.partition(".")
        ends = [
            re.sub(r"^(node\d+):?(\d*)$", lambda m: f"{m[1]} mlx5_{m[2] or 0}", name)
            for name in (sender, receiver)
        ]
        fitting = [n for n, it in self.links.items() if [it["from"], it["to"]] == ends]
        if len(fitting) < int(which or 1):
            sys.exit(f"cable: there is no such cable from {sender} to {receiver}")
        return fitting[int(which or 1) - 1]

    def cable(self, sender, receiver, action, rate=""):
        number = self.find(sender, receiver)
        link = self.links[number]
        both = {number, self.leaving[link["to"], int(link["to_port"])]}
        if action == "slow":
            self.set_rate(number, bits_per_second(rate))
        elif action == "cut":
            self.set_rate(number, 0)
        elif action == "mend":
            self.mend(number)
        elif action == "unplug":
            for each in both:
                self.set_rate(each, 0)
            output("simulate", f'Unlink "{link["from"]}"[{link["port"]}]')
            self.await_subnet_manager(lambda taken: "node" in sender + receiver or not both & taken)
        else:
            sys.exit("cable: the action is slow RATE, cut, mend or unplug")

    def await_subnet_manager(self, is_rerouted):
        """The tables must also have stopped changing."""
        for _ in range(300):
            before = self.memory[ROUTES:LINKS]
            time.sleep(0.1)
            if is_rerouted(self.follow_tables()) and before == self.memory[ROUTES:LINKS]:
                return
        sys.exit("cable: OpenSM has not routed around it")


getattr(Subnet(sys.argv[2]), sys.argv[1])(*sys.argv[3:])
