"""Uses Trino's Python client as a program would, and prints what it saw as JSON."""

import json
import sys
import threading
import time

import trino

port, scenario = sys.argv[1:]


def connect(**options):
    auth = trino.auth.BasicAuthentication("ann", "secret")
    return trino.dbapi.connect(
        host="localhost", port=port, http_scheme="https", auth=auth, **options
    )


def rows(connection, sql, parameters=None):
    return connection.cursor().execute(sql, parameters).fetchall()


def everyday():
    plain = connect(user="ann", client_tags=["nightly"], source="notebook")
    rows(plain, "USE tpch.tiny")
    rows(plain, "SET SESSION query_max_run_time = '77m'")
    nation = "SELECT name FROM nation WHERE nationkey = ?"
    old_style = connect(catalog="tpch", schema="tiny", legacy_prepared_statements=True)
    with connect(user="ann", isolation_level=trino.transaction.IsolationLevel.READ_UNCOMMITTED) as open_:
        in_transaction = rows(open_, "SELECT count(*) FROM tpch.tiny.orders")
    return [
        str(rows(plain, "SELECT 9223372036854775807")[0][0]),
        rows(plain, "SHOW SESSION LIKE 'query_max_run_time'")[0][1],
        rows(plain, nation, [7]),
        rows(old_style, nation, [6]),
        in_transaction,
    ]


def wait():
    return rows(connect(user="ann"), "SELECT 42")


def cancel():
    cursor = connect(user="ann").cursor()

    def cancel_once_told_why():
        while "queuedReason" not in (cursor.stats or {}):
            time.sleep(0.05)
        seen.append(cursor.stats["queuedReason"])
        cursor.cancel()

    seen = []
    threading.Thread(target=cancel_once_told_why).start()
    try:
        cursor.execute("SELECT 42")
    except trino.exceptions.TrinoUserError as error:
        assert error.error_name == "USER_CANCELED"
    return seen


def refused():
    try:
        rows(connect(user="ann", client_tags=["forbidden"]), "SELECT 1")
    except trino.exceptions.TrinoUserError as error:
        return [error.error_name, error.message]


print(json.dumps(globals()[scenario]()))
