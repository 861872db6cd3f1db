from __future__ import annotations

import contextlib
import os
import re
import socket
import time
import uuid
from typing import Any, Callable, Iterator

from ._connection import Connection, Reply
from ._errors import SluiceError
from ._lease import Lease

HELD_CALL_SECONDS = 20


class Sluice:
    """A client, which threads may share. With no token, `https` requests are signed for AWS."""

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        aws_session: Any = None,
        retry_for_seconds: float = 10.0,
    ) -> None:
        token = token or (None if aws_session else os.getenv("SLUICE_TOKEN"))
        self._connection = Connection(url or os.getenv("SLUICE_URL") or "", token, aws_session)
        self._retry_for_seconds = retry_for_seconds

    @contextlib.contextmanager
    def lease(
        self,
        *,
        queue: str | None = None,
        ttl_seconds: float = 30,
        job_id: str | None = None,
        on_queued: Callable[[dict[str, Any]], Any] | None = None,
        **fields: Any,
    ) -> Iterator[Lease]:
        """Waits for a slot, renews it while the block runs, and releases it with the outcome.

        It also decorates a function. `fields` are those of `POST /v1/leases`, in snake case.
        """
        request = {
            "holder": f"{socket.gethostname()}:{os.getpid()}:{uuid.uuid4().hex[:4]}",
            **{re.sub("_(.)", lambda m: m[1].upper(), key): each for key, each in fields.items()},
            "queue": queue,
            "ttlSeconds": ttl_seconds,
            "jobId": job_id or str(uuid.uuid4()),
            # Answered at once, so that there is a lease id to release if the wait is interrupted.
            "waitSeconds": 0,
        }
        reply = self._allocate(request)
        try:
            lease = Lease(self._connection, self._await_grant(reply, on_queued), ttl_seconds)
        except BaseException:
            self._release(reply.body["leaseId"], {"outcome": "canceled"})
            raise
        try:
            yield lease
        except BaseException as error:
            loss, _ = lease._finish()
            self._release(lease.lease_id, _ending(loss or error))
            if loss and loss is not error and isinstance(error, Exception):
                raise loss from error
            raise
        loss, has_expired = lease._finish()
        self._release(lease.lease_id, _ending(loss if has_expired else None))
        if loss and has_expired:
            raise loss

    def _allocate(self, request: dict[str, Any]) -> Reply:
        try:
            return self._connection.post("/v1/leases", request, self._give_up_at())
        except (SluiceError, TypeError):
            raise
        except BaseException:
            # It was interrupted, and may have landed. The same request names the same lease.
            with contextlib.suppress(SluiceError):
                lease_id = self._connection.post("/v1/leases", request, 0).body["leaseId"]
                self._release(lease_id, {"outcome": "canceled"})
            raise

    def _await_grant(self, reply: Reply, on_queued: Callable[[Any], Any] | None) -> Reply:
        path = f"/v1/leases/{reply.body['leaseId']}/renew"
        # A grant that has run low on its way, as when this process was suspended, is asked again.
        while reply.body["state"] != "granted" or _has_run_low(reply):
            if reply.body["state"] == "queued":
                if on_queued:
                    on_queued(reply.body)
                time.sleep(reply.body["retryAfterMs"] / 1000)
            wait = HELD_CALL_SECONDS if reply.body["state"] == "queued" else 0
            give_up_at = max(self._give_up_at(), reply.expires_at)
            reply = self._connection.post(path, {"waitSeconds": wait}, give_up_at)
        return reply

    def _release(self, lease_id: str, ending: dict[str, Any]) -> None:
        """If Sluice does not hear, the slot is free at its expiry. That is no fault of the work."""
        with contextlib.suppress(SluiceError):
            self._connection.post(f"/v1/leases/{lease_id}/release", ending, self._give_up_at())

    def _give_up_at(self) -> float:
        return time.monotonic() + self._retry_for_seconds


def _has_run_low(grant: Reply) -> bool:
    return bool(grant.expires_at - time.monotonic() < grant.body["expiresInMs"] / 4000)


def _ending(error: BaseException | None) -> dict[str, Any]:
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return {"outcome": "completed"}
    return {
        "outcome": "failed" if isinstance(error, (Exception, SystemExit)) else "canceled",
        "error": f"{type(error).__name__}: {error}"[:8000],
        "runtimeExceeded": getattr(error, "code", None) == "runtime-exceeded" or None,
    }
