"""Tells the graders that measure a plugin's use from those that measure its effect."""

import re
from collections.abc import Mapping
from typing import Any

_SKILLS_FILE = re.compile(r"SKILL\\?\.md")
_NAMES_THE_SKILL_TOOL = re.compile(r'"(Skill|skill)\\*"')


def needs_the_skill(kind: str, settings: Mapping[str, Any]) -> bool:
    """Whether it passes only where a skill was loaded, which no baseline can do."""
    if kind == "tool_used":
        return _loads_a_skill(settings) and 0 not in (settings.get("min"), settings.get("max"))
    if kind == "tool_order":
        return any(_loads_a_skill(settings.get(end)) for end in ("before", "after"))
    target = settings.get("target")
    return (
        (target.get("source") if isinstance(target, dict) else target) == "trace"
        and settings.get("match") not in ("not_contains", "count:0")
        and bool(_NAMES_THE_SKILL_TOOL.search(settings.get("pattern") or ""))
    )


def _loads_a_skill(call: Any) -> bool:
    call = call if isinstance(call, Mapping) else {"tool": call}
    return call.get("tool") == "Skill" or bool(_SKILLS_FILE.search(call.get("input_match") or ""))
