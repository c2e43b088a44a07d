"""A promptfoo test as a task, and a promptfoo prompt as an arm."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

from pydantic import InstanceOf, SkipValidation, model_validator

from benchmaker.errors import BadInput
from benchmaker.importers.promptfoo.assertions import JUDGED, Assertion, entries_in, read_assertions
from benchmaker.importers.promptfoo.cases import Case, variables_of
from benchmaker.importers.promptfoo.configuration import Configuration, number
from benchmaker.importers.promptfoo.own_providers import is_own
from benchmaker.importers.promptfoo.prompts import Chat, Prompt, chat_in, is_among
from benchmaker.importers.promptfoo.scripts import Script
from benchmaker.importers.promptfoo.values import as_output, as_string
from benchmaker.spec.arm import Arm
from benchmaker.spec.benchmark import prompt_text
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.spec.task import Task, split_named
from benchmaker.spec.validation import Problems, errors_of
from benchmaker.words import counted

READING = 1  # raise it whenever a reply could get another score from the same assertions

_ALONE = "put such tests in a configuration of their own"
_REFUSED = {
    "providerOutput": "to analyse saved replies, give promptfoo's results to `benchmaker report`",
    "assertScoringFunction": "use `weight`, `threshold` or an `assert-set`",
}
_KEYS = "description vars assert threshold metadata options prompts provider providers"
_OPTIONS = (
    "provider rubricPrompt factuality transform postprocess transformVars prefix suffix "
    "disableVarExpansion disableDefaultAsserts disableConversationVar runSerially repeat"
)
_OF_A_REQUEST = (
    "temperature max_tokens max_completion_tokens top_p response_format tools tool_choice stop"
)
_MEANT_TO_GRADE = {"asserts", "assertions", "assertion", "__expected"}


class OfModel(NamedTuple):
    """What a provider's own settings add to the grading of its replies."""

    parses: bool = False  # promptfoo gives assertions an object where a JSON schema is enforced
    transform: Script | None = None
    tools: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Assertions:
    """All that grades one test."""

    listed: tuple[Assertion, ...]
    threshold: float | None
    transform: Script | None
    of_models: Mapping[str, OfModel]
    criteria: tuple[str, ...]  # for the judge
    metadata: Mapping[str, Any]
    description: str

    @cached_property
    def leaves(self) -> list[Assertion]:
        return [leaf for one in self.listed for leaf in one.leaves()]

    @property
    def identity(self) -> str:
        # A model's other settings are in its own identity.
        steps = {"": self.transform, **{n: one.transform for n, one in self.of_models.items()}}
        return identity(
            READING,
            [one.identity for one in self.listed],
            self.threshold,
            {name: step.identity for name, step in steps.items() if step},
            self.metadata if any(leaf.script for leaf in self.leaves) else None,
            bool(self.criteria) and prompt_text("assertion"),
        )


class PromptfooTask(Task):
    """Its criteria are its `statements`, so that a run names, pays and discloses their judge."""

    assertions: InstanceOf[Assertions]
    # The filled-in prompt by arm and model, where an empty name stands for all.
    texts: SkipValidation[Mapping[tuple[str, str], str]]
    inputs: str  # covers what the test gives to a prompt

    @model_validator(mode="after")
    def _can_be_graded(self) -> Self:
        """By its assertions, with no check of ours."""
        return self

    @property
    def own_grader(self) -> type:
        from benchmaker.importers.promptfoo.grading import AssertionGrader, JudgingGrader

        return JudgingGrader if self.statements else AssertionGrader

    @property
    def own_reading(self) -> str:
        return "+verdicts2" if self.statements else ""

    @property
    def has_scripts(self) -> bool:
        own = self.assertions
        steps = [own.transform, *(one.transform for one in own.of_models.values())]
        return any(steps) or any(leaf.script for leaf in own.leaves)

    @property
    def judges_itself(self) -> bool:
        return True

    @property
    def scored(self) -> bool:
        return True

    def text_for(self, arm: str, model: str) -> str:
        keys = ((arm, model), (arm, ""), ("", model), ("", ""))
        return next((self.texts[key] for key in keys if key in self.texts), self.prompt)

    @cached_property
    def identity(self) -> str:
        """Where the prompts are arms, editing one changes that arm alone."""
        sent = [text for (arm, _), text in self.texts.items() if not arm]
        return identity(self.inputs, sent, super().identity if sent else None)

    @cached_property
    def key_identity(self) -> str:
        return identity(super().key_identity, self.assertions.identity)


