"""The ports' counters name a link that still carries its rate."""

from harness import BRIEF, fabricmark, mpirun, preload


def test_a_nic_is_named_for_its_fec_counts_or_its_light_and_only_once_after_a_resume(cluster):
    faults = "-x OPTICAL_NIC_ERRING=node2 -x OPTICAL_NIC_DIM=node3"
    launcher = f"-H node1,node2,node3 -x {preload('optical_nic')} -x FABRICMARK_SYSFS {faults}"
    flags = f"--transport tcp -d data0 -p ring --expect works --discover --resume {BRIEF}"
    script = f"""mkdir -p sys/class/net/data0/device sys/devices; export FABRICMARK_SYSFS=$PWD/sys
        ln -s /sys/devices/system sys/devices; echo 100000 >sys/class/net/data0/speed
        {mpirun(3, flags, launcher)}; {mpirun(3, flags, launcher)}"""
    outcome = cluster(script, "--hosts", "3").expect(1)
    result = outcome.json()
    assert [
        (it["kind"], it["host"], it["direction"], it["severity"]) for it in result["findings"]
    ] == [
        ("link_errors", "node2", "rx", "fail"),
        ("weak_signal", "node3", "rx", "warn"),
    ]
    assert "10000 uncorrectable FEC blocks" in result["findings"][0]["evidence"]
    assert "receives -11.0 dBm on lane 2" in result["findings"][1]["evidence"]
    assert fabricmark("show", outcome.file, "--bad-hosts").stdout == "node2\n"
    assert [each["fec_histogram"] for each in outcome.table("fabric/ports")] == ["1=70"] * 6
    assert len(outcome.table("fabric/modules")) == 15
    assert fabricmark("show", outcome.file, "--min-gbps", "0.001").stdout.count("3 of 3 read") == 1
