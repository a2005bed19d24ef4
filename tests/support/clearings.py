"""A recorded cluster that does at once all that operations on whole nodes ask of it."""

from roost.domain.events import ExecutorStatus
from roost.domain.operations import StepState
from roost.policy import model
from tests.support import manifests as m
from tests.support.manifests import node, running
from tests.support.obedient import COMMANDS, Obedient
from tests.support.planning import policy_with
from tests.support.recording import Recorder

NODES = [node(name, cpu=4) for name in "abc"]
PODS = running("x", "aa", cpu=1), running("y", "a", cpu=1, namespace="shop")
HALF_FULL = [running(f"{name}{i}", name, cpu=1) for name in "abc" for i in (1, 2)]
MAKE_ROOM, CONSOLIDATE = policy_with(model.MakeRoom()), policy_with(model.Consolidate())


def pending(name="big", cpu=3):
    owners = running(name, "", cpu=cpu)
    return [owners, m.pod(f"{name}-0", None, owners[-1])]


class _Edge(Obedient):
    """The hub's state is its picture, and what it tells is gathered to be sent."""

    def __init__(self):
        self.told = []
        super().__init__()
        self.told.clear()

    def tell(self, *changes):
        self.told += changes


class Clearings(Recorder):
    _edge = None

    @property
    def edge(self):
        self._edge = self._edge or _Edge()
        self._edge.state, self._edge.now = self.state, self.now
        return self._edge

    def executor_status(self):
        return ExecutorStatus(self.apply, commands=COMMANDS)

    def accept(self, entry):
        super().accept(entry)
        self.edge.inbox += entry.change.commands

    async def order(self, *names, text="true"):
        self.edge.order(*names, text=text)
        await self._flush()

    async def play(self, until=lambda command: False):
        """Until all operations end or wait, or `until` holds for the command whose turn it is."""
        for _ in range(200):
            if all(each.state is StepState.WAITING for each in self.state.book.operations.values()):
                return
            if inbox := self.edge.inbox:
                if until(inbox[0]):
                    return
                self.edge._obey(inbox.pop(0))
            else:
                self.edge._schedule()
            await self._flush()
        raise AssertionError("an operation does not end")

    async def _flush(self):
        told, self.edge.told = self.edge.told, []
        await self.send(*told)
