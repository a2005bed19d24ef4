import pytest

from roost.domain.blockers import Cause
from roost.domain.scope import EVERYTHING, OTHER_POD, OTHER_WORKLOAD, Scope
from roost.domain.search import matches

SHOP = Scope(("shop", "shop-2"))
BUDGET = Cause.BUDGET_SPENT.of("PodDisruptionBudget", "vault").detail


@pytest.mark.parametrize(
    ("said", "told"),
    [
        ("it makes room for bank/vault-0", f"it makes room for {OTHER_POD}"),
        ("pod bank/vault.0 on a is Ready", f"{OTHER_POD} on a is Ready"),
        ("shop-3/web and my-shop/web", f"{OTHER_POD} and {OTHER_POD}"),
        (
            Cause.PINNED_NODE.of("Pod", "bank/vault-0", BUDGET).detail,
            f"its node cannot be emptied, as {OTHER_POD} must stay",
        ),
        (
            f"shop/web is held: {Cause.WAY_BARRED.of('Pod', 'bank/vault-0', BUDGET).detail}.",
            f"shop/web is held: {OTHER_POD}, whose move would make room for it, must stay.",
        ),
        (f"first bank/vault-0 ({BUDGET})", f"first {OTHER_POD}"),
        (
            "moves of bank/Deployment/a, shop/Job/b, bank/StatefulSet/c, hr/Job/d failed",
            f"moves of {OTHER_WORKLOAD}, shop/Job/b failed",
        ),
        ("the plan moves 1,200 other pods there", "the plan moves other pods there"),
        (
            Cause.NODE_IN_DOUBT.of("Node", "a", "Pod", "bank/vault-0").detail,
            f"a may not take it, as {OTHER_POD} is set aside",
        ),
        ("bank/a must stay: hr/b is in its way.", f"{OTHER_POD} must stay."),
        ("for bank/a. It is a surge: fine.", f"for {OTHER_POD}. It is a surge: fine."),
        (
            "an operation to free a was given up: vault-0 has outlived its grace period",
            "an operation to free a was given up",
        ),
    ],
)
def test_a_sentence_loses_other_namespaces_and_what_describes_them(said, told):
    assert SHOP.veil(said) == told
    assert SHOP.veil({"rows": [(said,)]}) == {"rows": [(told,)]}
    assert EVERYTHING.veil(said) == said


@pytest.mark.parametrize(
    "said",
    [
        f"shop/web-0 and shop-2/Deployment/web: {BUDGET}",
        "its topology.kubernetes.io/zone is skewed; roost.dev/surge: false",
        "it prefers team/pool=ssd, team/tier!=a, team/size in (a, b)",
        "a has the taint team/gpu:NoSchedule, team/gpu=x:NoExecute and team/a:PreferNoSchedule",
        "Mon-Fri 09:00-17:00 Europe/Berlin, see https://example.com/a/b, or write NAMESPACE/POD",
        "an operation to free a was given up: shop/web cannot leave a: it is bare",
    ],
)
def test_ones_own_names_and_keys_with_a_slash_stay(said):
    assert SHOP.veil(said) == said and not SHOP.hides(said)


def test_another_namespace_that_is_set_aside_has_no_name():
    other, own = (Cause.SET_ASIDE.of("Namespace", name, "it is odd") for name in ("bank", "shop"))
    assert SHOP.veil(other.detail) == "another namespace is set aside"
    assert SHOP.veil(other.view).name == "another namespace"
    assert SHOP.veil((own.detail, own.view)) == (own.detail, own.view)


def test_no_namespaces_is_not_all_of_them():
    assert not Scope(()).sees("shop") and Scope(()).veil("shop/web") == OTHER_POD


def test_a_search_is_a_literal_piece_of_one_field():
    assert matches(" WEB-", None, "shop/web-0") and matches(None, "a") and matches(" ", "a")
    assert not any(matches(text, "web-0", "Été") for text in ("w.b", "w*", "0É", "été"))
