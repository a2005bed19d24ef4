"""A hub under `--approval manual`, and the person who decides."""

from msgspec.structs import replace

from roost.domain.orders import TURN_S, MoveOrder
from roost.domain.settings import Approval
from roost.journal.decisions import Approved, Ordered, veto_of
from tests.support.obedient import Obedient


class Attended(Obedient):
    def __init__(self, *objects, **options):
        super().__init__(*objects, **({"approval": Approval.MANUAL} | options))

    def think(self):
        self._too_many = len(self.rounds) + 50
        super().think()

    def decide(self):
        assert len(self.rounds) < self._too_many, f"it never rests: {self.rounds[-2:]}"
        return super().decide()

    @property
    def proposals(self):
        return sorted(self.state.book.proposals.values(), key=lambda each: each.place)

    @property
    def closed(self):
        """By id, how each ended and why."""
        return {c.proposal: (c.end, c.detail) for each in self.rounds for c in each.closed}

    @property
    def moves(self):
        return [move for each in self.rounds for move in each.opened]

    def proposal_for(self, pod):
        return next(p for p in self.proposals if any(move.pod == pod for move in p.moves))

    def pod(self, name):
        return next(pod for pod in self.pods if pod.name == name)

    def approve(self, *proposals):
        """Without any, all that wait."""
        self.tell(Approved(tuple(each.id for each in proposals or self.proposals), "ann", "fine"))
        return self

    def veto(self, proposal, for_s=86400):
        self.tell(veto_of(proposal, "bob", for_s, "not now"))
        return self

    def configure(self, **settings):
        configured = self.state.book.configuration
        self.tell(replace(configured, settings=replace(configured.settings, **settings)))

    def move(self, name, to=None, stay_s=3600, **options):
        pod, id_ = self.pod(name), f"order-{next(self.serial)}"
        names = id_, pod.namespace, pod.name, pod.uid, to, "cy"
        self.tell(Ordered(MoveOrder(*names, stay_s=stay_s, until=self.now + TURN_S, **options)))
        return id_

    def refusal_of(self, order):
        """None if it has started."""
        return next(a.refusal for each in self.rounds for a in each.answered if a.order == order)
