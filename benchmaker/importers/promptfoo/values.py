"""Values, patterns and templates as promptfoo's JavaScript reads them."""

import json
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NoReturn

from jinja2 import ChainableUndefined, Template, TemplateSyntaxError, Undefined, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from benchmaker.errors import BadInput
from benchmaker.grading.patterns import from_javascript

INLINE_FLAGS = re.compile(r"\(\?([ims]+)\)")  # which JavaScript does not have


def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """The same lists and objects, with each value within them changed."""
    if isinstance(value, dict):
        return {name: map_leaves(item, change) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_leaves(item, change) for item in value]
    return change(value)


def as_string(value: Any) -> str:
    """JavaScript's `String(value)`, except that null is empty, as it is in a template."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return ",".join(map(as_string, value))
    if isinstance(value, dict):
        return "[object Object]"
    if isinstance(value, bool | int | float):
        return as_json(value)
    return "" if value is None else str(value)


def as_json(value: Any, indent: int | None = None) -> str:
    separators, plain = (",", ": " if indent else ":"), map_leaves(value, _whole)
    return json.dumps(plain, indent=indent, separators=separators, ensure_ascii=False)


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_output(value: Any) -> str:
    """What a text assertion reads, where a transform has made the reply something else."""
    return value if isinstance(value, str) else as_json(value)


def from_json(text: str) -> Any:
    """Raises ValueError."""

    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not JSON")

    try:
        return json.loads(text, parse_constant=refuse)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def parsed_if_json(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        return text


def same(first: Any, second: Any) -> bool:
    """Deep equality in which `true` is not 1."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(same(first[k], second[k]) for k in first)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same, first, second))
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


@lru_cache(maxsize=4096)
def python_pattern(pattern: str) -> str:
    if flags := INLINE_FLAGS.match(pattern):
        return from_javascript(pattern[flags.end() :], flags[1])
    return from_javascript(pattern)


# promptfoo's templates, which are Nunjucks, rendered by its close relative Jinja in a sandbox.

_OPENS = re.compile(r"\{[{%#]")
_LEFT_OPEN = re.compile(r"\{%[^%]*$|\{\{[^}]*$|\{#[^#]*$", re.M)
_RAW_OR_TAG = re.compile(r"(\{%-?\s*raw\b.*?endraw\s*-?%\})|\{%.*?%\}|\{\{.*?\}\}", re.S)
_SPELLINGS = {"===": "==", "!==": "!=", "elseif": "elif", "null": "none"}
_SPELT = re.compile(r"""'[^']*'|"[^"]*"|[=!]==|\b(?:elseif|null)\b""")
_OF_ENV = re.compile(r"\{\{\s*env[.[].*?\}\}")
_METHODS = {"toUpperCase": "upper", "toLowerCase": "lower", "trim": "strip"}


class _Nunjucks(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, Mapping):  # `order.items` is a key, and never a method
            return obj.get(attribute, self.undefined(name=attribute))
        if isinstance(obj, str | list) and attribute == "length":
            return len(obj)
        if isinstance(obj, list) and attribute == "join":
            return lambda between=",": between.join(map(as_string, obj))
        return super().getattr(obj, _METHODS.get(attribute, attribute))


def _dump(value: Any, indent: int | None = None) -> str:
    return "" if isinstance(value, Undefined) else as_json(value, indent)


_JINJA = _Nunjucks(keep_trailing_newline=True, undefined=ChainableUndefined, finalize=as_string)
_JINJA.filters |= {
    "dump": _dump,
    "load": from_json,
    "string": as_string,
    "safe": lambda value: value,
    "nl2br": lambda text: as_string(text).replace("\n", "<br />\n"),
}


def _in_jinja(text: str) -> str:
    def respelt(tag: re.Match[str]) -> str:
        return tag[1] or _SPELT.sub(lambda word: _SPELLINGS.get(word[0], word[0]), tag[0])

    return _RAW_OR_TAG.sub(respelt, text)


@lru_cache(maxsize=1024)
def _compiled(text: str) -> Template:
    return _JINJA.from_string(_in_jinja(text))


def render(text: str, variables: Mapping[str, Any]) -> str:
    if not _OPENS.search(text):
        return text
    try:
        return _compiled(text).render(variables)
    except Exception as error:  # a template can raise whatever its expressions can
        start = " ".join(text.split())[:50]
        raise BadInput(
            f"the template `{start}` cannot be filled in ({error}); put text that is no "
            "template between `{% raw %}` and `{% endraw %}`."
        ) from None


def render_prompt(text: str, variables: Mapping[str, Any]) -> str:
    """promptfoo leaves a prompt or a variable as it is if a tag in it is never closed."""
    is_text = _LEFT_OPEN.search(text) and "endraw" not in text
    return text if is_text else render(text, variables)


def render_within(value: Any, variables: Mapping[str, Any]) -> Any:
    return map_leaves(value, lambda one: render(one, variables) if isinstance(one, str) else one)


def names_in(text: str) -> frozenset[str]:
    """The variables that a template reads."""
    return _names_in(text) if _OPENS.search(text) else frozenset()


@lru_cache(maxsize=1024)
def _names_in(text: str) -> frozenset[str]:
    try:
        return frozenset(meta.find_undeclared_variables(_JINJA.parse(_in_jinja(text))))
    except TemplateSyntaxError:
        return frozenset()


def with_env(value: Any, env: Mapping[str, str]) -> Any:
    """Fills in `{{ env.NAME }}`, and leaves other tags for whoever reads the value."""

    def filled(tag: re.Match[str]) -> str:
        return render(tag[0], {"env": env})

    return map_leaves(value, lambda one: _OF_ENV.sub(filled, one) if isinstance(one, str) else one)
