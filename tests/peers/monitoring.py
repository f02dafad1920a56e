"""Debian's Prometheus and Alertmanager on loopback, with the configs that deploy/ ships."""

from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.peers.servers import HttpServer, _reserved_port, _serve, _workspace

DEPLOY = Path(__file__).parents[2] / "deploy"
RULES = DEPLOY / "prometheus/rules.yml"


class Prometheus(HttpServer):
    def query(self, expression):
        response = self.client.post("/api/v1/query", data={"query": expression})
        assert response.is_success, (expression, response.text)
        return response.json()["data"]["result"]

    def values(self, expression):
        return [float(series["value"][1]) for series in self.query(expression)]


class Alertmanager(HttpServer):
    def alerts(self):
        return self.request("GET", "/api/v2/alerts")


def _shipped(name):
    return yaml.safe_load((DEPLOY / "prometheus" / name).read_text())


def _addresses(urls):
    return [{"targets": [url.removeprefix("http://") for url in urls]}]


@contextmanager
def _run(kind, program, config, *options):
    with _workspace() as (env, data_dir), _reserved_port() as port:
        path = Path(env["HOME"], "config.yml")
        path.write_text(yaml.safe_dump(config))
        command = [program, f"--config.file={path}", f"--web.listen-address=127.0.0.1:{port}"]
        command += [option.format(data=data_dir) for option in options]
        with _serve(command, env, port, "/-/ready") as (url, client):
            yield kind(url, data_dir, client)


def prometheus(daemon_urls, alertmanager_url):
    config = _shipped("prometheus.yml")
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(RULES)]
    config["alerting"]["alertmanagers"][0]["static_configs"] = _addresses([alertmanager_url])
    config["scrape_configs"][0]["static_configs"] = _addresses(daemon_urls)
    return _run(Prometheus, "prometheus", config, "--storage.tsdb.path={data}")


def alertmanager(webhook_url):
    config = _shipped("alertmanager.yml")
    config["route"]["group_interval"] = "1s"
    config["receivers"][0]["webhook_configs"] = [{"url": webhook_url}]
    options = "--storage.path={data}", "--cluster.listen-address="
    return _run(Alertmanager, "prometheus-alertmanager", config, *options)
