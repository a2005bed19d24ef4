"""How each GitOps tool hands values to Helm, lowest layer first."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from roost.policy.helm.release import Release, concerns_us, elsewhere, may_matter, part, shown
from roost.policy.helm.values import Values, typed

Found = tuple[str, Callable[[], Release]]
"""Where it is, and how to read it once it is known to be the only one."""

_UPSTREAM = "kubernetes-sigs/descheduler"


def releases_in(documents: list[Values]) -> Iterator[Found]:
    for document in documents:
        spec, kind = document.get("spec"), document.get("kind")
        name = _get(document, "metadata", "name")
        where = f"{kind} {shown(name)}" if name else str(kind)
        match kind:
            case "HelmRelease" if concerns_us(_flux_chart(spec), spec):
                yield f"Flux {where}", partial(_flux, document, documents)
            case "Application" | "ApplicationSet":
                yield from _argo_sources(f"Argo CD {where}", spec)
            case "HelmChart" | "HelmChartConfig" if _is_k3s_release(document, documents):
                yield where, partial(_k3s, _k3s_parts(document, documents))
        for chart in _mappings(document.get("helmCharts")):
            if concerns_us(chart.get("name"), chart):
                yield f"helmCharts {shown(chart.get('name'))}", partial(_kustomize, chart, document)
        for release in _mappings(document.get("releases")):
            if concerns_us(release.get("chart"), release):
                yield f"helmfile release {shown(release.get('name'))}", partial(_helmfile, release)


def _get(value: object, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _mappings(items: object) -> list[Values]:
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []


def _named(documents: list[Values], kind: str, name: object, beside: Values) -> list[Values]:
    homes = (None, home) if (home := _get(beside, "metadata", "namespace")) else None
    return [
        each
        for each in documents
        if (each.get("kind"), _get(each, "metadata", "name")) == (kind, name)
        and (homes is None or _get(each, "metadata", "namespace") in homes)
    ]


def _refuse_patches(key: str, patches: object) -> None:
    if any(word in str(patches) for word in ("policy.yaml", "policy-config-file", "dry-run")):
        raise elsewhere(key, "a patch on the chart's output")


def _flux_chart(spec: object) -> object:
    return (
        _get(spec, "chart", "spec", "chart")
        or _get(spec, "chartRef", "name")
        or _get(spec, "chart", "name")
    )


def _flux(document: Values, documents: list[Values]) -> Release:
    spec = document["spec"]
    chart = _get(spec, "chart", "spec")
    in_git = _get(chart, "sourceRef", "kind") in ("GitRepository", "Bucket")
    version = _get(chart, "version") or _get(spec, "chart", "version")
    release = Release(_flux_chart(spec), version, not in_git)
    for file in part(chart, "valuesFiles", list):
        if file != "values.yaml":
            raise elsewhere("spec.chart.spec.valuesFiles", shown(file))
    _refuse_patches("spec.postRenderers", spec.get("postRenderers"))
    for reference in part(spec, "valuesFrom", list):
        target = _get(reference, "targetPath")
        if target and not may_matter(target):
            continue
        text = _referred(reference, document, documents)
        if target:
            # Flux lays the inline values both beneath such a value and over it.
            release.add("spec.values", spec.get("values"))
            release.set(target, text.strip("'\"") if text[:1] in "'\"" else typed(text))
        else:
            release.add("spec.valuesFrom", text)
    release.add("spec.values", spec.get("values"))
    return release


def _referred(reference: object, release: Values, documents: list[Values]) -> str:
    """A Secret is never read, since an error might quote it."""
    kind, name = _get(reference, "kind"), _get(reference, "name")
    key = part(reference, "valuesKey", str) or "values.yaml"
    holders = _named(documents, "ConfigMap", name, release) if kind == "ConfigMap" else []
    if len(holders) == 1 and isinstance(text := _get(holders[0], "data", key), str):
        return text
    what = f"the {'Secret' if kind == 'Secret' else 'ConfigMap'} {shown(name)}"
    raise elsewhere("spec.valuesFrom", what if name else "another object")


def _argo_sources(where: str, spec: object) -> Iterator[Found]:
    application = _get(spec, "template", "spec") or spec
    sources = _mappings(_get(application, "sources") or [_get(application, "source")])
    ours = [source for source in sources if concerns_us(_argo_chart(source), source)]
    # A folder of plain manifests beside the chart often has the same name.
    for source in [each for each in ours if "chart" in each or "helm" in each] or ours:
        yield where, partial(_argo, source, _get(spec, "templatePatch"))


def _argo_chart(source: Values) -> object:
    chart = source.get("chart") or source.get("path")
    return source.get("repoURL") if chart in (None, ".") and not source.get("ref") else chart


def _argo(source: Values, patch: object) -> Release:
    url = part(source, "repoURL", str)
    published = "chart" in source or url.startswith("oci://") or _UPSTREAM in url
    release = Release(_argo_chart(source), source.get("targetRevision"), published)
    helm = part(source, "helm", dict)
    if may_matter(patch):
        raise elsewhere("templatePatch", "a template")
    for file in part(helm, "valueFiles", list):
        if file != "values.yaml" or not published:
            raise elsewhere("helm.valueFiles", shown(file))
    for parameter in part(helm, "fileParameters", list):
        if may_matter(_get(parameter, "name")):
            raise elsewhere("helm.fileParameters", shown(_get(parameter, "path")))
    key = "values" if helm.get("valuesObject") is None else "valuesObject"
    release.add(f"helm.{key}", helm.get(key))
    for parameter in part(helm, "parameters", list):
        value = _set_value(_get(parameter, "value"), _get(parameter, "forceString") is True)
        release.set(part(parameter, "name", str), value)
    return release


def _set_value(value: object, as_string: bool) -> object:
    return typed("" if value is None else str(value), as_string=as_string)


def _k3s_parts(document: Values, documents: list[Values]) -> list[Values]:
    name = _get(document, "metadata", "name")
    kinds = ("HelmChart", "HelmChartConfig")
    return [each for kind in kinds for each in _named(documents, kind, name, document)]


def _is_k3s_release(document: Values, documents: list[Values]) -> bool:
    """Flux has a HelmChart too, which holds no values."""
    if not str(document.get("apiVersion")).startswith("helm.cattle.io/"):
        return False
    parts = _k3s_parts(document, documents)
    return parts[0] is document and concerns_us(_get(document, "spec", "chart"), parts)


def _k3s(parts: list[Values]) -> Release:
    specs = [part(each, "spec", dict) for each in parts]
    release = Release(
        specs[0].get("chart"), specs[0].get("version"), "chartContent" not in specs[0]
    )
    for spec in specs:
        for secret in part(spec, "valuesSecrets", list):
            raise elsewhere("spec.valuesSecrets", f"the Secret {shown(_get(secret, 'name'))}")
        release.add("spec.valuesContent", spec.get("valuesContent"))
        release.add("spec.values", spec.get("values"))
    for name, value in part(specs[0], "set", dict).items():
        is_typed = isinstance(value, int) or str(value).lower() in ("true", "false", "null")
        release.set(name, _set_value(value, not is_typed))
    return release


def _kustomize(chart: Values, kustomization: Values) -> Release:
    release = Release(chart.get("name"), chart.get("version"), "repo" in chart)
    mode, inline = chart.get("valuesMerge"), part(chart, "valuesInline", dict)
    replaces = mode == "replace" and bool(inline)
    if chart.get("valuesFile") and not replaces:
        raise elsewhere("valuesFile", shown(chart["valuesFile"]))
    for file in part(chart, "additionalValuesFiles", list):
        raise elsewhere("additionalValuesFiles", shown(file))
    for key in ("patches", "patchesStrategicMerge", "patchesJson6902"):
        _refuse_patches(key, kustomization.get(key))
    release.add("valuesInline", inline if replaces else _without_nulls(inline))
    if mode == "merge":
        # The chart's own values win here.
        release.values.pop("deschedulerPolicyAPIVersion", None)
        part(release.values, "deschedulerPolicy", dict).pop("profiles", None)
    return release


def _without_nulls(values: Values) -> Values:
    """kustomize's own merge drops them, so they never reach Helm to remove a default."""
    return {
        key: _without_nulls(each) if isinstance(each, dict) else each
        for key, each in values.items()
        if each is not None
    }


def _helmfile(entry: Values) -> Release:
    chart = entry.get("chart")
    release = Release(chart, entry.get("version"), not str(chart).startswith((".", "/")))
    for key in ("secrets", "inherit", "valuesTemplate", "setTemplate"):
        for each in part(entry, key, list):
            raise elsewhere(key, shown(each) if isinstance(each, str) else "a template")
    for key in ("strategicMergePatches", "jsonPatches"):
        _refuse_patches(key, entry.get(key))
    for layer in part(entry, "values", list):
        if isinstance(layer, str):
            raise elsewhere("values", shown(layer))
        release.add("values", layer)
    for key in ("set", "setString"):
        for each in _mappings(part(entry, key, list)):
            _helmfile_set(release, key, each)
    return release


def _helmfile_set(release: Release, key: str, parameter: Values) -> None:
    name, as_string = part(parameter, "name", str), key == "setString"
    if parameter.get("value") not in (None, ""):
        text = str(parameter["value"]).replace("{", r"\{")
        release.set(name, typed(text, as_string=as_string))
    elif parameter.get("file") and may_matter(name):
        raise elsewhere(key, shown(parameter["file"]))
    elif items := part(parameter, "values", list):
        release.set(name, [_set_value(each, as_string) for each in items])
