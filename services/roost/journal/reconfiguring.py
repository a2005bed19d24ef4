"""Which settings are in force: past a file that went bad, and beside the executor's own limits."""

from msgspec.structs import replace

from roost.domain.commands import Release
from roost.domain.durations import Rate
from roost.domain.events import ExecutorStatus
from roost.domain.provenance import FROM_FILES, Binds, InForce
from roost.journal.entries import DEFAULT_CONFIGURATION, Configured

_OPTIONS = {"schedulerConfig": "scheduler-config"}


def in_force(offered: Configured, before: Configured) -> Configured:
    """While a cluster's files are bad, what they last said stands, whichever rebalancer read it."""
    was = before.provenance
    if not (offered.provenance.settings_problem and was.settings_read):
        return offered
    kept = {name: getattr(before.settings, name) for key in was.files if (name := FROM_FILES[key])}
    return Configured(
        offered.policy,
        replace(offered.settings, **kept),
        before.scheduler if "schedulerConfig" in was.files else offered.scheduler,
        replace(offered.provenance, files=was.files, settings_read=True),
    )


def settings_in_force(
    configured: Configured, executor: ExecutorStatus | None = None
) -> tuple[InForce, ...]:
    caps = _caps(configured, executor) if executor else {}
    defaults, found = _in_words(DEFAULT_CONFIGURATION), []
    for key, hub in _in_words(configured).items():
        option = "the default" if hub == defaults[key] else f"--{_OPTIONS.get(key, key)}"
        own, binds = caps.get(key, (None, Binds.HUB))
        effective = {Binds.HUB: hub, Binds.EXECUTOR: own or "", Binds.BOTH: f"{hub}, and {own}"}
        source = configured.provenance.files.get(key, option)
        found.append(InForce(key, effective[binds], binds, hub, source, own))
    return tuple(found)


def _in_words(configured: Configured) -> dict[str, str]:
    settings, scheduler = configured.settings, configured.scheduler
    profiles = ", ".join(f"{each.name} ({each.strategy})" for each in scheduler.profiles)
    return {
        "rate": str(settings.rate),
        "window": _windows(settings.windows),
        "schedulerConfig": "default" if scheduler == DEFAULT_CONFIGURATION.scheduler else profiles,
        "surge": _switch(settings.surge),
        "approval": settings.approval.value,
    }


def _caps(configured: Configured, executor: ExecutorStatus) -> dict[str, tuple[str, Binds]]:
    settings, surges = configured.settings, Release.__name__ in executor.knows
    if not executor.windows or executor.windows == settings.windows:
        window = Binds.HUB
    else:
        window = Binds.BOTH if settings.windows else Binds.EXECUTOR
    caps = {
        "window": (_windows(executor.windows), window),
        "surge": (_switch(surges), Binds.EXECUTOR if settings.surge and not surges else Binds.HUB),
    }
    if rate := executor.rate:
        tighter = Binds.EXECUTOR if _implies(rate, settings.rate) else Binds.BOTH
        caps["rate"] = str(rate), Binds.HUB if _implies(settings.rate, rate) else tighter
    return caps


def _implies(rate: Rate, other: Rate) -> bool:
    """Whoever keeps to `rate` keeps to `other`. Of 10/m and 60/h, neither does."""
    return rate.count > 0 < rate.per_s and other.per_s / rate.per_s <= other.count // rate.count


def _windows(texts: tuple[str, ...]) -> str:
    return "; ".join(texts) or "always"


def _switch(on: bool) -> str:
    return "on" if on else "off"
