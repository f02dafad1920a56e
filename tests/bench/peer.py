"""forgetwatch beside Prometheus, blackbox_exporter and Alertmanager, on one watch list."""

import json
import time
from contextlib import ExitStack

from forgetwatch_sandbox.demo import free_port
from tests.bench.recall_server import id_of
from tests.bench.tools import answers, cpu_seconds, figure, peak_mib, register, running, topics
from tests.support.process import wait_for

# Watch list and seconds between two checks of an ID. Both make 400 checks a second.
SIZES = ((2_000, 5), (10_000, 25))
MEASURED_FOR = 50
LEAKS = 100


def run(bench):
    for count, every in SIZES:
        with ExitStack() as stack:
            theirs = _measure(bench, _start_peer(bench, stack, count, every), count, every)
        with bench.daemon(bench.hosted(schedule=[f"{every}s"])) as daemon:
            daemon.cli("import", "bench", register(daemon, count))
            ours = _measure(bench, [daemon.child.pid], count, every)
            for place, (name, unit) in enumerate(
                (("CPU per 1,000 checks", "s"), ("peak memory", "MiB"))
            ):
                figure(f"{count:,} IDs: {name}, peer", theirs[place], unit)
                figure(f"{count:,} IDs: {name}, forgetwatch", ours[place], unit)
                figure(f"{count:,} IDs: {name}, ratio", ours[place] / theirs[place], "x")
            if count == SIZES[-1][0]:
                _leak(bench)


def _measure(bench, pids, count, every):
    """After a first pass over the list, so that start-up counts against neither."""
    start = bench.calls("check")
    wait_for(lambda: bench.calls("check") >= start + count, within=300, every=0.5)
    time.sleep(every / 2)
    cpu, checks = cpu_seconds(*pids), bench.calls("check")
    time.sleep(MEASURED_FOR)
    cpu, checks = cpu_seconds(*pids) - cpu, bench.calls("check") - checks
    return 1000 * cpu / checks, peak_mib(*pids)


def _leak(bench):
    for sent in range(LEAKS):
        bench.server.post("/leak")
        wait_for(lambda sent=sent: len(bench.seen()["delays"]) > sent, every=0.1)
        time.sleep(2.1)  # Any closer together, and they would be grouped as a flood.
    delays = sorted(bench.seen()["delays"])
    figure(
        f"leaking reply to webhook under that load, median of {len(delays)}",
        delays[len(delays) // 2],
        "s",
    )
    figure("leaking reply to webhook under that load, p99", delays[-1 - len(delays) // 100], "s")


def _start_peer(bench, stack, count, every):
    """A module and a scrape target for each ID, no control, and one series kept for each."""
    folder = bench.folder / f"peer{count}"
    folder.mkdir()
    blackbox, alertmanager, prometheus = (f"127.0.0.1:{free_port()}" for _ in range(3))

    def config(name, value):
        (folder / name).write_text(json.dumps(value))  # JSON is YAML.
        return folder / name

    def module(topic):
        probe = {"method": "POST", "body": json.dumps({"query": topic, "limit": 12})}
        probe |= {"headers": {"Authorization": "Bearer bench", "Content-Type": "application/json"}}
        probe |= {"fail_if_body_matches_regexp": [id_of(topic)], "preferred_ip_protocol": "ip4"}
        return {"prober": "http", "http": probe}

    modules = {id_of(topic): module(topic) for topic in topics(count)}
    rule = {"alert": "Reappeared", "expr": "probe_success == 0"}
    job = {
        "job_name": "forgotten",
        "metrics_path": "/probe",
        "params": {"target": [f"{bench.url}/api/memory/recall"]},
        "static_configs": [{"targets": list(modules)}],
        "relabel_configs": [
            {"source_labels": ["__address__"], "target_label": "__param_module"},
            {"source_labels": ["__address__"], "target_label": "instance"},
            {"target_label": "__address__", "replacement": blackbox},
        ],
        "metric_relabel_configs": [
            {"source_labels": ["__name__"], "regex": "probe_success", "action": "keep"}
        ],
    }
    scraping = {
        "global": {"scrape_interval": f"{every}s", "evaluation_interval": "5s"},
        "rule_files": [str(config("rules.yml", {"groups": [{"name": "g", "rules": [rule]}]}))],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]},
        "scrape_configs": [job],
    }
    receiver = {"name": "ops", "webhook_configs": [{"url": f"{bench.url}/webhook"}]}
    routing = {"route": {"receiver": "ops", "group_wait": "0s"}, "receivers": [receiver]}
    programs = {
        blackbox: [
            "prometheus-blackbox-exporter",
            "--config.file",
            config("blackbox.yml", {"modules": modules}),
        ],
        alertmanager: [
            *("prometheus-alertmanager", "--config.file", config("alertmanager.yml", routing)),
            *("--storage.path", folder / "alerts", "--cluster.listen-address", ""),
        ],
        prometheus: [
            *("prometheus", "--config.file", config("prometheus.yml", scraping)),
            *("--storage.tsdb.path", folder / "series"),
        ],
    }
    pids = []
    for address, command in programs.items():
        pids.append(stack.enter_context(running(*command, "--web.listen-address", address)).pid)
        wait_for(lambda address=address: answers(f"http://{address}/-/healthy"))
    return pids
