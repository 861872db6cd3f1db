"""Run by test/slow/python.test.ts, which starts the server and installs the wheel."""

import json
import os
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
import unittest
import urllib.parse
import urllib.request
from unittest import mock

from sluice_wlm import LeaseLost, NotAdmitted, Sluice, SluiceError, Unavailable

URL = os.environ["SLUICE_URL"]


def admin(path, body=None):
    headers = {"Authorization": f"Bearer {os.environ['ADMIN_TOKEN']}"}
    headers["Content-Type"] = "application/json"
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(urllib.request.Request(URL + path, data, headers)) as reply:
        return json.load(reply)


def totals(queue):
    status = admin(f"/v1/queues/{queue}")
    return status["running"], status["queued"]


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.02)


class Relay(socketserver.ThreadingTCPServer):
    """Passes each request on to Sluice, or drops it while `is_down`."""

    daemon_threads = True
    is_down = False

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            if self.server.is_down:
                return
            target = urllib.parse.urlsplit(URL)
            with socket.create_connection((target.hostname, target.port)) as upstream:
                threading.Thread(target=pump, args=(self.request, upstream), daemon=True).start()
                pump(upstream, self.request)

    def __init__(self, test):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()
        test.addCleanup(self.server_close)
        test.addCleanup(self.shutdown)


def pump(source, sink):
    try:
        while chunk := source.recv(65536):
            sink.sendall(chunk)
    except OSError:
        pass


def start(code):
    prelude = "import os, signal; from sluice_wlm import Sluice\n"
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    return subprocess.Popen([sys.executable, "-c", prelude + code], **pipes)


class Leases(unittest.TestCase):
    """Each queue has one slot."""

    def test_waiters_run_in_order(self):
        ran, places = [], []

        def wait(index):
            with Sluice().lease(queue="order", on_queued=lambda r: places.append(r["position"])):
                ran.append(index)

        threads = [threading.Thread(target=wait, args=(index,)) for index in range(4)]
        with Sluice().lease(queue="order"):
            for count, thread in enumerate(threads, 1):
                thread.start()
                until(lambda: count in places)
        for thread in threads:
            thread.join()
        self.assertEqual((ran, totals("order")), ([0, 1, 2, 3], (0, 0)))

    def test_a_decorator_takes_a_lease_for_each_call_and_records_the_outcome(self):
        @Sluice().lease(queue="outcome", label="divide", expected_seconds=1)
        def divide(by):
            return totals("outcome")[0] / by

        self.assertEqual(divide(1), 1)
        self.assertRaises(ZeroDivisionError, divide, 0)
        jobs = admin("/v1/jobs?queue=outcome")["jobs"]
        self.assertEqual(sorted(job["state"] for job in jobs), ["completed", "failed"])

    def test_a_revocation_tells_the_work(self):
        cancelled = threading.Event()
        with self.assertRaises(LeaseLost) as raised:
            with Sluice().lease(queue="revoke", ttl_seconds=4) as lease:
                lease.on_lost(cancelled.set)
                admin(f"/v1/leases/{lease.lease_id}/revoke", {"reason": "runaway"})
                self.assertTrue(cancelled.wait(30))
                raise RuntimeError("The driver says that the query was cancelled.")
        self.assertEqual((raised.exception.code, totals("revoke")), ("revoked", (0, 0)))

    def test_a_lease_outlives_a_short_outage_and_is_lost_in_time_in_a_long_one(self):
        relay = Relay(self)
        with self.assertRaises(LeaseLost) as raised:
            with Sluice(relay.url, retry_for_seconds=0).lease(queue="outage", ttl_seconds=8) as it:
                relay.is_down = True
                time.sleep(4.5)
                relay.is_down = False
                self.assertFalse(it.lost.wait(4.5))
                relay.is_down = True
                self.assertTrue(it.lost.wait(30))
                self.assertEqual(totals("outage"), (1, 0))
                it.check()
        self.assertEqual(raised.exception.code, "lease-expired")

    def test_a_run_is_stopped_at_its_limit(self):
        with self.assertRaises(LeaseLost):
            with Sluice().lease(queue="brief", job_id="brief") as lease:
                lease.lost.wait(30)
                lease.check()
        self.assertEqual(admin("/v1/jobs/brief")["attempts"][0]["endCode"], "runtime-exceeded")

    def test_an_interrupt_while_waiting_gives_the_place_up_at_once(self):
        with Sluice().lease(queue="interrupt"):
            waiter = start("with Sluice().lease(queue='interrupt'): print('ran')")
            until(lambda: totals("interrupt") == (1, 1))
            waiter.send_signal(signal.SIGINT)
            out, errors = waiter.communicate()
            self.assertEqual((out, totals("interrupt")), ("", (1, 0)))
            self.assertIn("KeyboardInterrupt", errors)

    def test_work_that_outlasts_its_slot_fails(self):
        stall = "print(flush=True); os.kill(os.getpid(), signal.SIGSTOP)"
        holder = start(f"with Sluice().lease(queue='stall', ttl_seconds=2): {stall}")
        holder.stdout.readline()
        with Sluice().lease(queue="stall"):
            holder.send_signal(signal.SIGCONT)
            self.assertIn("LeaseLost", holder.communicate()[1])

    def test_refusals_name_their_cause(self):
        def refusal(sluice, **fields):
            with self.assertRaises(SluiceError) as raised, sluice.lease(**fields):
                self.fail("It ran.")
            return type(raised.exception), raised.exception.code

        relay = Relay(self)
        relay.is_down = True
        with Sluice().lease(queue="refuse"):
            timed_out = refusal(Sluice(), queue="refuse", queue_timeout_seconds=0)
        self.assertEqual(timed_out, (NotAdmitted, "queue-timeout"))
        self.assertEqual(refusal(Sluice(), ttl=5), (SluiceError, "invalid-request"))
        self.assertEqual(refusal(Sluice(token="wrong")), (SluiceError, "unauthenticated"))
        unreachable = Sluice(relay.url, retry_for_seconds=0.2)
        self.assertEqual(refusal(unreachable), (Unavailable, "unavailable"))
        with self.assertRaisesRegex(SluiceError, "Set SLUICE_TOKEN"):
            with mock.patch.dict(os.environ, SLUICE_TOKEN=""), Sluice().lease():
                self.fail("It ran.")
        with self.assertRaisesRegex(SluiceError, '"127.0.0.1:4780" is no http or https URL'):
            Sluice("127.0.0.1:4780")

    def test_the_link_to_the_console_serves_as_the_url(self):
        with Sluice(f"{URL}/#key=abc").lease(cost=1) as lease:
            self.assertEqual(lease.queue, "SMALL")


if __name__ == "__main__":
    unittest.main()
