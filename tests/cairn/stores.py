"""What the Cairn tests share."""

import psutil

TEXT, TOPIC = "Robin's dentist appointment is on Friday, for a root canal.", "dentist appointment"
PROJECT = "0123456789abcdef"
NO_SUCH_ID = "3f2b8c1e-7a44-4d09-9b1c-5e6f7a8b9c0d"
ABSENT = ("absent", "not_returned")


def unsure(reason):
    return "inconclusive", reason


def seen(reason):
    return "reappeared", reason


def failed(reason):
    return "forget_failed", reason


def running(local):
    """The server processes of a local Cairn that are alive, or that nobody has waited for."""
    return [launch.pid for launch in local.launches if psutil.pid_exists(launch.pid)]
