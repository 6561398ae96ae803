"""Prints "name: value" for each check.  drivers.pl has the expected values."""

import datetime
import decimal
import sys
import uuid

import psycopg

conn = psycopg.connect(autocommit=True)


def report(name, value):
    print(f"{name}: {value}")


def exchange(binary, prepare):
    mode = ("binary" if binary else "text") + (" prepared" if prepare else "")

    def run(query, *values):
        query = query.replace("?", "%b" if binary else "%t")
        return conn.execute(query, values, binary=binary, prepare=prepare).fetchone()[0]

    f = run("SELECT bloom_add_all(bloom_empty(?, ?), ?)", 0.001, 50000, list(range(1, 1001)))
    report(f"{mode} form", type(f).__name__)
    report(f"{mode} store", run(
        "INSERT INTO filters VALUES (?, ?) RETURNING f = (SELECT f FROM filters WHERE name = 'seen')",
        f"psycopg {mode}", f))
    report(f"{mode} fetch", run("SELECT f FROM filters WHERE name = ?", f"psycopg {mode}") == f)

    # One statement meets several filters, and runs often enough for a generic plan.
    other = run("SELECT bloom_add(NULL, ?)", -1)
    report(f"{mode} probe", "".join(
        str(int(run("SELECT bloom_contains(?::bloom, ?)", each, key)))
        for each in [f, other] * 4 for key in (1, -1)))

    keys = {
        "7::bigint": 7, "1::bigint << 40": 2**40, "1.5::real": 1.5, "2.50": decimal.Decimal("2.5"),
        "chr(233)": "\xe9", "'\\x00ff'::bytea": b"\0\xff", "date '2024-02-29'": datetime.date(2024, 2, 29),
        "md5('')::uuid": uuid.UUID("d41d8cd98f00b204e9800998ecf8427e"), "NULL": None,
    }
    report(f"{mode} missed keys", ",".join(
        sql for sql, key in keys.items() if not run(f"SELECT bloom_add(NULL, {sql}) @> ?", key)))
    report(f"{mode} row key", run("SELECT bloom_add(NULL, (1, 'a')) @> (?::bigint, ?::text)", 1, "a"))
    report(f"{mode} no rows", run(
        "SELECT (bloom_info(bloom_agg(name, ?, ?))).capacity FROM filters WHERE false", 0.001, 500))
    report(f"{mode} untyped key", sqlstate(run, "SELECT ?::bloom @> ?", f, "1"))
    report(f"{mode} cut filter", sqlstate(run, "SELECT ?::bloom @> 1", f[:-2])[:2])


def sqlstate(run, *arguments):
    try:
        return str(run(*arguments))
    except psycopg.Error as error:
        return error.sqlstate


for binary in (False, True):
    for prepare in (False, True):
        exchange(binary, prepare)

page = {"conn": conn}
exec(sys.argv[1], page)
report("page", page["found"])
