"""Rules of the architecture that the compiler does not enforce."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_only_the_transport_folder_names_a_transport() -> None:
    sources = [path for top in ("src", "patterns") for path in (ROOT / top).rglob("*.[ch]pp")]
    naming = {
        path.relative_to(ROOT)
        for path in sources
        if re.search(r"\bTransport::(?!automatic\b)|using enum Transport\b", path.read_text())
    }
    inside = {path for path in naming if path.is_relative_to("src/transport")}
    assert inside, "the pattern no longer finds even the transports' own descriptions"
    assert not naming - inside, "read a member of TransportInfo in its place"
