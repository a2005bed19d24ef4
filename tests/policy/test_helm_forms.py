"""Values of descheduler's chart, however a GitOps tool holds them."""

import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from roost.domain.errors import InputError
from roost.policy.helm.values import merged, typed, with_set
from roost.policy.reader import read_with_notes
from roost.runtime.policy_files import PolicySource, load_policy
from tests.deploy.chart import helm
from tests.policy.test_policy_check import check
from tests.support.policies import SAMPLES, read_policy

FILE = SAMPLES / "helm-values.yaml"
TEXT = FILE.read_text()
VALUES = yaml.safe_load(TEXT)
POLICY = "deschedulerPolicy"
LIMIT = "maxNoOfPodsToEvictPerNode"
HEAD = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy"}
EXPECTED = read_policy(json.dumps(HEAD | VALUES[POLICY]).encode(), "f")
LOWER = merged(VALUES, {POLICY: {LIMIT: 9}})
UPPER = {POLICY: {LIMIT: 2}}
PARAMETER = {"name": f"{POLICY}.{LIMIT}", "value": "2"}


def read(*documents):
    text = documents[0] if isinstance(documents[0], str) else yaml.dump_all(documents)
    return read_with_notes(text.encode(), "f")


def manifest(kind, version="v1", name="d", **body):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}} | body


def flux(name="descheduler", version="0.36.0", **spec):
    chart = {"chart": {"spec": {"chart": name, "version": version}}}
    return manifest("HelmRelease", "helm.toolkit.fluxcd.io/v2", spec=chart | spec)


def argo(**helm):
    source = {"chart": "descheduler", "targetRevision": "0.36.0", "helm": helm}
    return manifest("Application", "argoproj.io/v1alpha1", spec={"source": source})


def k3s(kind="HelmChart", **spec):
    chart = {"chart": "descheduler"} if kind == "HelmChart" else {}
    return manifest(kind, "helm.cattle.io/v1", spec=chart | spec)


def kustomize(**chart):
    return {"helmCharts": [{"name": "redis"}, {"name": "descheduler", "repo": "r"} | chart]}


def helmfile(**release):
    return {"releases": [{"name": "d", "chart": "sigs/descheduler"} | release]}


def config_map(text, key="values.yaml"):
    return manifest("ConfigMap", name="more", data={key: text})


