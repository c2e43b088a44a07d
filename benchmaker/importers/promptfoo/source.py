"""A promptfoo configuration as a whole benchmark, or as a source of tasks."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.importers.promptfoo.assertions import TOOL_CALL
from benchmaker.importers.promptfoo.cases import Case, read_cases
from benchmaker.importers.promptfoo.configuration import Configuration, mapping, number
from benchmaker.importers.promptfoo.prompts import Prompt, is_among, read_prompts
from benchmaker.importers.promptfoo.providers import Unusable, labelled, model_of, provider_entries
from benchmaker.importers.promptfoo.task import OfModel, PromptArm, PromptfooTask, TaskReader
from benchmaker.importers.promptfoo.values import as_json, as_string
from benchmaker.spec.arm import Arm
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.spec.reading import read_yaml
from benchmaker.spec.sources import TaskSource, Whole
from benchmaker.spec.task import Task
from benchmaker.spec.validation import Problems, errors_of, validated
from benchmaker.subjects.prices import can_be_priced
from benchmaker.words import listed

AS_A_SOURCE = "list this file under `tasks` in a benchmark.yaml that names a `judge`"

_IS_A_BASELINE = re.compile(r"baseline|bare\b|control\b|no[ _-]skill|without[ _-]skill", re.I)
_NAME_ONE = "Name another as `defaultTest.options.provider`."
_SIGNS = {"providers", "targets", "defaultTest", "redteam"}
_UNUSED = ("derivedMetrics", "tracing", "redteam")


class Promptfoo(TaskSource):
    def recognises(self, path: Path, given: Any) -> bool:
        """Other formats have `tests` too, but none whose tests have `vars` or `assert`."""
        if not isinstance(given, dict):
            return path.is_dir() or _has_tests(given)
        is_of_a_skill = path.name == "evals.json" and "prompts" not in given
        if is_of_a_skill or given.keys() & {"prompt", "evals", "checks"}:
            return False
        if path.name.startswith("promptfooconfig"):
            return True
        has_sign = given.keys() & _SIGNS or {"prompts", "tests"} <= given.keys()
        return bool(has_sign) or _has_tests(given.get("tests"))

    def read(self, path: Path, given: Any) -> list[Task]:
        if path.is_dir():  # whose other files are the configuration's own
            path = min(path.glob("promptfooconfig.y*ml"))
            given = read_yaml(path)
        with errors_of(path):
            config = _opened(path, given)
            prompts = _baseline_first(read_prompts(config))
            reader = TaskReader(config, list(read_cases(config)), prompts, {}, {}, as_arms=False)
            tasks = reader.tasks()
            _refuse_toolless(tasks, [None])
        if len(prompts) > 1 and not reader.each_has_its_own:
            config.note(f"Of its prompts, every arm is sent `{prompts[0].name}`.")
        if '"tools"' in as_json(config.given.get("providers")):
            config.note("Its providers' `tools` are not offered to the benchmark's models.")
        if config.graders:
            config.note("The benchmark's `judge` grades in place of the grader that it names.")
        return [task.model_copy(update={"remarks": tuple(config.notes)}) for task in tasks]

    def benchmark(self, path: Path, given: Any, models: Sequence[Any]) -> Whole:
        with errors_of(path):
            return _whole(_opened(path, given), models)


def _has_tests(given: Any) -> bool:
    tests = (test for test in listed(given) if isinstance(test, dict) and "prompt" not in test)
    return any(test.keys() & {"vars", "assert"} for test in tests)


def _opened(path: Path, given: Any) -> Configuration:
    if isinstance(given, list):
        raise BadInput("holds promptfoo's tests alone; name the configuration that lists it.")
    config = Configuration(path, given)
    given = config.given
    if given.get("extensions"):
        raise BadInput(
            "`extensions` are not supported, and may change tests or scores; do their work before "
            "the run, and remove them."
        )
    if given.get("redteam") and not given.get("tests"):
        raise BadInput(
            "`redteam` is not supported; run it with promptfoo, and give its results to "
            "`benchmaker report`."
        )
    for key in filter(given.get, _UNUSED):
        config.note(f"`{key}` is not used.")
    return config


def _baseline_first(prompts: list[Prompt]) -> list[Prompt]:
    return sorted(prompts, key=lambda prompt: not _IS_A_BASELINE.match(prompt.name))


def _whole(config: Configuration, asked: Sequence[Any]) -> Whole:
    given, problems = config.given, Problems()
    prompts = _baseline_first(read_prompts(config))
    cases = list(read_cases(config))
    entries = _providers(config, cases)
    chosen = {name: entry for name, entry in entries.items() if not asked or name in asked}
    if not chosen and not asked:
        raise BadInput("providers: is missing; list one, or pass --model.")
    models, tasks = {}, []
    for name, entry in chosen.items():
        with problems.gathering():
            models[name] = model_of(config, name, _with_prompts(name, entry, prompts))
    of_models = {name: _of_model(config, chosen[name], models[name]) for name in models}
    reader = TaskReader(config, cases, prompts, chosen, of_models, as_arms=True)
    with problems.gathering():
        tasks = reader.tasks()
    problems.raise_any()
    running = [
        models[one] if isinstance(one, str) and one in models else validated(Model, one, "--model")
        for one in asked or models
    ]
    _refuse_unpriced(tasks, running)
    _refuse_toolless(tasks, [model.parameters.get("tools") for model in running])
    arms = _arms(prompts, tasks, reader.each_has_its_own)
    if len(arms) > 1:
        config.note(f"The baseline is `{prompts[0].name}`; choose another with --baseline.")
    options = mapping(given.get("commandLineOptions"), "commandLineOptions")
    options = mapping(given.get("evaluateOptions"), "evaluateOptions") | options
    graders = list(config.graders.values()) or listed(options.get("grader"))
    settings: dict[str, Any] = {
        "name": " ".join(as_string(given.get("description")).split())[:100] or None,
        "tasks": config.path.name,
        "arms": {name: {} for name in arms},
        "models": list(models.values()),
        "baseline": next(iter(arms)),
        "repeats": int(min(max(number(options.get("repeat"), "repeat") or 1, 1), 10_000)),
        "judge": _judge(config, graders, running) if any(t.statements for t in tasks) else None,
    }
    return Whole(settings, tuple(tasks), arms, tuple(config.notes))


def _providers(config: Configuration, cases: Sequence[Case]) -> dict[str, dict[str, Any]]:
    """A test's own provider takes the place of those that are listed."""
    own = {identity(one): one for one in (case.given.get("provider") for case in cases)}
    if len(own) > 1:
        raise BadInput(
            "its tests differ in their `provider`, but every model takes every test here; give "
            "each provider a configuration of its own."
        )
    given = own.popitem()[1] or config.given.get("providers") or config.given.get("targets")
    return labelled(list(provider_entries(config, given)))


