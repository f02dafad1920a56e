"""What can be held without a container engine. `image.sh` builds and runs the image."""

import subprocess
import sys
import tomllib

import pytest
import yaml

from forgetwatch.config.load import load
from tests.peers.monitoring import DEPLOY

DOCKER = DEPLOY / "docker"
SERVICES = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service["ports"]]
    assert len(ports) == 4 and all(port.startswith("127.0.0.1:") for port in ports)


def test_grafana_has_no_default_password_and_does_not_call_home():
    env = SERVICES["grafana"]["environment"]
    assert env["GF_SECURITY_ADMIN_PASSWORD"].startswith("${GRAFANA_PASSWORD:?")
    for name in ("REPORTING_ENABLED", "CHECK_FOR_UPDATES", "CHECK_FOR_PLUGIN_UPDATES"):
        assert env[f"GF_ANALYTICS_{name}"] == "false"


def test_the_shipped_files_that_are_mounted_exist():
    sources = [one.split(":")[0] for service in SERVICES.values() for one in service["volumes"]]
    shipped = [DOCKER / source for source in sources if source.startswith("../")]
    assert shipped and all(path.exists() for path in shipped)


@pytest.mark.parametrize("path", ["docker/image.toml", "systemd/config.toml"])
def test_a_first_config_loads_and_tells_the_cli_where_the_state_is(path):
    written = tomllib.loads((DEPLOY / path).read_text())["state_dir"]
    assert str(load(DEPLOY / path).state_dir) == written == "/var/lib/forgetwatch"


def test_the_health_check_passes_only_while_the_daemon_runs(new_process):
    daemon = new_process()

    def check():
        command = [sys.executable, DOCKER / "healthcheck.py"]
        return subprocess.run(command, env=daemon.env, capture_output=True).returncode

    assert check() == 1
    daemon.start()
    assert check() == 0
