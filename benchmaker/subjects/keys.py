"""Which key, login and headers a model's server is sent, and keeping them out of all else."""

import os
import re
from collections.abc import Iterable, Sequence
from threading import Lock
from typing import AnyStr
from urllib.parse import urlsplit

from benchmaker.errors import BadInput, needed_extra
from benchmaker.providers import PROVIDERS
from benchmaker.spec.model import VARIABLE, Model
from benchmaker.subjects.base import Fault

# Shorter values are placeholders such as `EMPTY`, and removing those would change answers.
MIN_LENGTH = 8
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ROWS = [one for row in PROVIDERS.values() for one in (row, *row.for_models.values())]
_KEY_NAMES = {key for row in _ROWS for key in row.keys}
_KEY_NAMES |= {"CODEX_API_KEY", "CODEX_ACCESS_TOKEN"}
_KEY_NAMES |= {"CLAUDE_CODE_OAUTH_TOKEN", "COPILOT_GITHUB_TOKEN"}
_SECRET_NAME = re.compile(
    r"(?i)KEY|TOKEN(?!S)|SECRET|PASS|CREDENTIAL|AUTH(?!OR\b)|COOKIE|SESSION|LOGIN|HEADERS|WEBHOOK|"
    r"(^|_)(PWD?|PAT|DSN)$"
)
# A long run of letters and digits, or an address with a password in it.
_SECRET_VALUE = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16,}|://[^/@\s]+:[^/@\s]+@")
_PLAIN_WORDS = re.compile(r"[A-Za-z ]+")


def is_elsewhere(model: Model) -> bool:
    """Whether the benchmark names a server that is neither the provider's own, nor the one that
    the user's environment puts in its place."""
    if not (model.base_url and model.provider):
        return bool(model.base_url)
    own = model.provider
    is_chosen = own.chosen_address(model.base_url) == own.chosen_address(None)
    return not (is_chosen or own.owns(model.base_url))


def may_have_key(model: Model) -> bool:
    """The provider's own key goes only to the provider, or to a server on this machine."""
    return not is_elsewhere(model) or urlsplit(model.base_url or "").hostname in _LOOPBACK


def key_name(model: Model, usual: Sequence[str], *, needed: bool) -> str | None:
    """The variable that holds the key: the one that the model names, or the first usual one.

    `needed` says that the provider itself cannot be reached without one.
    """
    allowed = usual if may_have_key(model) else ()
    names = [model.api_key_env] if model.api_key_env else allowed
    found = next((name for name in names if os.environ.get(name, "").strip()), None)
    if not found and (model.api_key_env or (needed and not is_elsewhere(model))):
        raise BadInput(f"{model.label} needs a key; set the variable {' or '.join(names)}.")
    if found and not _fits_a_header(os.environ[found].strip()):
        raise BadInput(f"The variable {found} holds characters that no key has; set it again.")
    return found


def further_headers(model: Model) -> dict[str, str]:
    """Those that the provider's SDK would take from the environment, and the model's own."""
    found = {} if is_elsewhere(model) else _account_headers(model)
    for name, written in model.headers.items():
        if unset := [one for one in VARIABLE.findall(written) if not os.environ.get(one)]:
            raise BadInput(f"{model.label}: headers.{name}: set the variable {unset[0]}.")
        if not _fits_a_header(value := _filled_in(written)):
            raise BadInput(f"{model.label}: headers.{name}: holds characters that no header has.")
        found[name.lower()] = value
    return found


def _account_headers(model: Model) -> dict[str, str]:
    if not (prefix := model.provider and model.provider.sdk_prefix):
        return {}
    names = {"organization": "ORG_ID", "project": "PROJECT_ID"} if prefix == "OPENAI" else {}
    given = {f"openai-{what}": os.environ.get(f"OPENAI_{name}") for what, name in names.items()}
    for line in os.environ.get(f"{prefix}_CUSTOM_HEADERS", "").split("\n"):
        name, _, value = line.partition(":")
        given[name.strip().lower()] = value.strip()
    return {name: value for name, value in given.items() if value}


def _filled_in(written: str) -> str:
    return VARIABLE.sub(lambda found: os.environ.get(found[1], "").strip(), written).strip()


def _fits_a_header(value: str) -> bool:
    return value.isascii() and value.isprintable()


