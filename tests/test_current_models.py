"""Every model that we name to users is one that they can call, and whose price is known.

The SDKs' own lists decide, and never the clock: a model with any shutdown date is not current. So
this can begin to fail only when the SDKs are upgraded, which is when the names should change.
"""

import re
from pathlib import Path

from benchmaker.spec.model import Model
from benchmaker.subjects.prices import can_be_priced
from tests.provider_rules import current_models

ROOT = Path(__file__).parents[1]
NAME = re.compile(r"\b(?:gpt-\d|claude-(?:\d|opus|sonnet|haiku|fable|mythos))[\w.-]*(?<![.-])")


def named():
    """In what users read and copy. Saved reports name what was measured, and are left alone."""
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmaker/commands/*.py")]
    for folder in ("benchmaker", "examples"):
        files += [*ROOT.glob(f"{folder}/**/*.yaml"), *ROOT.glob(f"{folder}/**/README.md")]
    files += ROOT.glob("benchmaker/**/*.ipynb")
    texts = {path: re.sub(r"openrouter/\S+", "", path.read_text("utf-8")) for path in files}
    return {name: path for path, text in texts.items() for name in NAME.findall(text)}


def test_the_models_that_we_name_are_current_and_priced():
    found, kinds = named(), current_models()
    assert {"openai", "anthropic"} <= {kinds.get(name) for name in found}
    assert {name: path for name, path in found.items() if name not in kinds} == {}
    assert [name for name in found if not can_be_priced(Model(id=f"{kinds[name]}/{name}"))] == []


def test_a_model_with_a_shutdown_date_is_not_current_models():
    assert not {"gpt-4o-mini", "gpt-5", "claude-sonnet-4-5"} & set(current_models())
