"""A recorded cluster whose hub surges, and whose edge does each step when the test says so."""

import msgspec
from msgspec.structs import replace

from roost.domain.commands import Evict, Release, Restore
from roost.domain.controllers import TEMPLATE_HASH_LABEL
from roost.domain.events import Deleted, ExecutorStatus, Outcome, Result, Upserted
from roost.domain.markers import RELEASED
from roost.domain.pods import Released
from roost.safety.surge import released_shape
from tests.support.manifests import node, running
from tests.support.planning import facts_of
from tests.support.recording import HOME, Recorder, home

NODES = node("a", zone="z1"), node("b", zone="z1"), home()


def single(name="web", kind="Deployment"):
    return running(name, ["a"], kind, affinity=HOME)


def with_last_released(objects, until):
    """The manifests of a `running` Deployment, with its last pod as a surge leaves it."""
    top, *_, pod = (each["metadata"] for each in objects)
    [controller] = (
        fact.controller for fact in facts_of(objects[-1] | {"kind": "Pod", "apiVersion": "v1"})
    )
    pod["labels"] = dict(pod["labels"])
    mark = Released("a-move", controller, pod["labels"].pop(TEMPLATE_HASH_LABEL), until)
    pod["annotations"] = {RELEASED: msgspec.json.encode(mark).decode()}
    lender = {"apiVersion": "apps/v1", "kind": "Deployment", "name": top["name"], "uid": top["uid"]}
    pod["ownerReferences"] = [lender]
    return objects


class Surges(Recorder):
    surge = True

    def executor_status(self):
        return ExecutorStatus(self.apply, commands=("Evict", "Release", "Restore"))

    def command(self, kind):
        operations = self.state.book.operations.values()
        return next(each.command for each in operations if isinstance(each.command, kind))

    async def release(self, to="home"):
        command = self.command(Release)
        self.old = old = self.state.cluster.pods[command.eviction.pod_uid]
        mark = Released(command.eviction.move, old.controller, "hash", command.until)
        self.new = replace(
            old,
            uid=f"{old.uid}-new",
            name=f"{old.name}-new",
            node=to,
            health=replace(old.health, ready=False),
        )
        released = replace(old, shape=released_shape(old.shape), released=mark)
        await self.send(Outcome(command.move, Result.RELEASED), Upserted(released))
        await self.send(Upserted(self.new))

    async def start_up(self):
        await self.send(Upserted(replace(self.new, health=self.old.health)), after=3)

    async def evict(self):
        await self.send(Outcome(self.command(Evict).move, Result.EVICTED, evicted_at=self.now))
        await self.send(Deleted("Pod", self.old.uid))

    async def restore(self):
        outcome = Outcome(self.command(Restore).move, Result.RESTORED)
        await self.send(outcome, Upserted(self.old), Deleted("Pod", self.new.uid))

    async def surge_home(self):
        await self.release()
        await self.start_up()
        await self.evict()
