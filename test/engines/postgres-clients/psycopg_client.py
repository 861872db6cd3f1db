"""Uses what psycopg offers, and prints each result. It connects by libpq's environment."""
import threading

import psycopg

with psycopg.connect() as connection:
    connection.execute("CREATE TEMP TABLE t (n bigint, s text)")
    with connection.cursor().copy("COPY t FROM STDIN") as copy:
        for n in range(1000):
            copy.write_row((2**62 + n, f"é{n}"))
    with connection.pipeline():
        connection.cursor().executemany("INSERT INTO t VALUES (%s, %s)", [(n, "p") for n in range(500)])
    connection.commit()
    for n in range(8):
        print(connection.execute("SELECT max(n) + %s FROM t", [n], binary=True).fetchone())
    with connection.cursor("paged") as cursor:
        cursor.execute("SELECT n FROM t ORDER BY n")
        print(sum(n for (n,) in cursor))
    with connection.cursor().copy("COPY (SELECT max(s) FROM t) TO STDOUT") as copy:
        print(list(copy.rows()))
    try:
        with connection.transaction():
            connection.execute("INSERT INTO t VALUES (1/0)")
    except psycopg.errors.DivisionByZero as error:
        print(error.sqlstate)
    threading.Timer(1.5, connection.cancel).start()
    try:
        connection.execute("SELECT pg_sleep(600)")
    except psycopg.errors.QueryCanceled as error:
        print(error.sqlstate)
    connection.rollback()
    print(connection.execute("SELECT count(*) FROM t").fetchone())
