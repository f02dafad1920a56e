"""A scan in a process of its own. The paths and the text come as JSON on stdin."""

import json
import sys
from pathlib import Path

from forgetwatch.residue import scan

if __name__ == "__main__":
    paths, text = json.load(sys.stdin)
    json.dump(scan([Path(path) for path in paths], text), sys.stdout)
