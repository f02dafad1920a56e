"""How much the fault tests do: a little by default, and the full counts under `make faults`."""

import os

LONG = os.environ.get("FORGETWATCH_FAULTS") == "long"
SEED = int(os.environ.get("FORGETWATCH_SEED", "1"))


def scaled(short, long):
    return long if LONG else short
