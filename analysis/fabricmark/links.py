"""What a whole run says of each direction of each cable between switches."""

import numpy as np
import pandas as pd

from fabricmark.file import ResultFile

ENDS = ["switch", "port", "peer_switch", "peer_port"]
FAULTY, UNCROSSED, NOT_CLEARED, CLEARED = STATES_WORST_FIRST = (
    "faulty",
    "never seen crossed",
    "crossed and not cleared",
    "cleared",
)


def read_links(file: ResultFile) -> pd.DataFrame:
    """Follows the program: a link is faulty if any case says so, and else cleared if any does.

    A row without a case already holds what the cases say, and replaces all but their faults.
    """
    if not file.length("verdicts/links"):
        return pd.DataFrame(columns=[*ENDS, "state", "bytes", "counted"])
    rows = file.frame("verdicts/links")
    rows[ENDS] = rows[ENDS].fillna("")
    rows["bytes"] = rows["bytes"].astype("Int64")
    rows["link"] = rows.groupby(ENDS, sort=False).ngroup()
    finals = rows[rows["case"].isna()].drop_duplicates("link", keep="last").set_index("link")
    of_cases = rows[rows["case"].notna()]
    stays = ~of_cases["link"].isin(finals.index) | (of_cases["standing"] == "bad")
    held = pd.concat([of_cases[stays], finals.reset_index()])
    standings = {standing: held["standing"] == standing for standing in ("bad", "good")}
    said = held.assign(**standings).groupby("link")[["bad", "good", "crossed"]].any()
    counted = finals["bytes"].reindex(said.index)
    by_flows = of_cases.groupby("link")["bytes"].sum(min_count=1).reindex(said.index)
    states = np.select(
        [said["bad"], said["good"], said["crossed"]], [FAULTY, CLEARED, NOT_CLEARED], UNCROSSED
    )
    table = (
        rows.drop_duplicates("link")[ENDS]
        .reset_index(drop=True)
        .assign(
            state=pd.Categorical(states, pd.Index(STATES_WORST_FIRST)),
            bytes=counted.fillna(by_flows),
            counted=counted.notna(),
        )
    )
    table[ENDS] = table[ENDS].where(table[ENDS] != "", None)
    return table
