"""All that a user or a script can rely on, as one line a promise.

To record a release, run this file with that release's `services` and root on PYTHONPATH:

    python tests/formats/surface.py > tests/formats/surfaces/NAME.txt

So it may import only what every recorded release has.
"""

import asyncio
import inspect
import io
import json
import re
import sys
import tomllib
from contextlib import redirect_stdout, suppress
from enum import Enum
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args
from unittest.mock import patch

import typer
import yaml

import roost
from roost.api.app import build_app as build_api
from roost.cli import descheduler
from roost.cli.descheduler import flags
from roost.cli.main import build_app, run_reporting_errors
from roost.domain.errors import InputError
from roost.store.address import locate
from roost.store.schema import open_database
from tests.support.manifests import node, pdb, pod, running
from tests.support.planning import flatten
from tests.support.recording import HOME, Recorder, home, record_homecoming

ROOT = Path(roost.__file__).parents[2]
_MODULES = [
    *("roost.__main__", "roost.bus.schemas", "tests.simulation.__main__"),
    *("benchmarks.__main__", "benchmarks.fleet", "benchmarks.victims"),
]
_NAMED_IN_PROSE = [("roost.sandbox.kafka", "Kafka"), ("roost.sandbox.postgres", "Postgres")]
_POLICIES = ("policy-all-plugins.yaml", "kubedescheduler-customized.yaml")
_WITH_PROMETHEUS = """
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
metricsProviders:
- source: Prometheus
  prometheus:
    url: https://prometheus.example.com
    authToken: {secretReference: {namespace: ops, name: token}}
"""


def surface():
    parts = (command_line, routes, json_output, chart_values, python_names)
    return sorted({line for part in parts for line in part()})


def commands():
    """Each command and group of both programs, by the words that call it."""
    with patch.object(typer.Typer, "__call__", autospec=True) as called:
        descheduler.main()
    for name, app in (("roost", build_app()), ("descheduler", called.call_args.args[0])):
        yield from _with_subcommands(name, typer.main.get_command(app))


def _with_subcommands(words, command):
    yield words, command
    for name, each in getattr(command, "commands", {}).items():
        yield from _with_subcommands(f"{words} {name}", each)


def is_option(parameter):
    return parameter.param_type_name == "option"


def choices(parameter):
    annotation = parameter.type_descriptor.annotation
    [kind] = get_args(annotation) or [annotation]
    return [each.value for each in kind] if issubclass(kind, Enum) else []


def ignored_flags():
    """descheduler's flags that have no effect, and whether each takes a value."""
    for flag in sorted(set(re.findall(r'"(--[a-z0-9-]+)"', inspect.getsource(flags)))):
        kept, ignored = flags.translate([flag, "value"])
        if ignored:
            yield flag, not kept


def command_line():
    for words, command in commands():
        required = [p.opts[0] if is_option(p) else "ARGUMENT" for p in command.params if p.required]
        yield f"command {words} requires {required}"
        arguments = [p for p in command.params if not is_option(p)]
        for place, argument in enumerate(arguments, 1):
            default = _json(argument.default)
            yield f"argument {words} #{place} takes {argument.nargs}, default {default}"
        for option in filter(is_option, command.params):
            yield from _option(f"option {words} {option.opts[0]}", option)
    for flag, takes_value in ignored_flags():
        yield f"option descheduler {flag} is ignored{', with its value' * takes_value}"
    for option in filter(is_option, dict(commands())["descheduler"].params):
        with suppress(InputError):
            if flags.translate(option.opts[:1])[0] == [f"{option.opts[0]}=true"]:
                yield f"option descheduler {option.opts[0]} alone means true"


def _option(name, option):
    kind = "switch" if option.is_flag else "value"
    yield f"{name} is a {kind}, default {_json(option.default)}"
    yield from (f"{name} is also {alias}" for alias in option.opts[1:])
    yield from (f"{name} takes {choice}" for choice in choices(option))
    if option.envvar:
        yield f"{name} reads {option.envvar}"
    if option.multiple:
        yield f"{name} repeats"


def routes():
    app = build_api(None)
    for route in app.routes:
        if not route.path.endswith((".js", ".css", ".svg")):
            yield from (f"route {method} {route.path_format}" for method in route.methods)
    document = app.openapi_schema.to_schema()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            name, parameters = f"route {method.upper()} {path}", operation.get("parameters", [])
            yield f"{name} requires {sorted(p['name'] for p in parameters if p['required'])}"
            for each in parameters:
                yield from _schema(f"{name} {each['in']} {each['name']}", each["schema"], document)
            bodies = operation["responses"] | {"body": operation.get("requestBody", {})}
            for status, body in bodies.items():
                for media_type, content in body.get("content", {}).items():
                    yield f"{name} {status} is {media_type}"
                    yield from _schema(f"{name} {status} ", content.get("schema", {}), document)


