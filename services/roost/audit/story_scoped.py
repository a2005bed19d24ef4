"""Stories for a reader who is limited to namespaces. `Scope.veil` sees to what is left."""

from msgspec.structs import replace

from roost.audit.operation_story import OperationStory
from roost.audit.story import Story
from roost.audit.timeline import Step
from roost.audit.trigger import Trigger
from roost.domain.scope import Scope
from roost.journal.whole_nodes import OperationState

_NAMELESS = ("started", "command", "vacating", "step-done")
"""Every other step may quote a failure."""
_TURNS = (OperationState.UNDOING, OperationState.DONE, OperationState.UNDONE)


def story_within(scope: Scope, story: Story) -> Story:
    if not scope.limited:
        return story
    # A policy lists namespaces, and selects on their labels.
    policy = story.policy and replace(story.policy, configuration={})
    meanwhile = [event for event in story.meanwhile if not scope.hides(event.what)]
    trigger = _trigger(scope, story.trigger)
    return replace(story, trigger=trigger, policy=policy, meanwhile=meanwhile)


def operation_story_within(scope: Scope, story: OperationStory) -> OperationStory:
    if not scope.limited:
        return story
    return replace(
        story,
        trigger=_trigger(scope, story.trigger),
        order=None,
        in_the_way=tuple(pod for pod in story.in_the_way if scope.sees(pod.namespace)),
        steps=_steps(scope, story.steps),
    )


def _trigger(scope: Scope, trigger: Trigger) -> Trigger:
    summary = "the cluster changed elsewhere" if scope.hides(trigger.summary) else trigger.summary
    events = [event for event in trigger.events if not scope.hides(event.what)]
    return replace(trigger, summary=summary, events=events)


def _steps(scope: Scope, steps: list[Step]) -> list[Step]:
    """Each wait and each answer would count a pod, so only the reader's own are told."""
    told = []
    for step in steps:
        if step.step == "started" or (step.step in _NAMELESS and not scope.hides(step.detail)):
            told.append(step)
        elif (own := scope.failure(step.detail)) or step.step in _TURNS:
            told.append(replace(step, detail=own))
    return told
