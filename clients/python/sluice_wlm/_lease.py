from __future__ import annotations

import threading
import time
from typing import Any, Callable

from ._connection import REPLY_WITHIN_SECONDS, Connection, Reply
from ._errors import LeaseLost, SluiceError, Unavailable

# This bounds how long a revocation goes unnoticed.
MAX_RENEWAL_GAP_SECONDS = 20.0


class Lease:
    """A slot. A thread renews it until its `with` block ends."""

    def __init__(self, connection: Connection, grant: Reply, ttl_seconds: float) -> None:
        self.lease_id: str = grant.body["leaseId"]
        self.job_id: str = grant.body["jobId"]
        self.queue: str = grant.body["queue"]
        self.memory_limit_bytes: int | None = grant.body["memoryLimitBytes"]
        self.lost = threading.Event()
        """Set when the work must stop, and before the slot can go to anyone else."""
        self._connection = connection
        self._ttl_seconds = ttl_seconds
        self._loss: LeaseLost | None = None
        self._callbacks: list[Callable[[], Any]] = []
        self._lock = threading.Lock()
        self._is_over = threading.Event()
        self._adopt(grant)
        threading.Thread(target=self._keep_renewing, name="sluice-lease", daemon=True).start()

    def check(self) -> None:
        """Raises `LeaseLost` if the work must stop."""
        if time.monotonic() >= self._stop_at:
            self._lapse("Sluice did not answer, or this process was stalled.")
        if self._loss:
            raise self._loss

    def on_lost(self, callback: Callable[[], Any]) -> None:
        """Has another thread call this when the lease is lost. Use it to cancel the query."""
        with self._lock:
            if not self._loss:
                return self._callbacks.append(callback)
        callback()

    def _adopt(self, reply: Reply) -> None:
        left = reply.expires_at - time.monotonic()
        self._expires_at = reply.expires_at
        self._stop_at = reply.expires_at - min(5.0, max(left, 0) / 10)
        # A renewal leaves at least half of the life, unless the queue's maxRunSeconds forbids it.
        self._is_at_run_limit = reply.expires_at - reply.sent_at < self._ttl_seconds / 2 - 1

    def _keep_renewing(self) -> None:
        failure = None
        while True:
            left = self._stop_at - time.monotonic()
            # Sluice extends a lease only once half of its life has gone.
            until_half = self._expires_at - self._ttl_seconds / 2 - time.monotonic()
            pause = min(left / 4, 1.0) if failure else max(until_half + 0.02, left / 4)
            if self._is_over.wait(min(max(pause, 0.02), MAX_RENEWAL_GAP_SECONDS)):
                return
            left = self._stop_at - time.monotonic()
            if left <= 0:
                return self._lapse(failure or "This process was stalled.")
            try:
                path, timeout = f"/v1/leases/{self.lease_id}/renew", min(left, REPLY_WITHIN_SECONDS)
                self._adopt(self._connection.post_once(path, {"waitSeconds": 0}, timeout))
                failure = None
            except SluiceError as error:
                if not isinstance(error, Unavailable):
                    return self._lose(error.code, error.detail)
                failure = error.detail
            except Exception as error:  # such as credentials that cannot be refreshed just now
                failure = repr(error)

    def _lapse(self, cause: str) -> None:
        if self._is_at_run_limit:
            self._lose("runtime-exceeded", "It has reached its queue's maxRunSeconds.")
        else:
            self._lose("lease-expired", f"It could not be renewed in time. {cause}")

    def _lose(self, code: str, detail: str) -> None:
        with self._lock:
            if self._loss or self._is_over.is_set():
                return
            self._loss = LeaseLost(code, f"The lease is lost. {detail}")
        self._is_over.set()
        self.lost.set()
        for callback in self._callbacks:
            threading.Thread(target=callback, name="sluice-lost", daemon=True).start()

    def _finish(self) -> tuple[LeaseLost | None, bool]:
        """Stops renewing. Gives the loss, if any, and whether the work outlasted its slot."""
        has_expired = time.monotonic() >= self._expires_at
        if has_expired:
            self._lapse("This process was stalled.")
        self._is_over.set()
        return self._loss, has_expired
