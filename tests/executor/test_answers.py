"""Every answer of the Eviction API has one meaning."""

import json

import pytest

from roost.executor.answers import interpret


def status(message="", cause=None, **details):
    causes = {"causes": [{"reason": cause, "message": "why"}]} if cause else {}
    return json.dumps({"kind": "Status", "message": message, "details": details | causes}).encode()


@pytest.mark.parametrize(
    ("code", "body", "result", "reason"),
    [
        (201, status(), "evicted", ""),
        (200, b"", "evicted", ""),
        (400, status("name mismatch"), "refused", "api-error"),
        (422, status(), "refused", "api-error"),
        (401, status(), "refused", "forbidden"),
        (403, status(cause="NamespaceTerminating"), "superseded", ""),
        (403, status(kind="poddisruptionbudget"), "refused", "pdb"),
        (403, status(cause="DisruptionBudget"), "refused", "pdb"),
        (403, status("cannot create", kind="pods"), "refused", "forbidden"),
        (404, status(kind="pods"), "superseded", ""),
        (404, status(kind="poddisruptionbudgets"), "refused", "api-error"),
        (409, status("Precondition failed"), "refused", "api-error"),
        (429, status(cause="DisruptionBudget"), "refused", "pdb"),
        (429, b"Too many requests, please try again later.\n", "refused", "throttled"),
        (429, status('denied: Eviction triggered evacuation of VMI "a"'), "in-background", ""),
        (500, status("has more than one PodDisruptionBudget"), "refused", "overlapping-pdbs"),
        (500, status("etcd timed out"), "unknown", "api-error"),
        (502, b"<html>\xff", "unknown", "api-error"),
    ],
)
def test_an_answer_is_understood(code, body, result, reason):
    answer = interpret(code, body)
    assert (answer.result, answer.reason) == (result, reason)


@pytest.mark.parametrize(("header", "wait_s"), [("3", 3), ("", 5), ("soon", 5), ("9999", 60)])
def test_throttling_waits_as_told_within_reason(header, wait_s):
    assert interpret(429, b"", header).retry_after_s == wait_s


def test_only_a_stale_budget_hints_when_to_retry():
    assert interpret(429, status(cause="DisruptionBudget"), "1").retry_after_s is None
    assert (
        interpret(429, status(cause="DisruptionBudget", retryAfterSeconds=10)).retry_after_s == 10
    )