def secrets_of(model: Model) -> list[str]:
    """The values that may be this subject's keys, longest first.

    A project's id or a plain word is none: it may be a right answer, which removing would spoil.
    """
    values = [os.environ.get(name, "") for name in (*_KEY_NAMES, model.api_key_env or "")]
    for name in model.env:
        if _SECRET_NAME.search(name) or _SECRET_VALUE.search(os.environ.get(name, "")):
            values.append(os.environ.get(name, ""))
    own = {name: _filled_in(written) for name, written in model.headers.items()}
    for name, value in (_account_headers(model) | own).items():
        if _SECRET_NAME.search(name) or (name in own and not _PLAIN_WORDS.fullmatch(value)):
            values += parts_of(value)
    named = (name for written in model.headers.values() for name in VARIABLE.findall(written))
    return long_enough([*values, *(os.environ.get(name, "") for name in named)])


def parts_of(header: str) -> list[str]:
    """A header's value, and the tokens in one such as `Bearer TOKEN` or `a=TOKEN; b=TOKEN`."""
    return [header, *re.findall(r"[ =]([^ ;,=]+)(?=[;,]|$)", header)]


def long_enough(values: Iterable[str]) -> list[str]:
    """Those that can be removed from a text, longest first, so that none is left in part."""
    stripped = {value.strip() for value in values}
    return sorted((one for one in stripped if len(one) >= MIN_LENGTH), key=len, reverse=True)


def scrub(text: AnyStr, secrets: Iterable[str]) -> AnyStr:
    for secret in secrets:
        if isinstance(text, bytes):
            text = text.replace(secret.encode(), b"[key removed]")
        else:
            text = text.replace(secret, "[key removed]")
    return text


# Logging in to AWS and to Google Cloud, through their makers' libraries. Making one raises BadInput
# where the library or the login is missing. Its `headers` authorise one request; that may wait for
# a new token, and raises Fault.


class Aws:
    def __init__(self) -> None:
        try:
            from botocore.exceptions import BotoCoreError
            from botocore.session import Session
        except ImportError:
            fix = f"set the variable AWS_BEARER_TOKEN_BEDROCK, or install {needed_extra('cloud')}"
            raise BadInput(f"needs a key or a login; {fix}.") from None
        try:
            self._session = Session()
            self._credentials = self._session.get_credentials()
        except BotoCoreError as error:
            raise BadInput(f"cannot use your AWS login: {error}") from None
        if not self._credentials:
            raise BadInput(
                "needs a key or a login; set the variable AWS_BEARER_TOKEN_BEDROCK, or log in "
                "with the AWS command line."
            )

    def headers(self, url: str, body: bytes) -> dict[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import BotoCoreError, ClientError

        service, _, rest = (urlsplit(url).hostname or "").partition(".")
        usual = os.environ.get("AWS_REGION") or self._session.get_config_variable("region")
        region = rest.partition(".")[0] if service == "bedrock-mantle" else usual
        request = AWSRequest("POST", url, {"content-type": "application/json"}, body)
        try:
            credentials = self._credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            raise Fault(f"its AWS login failed; log in again: {error}", "fatal", None, 0) from None
        SigV4Auth(credentials, "bedrock-mantle", region or "us-east-1").add_auth(request)
        return {name.lower(): value for name, value in request.headers.items()}


class Google:
    def __init__(self) -> None:
        try:
            import google.auth
            from google.auth.exceptions import GoogleAuthError
            from google.auth.transport.requests import Request
        except ImportError:
            raise BadInput(f"needs {needed_extra('cloud')}.") from None
        try:
            scopes = ["https://www.googleapis.com/auth/cloud-platform"]
            self._credentials, _ = google.auth.default(scopes)
        except GoogleAuthError as error:
            fix = "run `gcloud auth application-default login`"
            raise BadInput(f"needs a Google login; {fix}. {error}") from None
        self._transport, self._refreshing = Request(), Lock()

    def headers(self, url: str, body: bytes) -> dict[str, str]:
        from google.auth.exceptions import GoogleAuthError, TransportError

        try:
            with self._refreshing:
                if not self._credentials.valid:
                    self._credentials.refresh(self._transport)
        except TransportError as error:
            raise Fault(f"cannot reach Google's login: {error}", cost_usd=0, began=False) from None
        except GoogleAuthError as error:
            message = f"its Google login failed; log in again: {error}"
            raise Fault(message, "fatal", cost_usd=0) from None
        found: dict[str, str] = {}
        self._credentials.apply(found)
        return found


LOGINS: dict[str, type[Aws | Google]] = {"aws": Aws, "google": Google}
