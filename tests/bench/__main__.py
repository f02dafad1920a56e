"""`make bench`, or `make bench ARGS="peer million"` for some parts."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench import features, million, peer, replicas, tools
from tests.support.process import COMMAND

PARTS = {"peer": peer, "million": million, "features": features, "replicas": replicas}
ROOT = Path(__file__).parents[2]


def install(folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip = [f"{folder}/bin/pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt"]
    subprocess.run([*pip, f"{ROOT}[postgres]"], check=True)
    return [f"{folder}/bin/forgetwatch"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--checkout", action="store_true", help="do not install it first")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {min(unknown)}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as folder:
        command = COMMAND if options.checkout else install(folder)
        for name in options.parts or PARTS:
            print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
            with tools.bench(command) as bench:
                PARTS[name].run(bench)


main()
