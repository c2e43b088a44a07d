"""Puts a run's earlier calls at today's prices, so that no arm is dearer for when it ran."""

from benchmaker.runner.ledger import Ledger
from benchmaker.runner.plan import Trial, verifiers_of
from benchmaker.spec.benchmark import Benchmark
from benchmaker.spec.model import Model
from benchmaker.subjects.prices import cost_of_call


def reprice(ledger: Ledger, trials: list[Trial], benchmark: Benchmark) -> None:
    """The user's own prices may have been added or mended, and a reused call's may be stale.
    Each call keeps its own terms, such as the hour at which it was made."""
    by_id, costs = {trial.id: trial for trial in trials}, {}
    for call in ledger.attempts.metered():
        trial = by_id.get(call.trial)
        model = trial and _called(trial, call.role, call.step, benchmark)
        stale = call.reused and not call.billed  # what a server itself charged is in no list
        if model and (call.cost_usd is None or model.prices or (stale and model.traits.hosted)):
            today = cost_of_call(model, call, call.served_model, call.price_terms)
            if today is not None and today != call.cost_usd:
                costs[call.id] = today
    with ledger.together():
        ledger.attempts.reprice(costs)


def _called(trial: Trial, role: str, step: str, benchmark: Benchmark) -> Model | None:
    if role == "verifier":
        panel = dict(enumerate(subject for _, subject in verifiers_of(trial.model, trial.arm)))
        return panel.get(int(step.rpartition("/")[2]))
    if role == "judge":  # an earlier revision's may have been another judge
        grader = benchmark.scorer_revision(trial.task).partition("+")[0]
        return benchmark.judge if grader in step else None
    return trial.model
