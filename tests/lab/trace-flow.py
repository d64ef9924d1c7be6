"""Prints the switches on the route of one five-tuple, and needs no privilege.

usage: trace-flow.py udp|tcp SOURCE PORT TARGET PORT
"""

import select
import socket
import struct
import sys

IP_RECVERR = 11
TIME_EXCEEDED = 11


def opened(kind, source):
    probe = socket.socket(socket.AF_INET, kind)
    probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    probe.setsockopt(socket.SOL_IP, IP_RECVERR, 1)
    if kind == socket.SOCK_STREAM:  # Close with a reset, which frees the five-tuple at once.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    probe.bind(source)
    probe.setblocking(False)
    return probe


def answer(probe, patience=0.3):
    """The switch at which the probe expired, or None."""
    waiting = select.poll()
    waiting.register(probe, select.POLLERR)
    waiting.poll(patience * 1000)
    try:
        _, notes, _, _ = probe.recvmsg(64, 256, socket.MSG_ERRQUEUE)
    except BlockingIOError:
        return None
    error = notes[0][2]  # sock_extended_err, and then the sender's sockaddr_in
    return socket.inet_ntoa(error[20:24]) if error[5] == TIME_EXCEEDED else None


def trace(protocol, source, target, hops=3):
    """TCP reports the switch only for a SYN, so the flow's connection must not exist meanwhile."""
    kind = socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM
    path = []
    for limit in range(1, hops + 1):
        with opened(kind, source) as probe:
            probe.setsockopt(socket.SOL_IP, socket.IP_TTL, limit)
            probe.connect_ex(target)
            if protocol == "udp":
                probe.send(b"probe")
            path.append(answer(probe))
    return path


if __name__ == "__main__":
    protocol, source, source_port, target, target_port = sys.argv[1:]
    print(*trace(protocol, (source, int(source_port)), (target, int(target_port))))
