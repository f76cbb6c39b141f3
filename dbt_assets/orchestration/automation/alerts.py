"""A sensor that posts failures to a Slack or Teams webhook."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import dagster as dg

from dbt_assets.core import secrets
from dbt_assets.core.errors import Location, ProjectError
from dbt_assets.core.time import now
from dbt_assets.jinja.functions import FUNCTIONS, secret_env_var
from dbt_assets.jinja.settings import render_value
from dbt_assets.orchestration.automation.jobs import Jobs
from dbt_assets.orchestration.automation.sensors import status
from dbt_assets.orchestration.internals import WILL_RETRY_TAG
from dbt_assets.orchestration.settings import FILE_NAMES, Alerts

TIMEOUT_SECONDS = 10
RUNS_A_TICK = 5
FIRST_LOOK_BACK_SECONDS = 300
LONGEST_TEXT = 2500
_TYPES = dg.DagsterEventType


class Alert(NamedTuple):
    title: str
    lines: list[str]
    path: str  # of its page in Dagster


def alert_sensor(jobs: Jobs, settings: Alerts) -> dg.SensorDefinition:
    def tick(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """The cursor passes only what has been delivered, so the rest is tried again."""
        cursor = json.loads(context.cursor or "null") or {
            "since": now().timestamp() - FIRST_LOOK_BACK_SECONDS,
            "event": None,
            "stale": [],
        }
        sent = 0
        try:
            for alert, progress in _pending(jobs, settings, context.instance, dict(cursor)):
                if alert:
                    post(settings, alert)
                    sent += 1
                cursor |= progress
        except ProjectError as error:
            context.log.error(str(error))
            return dg.SensorResult(skip_reason=str(error), cursor=json.dumps(cursor))
        return dg.SensorResult(skip_reason=f"Alerts sent: {sent}.", cursor=json.dumps(cursor))

    return dg.SensorDefinition(
        name=f"{jobs.project.name}_alerts",
        evaluation_fn=tick,
        description="Posts failed runs, failed blocking checks and stale sources to a webhook.",
        default_status=status(settings.enabled),
    )


def _pending(
    jobs: Jobs, settings: Alerts, instance: dg.DagsterInstance, cursor: dict[str, Any]
) -> Iterator[tuple[Alert | None, dict[str, Any]]]:
    failures = dg.RunStatusChangeRecordsFilter(
        _TYPES.RUN_FAILURE, after_storage_id=cursor["event"], after_timestamp=cursor["since"]
    )
    for record in instance.fetch_run_status_changes(failures, RUNS_A_TICK, ascending=True).records:
        run = instance.get_run_by_id(record.run_id)
        is_news = run and jobs.touches(run) and run.tags.get(WILL_RETRY_TAG) != "true"
        alert = _run_alert(settings, instance, run, record) if run and is_news else None
        yield alert, {"event": record.storage_id}
    if "source" in settings.events:
        stale = dict(_stale_sources(jobs, instance))
        lines = [f"{name}: {why}" for name, why in stale.items() if name not in cursor["stale"]]
        alert = Alert(f"Stale sources in {jobs.project.name}", lines, "assets") if lines else None
        yield alert, {"stale": sorted(stale)}


def _run_alert(
    settings: Alerts, instance: dg.DagsterInstance, run: dg.DagsterRun, failure: dg.EventLogRecord
) -> Alert | None:
    """It names what failed and holds no rows, which a database's error message can."""

    def events(kind: dg.DagsterEventType) -> list[dg.DagsterEvent]:
        return [entry.get_dagster_event() for entry in instance.all_logs(run.run_id, of_type=kind)]

    evaluations = (e.asset_check_evaluation_data for e in events(_TYPES.ASSET_CHECK_EVALUATION))
    checks = [
        f"The check {check.check_name} on {check.asset_key.to_user_string()} failed."
        for check in evaluations
        if check.blocking and not check.passed
    ]
    if "run" not in settings.events and not (checks and "check" in settings.events):
        return None
    planned, built = (
        {event.asset_key.to_user_string() for event in events(kind) if event.asset_key}
        for kind in (_TYPES.ASSET_MATERIALIZATION_PLANNED, _TYPES.ASSET_MATERIALIZATION)
    )
    lines = checks + [f"Not built: {', '.join(sorted(planned - built))}."] * bool(planned - built)
    title = f"Run {run.run_id[:8]} of {run.job_name} failed"
    message = failure.event_log_entry.get_dagster_event().message
    return Alert(title, lines or [str(message)], f"runs/{run.run_id}")


def _stale_sources(jobs: Jobs, instance: dg.DagsterInstance) -> Iterator[tuple[str, str]]:
    for key, check in jobs.checks.items():
        if check.kind != "freshness":
            continue
        # The latest entry may be a run's plan, which says nothing either way.
        history = instance.event_log_storage.get_asset_check_execution_history(key, limit=10)
        found = next((record.evaluation for record in history if record.evaluation), None)
        if found and not found.passed and found.severity == dg.AssetCheckSeverity.ERROR:
            was_measured = "newest row" in found.metadata
            yield check.node.label, str(found.description) if was_measured else "No rows were read."


def post(settings: Alerts, alert: Alert) -> None:
    where = settings.where or Location(FILE_NAMES[0])
    url = str(render_value(settings.webhook, FUNCTIONS | {"env_var": secret_env_var}, where))
    if not url.startswith(("https://", "http://")):
        raise ProjectError("The `webhook` is not a web address.", where, "Start it with https://.")
    secrets.remember(url)
    link = settings.dagster_url and f"{settings.dagster_url.rstrip('/')}/{alert.path}"
    text = secrets.scrub("\n".join(alert.lines))[:LONGEST_TEXT]
    body = (_slack if settings.format == "slack" else _teams)(alert.title, text, link)
    try:
        request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        urlopen(request, timeout=TIMEOUT_SECONDS).close()
    except Exception as error:  # whose text may hold part of the address
        reason = f"status {error.code}" if isinstance(error, HTTPError) else type(error).__name__
        cause = f"The webhook did not take an alert ({reason}). It will be sent again."
        raise ProjectError(cause, where, "Check `webhook` and `format`.") from None


def _slack(title: str, text: str, link: str | None) -> dict[str, Any]:
    plain = f"{title}\n{text}".replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return {"text": f"{plain}\n{link}" if link else plain, "mrkdwn": False}


def _teams(title: str, text: str, link: str | None) -> dict[str, Any]:
    """An Adaptive Card. Unlike a `TextBlock`, a `TextRun` is not read as Markdown."""
    runs = [
        {"type": "TextRun", "text": title, "weight": "bolder"},
        *({"type": "TextRun", "text": line} for line in text.split("\n")),
    ]
    card = {
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [run]} for run in runs],
        "actions": [{"type": "Action.OpenUrl", "title": "Open", "url": link}] if link else [],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}
