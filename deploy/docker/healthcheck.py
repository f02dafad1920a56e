"""The image's health check. It follows the config's `listen` and `tls`."""

import sys

from forgetwatch.cli.client import Settings

connection = Settings().connection(timeout=5)
connection.request("GET", "/healthz")
sys.exit(connection.getresponse().status != 200)
