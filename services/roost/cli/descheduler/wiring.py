"""The service that descheduler's flags ask for."""

from roost.cli.descheduler.flags import Election, Own, Run, Serving, is_on
from roost.compat.https import Https
from roost.compat.service import Leadership, Service
from roost.executor.leadership import Timing
from roost.kube.credentials import IN_CLUSTER
from roost.runtime.metrics_token import MetricsToken
from roost.runtime.policy_files import PolicySource, load_scheduler_config, names_a_path


def service_for(run: Run, election: Election, serving: Serving, own: Own) -> Service:
    """Bad flags and a bad policy are raised here, before anything is served or called."""
    settings = own.settings(run)
    max_run_s = None if run.interval_s else own.max_run_s
    leadership = _leadership(election, run.interval_s)
    background_evictions = run.background_evictions
    run.check()
    path = run.policy_config_file
    return Service(
        policies=PolicySource(path if names_a_path(path) else f"./{path}"),
        settings=settings,
        scheduler=load_scheduler_config(own.scheduler_config),
        background_evictions=background_evictions,
        max_run_s=max_run_s,
        kubeconfig=run.kubeconfig or IN_CLUSTER,
        leadership=leadership,
        https=Https(
            serving.bind_address,
            serving.secure_port,
            not is_on("--disable-metrics", serving.disable_metrics),
            serving.tls_cert_file,
            serving.tls_private_key_file,
            serving.tls_min_version,
            MetricsToken(own.metrics_token_file) if own.metrics_token_file else None,
        ),
    )


def _leadership(election: Election, interval_s: float) -> Leadership | None:
    if (seconds := election.seconds(interval_s)) is None:
        return None
    duration_s, deadline_s, period_s = seconds
    timing = Timing(period_s, period_s, deadline_s)
    return Leadership(election.lease_namespace, election.lease_name, duration_s, timing)