def _with_prompts(name: str, entry: dict[str, Any], prompts: Sequence[Prompt]) -> dict[str, Any]:
    """A prompt's `config` joins the provider's, except that a function takes it as its own."""
    picks = entry.get("prompts")
    if picks is not None and not all(is_among(prompt.known_as, picks) for prompt in prompts):
        raise BadInput(
            f"the provider `{name}` has `prompts`, but every model takes every prompt here; remove "
            "that, or give the provider a configuration of its own."
        )
    configs = [mapping(prompt.config, "prompts: config") for prompt in prompts]
    if all(prompt.script for prompt in prompts):
        of_a_request = ("temperature", "max_tokens", "response_format", "tools")
        configs = [{key: one[key] for key in of_a_request if key in one} for one in configs]
    if len({identity(one) for one in configs}) > 1:
        raise BadInput(
            "prompts: their `config` differs, but arms share a model's settings; list a provider "
            "for each setting instead."
        )
    return entry | {"config": mapping(entry.get("config"), f"{name}: config") | configs[0]}


def _of_model(config: Configuration, entry: dict[str, Any], model: Model) -> OfModel:
    shape = model.parameters.get("response_format")
    parses = isinstance(shape, dict) and shape.get("type") == "json_schema"
    tools = tuple(listed(model.parameters.get("tools")))
    return OfModel(parses, config.transform(entry.get("transform")), tools)


def _refuse_unpriced(tasks: Sequence[PromptfooTask], models: Sequence[Model]) -> None:
    if any(leaf.type == "cost" for task in tasks for leaf in task.assertions.leaves):
        for model in models:
            if model.kind != "promptfoo" and not can_be_priced(model):
                raise BadInput(
                    f"a `cost` assertion needs the price of {model.label}, which is unknown; "
                    "remove it, or pass --model '{id: ..., prices: {input: ..., output: ...}}'."
                )


def _refuse_toolless(tasks: Sequence[PromptfooTask], tools_of_each_model: Sequence[Any]) -> None:
    kinds = (leaf.type for task in tasks for leaf in task.assertions.leaves)
    if not all(tools_of_each_model) and TOOL_CALL in kinds:
        raise BadInput(f"`{TOOL_CALL}` needs providers with `tools`; run those, or remove it.")


def _arms(
    prompts: Sequence[Prompt], tasks: Sequence[PromptfooTask], as_one: bool
) -> dict[str, Arm]:
    if as_one:
        return {"prompts": PromptArm("prompts", summary="the prompt that each test picks")}
    arms: dict[str, Arm] = {}
    for prompt in prompts:
        # A function may read any file, so only what it returns can tell that it has changed.
        texts = (item for task in tasks for item in task.texts.items())
        made = prompt.script and sorted(text for (arm, _), text in texts if arm == prompt.name)
        summary = f"what {prompt.script.label} returns" if prompt.script else prompt.template
        source = identity(prompt.template, made)
        arms[prompt.name] = PromptArm(prompt.name, summary=summary, source=source)
    return arms


def _judge(config: Configuration, graders: Sequence[Any], running: Sequence[Model]) -> Model:
    entries = [entry for grader in graders for entry in provider_entries(config, grader)]
    if len({entry["id"] for entry in entries}) > 1:
        names = ", ".join(labelled(entries))
        raise BadInput(f"its assertions name several graders ({names}); keep one.")
    if entries:
        [(name, entry)] = labelled(entries[:1]).items()
        try:
            judge = model_of(config, name, entry)
        except Unusable as error:
            raise BadInput(f"its grader: {error.cause}; name another, or {AS_A_SOURCE}.") from None
        config.note(f"{name} judges every assertion that needs a model.")
        return judge
    if not (first := next((model for model in running if model.kind != "promptfoo"), None)):
        # An application is no judge. promptfoo too falls back on whichever key is set.
        env = config.env
        has_only_anthropic = env.get("ANTHROPIC_API_KEY") and not env.get("OPENAI_API_KEY")
        name = "anthropic:claude-haiku-5-5" if has_only_anthropic else "openai:gpt-6-luna"
        config.note(f"No grader is named and no provider is a model, so {name} judges. {_NAME_ONE}")
        return model_of(config, name, {"id": name})
    config.note(
        f"No grader is named, so the first model, {first.label}, judges the replies, its own "
        f"included. {_NAME_ONE}"
    )
    if not first.traits.hosted:
        return first
    # The limit and the format that suit its answers may not suit a verdict.
    return Model(**first.given("max_tokens", "parameters"))
