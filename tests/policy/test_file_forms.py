"""A policy reads the same however it was saved or wrapped, and a bad file gets one clear line."""

import json

import pytest
import yaml

from roost.domain.errors import InputError
from tests.support.policies import SAMPLES, read_policy

TEXT = (SAMPLES / "policy-all-plugins.yaml").read_text()
PARSED = yaml.safe_load(TEXT)
HEAD = "apiVersion: descheduler/v1alpha2\nkind: DeschedulerPolicy\n"
OTHER = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"script": "{{ not: yaml"}}


def config_map(text, key="policy.yaml"):
    metadata = {"name": "descheduler", "creationTimestamp": "2026-01-01T00:00:00Z"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {key: text}}


FORMS = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": ("\ufeff" + TEXT).encode("utf-16-be"),
    "json": json.dumps(PARSED, separators=(",", ":")).encode(),
    "json with tabs": json.dumps(PARSED, indent="\t").encode(),
    "no strategies": f"{TEXT}strategies: null\n".encode(),
    "empty strategies": f"{TEXT}strategies: {{}}\n".encode(),
    "json escapes": json.dumps(PARSED | {"metadata": {"a": "🐦 \\ud83d\\udc26"}}).encode(),
    "markers": f"---\n# nothing\n---\n{TEXT}...\n---\n".encode(),
    "config map": yaml.dump(config_map(TEXT)).encode(),
    "another key": yaml.dump(config_map("\ufeff" + TEXT, "rules.yml")).encode(),
    "list": json.dumps({"kind": "List", "items": [OTHER, config_map(TEXT)]}).encode(),
    "chart": yaml.dump_all([{"kind": "ServiceAccount"}, config_map(TEXT), OTHER]).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_policy(form):
    policy = read_policy(FORMS[form], "f")
    assert policy == read_policy(TEXT.encode(), "f")
    assert [len(profile.rules) for profile in policy.profiles] == [9, 1]


def test_anchors_and_merges_are_expanded_and_a_merged_key_may_be_overridden():
    text = f"""{HEAD}profiles:
- pluginConfig:
  - {{name: RemoveFailedPods, args: &base {{namespaces: {{include: [a]}}, exitCodes: [1]}}}}
  - {{name: PodLifeTime, args: {{<<: *base, exitCodes: [2]}}}}
  plugins: {{deschedule: {{enabled: [RemoveFailedPods, PodLifeTime]}}}}
"""
    rules = read_policy(text.encode(), "f").profiles[0].rules
    assert [(rule.scope.include, rule.exit_codes) for rule in rules] == [
        (("a",), (1,)),
        (("a",), (2,)),
    ]


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
LIMIT = "maxNoOfPodsToEvictTotal"
BAD = {
    "empty": (b"", "holds no policy"),
    "prose": (b"hello", "holds no policy"),
    "binary": (b"\x80\x81\x00", "save it as UTF-8"),
    "tab": (f"{HEAD}profiles:\n\t- name: a", "line 4: not valid YAML or JSON"),
    "comment": (json.dumps(PARSED, indent=1).replace("\n", "\n// a\n", 1), "line 2: a comment"),
    "cut short": (json.dumps(PARSED)[:200], "not valid YAML or JSON"),
    "twice": (f"{HEAD}{LIMIT}: 1\n'{LIMIT}': 9", f"line 4: '{LIMIT}' is given twice"),
    "twice in JSON": ('{"kind": "a", "kind": "b"}', "'kind' is given twice"),
    "twice inside": (yaml.dump(config_map(HEAD + HEAD)), "key 'policy.yaml': line 3"),
    "two policies": (f"{HEAD}---\n{HEAD}", "holds 2 policies"),
    "large": (HEAD + "#" * 2**20, "larger than 1 MiB"),
    "deep": ("[" * 41 + "]" * 41, "nested more than 40 deep"),
    "deeper": ("[" * 100_000, "nest"),
    "aliases": (LAUGHS, "counting aliases"),
    "cycle": ("items: &a [*a]", "refers to itself"),
    "code": ("!!python/name:len ''", "not valid YAML"),
    "long number": (f"{HEAD}{LIMIT}: {'9' * 5000}", "cannot be read"),
    "kind": ("kind: DeschedulerPolicies", "did you mean DeschedulerPolicy?"),
    "template": (
        f"{HEAD}{LIMIT}: {{{{ .Values.most }}}}",
        "line 3: '{{ .Values.most }}' is a templ",
    ),
    "variable": (f"{HEAD}{LIMIT}: ${{MOST}}", f"{LIMIT}: '${{MOST}}' is a variable"),
    "left over": (f"{HEAD}ignorePvcPods: true", "move it to the args of DefaultEvictor"),
    "misplaced": (
        f"{HEAD}profiles: [{{nodeFit: true}}]",
        "profiles[0]: descheduler ignores nodeFit",
    ),
    "both versions": (f"{TEXT}strategies: {{a: b}}", "strategies: belongs to v1alpha1"),
    "v1alpha1": (HEAD.replace("alpha2", "alpha1"), "to upgrade it, set apiVersion"),
    "strategies": (f"{HEAD}strategies: {{}}", "this is a v1alpha1 policy"),
    "version": (HEAD.replace("alpha2", "beta1"), "did you mean descheduler/v1alpha2?"),
    "not a number": (f"{HEAD}{LIMIT}: .nan", f"{LIMIT}: expected int"),
    "odd key": (f'{HEAD}"a\\nb": 1', r"unknown key 'a\nb'"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_refused_in_one_line_that_names_it(case):
    data, message = BAD[case]
    with pytest.raises(InputError) as raised:
        read_policy(data if isinstance(data, bytes) else data.encode(), "p.yaml")
    assert message in str(raised.value)
    assert str(raised.value).startswith("p.yaml: ")
    assert "\n" not in str(raised.value)
