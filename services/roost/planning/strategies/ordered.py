"""The strategy of `roost move`."""

from roost.domain.orders import MOVE, MoveOrder
from roost.domain.pods import Pod
from roost.planning.penalties import Penalties
from roost.planning.strategies.base import Rank
from roost.planning.strategies.leaving import Leaving
from roost.policy import model


class OrderedMove(Leaving):
    """Any other node will do that raises no penalty for which a strategy would take it back."""

    rank = Rank.DRAIN
    is_ordered = True
    overrules_wishes = True

    def __init__(
        self, order: MoveOrder, pod: Pod, profile: model.Profile, penalties: Penalties
    ) -> None:
        super().__init__(model.BaseRule(), penalties.context(profile))
        self.name, self.nodes = MOVE, {pod.node or ""}
        self.allows_downtime = order.allow_downtime or None
