"""Runs DPDK between the hosts of clos-cluster: on af_packet, or on the stand-in for mlx5."""

import os

from gpu_lab import STAND_INS
from harness import LAB, PROGRAM, cannot_run, shell

RUN = f'{PROGRAM} run -o run.h5 --hosts "$CLOS_HOSTS" -d "$CLOS_DEVICES" --transport dpdk'
TWO_HOSTS = ("--leaves", "2", "--hosts-per-leaf", "1", "--spines", "1")
PATH_OF_MLX5 = STAND_INS / "dpdk"


def in_clos(as_root, folder, script, *options):
    return shell(folder, script, [*as_root, str(LAB / "clos-cluster"), *options, "--"])


def mlx5_variables(folder, huge_pages=512, peer_memory=True):
    """Makes the /sys of a host whose data0 is a ConnectX."""
    if not PATH_OF_MLX5.exists():
        cannot_run("the stand-in for mlx5 needs DPDK's headers; run ./dev test")
    root = folder / f"sys-{huge_pages}"
    card = root / "devices/pci0000:1a/0000:1a:00.0"
    files = {
        "class/net/data0/mtu": 1500,
        "kernel/mm/hugepages/hugepages-2048kB/free_hugepages": huge_pages,
        **({"module/nvidia_peermem/version": 570} if peer_memory else {}),
    }
    for name, value in files.items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(f"{value}\n")
    for each in (card, root / "bus/pci/drivers/mlx5_core"):
        each.mkdir(parents=True)
    os.symlink(card, root / "class/net/data0/device")
    os.symlink(root / "bus/pci/drivers/mlx5_core", card / "driver")
    return [f"FABRICMARK_SYSFS={root}", f"LD_LIBRARY_PATH={PATH_OF_MLX5}"]


def on_two_hosts(variables, arguments, wrapper=""):
    """A command that starts one rank on each. Library paths add up."""
    paths = [it.partition("=")[2] for it in variables if it.startswith("LD_LIBRARY_PATH=")]
    variables = [*variables, "LD_LIBRARY_PATH=" + ":".join(paths)]
    program = f"env {' '.join(variables)} {wrapper} {PROGRAM}"
    return f"mpirun -H node1,node2 {program} run -o run.h5 -d data0 {arguments}"
