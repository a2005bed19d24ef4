"""A question's answer: one scenario, or one for each value of a label."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from roost.domain import markers
from roost.domain.controllers import controller_of
from roost.domain.facts import Node
from roost.domain.pods import Pod
from roost.domain.value import Value
from roost.journal.state import State
from roost.planning.unchecked import unread_kinds
from roost.safety.owners import workload_of
from roost.scheduling.cluster import Cluster, by_name
from roost.scheduling.scheduler import Scheduler
from roost.whatif.answer import Affected, Answer, NodesLike, Replacement, Stranded, concluded
from roost.whatif.budgets import broken_budgets
from roost.whatif.fates import why_doubted, why_not_recreated, why_unread
from roost.whatif.orders import MANY_PODS
from roost.whatif.outages import outages
from roost.whatif.question import Question, lost_nodes, node_named, values_of
from roost.whatif.recovery import Tick
from roost.whatif.scenario import Additions, Played, Stage
from roost.whatif.spares import template_of

_OF_NO_BEARING = ("Namespace", "Service", "ResourceQuota", "Job")
_ANOTHER_ORDER = "it fits nowhere if the replacements arrive in another order"


class EachAnswer(Value, frozen=True):
    """`down` and `stranded` gather those of all scenarios. Moves belong to one, so are empty."""

    label: str
    all_clear: bool
    unlabelled: int
    """Nodes that lack the label, and so are lost in no scenario."""
    down: list[str]
    stranded: list[Stranded]
    moves: list[Replacement]
    scenarios: list[Answer]


class WhatIf:
    """The state is as it was after each answer, and must not change between them."""

    def __init__(self, state: State, now: float, question: Question, tick: Tick = bool) -> None:
        cluster, configuration = state.cluster, state.book.configuration
        self._cluster, self._question = cluster, question
        self._trusted = configuration.settings.controllers
        self._absent = cluster.absent_nodes()
        self._lost = lost_nodes(cluster, question, self._absent)
        self._more = [(n, template_of(cluster, node_named(cluster, s))) for n, s in question.added]
        self.values = values_of(cluster, question.each) if question.each else []
        self.unlabelled = sum(question.each not in node.labels for node in cluster.nodes.facts)
        unread = [kind for kind in unread_kinds(cluster) if kind not in _OF_NO_BEARING]
        self._unread = unread if "Pod" in cluster.listed else ["Pod"]
        self._stage = Stage(cluster, Scheduler(cluster, configuration.scheduler), now, tick)

    def answer(self, value: str | None = None) -> Answer:
        """With a `value` of the label of `each`, its nodes are lost too."""
        cluster, labels, lost = self._cluster, self._question.labels, self._lost
        if value is not None and (key := self._question.each):
            labels += ((key, value),)
            lost = lost | {n.name for n in cluster.nodes.facts if n.labels.get(key) == value}
        played = self._stage.play(sorted(lost.union(self._absent)), labels, self._more)
        return concluded(self._told(played, sorted(lost), value))

    def gathered(self, scenarios: list[Answer]) -> EachAnswer:
        label = self._question.each or ""
        stranded = {(p.namespace, p.pod): p for each in scenarios for p in each.stranded}
        return EachAnswer(
            label,
            all(each.all_clear for each in scenarios),
            self.unlabelled,
            sorted({workload for each in scenarios for workload in each.down}),
            [stranded[key] for key in sorted(stranded)],
            [],
            scenarios,
        )

    def _told(self, played: Played, lost: list[str], value: str | None) -> Answer:
        cluster, stuck, pods = self._cluster, self._stage.stuck, played.originals
        struck = {uid: pod for uid, pod in pods.items() if pod.node}
        landed = [pod for uid, pod in struck.items() if uid in played.placed]
        doubts = {p.uid: w for p in landed if (w := why_unread(cluster, p, played.placed[p.uid]))}
        doubts |= self._doubts(landed)
        stranded = {uid: why for uid, why in played.unplaced.items() if uid not in stuck}
        at_risk = dict.fromkeys(played.stranded_in.keys() - stranded.keys() - stuck, _ANOTHER_ORDER)
        moved = [uid for uid in played.placed if uid in struck and uid not in doubts]
        sure = set(moved).difference(at_risk)
        released = self._released_on({*lost, *self._absent})
        sure.update(pod.uid for pod in released if _is_relieved(cluster, pod, played))
        missed = [*struck.values(), *released]
        found = list(outages(cluster, missed, played, sure))
        pending = {uid: why for uid, why in played.unplaced.items() if uid in stuck}
        pending |= self._doubts(self._stage.unforeseen)
        return Answer(
            value=value,
            lost_nodes=lost,
            absent_nodes=self._absent,
            added_nodes=list(played.added),
            down=[each.workload for each in found if not each.preempted],
            outages=sorted(found, key=lambda each: each.prospect.rank),
            budgets=sorted(broken_budgets(cluster, missed, sure), key=lambda b: b.recovers),
            stranded=[
                Stranded(
                    *_named(cluster, pod),
                    stranded[pod.uid],
                    played.stranded_in[pod.uid] == played.orders,
                    pod.uid not in played.incurable,
                )
                for pod in _by_name(cluster, stranded)
            ],
            missing_nodes=_nodes_like(played.missing),
            standby_nodes=None if played.standby is None else _nodes_like(played.standby),
            at_risk=_affected(cluster, at_risk),
            unpredictable=_affected(cluster, doubts),
            gone=_affected(
                cluster, {u: w for u, p in struck.items() if (w := why_not_recreated(p))}
            ),
            preempted=_affected(cluster, _preemptions(played)),
            until_removed=_affected(
                cluster, {u: why for u, why in played.until_removed.items() if u in played.placed}
            ),
            interrupted=_affected(cluster, _interruptions(struck.values())),
            pending=_affected(cluster, pending),
            seated=_replacements(cluster, played, [uid for uid in played.placed if uid in stuck]),
            moves=_replacements(cluster, played, moved),
            orders=played.orders,
            unchecked=self._unread,
            notes=list(_notes(cluster, lost, played)),
        )

    def _released_on(self, nodes: Collection[str]) -> list[Pod]:
        """They have their replacements already, and serve until those are Ready."""
        return [pod for pod in self._cluster.released.values() if pod.node in nodes and pod.serving]

    def _doubts(self, pods: Iterable[Pod]) -> dict[str, str]:
        found = ((p.uid, why_doubted(self._stage.scheduler, p, self._trusted)) for p in pods)
        return {uid: why for uid, why in found if why}


def _is_relieved(cluster: Cluster, released: Pod, played: Played) -> bool:
    """Its replacement is still starting, and is not lost itself."""
    assert released.released is not None
    starting = (p for p in cluster.replicas(released.released.controller.uid) if not p.serving)
    return any(
        pod.active and (pod.uid not in played.originals if pod.node else pod.uid in played.placed)
        for pod in starting
    )


def _nodes_like(additions: Additions) -> list[NodesLike]:
    return [NodesLike(count, like.node.name, like.description) for count, like in additions]


def _preemptions(played: Played) -> dict[str, str]:
    return {
        uid: f"it makes room for {by.namespace}/{by.name}" for uid, by in played.preemptors.items()
    }


def _interruptions(pods: Iterable[Pod]) -> dict[str, str]:
    return {
        pod.uid: "its work is lost, and its Job fails if that spends the backoffLimit"
        for pod in pods
        if controller_of(pod.controller).runs_to_end
    }


def _notes(cluster: Cluster, lost: Sequence[str], played: Played) -> Iterator[str]:
    nodes = cluster.of(Node)
    if any(not markers.CONTROL_PLANE_LABELS.isdisjoint(nodes[name].labels) for name in lost):
        yield "A control-plane node is lost. This assumes that the control plane goes on working."
    if played.orders == 1 and len(played.originals) > MANY_PODS:
        yield "So large a loss is played in one order only, with the small pods first."


def _named(cluster: Cluster, pod: Pod) -> tuple[str, str, str, str | None]:
    return pod.namespace, pod.name, workload_of(cluster, pod), pod.node


def _by_name(cluster: Cluster, uids: Collection[str]) -> list[Pod]:
    return by_name(map(cluster.pods.__getitem__, uids))


def _affected(cluster: Cluster, reasons: Mapping[str, str]) -> list[Affected]:
    return [Affected(*_named(cluster, p), reasons[p.uid]) for p in _by_name(cluster, reasons)]


def _replacements(cluster: Cluster, played: Played, uids: Iterable[str]) -> list[Replacement]:
    return [
        Replacement(
            pod.namespace, pod.name, pod.node, played.placed[pod.uid], workload_of(cluster, pod)
        )
        for pod in map(cluster.pods.__getitem__, uids)
    ]