def _schema(path, schema, document):
    if reference := schema.get("$ref"):
        schema = document
        for step in reference.split("/")[1:]:
            schema = schema[step]
    kinds = schema.get("type", [])
    yield from (f"{path}: {kind}" for kind in ([kinds] if isinstance(kinds, str) else kinds))
    yield from (f"{path} may be {_json(value)}" for value in schema.get("enum", []))
    if "default" in schema:
        yield f"{path} defaults to {_json(schema['default'])}"
    inner = [(f".{key}", each) for key, each in schema.get("properties", {}).items()]
    inner += [("[]", schema.get("items")), (".*", schema.get("additionalProperties"))]
    inner += [("", each) for word in ("oneOf", "anyOf", "allOf") for each in schema.get(word, [])]
    for step, each in inner:
        if isinstance(each, dict):
            yield f"{path}{step}"
            yield from _schema(f"{path}{step}", each, document)


def json_output():
    """The keys that each command really prints."""
    with TemporaryDirectory() as folder:
        asyncio.run(_record_journals(Path(folder)))
        scene = [
            *(node("a"), home(pods=1), node("off", cordoned=True)),
            running("web", ["a", "a"], affinity=HOME),
        ]
        file = Path(folder, "cluster.json")
        file.write_text(json.dumps({"kind": "List", "items": list(flatten(scene))}))
        measuring = Path(folder, "policy.yaml")
        measuring.write_text(_WITH_PROMETHEUS)
        data, policies = f"--data-dir={folder}", ROOT / "tests/data/policies"
        policy = f"--policy={policies / 'policy-preferred-affinity.yaml'}"
        runs = [
            ("plan", f"-f{file}"),
            *(("explain", f"default/web-{n}", f"-f{file}") for n in (0, 1)),
            *(
                ("policy check", str(each))
                for each in [measuring, *(policies / name for name in _POLICIES)]
            ),
            ("doctor", data),
            ("clusters", data),
            ("history", data),
            *(("why", p, "--cluster=prod", data) for p in ("shop/db-0", "default/bare")),
            ("why", "default/web-0", "--cluster=again", data),
            ("replay", "--verify", data),
            ("replay", policy, "--cluster=prod", data),
        ]
        for words, *arguments in runs:
            printed = _printed(*words.split(), *arguments, "-ojson")
            yield from _keys(f"json roost {words} ", json.loads(printed))
        header = _printed("history", data, "-ocsv").splitlines()[0]
        for place, column in enumerate(header.split(","), 1):
            yield f"csv roost history #{place} {column}"


async def _record_journals(folder):
    async with open_database(locate(None, folder), migrate=True) as database:
        await record_homecoming(database)
        # A pod with an earlier move, as its first eviction was never carried out.
        scene = node("a"), home(), running("web", ["a"], affinity=HOME), pdb("web", allowed=0)
        recorder = await Recorder.start(database, scene, name="again")
        await recorder.put(pdb("web", allowed=1), pod("noise", "home"), after=60)
        await recorder.send(after=900)


def _printed(*arguments):
    output = io.TextIOWrapper(io.BytesIO(), write_through=True)
    with redirect_stdout(output):
        try:
            run_reporting_errors(lambda: build_app(arguments[0])(list(arguments)))
        except SystemExit as ended:
            assert not ended.code, arguments
    return output.buffer.getvalue().decode()


def _keys(path, value):
    if isinstance(value, dict):
        for key, each in value.items():
            yield f"{path}.{key}"
            yield from _keys(f"{path}.{key}", each)
    elif isinstance(value, list):
        for each in value:
            yield from _keys(f"{path}[]", each)
    elif value is not None:
        yield f"{path}: {({str: 'string', bool: 'boolean'}).get(type(value), 'number')}"


def chart_values():
    chart = ROOT / "deploy/helm/roost"
    schema = json.loads((chart / "values.schema.json").read_text())
    yield from _schema("chart ", schema, schema)
    yield from _defaults("chart ", yaml.safe_load((chart / "values.yaml").read_text()))


def _defaults(path, value):
    if isinstance(value, dict) and value:
        for key, each in value.items():
            yield from _defaults(f"{path}.{key}", each)
    else:
        yield f"{path} defaults to {_json(value)}"


def python_names():
    """A promise made in a release's manual outlives its mention, so recorded names count too."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("tests/formats/surfaces/*")]
    text = "\n".join(page.read_text() for page in pages)
    found = re.findall(r"^(?:python )?from (roost\S*) import (\w+(?:, \w+)*)", text, re.MULTILINE)
    for module, names in {*found, *_NAMED_IN_PROSE}:
        for name in names.split(", "):
            with suppress(ImportError, AttributeError):
                value = getattr(import_module(module), name)
                yield f"python from {module} import {name}"
                if callable(value):
                    yield from _signature(f"python {module}.{name}", value)
    yield from (f"python -m {name}" for name in _MODULES if find_spec(name))
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    yield from (f"script {name}" for name in scripts)
    targets = re.findall(r"^([a-z]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    yield from (f"make {target}" for target in targets)


def _signature(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values(), 1):
        by_place = f" as #{place}" * (each.kind is each.POSITIONAL_OR_KEYWORD)
        yield f"{name} takes {each.name}{by_place}"


def _json(value):
    return json.dumps(value, default=str)


if __name__ == "__main__":
    sys.stdout.writelines(f"{line}\n" for line in surface())
