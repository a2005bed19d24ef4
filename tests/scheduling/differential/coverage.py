"""Which rules a placement exercised: without them the model would answer otherwise."""

from contextlib import contextmanager

from msgspec.structs import fields, replace

from roost.domain.facts import Service, VolumeAttachment, kind_of
from roost.domain.selectors import Requirement
from roost.scheduling.config import Profile, SchedulerConfig
from roost.scheduling.plugins.registry import PLUGINS
from roost.scheduling.scheduler import Scheduler
from tests.scheduling.differential.real_scheduler import modelled_scores

_ENOUGH = 10
_SHAPE_PARTS = {
    "node_selector": (),
    "required_nodes": None,
    "tolerations": (),
    "required_affinity": (),
    "required_anti_affinity": (),
    "preferred_affinity": (),
    "preferred_anti_affinity": (),
    "init_images": (),
    "inline_disks": (),
    "controller": None,
}
_SPREAD_PARTS = {"min_domains": 1, "honor_affinity": True, "honor_taints": False}
_PROFILE_PARTS = {f.name for f in fields(Profile)} - {"name", "percentage", "unmodelled"}
_PROFILE_PARTS -= {"ratio_points"}  # Part of `strategy`.
_PROFILE_PARTS -= {"guessed"}  # It changes the confidence, and no placement.
_PROFILE_PARTS -= {"preempts"}  # Only what-if plays preemption, and has its own test.
_POD_LEVEL = "quirk: the own score ignores pod-level requests"
_EMPTY_SELECTOR = "quirk: the empty spread selector counts no pods"
_NAMESPACES = "quirk: a negative namespace selector selects all"
_OLD_SIDECARS = "quirk: scores count placed sidecars as init containers"
_SIDECAR_PORTS = "host ports of sidecars"


def expected(version):
    rules = {f"{name} alone refuses a node" for name, each in PLUGINS.items() if each.filter}
    rules |= {f"{name} tells nodes apart" for name, each in PLUGINS.items() if each.score}
    rules |= {f"pod: {part}" for part in _SHAPE_PARTS}
    rules |= {f"spread: {part}" for part in _SPREAD_PARTS}
    rules |= {f"profile: {part}" for part in _PROFILE_PARTS}
    rules |= {"terminating pods", "finished pods", "nominees", "services", _EMPTY_SELECTOR}
    rules |= {"fits nowhere", "fits one node", "nomination taken", "nomination passed over"}
    rules.add("volume attachments" if version >= (1, 32) else _OLD_SIDECARS)
    if version >= (1, 34):
        rules |= {_POD_LEVEL, _SIDECAR_PORTS}
    if (1, 34) <= version <= (1, 35):
        rules.add(_NAMESPACES)
    return rules


def exercised(cluster, config, pod, placement, tally):
    feasible = int(placement.fits.sum())
    if pod.nominated_node:
        taken = placement.fits[cluster.nodes.row(pod.nominated_node)]
        yield "nomination taken" if taken else "nomination passed over"
        if taken:
            return  # The log says nothing of the other nodes.
    if feasible < 2:
        yield "fits one node" if feasible else "fits nowhere"
    for row in range(cluster.nodes.size):
        if len(refusers := placement.refused_by(row)) == 1:
            yield f"{min(refusers)} alone refuses a node"
    for name, scores in placement.scores.items():
        if len(set(scores[placement.fits])) > 1:
            yield f"{name} tells nodes apart"
    # Asking what would be without a rule costs a placement, so stop once it has shown often.
    yield from _decisive(cluster, config, pod, lambda rule: tally[rule] < _ENOUGH)


def _decisive(cluster, config, pod, wanted):
    def answer(shape=pod.shape, config=config):
        scores = modelled_scores(cluster, Scheduler(cluster, config).place(shape, uid=pod.uid))
        return scores if len(scores) > 1 else set(scores)

    actual = answer()
    for rule, shape in _other_shapes(pod.shape):
        if wanted(rule) and shape != pod.shape and answer(shape) != actual:
            yield rule
    profile = config.profile(pod.shape.scheduler_name)
    for part in _PROFILE_PARTS:
        rule, other = f"profile: {part}", replace(profile, **{part: getattr(Profile(), part)})
        if wanted(rule) and other != profile and answer(config=SchedulerConfig((other,))) != actual:
            yield rule
    for rule, change in _other_clusters(cluster, pod.shape):
        if wanted(rule):
            with change:
                differs = answer() != actual
            if differs:
                yield rule


def _other_shapes(shape):
    for part, default in _SHAPE_PARTS.items():
        yield f"pod: {part}", replace(shape, **{part: default})
    for part, default in _SPREAD_PARTS.items():
        spread = tuple(replace(each, **{part: default}) for each in shape.spread)
        yield f"spread: {part}", replace(shape, spread=spread)
    yield _POD_LEVEL, replace(shape, own_scored_requests=None)
    yield (
        _SIDECAR_PORTS,
        replace(shape, host_ports=tuple(p for p in shape.host_ports if not p.sidecar)),
    )
    every_pod = (Requirement("absent", "DoesNotExist"),)
    spread = tuple(replace(c, selector=every_pod) if c.selector == () else c for c in shape.spread)
    yield _EMPTY_SELECTOR, replace(shape, spread=spread)


def _other_clusters(cluster, shape):
    pods = list(cluster.pods.values())
    staying = [replace(pod, deleted=None) for pod in pods if pod.terminating]
    running = [replace(p, health=replace(p.health, phase="Running")) for p in pods if p.finished]
    yield "terminating pods", _changed(cluster, put=staying)
    yield "finished pods", _changed(cluster, put=running)
    yield "nominees", _changed(cluster, remove=list(cluster.nominated.values()))
    yield "services", _changed(cluster, remove=list(cluster.of(Service).values()))
    attachments = list(cluster.of(VolumeAttachment).values())
    yield "volume attachments", _changed(cluster, remove=attachments)
    if cluster.version < (1, 32):
        modern = [replace(p, shape=replace(p.shape, legacy_scored_requests=None)) for p in pods]
        yield _OLD_SIDECARS, _changed(cluster, put=modern)
    # Of the rules that 1.34 brought, only this one reaches a pod without host ports.
    if cluster.version >= (1, 34) and not shape.host_ports:
        yield _NAMESPACES, _changed(cluster, version=(1, 33))


@contextmanager
def _changed(cluster, put=(), remove=(), version=None):
    originals = [cluster.get(kind_of(fact), fact.key) for fact in (*put, *remove)]
    own_version, cluster.version = cluster.version, version or cluster.version
    for fact in put:
        cluster.put(fact)
    for fact in remove:
        cluster.remove(kind_of(fact), fact.key)
    yield
    cluster.version = own_version
    for fact in originals:
        cluster.put(fact)
