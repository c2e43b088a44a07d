"""What each key of an eval means: by its exact name, or as the benchmark's `eval_keys` say."""

import re
from collections.abc import Mapping
from typing import Any

_NAMES = {  # of each meaning; where an eval has several, the first counts most
    "id": "id eval_id case_id test_id slug name eval_name",
    "prompt": "prompt user_prompt input_prompt query user_query question user_message user_input "
    "user_request request input task instruction message user brief",
    "context": "context precondition preconditions given",
    "system": "system_prompt system",
    "turns": "turns messages conversation follow_ups followups",
    "files": "files input_files attachments fixture fixtures fixture_dir context_files",
    "expected": "expected_output expected ground_truth expected_answer expected_result "
    "expected_response expected_outcome reference_answer ideal_response answer",
    "statements": "expectations assertions expected_behavior expected_behaviors expected_behaviour "
    "criteria success_criteria pass_criteria rubric checks common_assertions global_assertions "
    "acceptance_criteria evaluation_criteria grading_criteria",
    "contains": "must_contain should_contain expected_contains output_contains",
    "lacks": "must_not_contain should_not_contain expected_not_contains output_not_contains",
    "loading": "should_trigger should_activate expected_skill expected_skills forbidden_skills "
    "routing expected_routing expected_route expected_script expected_scripts expected_references",
    "runner": "setup setup_script setup_commands prepare_patch simulated_responses mocks "
    "mock_responses workspace prompts",
    "own": "category split weight skill skill_name version $schema",
    "note": "author baseline_behavior comment comments description expected_without_skill goal "
    "labels meta metadata note notes purpose rationale scenario skills source summary tags title "
    "trap why without_skill",
}
NAMES = {meaning: names.split() for meaning, names in _NAMES.items()}
_MEANINGS = {name: meaning for meaning, names in NAMES.items() for name in names}
_DEMANDING = re.compile(r"(.*expect|must|should|forbid|require|assert|max_|min_)")
_LONGEST_DEMAND = 400  # characters


def snake_case(key: object) -> str:
    return re.sub(r"[\s.-]+|(?<=[a-z])(?=[A-Z])", "_", str(key).strip()).lower()


def meaning_of(key: str, value: Any, declared: Mapping[str, str]) -> str:
    """For a key of no known name it is `judge`, unless that could not be right.

    Its name never says how it is graded. It only tells a demand from a note or an input.
    """
    if known := declared.get(key):
        return known
    if key.startswith("fixture") and isinstance(value, dict) and not _names_files(value):
        return "unclear"
    if known := _MEANINGS.get(key, "note" if key.startswith("_") else None):
        return known
    if _DEMANDING.match(key):
        return "judge"
    if isinstance(value, int | float):
        return "note"
    if not isinstance(value, dict | list) and " " not in str(value):
        is_a_path = re.search(r"file|path", key) and re.search(r"[./]", str(value))
        return "unclear" if is_a_path or re.search(r"fixture|input", key) else "note"
    return "unclear" if _may_be_an_input(value) else "judge"


def _names_files(given: dict[str, Any]) -> bool:
    return "path" in given or all(re.search(r"[./]", str(name)) for name in given)


def _may_be_an_input(value: Any) -> bool:
    if isinstance(value, dict):
        is_sent = any(_MEANINGS.get(snake_case(key)) in ("prompt", "files") for key in value)
        return is_sent or any(map(_may_be_an_input, value.values()))
    if isinstance(value, list):
        return any(map(_may_be_an_input, value))
    return isinstance(value, str) and ("\n" in value.strip() or len(value) > _LONGEST_DEMAND)
