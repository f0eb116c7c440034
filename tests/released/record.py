"""Records the installed package as released. Usage: PYTHONPATH=tests python this.py SOURCE_TREE

Run it on a release, never to make a test pass: the tests then hold later commits to the record.
"""

import json
import sys
from pathlib import Path

from support import DATA, interface, results

RECORDS = {
    "python": interface.python_interface(),
    "commands": interface.command_line(),
    "symbols": interface.linked_symbols(),
    "kinds": dict.fromkeys(interface.error_kinds(Path(sys.argv[1]))),
    "replays": results.replays(),
    "inventories": results.inventories(),
}

for name, record in RECORDS.items():
    lines = (f"{json.dumps(key)}: {json.dumps(record[key])}" for key in sorted(record))
    (DATA / "released" / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
