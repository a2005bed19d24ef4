"""The random choices and the vocabulary that generated clusters, pods and profiles share."""

from random import Random

from tests.support.manifests import HOSTNAME, ZONE

NAMESPACES = {"red": {"team": "a"}, "green": {"team": "b"}, "blue": {}}
APPS = ("web", "db", "cache", "queue")
RACK, GPU, HUGEPAGES = "example.com/rack", "example.com/gpu", "hugepages-2Mi"
TOPOLOGIES = (HOSTNAME, ZONE, RACK)
ZONES = ("z1", "z2", "z3")
NODE_LABELS = {
    ZONE: ZONES,
    RACK: ("r1", "r2", "r3", "r4"),
    "pool": ("general", "fast", "spot"),
    "generation": ("1", "2", "10", "new"),
}
IMAGES = {"reg.example/big:1": 1900, "reg.example:5000/mid:latest": 600, "small:latest": 90}
"""Sizes in MiB."""
TAINT_KEYS = ("dedicated", "spot", "noisy")
DRIVERS = ("csi.example.com", "ebs.csi.aws.com")
MAX_NODES = 20


class Dice(Random):
    def odds(self, chance):
        return self.random() < chance

    def pick(self, *options):
        return self.choice(options)

    def some(self, options, most, least=1):
        return self.sample(list(options), self.randint(least, most))

    def several(self, make, most):
        return [make(self) for _ in range(self.randint(1, most))]

    def maybe(self, chance, value):
        return value if self.odds(chance) else None


def node_term(dice):
    if dice.odds(0.04):
        return {}
    term = {"matchExpressions": dice.several(_node_expression, 2)}
    if dice.odds(0.15):
        name = f"n{dice.randrange(MAX_NODES):02}"
        field = {"key": "metadata.name", "operator": dice.pick("In", "NotIn"), "values": [name]}
        return (term if dice.odds(0.5) else {}) | {"matchFields": [field]}
    return term


def node_preference(dice):
    return {"weight": dice.randint(1, 100), "preference": node_term(dice)}


def _node_expression(dice):
    key = dice.choice(list(NODE_LABELS))
    operator = dice.pick("In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
    if operator in ("Gt", "Lt"):
        return {"key": "generation", "operator": operator, "values": [dice.pick("1", "2", "5")]}
    if operator in ("In", "NotIn"):
        return {"key": key, "operator": operator, "values": dice.some(NODE_LABELS[key], 2)}
    return {"key": key, "operator": operator}
