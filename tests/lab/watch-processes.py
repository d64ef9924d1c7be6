"""watch-processes.py OUT COMMAND...: runs a command in a lab, and notes what each process loads.

OUT gets JSON: for each program, the libraries that it mapped and each LD_LIBRARY_PATH that it had.
"""

import contextlib
import json
import re
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

seen: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
with subprocess.Popen(sys.argv[2:]) as command:
    while command.poll() is None:
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                program = (process / "exe").readlink()
                maps = (process / "maps").read_text()
                variables = (process / "environ").read_text(errors="replace")
                # It may have become another program meanwhile.
                if program == (process / "exe").readlink():
                    notes = seen[str(program)]
                    notes["libraries"].update(re.findall(r" (/\S+\.so[.\d]*)$", maps, re.M))
                    notes["paths"].update(re.findall(r"\bLD_LIBRARY_PATH=([^\0]*)", variables))
        time.sleep(0.1)
Path(sys.argv[1]).write_text(json.dumps(seen, default=sorted))
sys.exit(command.returncode)