MORE = {"kind": "ConfigMap", "name": "more"}
SOURCES = [{"path": "apps/descheduler"}, argo(valuesObject=VALUES)["spec"]["source"], {"ref": "v"}]
FORMS = {
    "values": ([VALUES], "Helm values"),
    "umbrella": ([{"global": {}, "addons": {"alias": VALUES}}], "Helm values under addons.alias"),
    "in a ConfigMap": ([config_map(TEXT)], "Helm values in ConfigMap key 'values.yaml'"),
    "Fleet": ([{"helm": {"values": VALUES}}], "Helm values under helm.values"),
    "Flux": ([flux("redis", valuesFrom=[MORE]), flux(values=VALUES)], "Flux HelmRelease 'd'"),
    "Flux, by reference": ([flux(chart=None, chartRef={"name": "oci"}, values=VALUES)], "Flux"),
    "Flux, an umbrella": ([flux("platform", values={"descheduler": VALUES})], "Flux"),
    "Flux, built": ([config_map(yaml.dump(LOWER)), flux(valuesFrom=[MORE], values=UPPER)], "Flux"),
    "Flux, a path": (
        [
            config_map("2", "most"),
            flux(
                values={POLICY: {"profiles": LOWER[POLICY]["profiles"]}},
                valuesFrom=[
                    MORE | {"valuesKey": "most", "targetPath": PARAMETER["name"]},
                    {"kind": "Secret", "name": "s", "targetPath": "image.tag"},
                ],
            ),
        ],
        "Flux",
    ),
    "Flux, an old chart": (
        [
            flux(
                version="0.28.1",
                values=merged(
                    VALUES,
                    {f"{POLICY}APIVersion": HEAD["apiVersion"], POLICY: {"strategies": None}},
                ),
            )
        ],
        "Flux",
    ),
    "Argo, text": ([argo(values=TEXT)], "Argo CD Application 'd'"),
    "Argo, both": ([argo(valuesObject=VALUES, values="cmdOptions: {dry-run: true}")], "Argo"),
    "Argo, parameters": ([argo(valuesObject=LOWER, parameters=[PARAMETER])], "Argo"),
    "Argo, a set": (
        [manifest("ApplicationSet", spec={"template": {"spec": {"sources": SOURCES}}})],
        "Argo CD ApplicationSet 'd'",
    ),
    "k3s": ([k3s(valuesContent=yaml.dump(LOWER), set={PARAMETER["name"]: 2})], "HelmChart 'd'"),
    "k3s, configured": ([k3s("HelmChartConfig", values=UPPER), k3s(values=LOWER)], "HelmChart 'd'"),
    "kustomize": ([kustomize(valuesInline=VALUES)], "helmCharts 'descheduler'"),
    "helmfile": ([helmfile(values=[LOWER, UPPER])], "helmfile release 'd'"),
    "helmfile, set": ([helmfile(values=[LOWER], set=[PARAMETER])], "helmfile"),
    "as Helm reads it": ([merged(VALUES, {POLICY: HEAD | {LIMIT: 2.0}})], "Helm values"),
    "already rendered": (
        [flux(values=LOWER), config_map(json.dumps(HEAD | VALUES[POLICY]), "policy.yaml")],
        "ConfigMap key 'policy.yaml'",
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_policy_and_says_where(form):
    documents, where = FORMS[form]
    reading = read(*documents)
    assert reading.policy == EXPECTED and reading.found_in.startswith(where)


@pytest.mark.parametrize(
    "document",
    [
        {POLICY: {}},
        {"deschedulingInterval": "5m"},
        {"descheduler": {"kind": "Deployment"}},
        flux(),
        flux(version=">=0.20.0"),
        argo(),
        k3s(chart="oci://registry.example/charts/descheduler"),
        kustomize(valuesInline={POLICY: {"profiles": None}}),
        kustomize(valuesInline={POLICY: {"profiles": []}}, valuesMerge="merge"),
    ],
)
def test_without_profiles_the_charts_own_apply(document):
    policy, notes, *_ = read(document)
    (profile,) = policy.profiles
    assert [rule.name.removeprefix("RemovePods") for rule in profile.rules] == [
        "HavingTooManyRestarts",
        "ViolatingNodeTaints",
        "ViolatingNodeAffinity",
        "ViolatingInterPodAntiAffinity",
        "RemoveDuplicates",
        "ViolatingTopologySpreadConstraint",
        "LowNodeUtilization",
    ]
    assert notes == (f"{POLICY}.profiles is not set, so the chart's default profile applies.",)


def test_a_setting_joins_the_defaults_and_a_null_removes_them():
    assert read(UPPER).policy == replace(read(flux()).policy, max_per_node=2)
    assert read({POLICY: {"profiles": None, LIMIT: 1}}).policy.profiles == ()


@pytest.mark.parametrize(
    ("flag", "dry"), [(True, True), (None, True), ("true", True), (False, False), ("false", False)]
)
def test_a_dry_run_stays_one(flag, dry):
    options = {"dry-run": flag, "feature-gates": "EvictionsInBackground=true"}
    policy = read(VALUES | {"cmdOptions": options}).policy
    assert policy == replace(EXPECTED, dry_run=dry, background_evictions=True)


def selecting(text):
    return merged(VALUES, {POLICY: {"nodeSelector": text}})


UNKNOWABLE = [
    (flux(values=VALUES, valuesFrom=[MORE]), "valuesFrom: takes values from the ConfigMap 'more'"),
    (flux(valuesFrom=[{"kind": "Secret", "name": "s", "optional": True}]), "the Secret 's'"),
    (flux(chart={"spec": {"chart": "descheduler", "valuesFiles": ["a.yaml"]}}), "'a.yaml'"),
    (flux(postRenderers=["path: /data/policy.yaml"]), "a patch on the chart's output"),
    (flux(chart=None, values=UPPER), "takes values from what this file patches"),
    (flux("platform", values={"descheduler": UPPER}), "takes values from the chart 'platform'"),
    (flux(values=selecting("pool=${POOL}")), f"{POLICY}.nodeSelector: '${{POOL}}' is a variable"),
    (flux(values={"cmdOptions": {"dry-run": "${DRY}"}}), "'${DRY}' is a variable"),
    (flux(values=[VALUES]), "spec.values: must be a mapping"),
    (flux(version="0.29.0"), "this is a v1alpha1 policy"),
    (argo(valueFiles=["$values/d.yaml"]), "helm.valueFiles: takes values from '$values/d.yaml'"),
    (argo(values="{{- toYaml .Values.d }}"), "helm.values: line 1: '{{- toYaml .Values.d }}' is a"),
    (argo(parameters=[PARAMETER | {"forceString": True}]), f"{LIMIT}: expected int"),
    (argo(parameters=[{"name": "a[99999999]"}]), "is no path like"),
    (manifest("Application", spec={"source": SOURCES[0]}), "the chart 'apps/descheduler'"),
    (k3s(valuesSecrets=[{"name": "s"}]), "the Secret 's'"),
    (kustomize(valuesFile="values.yaml"), "valuesFile: takes values from 'values.yaml'"),
    (helmfile(values=[VALUES, "prod.yaml.gotmpl"]), "takes values from 'prod.yaml.gotmpl'"),
    ({"helm": {"values": VALUES, "valuesFiles": ["a.yaml"]}}, "helm.valuesFiles: takes values"),
    (selecting("a={{ .Release.Name }}"), "'{{ .Release.Name }}' is a template"),
    (selecting("ENC[AES256_GCM,data:x]"), "is a secret"),
    ({POLICY: {"profiles": None}}, "makes no policy of this; give the one that is mounted"),
    (flux(version="0.26.1", values={f"{POLICY}APIVersion": HEAD["apiVersion"]}), "v1alpha1"),
    ({POLICY: None}, "the chart makes no policy of this"),
    ({POLICY: {"strategies": {"RemoveDuplicates": {"enabled": False}}}}, "a v1alpha1 policy"),
    ({POLICY: {}, "profiles": []}, f"only under {POLICY}; indent them"),
    (flux(values={"deschedulerpolicy": {}}), f"did you mean {POLICY}?"),
    (VALUES | {"cmdOptions": {"policy-config-file": "/p"}}, "names another policy"),
    ({"a": VALUES, "b": VALUES}, "holds 2 policies (Helm values under a; Helm values under b)"),
    ({"kind": "Deployment", "replicas": 2}, "holds no policy"),
    (flux("redis"), "holds no policy"),
]


@pytest.mark.parametrize(("document", "said"), UNKNOWABLE, ids=[said for _, said in UNKNOWABLE])
def test_what_cannot_be_known_is_refused_with_its_cause(document, said):
    with pytest.raises(InputError) as raised:
        read(document)
    assert said in str(raised.value) and "\n" not in str(raised.value)


def test_a_placeholder_outside_the_policy_does_no_harm():
    values = VALUES | {"podAnnotations": {"a": "${CLUSTER}", "b": "{{ .Release.Name }}"}}
    assert read(flux(values=values)).policy == EXPECTED


def test_each_way_to_read_a_policy_says_where_it_was_found(capsys, caplog):
    assert check(str(FILE)).startswith("Found in Helm values.\n")
    assert json.loads(check(str(FILE), "-o", "json"))["found_in"] == "Helm values"
    assert load_policy(str(FILE)) == EXPECTED
    assert f"from Helm values in {FILE}. The limits hold" in capsys.readouterr().err
    with caplog.at_level("INFO"):
        assert PolicySource(str(FILE)).for_cluster("a") == EXPECTED
    assert f"from Helm values in {FILE}" in caplog.text and not capsys.readouterr().out


def test_layers_and_parameters_merge_as_in_the_real_helm(tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: echo, version: 1.0.0}")
    (tmp_path / "templates/all.yaml").write_text("{{ toJson .Values }}")
    lower = {"a": {"b": 1, "c": [1, 2], "d": {"e": 1}, "f": 1}, "l": [{"x": 1, "z": 2}]}
    upper = {"a": {"c": [3], "d": "text", "f": {"g": None}}}
    (tmp_path / "lower.json").write_text(json.dumps(lower))
    sets = {"l[0].x": "TRUE", "l[2][1]": "007", r"a.k\.m": "-3", "a.b": "null", "n": "1.5"}
    sets |= {"s": r"{a,2,b\,c}", "t": r"a\,b=c", "u": "", "v": "0"}
    ours = merged(lower, upper)
    for name, text in sets.items():
        ours = with_set(ours, name, typed(text))
    ours = with_set(ours, "w", typed("{1,true}", as_string=True))
    flags = [f"--set={name}={text}" for name, text in sets.items()] + ["--set-string=w={1,true}"]
    output = helm("template", tmp_path, f"--values={tmp_path}/lower.json", *flags, values=upper)
    assert ours == yaml.safe_load(output)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


@settings(max_examples=25)
@given(st.data())
def test_a_value_of_any_wrong_type_gives_no_traceback(data):
    sample = data.draw(
        st.sampled_from([*(d for d, _ in FORMS.values()), *([d] for d, _ in UNKNOWABLE)])
    )
    for path in list(places(sample))[1:]:
        holder = documents = json.loads(json.dumps(sample))
        for key in path[:-1]:
            holder = holder[key]
        holder[path[-1]] = data.draw(st.sampled_from([None, 1, "", "a", [[]], [{}], {"a": []}]))
        with suppress(InputError):
            read(json.dumps(documents))
