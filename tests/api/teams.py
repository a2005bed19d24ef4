"""Clusters in which the pods of two teams, `shop` and `bank`, get in each other's way."""

from functools import partial

from msgspec.structs import replace

from roost.domain.aside import Aside
from roost.domain.commands import Evict
from roost.domain.events import Upserted
from roost.domain.orders import MoveOrder
from roost.domain.selectors import Requirement
from roost.domain.settings import Approval
from roost.domain.stand_ins import stand_in
from roost.journal.decisions import Ordered
from roost.journal.entries import Paused
from roost.policy import model
from tests.dashboard.fleets import Clearing
from tests.support.manifests import HOSTNAME, node, pdb, pod, prefers, running, taint
from tests.support.planning import facts_of, policy_with

SHOP, BANK = {"namespace": "shop"}, {"namespace": "bank"}
SECRETS = ("bank", "vault")
"""All of the other team's names hold one of these."""
NODES = [node(name, cpu=4, zone=f"z{name}") for name in "abc"]
NOT_VAULTS = Requirement("team", "NotIn", ("vault",))
FAR = [node(f"far-{n}", zone="far", taints=[taint("far")]) for n in (1, 2)]
TO_C = {"affinity": prefers(HOSTNAME, "c")}


class _Scene(Clearing):
    async def reconfigure(self, policy=None, **settings):
        configured = self.state.book.configuration
        settings = replace(configured.settings, **settings)
        configured = replace(configured, policy=policy or configured.policy, settings=settings)
        await self.store(self.core.configure(configured, self.now))


async def start(database, name, *objects, **configuration):
    hub = await _Scene.start(database, NODES, name=name)
    await hub.skip_to(10)
    await hub.reconfigure(**configuration)
    await hub.put(*objects)
    return hub


def _pending(name, **team):
    owners = running(name, "", cpu=3, **team)
    return owners, pod(f"{name}-0", None, owners[-1], **team)


async def _moves(database):
    """A pod of the bank's sets off the shop's move, and another makes it miss."""
    policy = policy_with(evictor=model.Evictor(namespace_selector=(NOT_VAULTS,)))
    hub = await start(database, "moves", running("vault", "c", cpu=4, **BANK), policy=policy)
    await hub.put(running("web", "a", cpu=1, **SHOP, **TO_C), running("cart", "aa", **SHOP))
    await hub.put(running("vault", "c", cpu=1, **BANK))
    await hub.put(running("vault-big", "c", cpu=3, **BANK))
    await hub.carry_out(lands_on="b")
    await hub.put(
        running("vault-away", "a", **BANK, **TO_C), pod("vault-bare", "a", **BANK, **TO_C)
    )
    [odd] = facts_of(pod("vault-odd", "b", **BANK))
    await hub.send(Upserted(stand_in(odd, Aside("its vault is odd"))))
    await hub.store(hub.core.operate(Paused("ops", "for bank/vault-0"), hub.now))
    return hub


async def _drain(database):
    """Blocked by both, and then under way until the bank's budget closes."""
    pods = (
        running("vault", "aa", **BANK),
        running("web", "aa", **SHOP),
        running("vault-b", "b", **BANK),
    )
    hub = await start(
        database, "drain", pods, pod("vault-bare", "c", **BANK), pod("bare", "c", **SHOP)
    )
    await hub.order("b", text='{"id": "vault"}')
    await hub.play()
    await hub.order("c", text='{"id": "vault-too"}')
    await hub.play()
    await hub.put(node("d"))
    await hub.send(after=130)
    await hub.order("a")
    await hub.play(lambda command: isinstance(command, Evict) and command.pod == "web-0")
    await hub.put(pdb("vault", allowed=0, **BANK))
    await hub.play()
    return hub


async def _room(database, name, moved, seated):
    pods = [running(f"{moved[0]}-{host}", host, cpu=2, **moved[1]) for host in "abc"]
    policy = policy_with(model.MakeRoom())
    hub = await start(database, name, pods, _pending(seated[0], **seated[1]), policy=policy)
    await hub.send(after=130)
    await hub.play(lambda command: isinstance(command, Evict))
    return hub


async def _pinned(database):
    pods = [(running(f"web-{n}", n, **SHOP), pod(f"vault-{n}", n, **BANK)) for n in "abc"]
    return await start(database, "pinned", pods, policy=policy_with(model.Consolidate()))


async def _approval(database):
    pods = running("web", "a", **SHOP, **TO_C), running("vault", "a", **BANK, **TO_C)
    staying = running("cart", "bb", **SHOP), running("vault-b", "bb", **BANK)
    hub = await start(database, "approval", FAR, pods, staying, approval=Approval.MANUAL)
    for each in list(hub.state.cluster.pods.values()):
        if each.name in ("cart-0", "vault-b-0"):
            name = each.name.encode().hex()
            order = MoveOrder(name, each.namespace, each.name, each.uid, "a", "ops", "", 60, False)
            await hub.store(hub.core.operate(Ordered(order), hub.now))
    return hub


async def _quiet(database):
    pods = running("web", "aa", **SHOP, **TO_C), pod("bare", "a", **SHOP, **TO_C)
    return await start(database, "quiet", FAR, pods)


SCENES = {
    "moves": _moves,
    "drain": _drain,
    "room-given": partial(_room, name="room-given", moved=("web", SHOP), seated=("vault", BANK)),
    "room-taken": partial(_room, name="room-taken", moved=("vault", BANK), seated=("web", SHOP)),
    "pinned": _pinned,
    "approval": _approval,
    "quiet": _quiet,
}
"""By the name of the cluster that each records."""


async def add_bystanders(hub):
    """The bank gets held pods and moves, on nodes that the shop does not use."""
    away = {"affinity": prefers(HOSTNAME, "far-2"), "tolerations": [{"operator": "Exists"}], **BANK}
    await hub.put(
        [pod(f"vault-held-{n}", "far-1", **away) for n in range(7)],
        [running(f"vault-moving-{n}", ["far-1"], **away) for n in range(3)],
    )
