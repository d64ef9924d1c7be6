"""Many rows and many ranks through the gather."""

import h5py
import numpy as np
import pytest
from harness import BUILD, mpirun
from verdicts import assert_run_passed

MADE_UP = BUILD / "tests" / "bench" / "made_up_cluster"


def test_every_row_of_a_large_gather_is_stored_once_and_in_order(here):
    settings = "output=run.h5 pattern=all_to_all size=4KiB repeat=3 min_share=80%"
    outcome = here(f"mpirun --oversubscribe -np 7 {MADE_UP} 20 slow {settings}").expect()
    pairs = [(src, dst) for src in range(160) for dst in range(160) if src // 8 != dst // 8]
    with h5py.File(outcome.file) as file:
        flows = {name: column[:] for name, column in file["flows"].items()}
    assert np.array_equal(np.column_stack([flows["src"], flows["dst"]]), pairs * 3)
    assert np.array_equal(flows["window"], np.repeat([0, 1, 2], len(pairs)))
    assert np.array_equal(flows["bytes"], flows["ops"] * 4096) and flows["ops"].all()
    assert (flows["lost_ops"] == -1).all() and np.isnan(flows["rtt_us"]).all()
    assert not flows["workload"].any()
    assert "gpu00001:mlx5_3 tx" in outcome.out


@pytest.mark.serial
def test_all_to_all_on_32_ranks(here):
    nics = ",".join(["lo"] * 32)
    flags = f"--transport tcp --devices {nics} -p all_to_all --size 4KiB --iterations 4"
    outcome = here(mpirun(32, f"{flags} --validate")).expect()
    assert_run_passed(outcome.json())
    assert [flow["checked_bytes"] for flow in outcome.table("flows")] == [4 * 4096] * (32 * 31)
