"""Runs a plan's trials: all at once, or in the rounds that a stopping rule asks for."""

from benchmaker.runner.plan import StopRule, Trial
from benchmaker.runner.scheduler import Scheduler
from benchmaker.runner.scoring import Scoring


async def run_rounds(
    scheduler: Scheduler, scoring: Scoring, trials: list[Trial], rule: StopRule | None
) -> None:
    ledger, calls, judge = scoring.ledger, scoring.calls, scoring.benchmark.judge
    planned = {trial.id for trial in trials}
    # What the rule saved of other models or tasks than this command's stays saved.
    ledger.trials.mark(planned & ledger.trials.not_needed(), "not_launched")
    if not rule:
        if ledger.get("stop_rule"):
            ledger.disclose("This run used early stopping, and was then carried on without it.")
        await scheduler.run(trials)
        if not ledger.trials.not_needed():
            ledger.set(stop_rule=None)
        return
    ledger.set(stop_rule=rule.name)
    due, tried = ledger.trials.begun(), set[int]()
    while True:
        await scheduler.run(trial for trial in trials if trial.id in due)
        tried |= due
        wanted = set(rule.next_round(ledger))
        ledger.trials.spare_models_without(wanted)
        # With no judge, more answers would be paid for that the rule might have saved.
        unjudged = judge and judge.key in calls.health and calls.health[judge.key].stopped
        if calls.stopped or unjudged or not (due := wanted & planned - tried):
            return
