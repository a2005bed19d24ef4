"""The referee's rules for marks, cordons and drains. They read a node as a person would."""

import json

from roost.domain import markers
from roost.domain.drains import read_order
from roost.domain.facts import Node
from roost.domain.operations import EvictPod, ReleasePod, VacateNodes
from roost.domain.selectors import PREFER_NO_SCHEDULE, selects
from tests.simulation.scenario import Work
from tests.simulation.world import require

DRAINING, EMPTIED = "roost.dev/draining", "roost.dev/emptied"
_LIFTED_WITHIN_S = 120
"""For an executor that meets no fault to look at an overdue mark, and to lift it."""
_AMPLE_S = 3600
"""For a roost that meets no fault to end any operation on so few pods."""


def _is_own(key):
    return key.startswith("roost.dev/")


def marks_of(node):
    return set(filter(_is_own, (*node.labels, *(taint.key for taint in node.taints))))


def deadlines_of(node):
    return [int(value.split(".")[1]) for key, value in node.labels.items() if _is_own(key)]


def order_of(node):
    return node.annotations.get(markers.DRAIN)


def _answer_on(node):
    return json.loads(node.annotations.get(markers.DRAIN_STATUS, "{}")).get("state")


def _others_part(node):
    taints = [taint for taint in node.taints if not _is_own(taint.key)]
    return taints, {key: value for key, value in node.labels.items() if not _is_own(key)}


class NodeRules:
    def __init__(self, world, api):
        self._world, self._api = world, api
        self.processes, self.executors = [], []
        self._own_cordons, self._touched, self._broken_up = set(), set(), set()
        self._cordoned_for, self._alarms, self._rooms = {}, {}, {}
        api.observers.append(self._observe)

    def started(self, operation):
        """Only whom a room is for has to come from roost."""
        for step in operation.steps:
            if isinstance(step, VacateNodes):
                self._world.count(f"began {operation.origin.strategy}")
                self._rooms[operation.id] = step.seats
            elif operation.id in self._rooms and isinstance(step, EvictPod | ReleasePod):
                self._world.count("room for a misplaced pod")
                self._rooms[operation.id] = [getattr(step, "eviction", step).pod_uid]

    def opened(self, move, workloads):
        """`workloads` are by the UID of every pod that there has been."""
        if move.command.strategy == Work.MAKE_ROOM:
            uids = move.command.pod_uid, self._rooms[move.parent][0]
            goes, comes = (workloads[uid].template.priority or 0 for uid in uids)
            require(goes <= comes, "priority", f"one of priority {goes} goes for one of {comes}")

    def order_behind(self, pod):
        """Of a pod that is being evicted for a drain."""
        text = self._cordoned_for.get(pod.node)
        require(text, "as ordered", f"{pod.name} goes, and {pod.node} was never cordoned for it")
        order = read_order(text)
        require(selects(order.pod_selector, pod.shape.labels), "as ordered", f"not {pod.name}")
        self._touched.add((pod.node, text))
        return order

    def _observe(self, old, new):
        if not isinstance(new, Node) or old is None:
            return
        by_roost = self._api.roost_writes
        self._world.note("roost patches" if by_roost else "another changes", *_shown(new))
        if by_roost:
            self._check_patch(old, new)
            self._check_answer(old, new)
        elif order_of(old) != order_of(new):
            self._broken_up.add(order_of(old))
            self._touched.discard((new.name, order_of(new)))
        # Under roost's label, nothing on a node tells a later cordon from roost's own.
        if new.cordoned and not old.cordoned and (by_roost or DRAINING in new.labels):
            self._own_cordons.add(new.name)
        elif not new.cordoned:
            self._own_cordons.discard(new.name)
        if deadlines_of(old) != deadlines_of(new):
            self._set_alarms(new)

    def _check_patch(self, old, new):
        name = new.name
        require(_others_part(old) == _others_part(new), "another's marks", f"{name} lost some")
        if old.cordoned and not new.cordoned:
            self._world.count("own cordon lifted")
            require(name in self._own_cordons, "another's marks", f"{name} is uncordoned")
        hard = [t for t in new.taints if _is_own(t.key) and t.effect != PREFER_NO_SCHEDULE]
        require(not hard, "soft marks", f"{name} has {hard}")
        cordons = new.cordoned and not old.cordoned
        require(order_of(old) or not cordons, "soft marks", f"{name} is cordoned for no order")
        if new.labels.get(DRAINING) not in (None, old.labels.get(DRAINING)):
            self._cordoned_for[name] = order_of(old)
        if EMPTIED in marks_of(old) - marks_of(new):
            self._world.count("emptied node given back")

    def _check_answer(self, old, new):
        name, answer = new.name, _answer_on(new)
        if new.annotations.get(markers.DRAIN_STATUS) == old.annotations.get(markers.DRAIN_STATUS):
            return
        self._world.count(f"drain {answer}")
        if answer == "done":
            only = read_order(self._cordoned_for[name]).pod_selector
            pods = [pod for pod in self._api.pods_on(name) if selects(only, pod.shape.labels)]
            left = [pod.name for pod in pods if not pod.finished]
            require(not left, "done means empty", f"{name} has {left}")
            require(new.cordoned, "done means empty", f"{name} is open to new pods")
            # From here on, it is the cordon of whoever gave the order.
            self._own_cordons.discard(name)
        elif answer == "failed" and new.cordoned:
            self._world.count("another's cordon left")
        elif answer == "blocked":
            touched = name in self._own_cordons or (name, order_of(new)) in self._touched
            require(not touched, "blocked means untouched", f"{name} is not")

    def _set_alarms(self, node):
        """A deadline is for a roost that is down. It must not hide a mark that a sound one left."""
        world = self._world
        for timer in self._alarms.get(node.name, ()):
            world.cancel(timer)
        self._alarms[node.name] = [
            world.after(max(0, at - world.now) + late_s, check, node.name)
            for at in deadlines_of(node)
            for late_s, check in ((-1, self._falls_due), (_LIFTED_WITHIN_S, self._is_overdue))
        ]

    def _falls_due(self, name):
        self._world.count("mark fell due")
        sound = all(each.well_since <= self._world.now - _AMPLE_S for each in self.processes)
        require(not sound, "no mark left", f"{name} keeps its mark until the deadline")

    def _is_overdue(self, name):
        since = self._world.now - _LIFTED_WITHIN_S
        able = any(each.well_since <= since for each in self.executors)
        require(not able, "undone in time", f"{name} keeps an overdue mark")

    def check_rest(self):
        for name, node in self._api.nodes.items():
            marks, answer, text = marks_of(node), _answer_on(node), order_of(node)
            held = [pod.name for pod in self._api.pods_on(name) if pod.active]
            require(marks <= {EMPTIED}, "no mark left", f"{name} has {marks}")
            require(name not in self._own_cordons, "no mark left", f"{name} stays cordoned")
            require(not (marks and held), "emptied means empty", f"{name} has {held}")
            self._world.tally["nodes freed"] += len(marks)
            awaits = text == "true" or (text and text not in self._broken_up)
            answered = answer == "blocked" if awaits else answer != "draining"
            require(answered, "orders are answered", f"{name} has {text}, and says {answer}")


def _shown(node):
    own = {key: value for key, value in node.labels.items() if _is_own(key)}
    taints = [taint.key for taint in node.taints]
    return node.name, "cordoned" if node.cordoned else "open", own, taints, node.annotations
