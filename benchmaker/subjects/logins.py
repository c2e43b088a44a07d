"""Logging in to AWS and to Google Cloud, through their makers' libraries."""

import os
from abc import ABC, abstractmethod
from threading import Lock
from urllib.parse import urlsplit

from benchmaker.errors import BadInput, needed_extra
from benchmaker.subjects.base import Fault


class Login(ABC):
    """Raises BadInput, as it is made, where the library or the login is missing."""

    @abstractmethod
    def headers(self, url: str, body: bytes) -> dict[str, str]:
        """Those that authorise one request. It may wait for a new token, and raises Fault."""


class Aws(Login):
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


class Google(Login):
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


LOGINS: dict[str, type[Login]] = {"aws": Aws, "google": Google}
