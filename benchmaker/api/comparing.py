"""The first step of compare.ipynb."""

from collections.abc import Sequence

from benchmaker import table
from benchmaker.analysis.caveat import Caveat
from benchmaker.analysis.joining import join
from benchmaker.analysis.versions import Versions
from benchmaker.defaults import SMALLEST_EFFECT
from benchmaker.errors import BadInput
from benchmaker.importers.source import named_apart
from benchmaker.loading import load
from benchmaker.options import Names, PathLike, names
from benchmaker.report import files, privacy
from benchmaker.report.versions import Texts
from benchmaker.runner import registration
from benchmaker.studies.study import study_in
from benchmaker.words import listed


def read_versions(
    runs: PathLike | Sequence[PathLike],
    arm: Names = None,
    baseline: str | None = None,
    smallest_effect: float | None = None,
    allow_changed_tasks: bool = False,
) -> tuple[Versions, Texts]:
    """The analysis, and each version's files where its run kept them."""
    effect = SMALLEST_EFFECT if smallest_effect is None else smallest_effect
    table.check_smallest_effect(effect)
    sources = {str(source.label): source for source in named_apart(listed(runs))}
    tables, baselines = {}, {}
    for name, source in sources.items():
        if not (study := study_in(source.path)).is_version:
            raise BadInput(f"{source.path} is {study.called}, not a run of a version.")
        tables[name] = load(source.path)
        saved = files.settings_of(source.path).get("baseline")
        baselines[name] = baseline or (saved if (tables[name].arm == saved).any() else None)
    latest = [*tables.values()][-1]
    alike = {name: privacy.named_like(trials, latest) for name, trials in tables.items()}
    joined = join(alike, baselines, names(arm), allow_changed_tasks)

    texts, settings = {}, set()
    for version, (run, own_arm) in joined.origins.items():
        by_model = table.about(tables[run]).get("conditions", {})
        used = {model: arms[own_arm] for model, arms in by_model.items() if own_arm in arms}
        identity = next((one.get("skill_identity") for one in used.values()), None)
        kept = identity and sources[run].is_run
        texts[version] = registration.read(sources[run].path, str(identity)) if kept else None
        if sources[run].is_run:
            settings |= {(m, repr((c["settings"], c["agent_version"]))) for m, c in used.items()}
    if len(settings) > len(dict(settings)):
        said = "The model's settings, or the agent's version, differ between runs."
        joined.notes.append(Caveat("unlike", said))
    return Versions(joined, effect), texts
