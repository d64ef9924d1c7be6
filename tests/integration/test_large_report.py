"""The report reads the tables that grow with the cluster in pieces."""

import re

from harness import BUILD
from large_run import add_host_records
from reports import report

from fabricmark.file import ResultFile

MADE_UP = BUILD / "tests" / "bench" / "made_up_cluster"
HOSTS = 40


def rows_under(title, page):
    table = page.split(title, 1)[1].split("</table>")[0]
    rows = table.split("<tbody>")[1].split("<tr>")[1:]
    return [re.sub(r"<.*?>", " ", row).split() for row in rows]


def test_a_ring_is_read_in_pieces_and_shows_what_was_planted(here, monkeypatch):
    command = f"mpirun --oversubscribe -np 2 {MADE_UP} {HOSTS} slow output=run.h5 pattern=ring"
    path = here(f"{command} duration=1s").expect().file
    add_host_records(path)
    monkeypatch.setattr("fabricmark.report.sign_off.nic_tables.MOST_NICS", 30)
    report(path, "--baseline", path, "-o", whole := path.with_name("whole.html")).expect()

    lengths, read_whole = {}, ResultFile.rows

    def rows(file, table):
        lengths[table] = file.length(table)
        return read_whole(file, table)

    monkeypatch.setattr(ResultFile, "rows", rows)
    monkeypatch.setattr("fabricmark.file.ROWS_PER_BLOCK", 3001)
    monkeypatch.setattr("fabricmark.file.DECODED_ROWS_PER_BLOCK", 301)
    report(path, "--baseline", path).expect()
    assert {table for table, length in lengths.items() if length > HOSTS} == set()
    page = path.with_suffix(".html").read_text()
    assert page.splitlines() == whole.read_text().splitlines()

    last = f"gpu{HOSTS - 1:05}:mlx5_7"
    worst = [row[0] for row in rows_under("NICs to look at first", page)]
    assert worst[:2] == ["gpu00001:mlx5_3", "gpu00002:mlx5_3"]
    assert rows_under("Differences between hosts", page) == [["fact0", last, "odd", "usual"]]
    assert rows_under("counters that moved", page)[0][-3:] == ["counter0", last, "1,000"]
