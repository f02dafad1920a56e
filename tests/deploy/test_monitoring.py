"""The metrics, rules and dashboard, against the real Prometheus and Alertmanager."""

import json
import re
import subprocess
from datetime import UTC, datetime

import yaml

from tests.peers import monitoring
from tests.peers.monitoring import DEPLOY, RULES
from tests.peers.postgres import postgres
from tests.support import configs
from tests.support.process import wait_for

DOCS = DEPLOY.parent / "docs"
ALERTS = [one for one in yaml.safe_load(RULES.read_text())["groups"][0]["rules"] if "alert" in one]
DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
TEXT, TOPIC = "Robin's dentist appointment is on Friday, for a root canal.", "dentist appointment"


def tool(*command, stdin=""):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=RULES.parent)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_shipped_files_pass_their_own_tools():
    assert "SUCCESS" in tool("promtool", "test", "rules", "rules_test.yml")
    assert "SUCCESS" in tool("promtool", "check", "config", "prometheus.yml")
    assert "SUCCESS" in tool("amtool", "check-config", "alertmanager.yml")


def test_every_alert_has_a_unit_test_and_a_runbook_entry():
    names = [rule["alert"] for rule in ALERTS]
    tests = yaml.safe_load(RULES.with_name("rules_test.yml").read_text())["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check["exp_alerts"]} == set(names)
    assert re.findall(r"^## (Forgetwatch\w+)$", (DOCS / "runbook.md").read_text(), re.M) == names


async def test_the_metrics_are_clean_documented_and_name_no_memory(start_rig, cairn, inbox):
    inbox.status = 500
    targets, receivers = {"work": configs.hosted(cairn)}, {"ops": configs.webhook(inbox)}
    rig = await start_rig(targets=targets, receivers=receivers)
    memory = cairn.remember(TEXT)
    await rig.track("work", memory, TOPIC)
    await rig.post("/v1/erasures", target="work", requested_at="2026-11-10T00:00:00Z")
    await rig.settle()
    text = (await rig.api.get("/metrics", headers={"authorization": ""})).text

    assert tool("promtool", "check", "metrics", stdin=text) == ""
    assert memory not in text and "dentist" not in text
    assert {
        'forgetwatch_requests{state="reappeared",target="work"} 1.0',
        'forgetwatch_requests{state="absent",target="work"} 0.0',
        'forgetwatch_alert_open{target="work",type="purge.due_soon"} 1.0',
        'forgetwatch_alerts_undelivered{receiver="ops"} 2.0',
        'forgetwatch_deliveries_total{receiver="ops",result="failed"} 2.0',
        'forgetwatch_budget_calls_left{target="work"} 54.0',
    } - set(text.splitlines()) == set()
    exported = set(re.findall(r"^# TYPE (forgetwatch_\w+)", text, re.M))
    documented = re.findall(r"^\| `(forgetwatch_\w+)`", (DOCS / "monitoring.md").read_text(), re.M)
    assert set(documented) == exported
    assert set(re.findall(r"(?<!:)forgetwatch_\w+", RULES.read_text())) <= exported


def expand(query):
    """As Grafana does."""
    return query.replace("$job", "forgetwatch").replace("$target", ".*")


def test_a_comeback_on_two_replicas_reaches_a_webhook_and_the_dashboard_once(
    new_process, live_cairn, inbox
):
    with postgres() as database, monitoring.alertmanager(inbox.url) as manager:
        shared = {
            "database": database.new_database(),
            "api_token": "t" * 32,
            "secret_key": "k" * 32,
            "targets": {"work": configs.hosted(live_cairn)},
            "receivers": {"legal": configs.webhook(inbox, types=["purge.overdue"])},
        }
        replicas = [new_process(**shared).start() for _ in range(2)]
        api = replicas[0].api
        with monitoring.prometheus([one.url for one in replicas], manager.url) as prometheus:
            memory = live_cairn.remember(TEXT)
            body = {"target": "work", "memory_id": memory, "topic": TOPIC, "action": "forget"}
            request = api.post("/v1/requests", json=body).raise_for_status().json()
            erasure = {"target": "work", "requested_at": datetime.now(UTC).isoformat()}
            api.post("/v1/erasures", json=erasure).raise_for_status()
            absent = 'forgetwatch_requests{state="absent"}'
            wait_for(lambda: prometheus.values(absent) == [1, 1])
            assert inbox.received == []

            live_cairn.restore(memory)
            api.post(f"/v1/requests/{request['id']}/check").raise_for_status()
            wait_for(lambda: inbox.received and prometheus.values(absent) == [0, 0])
            (alert,) = inbox.received[-1].json["alerts"]
            assert alert["status"] == "firing"
            assert alert["labels"]["alertname"] == "ForgetwatchMemoryReappeared"
            assert alert["annotations"]["summary"] == "A forgotten memory came back on work"
            check_dashboard(prometheus)

            database.freeze()
            assert "\nforgetwatch_database_up 0.0" in api.get("/metrics", timeout=60).text
            database.thaw()
            wait_for(lambda: all(one.api.get("/readyz").is_success for one in replicas))
            assert {one.json["status"] for one in inbox.received} == {"firing"}

            live_cairn.forget(memory)
            for action in ("check", "ack"):
                api.post(f"/v1/requests/{request['id']}/{action}").raise_for_status()
            wait_for(lambda: inbox.received[-1].json["status"] == "resolved")
        for replica in replicas:
            replica.stop()


def check_dashboard(prometheus):
    panels = {
        panel["title"]: [expand(target["expr"]) for target in panel["targets"]]
        for panel in DASHBOARD["panels"]
    }
    wait_for(lambda: all(prometheus.query(query) for each in panels.values() for query in each))
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert {label in one["metric"] for one in prometheus.query(expand(series))} == {True}

    def total(title):
        return [sum(prometheus.values(query)) for query in panels[title]]

    assert total("Reappeared") == total("Requests by state") == total("Open alerts") == [1]
    assert total("Call budget")[1] == 60
    assert total("Working replicas") == [2]


def test_no_panel_adds_up_a_gauge_across_replicas():
    queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
    for query in queries:
        ((before, name),) = re.findall(r"(.*)(forgetwatch_\w+)", query)
        if name.endswith(("_total", "_bucket")):
            assert re.search(r"sum by \([^)]+\) \((increase|rate)\($", before), query
        elif name != "forgetwatch_database_up":
            assert re.search(r"(max|min) by \([^)]+\) \($", before), query
