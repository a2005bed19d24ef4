"""The Compose file and the Dockerfile, as far as they can be tried without a container engine."""

import json
import re
import secrets
import shutil
import subprocess
import tomllib

import yaml

from roost.sandbox.install import install
from roost.sandbox.processes import Supervisor
from tests.deploy.chart import ROOT
from tests.deploy.containers import Container
from tests.support import manifests as m
from tests.support.servers import tools
from tests.support.waiting import wait_until

SERVING = ("watcher", "executor", "rebalancer", "api")
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def compose_services(home, **environment):
    with tools():
        program = install("compose", ["docker-compose=2"]) / "bin/docker-compose"
    command = [program, "-f", ROOT / "docker-compose.yml", "--env-file=/dev/null", "config"]
    text = subprocess.check_output(command, env={"HOME": str(home), **environment}, text=True)
    # Its output is a Compose file again, in which a dollar is doubled.
    return yaml.safe_load(text.replace("$$", "$"))["services"]


def test_the_rebalancer_takes_a_policy_by_name(tmp_path):
    services = compose_services(tmp_path, ROOST_POLICY="recommended")
    assert services["rebalancer"]["environment"]["ROOST_POLICY"] == "recommended"


def test_surge_reaches_both_ends(tmp_path):
    services = compose_services(tmp_path, ROOST_SURGE="true", ROOST_ALLOW_DOWNTIME="true")
    executor, hub = (services[name]["environment"] for name in ("executor", "rebalancer"))
    assert executor["ROOST_SURGE"] == hub["ROOST_SURGE"] == hub["ROOST_ALLOW_DOWNTIME"] == "true"


def test_it_is_a_dry_run_on_loopback_until_told_otherwise(tmp_path):
    def applying(services):
        settings = {name: each.get("environment", {}) for name, each in services.items()}
        return {name for name in services if settings[name].get("ROOST_APPLY") == "true"}

    services = compose_services(tmp_path)
    assert applying(services) == set()
    assert applying(compose_services(tmp_path, ROOST_APPLY="true")) == {"executor", "rebalancer"}
    ports = [(name, p["host_ip"]) for name, each in services.items() for p in each.get("ports", ())]
    assert ports == [("api", "127.0.0.1")]
    assert not re.search(r"PASSWORD\"|://\w+:\w+@", json.dumps(services))
    for service in services.values():
        assert ("healthcheck" in service) == ("restart" in service)


def test_each_services_own_command_starts_and_passes_its_health_check(
    cluster, kafka, postgres, postgres_url, tmp_path
):
    name = f"compose_{secrets.token_hex(3)}"
    fleet_name = name.replace("_", "-")
    services = compose_services(
        tmp_path, ROOST_KUBECONFIG=str(cluster.kubeconfig), ROOST_CLUSTER=fleet_name
    )
    entrypoint = json.loads(re.search(r"^ENTRYPOINT (.*)", DOCKERFILE, re.MULTILINE)[1])
    cluster.add(m.node("a"), m.node("b"))
    cluster.add(m.running("web", ["a"], affinity=m.prefers(m.HOSTNAME, "b")))
    stand_ins = {
        "kafka:9092": kafka,
        "roost@postgres:5432/roost": f"{name}@127.0.0.1:{postgres.port}/{name}",
    }

    def container(service):
        spec = services[service]
        mounts = {
            mount["target"]: mount["source"] if mount["type"] == "bind" else tmp_path
            for mount in spec["volumes"]
        }
        command = (spec.get("entrypoint") or entrypoint) + spec["command"]
        environment = spec.get("environment", {}) | {"ROOST_KAFKA_GROUP": name}
        return Container(supervisor, service, command, environment, stand_ins | mounts)

    with Supervisor() as supervisor:
        container("secrets").run()
        password = (tmp_path / "database-password").read_text()
        container("secrets").run()
        assert len(password) == 48 and (tmp_path / "database-password").read_text() == password
        postgres.sql(postgres_url, f"CREATE ROLE {name} LOGIN PASSWORD '{password}'")
        postgres.sql(postgres_url, f"CREATE DATABASE {name} OWNER {name}")

        started = {service: container(service) for service in SERVING}

        def healthy(service):
            kind, *command = services[service]["healthcheck"]["test"]
            return kind == "CMD" and started[service].exec(*command).returncode == 0

        for each in started.values():
            each.start()
        started["api"].wait_for("/healthz")
        assert not healthy("api"), "the database has no schema yet"
        container("migrate").run()
        for service, each in started.items():
            each.wait_for("/readyz")
            assert healthy(service)

        (admin,) = yaml.safe_load((tmp_path / "tokens.yaml").read_text())["tokens"]
        path = f"/api/v1/clusters/{fleet_name}/held"
        held = wait_until(lambda: started["api"].get(path, admin["token"]).json().get("held"))
        assert [(each["reason"], each["to"]) for each in held] == [("dry-run", "b")]
        assert started["api"].get(path).status == 401
    assert cluster.audit.eviction_calls() == []


def test_the_image_is_built_from_all_that_the_package_needs(tmp_path):
    let_through = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    for line in re.findall(r"^COPY (?!--from)(.+)", DOCKERFILE, re.MULTILINE):
        *sources, target = line.split()
        assert set(sources) <= set(let_through)
        for source in (ROOT / each for each in sources):
            if source.is_dir():
                shutil.copytree(source, tmp_path / target, symlinks=True)
            else:
                shutil.copy(source, tmp_path / target)

    project = tomllib.loads((tmp_path / "pyproject.toml").read_text())["project"]
    assert (tmp_path / project["readme"]).is_file()
    migrations = (tmp_path / "services/roost/migrations").resolve()
    assert migrations.is_relative_to(tmp_path.resolve()) and (migrations / "env.py").is_file()
    assert (
        re.search(r"ln -s /opt/roost/bin/(\S+) /bin/descheduler", DOCKERFILE)[1]
        in project["scripts"]
    )
    # runAsNonRoot can vouch only for a number.
    assert re.search(r"^USER [1-9]\d*:0$", DOCKERFILE, re.MULTILINE)
