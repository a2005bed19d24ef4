"""Every form that kubectl and a shell give the same objects reads alike; damage is refused."""

import io
import json
import sys

import pytest
import yaml

from roost.domain.errors import InputError
from roost.domain.pods import Pod
from roost.kube.files.reader import MAX_FILE_BYTES
from roost.kube.loading import load_files
from tests.support.facts import fact_from_manifest
from tests.support.manifests import node, pdb, resource, running

OBJECTS = [
    node("a", labels={"country": "NO", "version": "1.10", "count": "3"}),
    resource("v1", "ConfigMap", "grüße", "default"),
    pdb("budget", "web"),
    *running("web", ["a", "a"], annotations={"roost.dev/hold": "grüße 🐦"}),
]
LIST = {"apiVersion": "v1", "items": OBJECTS, "kind": "List", "metadata": {"resourceVersion": ""}}
TYPED = [
    {
        "apiVersion": each["apiVersion"],
        "items": [{k: v for k, v in each.items() if k not in ("apiVersion", "kind")}],
        "kind": f"{each['kind']}List",
    }
    for each in OBJECTS
]
FORMS = {
    "json list": json.dumps(LIST, indent=4, ensure_ascii=False),
    "json array": json.dumps(OBJECTS),
    "json documents": "\n".join(json.dumps(each, indent=2) for each in OBJECTS) + "\n",
    "json typed lists": "".join(map(json.dumps, TYPED)),
    "yaml list": yaml.safe_dump(LIST, allow_unicode=True),
    "yaml documents": "# mine\n---\n" + yaml.safe_dump_all(OBJECTS) + "---\n",
    "yaml typed lists": yaml.safe_dump_all(TYPED),
    "yaml flow": yaml.safe_dump(LIST, default_flow_style=True),
}


def load(*locations):
    return load_files(list(map(str, locations)), lambda _: None).cluster


@pytest.fixture
def file(tmp_path):
    return tmp_path / "cluster.txt"


def assert_holds_the_objects(cluster):
    expected = list(filter(None, map(fact_from_manifest, OBJECTS)))
    assert {fact.key: fact for fact in cluster.all_facts()} == {fact.key: fact for fact in expected}
    assert cluster.listed == {"Node", "Pod", "Deployment", "ReplicaSet", "PodDisruptionBudget"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(file, form, encoding):
    file.write_text(FORMS[form], encoding, newline="\n" if encoding == "utf-8" else "\r\n")
    assert_holds_the_objects(load(file))


def test_a_folder_and_standard_input_add_up(tmp_path, monkeypatch):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "NODES.YML").write_text(yaml.safe_dump(OBJECTS[0]))
    (tmp_path / "notes.txt").write_text("not a manifest")
    rest = io.BufferedReader(io.BytesIO(json.dumps(OBJECTS[1:]).encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(rest))
    assert_holds_the_objects(load(tmp_path, "-"))


def test_a_hand_written_file_needs_little(file):
    file.write_text("""
kind: Node
metadata: {name: a, labels: {version: 1.10}}
status: {capacity: {cpu: 1.5}, nodeInfo: {kubeletVersion: v1.31.2+k3s1}}
---
kind: PodList
items:
- metadata: {name: one, labels: }
  spec: &spec
    nodeName: a
    containers: [{name: app, resources: {limits: {cpu: 0.1, memory: 1e3}}}]
- metadata: {name: two}
  spec: {<<: *spec, nodeName: null}
---
{kind: ServiceList, items: []}
""")
    cluster = load(file)
    one, two = cluster.in_namespace(Pod, "default")
    assert one.shape.requests == two.shape.requests == {"cpu": 100, "memory": 1000}
    assert (one.serving, two.health.phase) == (True, "Pending")
    assert cluster.get("Node", "a").labels == {"version": "1.10"}
    assert (cluster.version, cluster.listed) == ((1, 31), {"Node", "Pod", "Service"})


@pytest.mark.parametrize("form", ["json list", "yaml list"])
def test_a_list_that_is_cut_anywhere_is_refused(file, form):
    whole = FORMS[form].encode()
    for end in range(1, whole.rindex(b"List") + 4, 53):
        file.write_bytes(whole[:end])
        with pytest.raises(InputError, match=r"cluster\.txt"):
            load(file)
    file.write_bytes(whole[: whole.rindex(b"conditions")].rstrip(b' "'))
    with pytest.raises(InputError, match=r"web-1.*cut off"):
        load(file)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
STORED_POD = "kind: Pod\nmetadata: {name: p, resourceVersion: '5'}\nspec: {containers: []}\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        ("NAME STATUS\nworker-1 Ready\n", "not a Kubernetes object"),
        ("kind: Node\nmetadata: {name: a}\nstatus: {capacity: {cpu: 2x}}", "Node a: cpu: '2x'"),
        ("kind: Node\nmetadata: {name: a}\nspec: {taints: 3}", "Node a: Expected `array`"),
        ("kind: node\nmetadata: {name: a}", "write kind: Node and apiVersion: v1"),
        ("apiVersion: v1\nkind: ReplicaSet", "write kind: ReplicaSet and apiVersion: apps/v1"),
        (
            "kind: Node\nmetadata: {name: a}\nspec: {taints: [{key: k, effect: noschedule}]}",
            "Node a: Invalid enum value 'noschedule'",
        ),
        ("kind: Node\nmetadata: {}", "Node without a name"),
        ("kind: Node\n\tmetadata: {}", "line 2: not valid YAML"),
        ('{"kind": "Node",\n}', "line 2: JSON is malformed"),
        (FORMS["yaml list"] * 2, "given twice; keep one, or put --- between"),
        (STORED_POD, "ends in Pod p: the file seems cut off"),
        ('{"kind": "NodeList", "metadata": {"continue": "x"}, "items": []}', "only one page"),
        ("{kind: PodList, items: []}", "there are no nodes in"),
        (BOMB, "over 16 MiB, counting aliases"),
        ("a: &a [*a]", "names no finished anchor"),
        ("a: " + "[" * 200, "nested over 100 deep"),
        ('{"a": ' + "[" * 100_000, "nested hundreds deep"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_input_is_refused_in_one_line(file, text, said):
    file.write_text(text)
    with pytest.raises(InputError) as caught:
        load(file)
    message = str(caught.value)
    assert said in message and str(file) in message and "\n" not in message


def test_a_file_that_cannot_be_read_is_refused(file):
    with pytest.raises(InputError, match="No such file"):
        load(file)
    file.write_bytes(b"\x1f\x8b\x08\x00\xff\xfe")
    with pytest.raises(InputError, match="unpack it"):
        load(file)
    with file.open("wb") as sparse:
        sparse.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than 4 GiB"):
        load(file)
