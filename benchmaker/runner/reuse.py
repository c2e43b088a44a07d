"""Takes answers from earlier versions and other runs, unless they are too old to compare with."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmaker.errors import BadInput
from benchmaker.runner import versions
from benchmaker.runner.edits import fields_differ
from benchmaker.runner.ledger import Ledger, reading
from benchmaker.runner.ledger.trials import Measured, Timed
from benchmaker.runner.plan import Plan, Trial, verifiers_of
from benchmaker.runner.scoring import sorting_by
from benchmaker.spec.benchmark import Benchmark
from benchmaker.spec.model import Model
from benchmaker.subjects.prices import cost_of_call

OLDEST = timedelta(days=30)  # of an answer that a new one is set against


def reuse(ledger: Ledger, folder: Path, plan: Plan, named: Path | None) -> None:
    """From the run's own history, the `named` run, and the plan's `similar` ones.

    The named run must have something that fits.
    """
    home, unseen = plan.home or folder, plan.opaque_conditions()
    first, part = ledger.get("reusable_from", 1), folder.relative_to(home)
    if named and named.resolve() != folder.resolve():
        lacked = len(ledger.trials.untried())
        _take_from(ledger, named, unseen, is_named=True)
        if lacked and not ledger.trials.any_reused():
            why = "no trial there has the same task, model, settings and arm"
            why = "a subject that cannot be seen into needs a `version`" if unseen else why
            raise BadInput(f"--reuse {named}: {why}; leave the option out to pay for all trials.")
    kept = versions.earlier_in(home, ledger.get("version", 1))
    earlier = [place / part for number, place in kept.items() if number >= first]
    for other in (*earlier, *(plan.similar if not ledger.get("is_fresh") else ())):
        if not ledger.trials.any_untried():
            break
        with suppress(BadInput):
            _take_from(ledger, other, unseen, is_named=False)


def _take_from(
    ledger: Ledger, earlier: Path, unseen: set[tuple[str, str]], *, is_named: bool
) -> None:
    """Copy the calls, not the scores: replaying them grades them under today's scorer.

    Of a trial that never ended, only the faults come, so that a new folder does not erase them.
    """
    conditions = ledger.conditions.all()
    wanted = {one.identity for one in conditions if (one.model, one.arm) not in unseen}
    with reading(earlier, checked=is_named) as source, ledger.together():
        if source.get("simulated") or ledger.get("simulated"):
            raise BadInput(f"--reuse {earlier}: a dry run is never mixed with real trials.")
        if is_named and source.batches.hold_answers():
            raise BadInput(
                f"--reuse {earlier}: some of its answers are in a batch; first collect them, "
                "with the command that sent it."
            )
        wanted &= {one.identity for one in source.conditions.all()}
        if not (untried := ledger.trials.untried(wanted)):
            return
        ours, theirs = ({t.task: t.facts for t in each.tasks.all()} for each in (ledger, source))
        offered: dict[tuple[object, ...], list[Measured]] = defaultdict(list)
        for trial in source.trials.reusable():
            offered[_measures(trial)].append(trial)
        twins = [one.identity for one in conditions]
        held = ledger.attempts.start_times()

        def fits(offer: Measured, trial: Measured, *, by_name: bool) -> bool:
            # Tasks or arms that are alike, as in an A/A test, must not get the same answers.
            is_only_arm = twins.count(trial.condition_identity) == 1
            same = offer.task == trial.task and (offer.arm == trial.arm or is_only_arm)
            is_other = fields_differ(theirs[offer.task], ours[trial.task])
            return (same or not by_name) and offer.began not in held and not is_other

        taken: dict[int, Measured] = {}
        for by_name in (True, False):
            for trial in (trial for trial in untried if trial.id not in taken):
                offers = offered.get(_measures(trial), [])
                if found := next((o for o in offers if fits(o, trial, by_name=by_name)), None):
                    offers.remove(taken.setdefault(trial.id, found))
                    _copy(ledger, source, found, trial)
        _carry_looks(ledger, source, untried, taken)
        _carry_splits(ledger, source)
        ledger.adopt_sorting(source)
        if taken:
            ledger.set(tried=sorted({*ledger.get("tried", ()), *source.get("tried", ())}))


def _copy(ledger: Ledger, source: Ledger, found: Measured, trial: Measured) -> None:
    # A judge's findings on the answer alone stand, if today's would ask the same.
    judged = f"statement/{trial.scorer_revision.partition('+')[0]}/"
    ledger.attempts.copy(source.attempts, found.id, trial.id, judged, only_faults=not found.ended)
    ledger.trials.mark_reused(trial.id, found.ended)


def _carry_looks(
    ledger: Ledger, source: Ledger, untried: list[Measured], taken: dict[int, Measured]
) -> None:
    """Trials that are added to another run's are a further look at it, in whatever folder."""
    looks = {_measures(trial): trial.look for trial in source.trials.planned()}
    continued = {trial.condition_identity for trial in taken.values()}
    further = max(looks.values(), default=0) + (source.get("profile") != "smoke")
    ledger.trials.set_looks(
        (trial.id, looks.get(_measures(trial), max(trial.look, further)))
        for trial in untried
        if trial.condition_identity in continued
    )


def _carry_splits(ledger: Ledger, source: Ledger) -> None:
    """A task is not held out by saying so once its results are known."""
    seen, burned = source.tasks.with_an_outcome(), set(source.get("burned", ()))
    in_use = {
        one.identity
        for one in source.tasks.all()
        if one.task in seen and (one.facts["split"] != "held-out" or one.task in burned)
    }
    held_out = (one for one in ledger.tasks.all() if one.facts["split"] == "held-out")
    ledger.burn({one.task for one in held_out if one.identity in in_use})


def _measures(trial: Measured) -> tuple[object, ...]:
    return trial.condition_identity, trial.task_identity, trial.repeat


def drop_outdated(ledger: Ledger) -> str | None:
    """Clear the reused answers that a newly measured arm cannot be set against, and say why."""
    if not ledger.trials.any_reused():
        return None
    cells: dict[tuple[str, str], list[Timed]] = defaultdict(list)
    served: dict[str, dict[str, set[str]]] = defaultdict(dict)  # by model, and by arm
    timed, today = ledger.trials.timed(), datetime.now(UTC)
    for trial in sorted(timed, key=lambda one: (not one.is_reused, one.ended or today)):
        cells[trial.model, trial.task].append(trial)
        if trial.served:  # so that the arm which was answered last comes last
            served[trial.model][trial.arm] = {*served[trial.model].pop(trial.arm, ()), trial.served}
    old, other = [], []
    for (model, _), trials in cells.items():
        reused = [trial for trial in trials if trial.is_reused]
        arms = {trial.arm for trial in reused}
        if new := [trial.ended or today for trial in trials if trial.arm not in arms]:
            old += [one.id for one in reused if one.ended and min(new) - one.ended > OLDEST]
        latest = next(reversed(served[model].values()), set())
        other += [one.id for one in reused if one.served and one.served not in latest]
    with ledger.together():
        ledger.trials.clear({*old, *other})
    if other:
        return "another model now answers to that name"
    return f"they are over {OLDEST.days} days old" if old else None


def reprice(ledger: Ledger, trials: list[Trial], benchmark: Benchmark) -> None:
    """Put earlier calls at today's prices, so that no arm is dearer for when it ran.

    The user's own prices may have been added or mended, and a reused call's may be stale.
    Each call keeps its own terms, such as the hour at which it was made.
    """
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
        is_todays = grader in step or step.startswith(sorting_by(benchmark.judge))
        return benchmark.judge if is_todays else None
    return trial.model
