from __future__ import annotations

import http.client
import json
import os
import random
import re
import time
import urllib.error
import urllib.parse
import urllib.request
from typing import Any, NamedTuple

from ._errors import NotAdmitted, SluiceError, Unavailable

REPLY_WITHIN_SECONDS = 5.0


class Reply(NamedTuple):
    body: dict[str, Any]
    sent_at: float

    @property
    def expires_at(self) -> float:
        """By `time.monotonic`, the lease that this reports lasts at least until then."""
        return self.sent_at + float(self.body["heldMs"] + self.body["expiresInMs"]) / 1000


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the caller's credentials with it."""

    def redirect_request(self, *args: Any) -> None:
        return None


class Connection:
    """Calls the API: authenticates, retries, and turns refusals into errors."""

    def __init__(self, url: str, token: str | None, aws_session: Any) -> None:
        parts = urllib.parse.urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            fault = f'"{url}" is no http or https URL' if url else "There is no URL to call"
            raise SluiceError("invalid-request", f"{fault}. Give Sluice's, or set SLUICE_URL.")
        self._url = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
        self._token = token and token.strip()
        if self._token and not re.fullmatch("[!-~]+", self._token):
            raise SluiceError("unauthenticated", "The token holds a space or an odd character.")
        # A local server takes only tokens, and says so. Looking for credentials would hide that.
        self._signs = not self._token and (parts.scheme == "https" or aws_session is not None)
        self._aws_session = aws_session
        self._opener = urllib.request.build_opener(_NoRedirects)

    def post(self, path: str, body: dict[str, Any], retry_until: float) -> Reply:
        """Sends a request until it is answered, or a try fails after `retry_until`."""
        pause = 0.05
        while True:
            try:
                return self.post_once(path, body, body.get("waitSeconds", 0) + REPLY_WITHIN_SECONDS)
            except Unavailable:
                if time.monotonic() >= retry_until:
                    raise
            time.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, 2.0)

    def post_once(self, path: str, body: dict[str, Any], timeout: float) -> Reply:
        url = self._url + path
        data = json.dumps({key: each for key, each in body.items() if each is not None}).encode()
        request = urllib.request.Request(url, data, self._headers(url, data))
        sent_at = time.monotonic()
        try:
            try:
                with self._opener.open(request, timeout=timeout) as response:
                    return Reply(json.load(response), sent_at)
            except urllib.error.HTTPError as refusal:
                raise _error_for(refusal.code, refusal.read()) from None
        except (OSError, http.client.HTTPException) as cause:
            raise Unavailable("unavailable", f"Cannot reach {self._url}: {cause}.") from cause
        except ValueError as cause:
            raise SluiceError("invalid-request", f"{url} sent no JSON. Check the URL.") from cause

    def _headers(self, url: str, data: bytes) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        if self._token:
            return {**headers, "Authorization": f"Bearer {self._token}"}
        return self._signed(url, data, headers) if self._signs else headers

    def _signed(self, url: str, data: bytes, headers: dict[str, str]) -> dict[str, str]:
        try:
            from botocore import auth, awsrequest, session
        except ImportError as cause:
            detail = "To sign for AWS, install sluice-wlm[aws]. Or else set SLUICE_TOKEN."
            raise SluiceError("no-credentials", detail) from cause
        self._aws_session = self._aws_session or session.get_session()
        named = re.search(r"\.execute-api\.([\w-]+)\.", url)
        region = named[1] if named else os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION")
        credentials = region and self._aws_session.get_credentials()
        if not credentials:
            lacking = "AWS credentials" if region else "AWS_REGION"
            raise SluiceError("no-credentials", f"Found no {lacking}, and no SLUICE_TOKEN.")
        request = awsrequest.AWSRequest("POST", url, headers, data)
        signer = auth.SigV4Auth(credentials.get_frozen_credentials(), "execute-api", region)
        signer.add_auth(request)
        return dict(request.headers)


def _error_for(status: int, text: bytes) -> SluiceError:
    try:
        problem = dict(json.loads(text))
    except (ValueError, TypeError):
        problem = {}
    # API Gateway and proxies refuse a request by themselves, with no code.
    their_code, advice = {
        401: ("unauthenticated", "Check the token."),
        403: ("forbidden", "Check the credentials, and that they may call execute-api:Invoke."),
        404: ("not-found", "Check that the URL is Sluice's."),
        429: ("throttled", "Send fewer requests."),
    }.get(status, ("unavailable", "Try again." if status >= 500 else "Check the URL."))
    code = str(problem.get("code") or their_code)
    said = f" ({problem['message']})" if problem.get("message") else ""
    detail = problem.get("detail") or f"The server answered {status}{said}. {advice}"
    if status >= 500 or code == "throttled":
        return Unavailable(code, detail)
    has_ended = status == 410 or code in ("queue-full", "rejected-by-rule")
    return (NotAdmitted if has_ended else SluiceError)(code, detail)