@dataclass(frozen=True)
class PromptArm(Arm):
    source: str = ""  # covers the template, or all that a function made

    def _chat(self, task: Task, model: Model | None) -> Chat:
        return chat_in(cast(PromptfooTask, task).text_for(self.name, model.label if model else ""))

    def system_for(self, model: Model, task: Task) -> tuple[str, ...]:
        return tuple(filter(None, [self._chat(task, model).system]))

    def opening_for(self, task: Task, model: Model) -> tuple[tuple[str, str], ...]:
        return self._chat(task, model).opening

    def messages_for(self, task: Task, model: Model | None = None) -> tuple[str, ...]:
        return (self._chat(task, model).last,)

    @cached_property
    def identity(self) -> str:
        return self.source


class TaskReader:
    """With `as_arms` a task holds a text for each prompt, and otherwise for the first."""

    def __init__(
        self,
        config: Configuration,
        cases: Sequence[Case],
        prompts: Sequence[Prompt],
        providers: Mapping[str, dict[str, Any]],
        of_models: Mapping[str, OfModel],
        *,
        as_arms: bool,
    ) -> None:
        self._config, self._prompts, self._providers = config, prompts, providers
        self._of_models, self._as_arms = of_models, as_arms
        self._reads_variables = any(is_own(entry["id"]) for entry in providers.values())
        self._cases = cases
        # Tests that each pick one prompt compare none, and are one arm together.
        self.each_has_its_own = all(len(self._picked(case)) == 1 < len(prompts) for case in cases)

    def tasks(self) -> list[PromptfooTask]:
        config, found, ungraded = self._config, [], []
        places: dict[str, list[str]] = {}
        for case in self._cases:
            try:
                self._refuse_unsupported(case.given)
                if any(entries_in(config, case.given["assert"])):
                    found += [self._task(case, one) for one in variables_of(config, case.given)]
                else:
                    ungraded.append(case.place)
            except BadInput as error:
                places.setdefault(str(error), []).append(case.place)
        Problems(f"{_some(places[why])}: {why}" for why in places).raise_any()
        if not found:
            raise BadInput("no test has an assertion, so nothing can be scored; add an `assert`.")
        if len({task["group"] for task in found}) == 1 < len({task["inputs"] for task in found}):
            names = ", ".join(f"{{{{ {name} }}}}" for name in found[0]["variables"])
            config.note(f"Every test sends the same text, as no prompt has {names}.")
        if ungraded:
            config.note(f"Left out, as no assertion grades them: {_some(ungraded)}.")
        return list(_named(found))

    def _picked(self, case: Case) -> Sequence[Prompt]:
        if (names := case.given.get("prompts")) is None:
            return self._prompts
        return [prompt for prompt in self._prompts if is_among(prompt.known_as, names)]

    def _refuse_unsupported(self, test: dict[str, Any]) -> None:
        if refused := sorted(_REFUSED.keys() & test.keys()):
            raise BadInput(f"`{refused[0]}` is not supported on a test; {_REFUSED[refused[0]]}.")
        meant = _MEANT_TO_GRADE if test["assert"] else {*_MEANT_TO_GRADE, "expected"}
        stray = ["vars.assert"] if "assert" in test["vars"] else sorted(meant & test.keys())
        if stray:
            raise BadInput(
                f"`{stray[0]}` would grade nothing; list them under the test's `assert`."
            )
        if self._as_arms and (names := test.get("providers")) is not None:
            for label, entry in self._providers.items():
                if not is_among((label, entry["id"]), names):
                    raise BadInput(f"`providers` leaves out {label}; {_ALONE}.")
        if "storeOutputAs" in test["options"]:
            raise BadInput("`storeOutputAs` is not supported; write a task with `turns` instead.")
        if refused := sorted(test["options"].keys() & _OF_A_REQUEST.split()):
            key = refused[0]
            raise BadInput(f"`options.{key}` is not supported; move it to the provider's `config`.")
        unknown = [*test.keys() - _KEYS.split(), *test["options"].keys() - _OPTIONS.split()]
        for key in (*unknown, *test["options"].keys() & {"repeat"}):
            self._config.note(f"A test's `{key}` is not used.")

    def _task(self, case: Case, variables: dict[str, Any]) -> dict[str, Any]:
        test, config = case.given, self._config
        options, picked = test["options"], self._picked(case)
        compares = self._as_arms and not self.each_has_its_own
        if not picked or (compares and len(picked) < len(self._prompts)):
            raise BadInput(
                f"`prompts` leaves some out, and arms must take the same tests; {_ALONE}."
            )
        read = read_assertions(config, test["assert"], {"env": config.env, **variables}, options)
        judged = (leaf for one in read for leaf in one.leaves() if leaf.type in JUDGED)
        assertions = Assertions(
            read,
            number(test.get("threshold"), "threshold"),
            config.transform(options.get("transform") or options.get("postprocess")),
            self._of_models,
            tuple(text.strip() or leaf.type for leaf in judged for text in leaf.criteria),
            test["metadata"],
            " ".join(as_string(test.get("description")).split()),
        )
        around = [as_string(options.get(part)) for part in ("prefix", "suffix")]
        texts = {
            (prompt.name if compares else "", model): text
            for prompt in (picked if compares else picked[:1])
            for model, text in self._texts(prompt, variables, around).items()
        }
        chat, category = chat_in(next(iter(texts.values()))), test["metadata"].get("category")
        shown = "\n".join(f"{name}: {as_output(value)}" for name, value in variables.items())
        last = chat.last if len(texts) == 1 or not shown else shown
        return {
            "tier": "judged" if assertions.criteria else "auto",
            "title": assertions.description or None,
            "category": as_string(category) or None,
            "split": split_named(test["metadata"].get("split")),
            "system": None if compares else chat.system,
            "opening": () if compares else chat.opening,
            "prompt": last if last.strip() else shown or "(empty)",
            "verbatim": True,
            "statements": assertions.criteria,
            "path": case.file,
            "variables": variables,
            "assertions": assertions,
            "texts": texts,
            # Only a provider of the configuration's own reads more than the prompt.
            "group": identity(list(texts.values()), self._reads_variables and variables)[:12],
            "inputs": identity(variables, around, self.each_has_its_own and picked[0].name),
        }

    def _texts(
        self, prompt: Prompt, variables: dict[str, Any], around: list[str]
    ) -> dict[str, str]:
        """By model, as a function may write another for each."""
        if "_conversation" in prompt.variables:
            raise BadInput("`_conversation` is not supported; write a task with `turns` instead.")
        if missing := ", ".join(sorted(prompt.variables - variables.keys() - {"env"})):
            self._config.note(f"{prompt.name} names variables that some tests lack: {missing}.")
        texts = {}
        for label, entry in ((prompt.script and self._providers) or {"": {"id": ""}}).items():
            text = prompt.text(variables, self._config.env, {"id": entry["id"], "label": label})
            texts[label] = text = around[0] + text + around[1]
            with errors_of(prompt.name):
                chat_in(text)
            if not text.strip() and not self._as_arms:
                raise BadInput(f"{prompt.name} is empty once filled in; give the test its `vars`.")
        return {"": text} if len(set(texts.values())) == 1 else {"": text, **texts}


def _named(found: list[dict[str, Any]]) -> Iterator[PromptfooTask]:
    """An id does not depend on the order of the tests, and seldom on the others."""
    parts = ("title", "inputs", "group")
    titles, inputs, groups = (Counter(one[part] for one in found) for part in parts)
    used = Counter[str]()
    alike = (one for one in found if inputs[one["inputs"]] > 1)
    alone = (one for one in found if inputs[one["inputs"]] == 1)
    for one in (*alone, *sorted(alike, key=lambda one: one["assertions"].identity)):
        name = one["title"]
        if not name or titles[name] > 1:
            name = f"{name or 'test'}-{one['inputs'][:8]}"
        used[name] += 1
        one["id"] = name if used[name] == 1 else f"{name}-{used[name]}"
        # Tests that send the same are not independent evidence.
        one["group"] = one["group"] if groups[one["group"]] > 1 else None
    return (PromptfooTask.model_validate(one) for one in found)


def _some(places: Sequence[str]) -> str:
    return places[0] + (f" and {counted(len(places) - 1, 'other')}" if len(places) > 1 else "")
