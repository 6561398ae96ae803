"""The same SQL with the planner's rules off and on. The speed-up is the first over the second."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import (
    HASHED,
    SORTED,
    Query,
    Session,
    amount,
    duration,
    forced_plans,
    heading,
    peak_megabytes,
    race,
    ratio,
    require_same,
    row,
    time_once,
)

ON = "pg_bloom.accelerate = on"
DEFAULT_MEMORY = "work_mem = '4MB'"

NEW = "FROM batch b WHERE NOT EXISTS (SELECT FROM events e WHERE e.k = b.k)"
RANKED = "(SELECT *, row_number() OVER (PARTITION BY k ORDER BY at DESC, id) AS n FROM events) r"
UNIQUE_TEST = """SELECT count(*), sum(n) FROM (
    SELECT k, count(*) AS n FROM {} WHERE k IS NOT NULL GROUP BY k HAVING count(*) > 1) found"""

STATEMENTS = {
    "dbt's unique test": UNIQUE_TEST.format("events"),
    "dbt's unique test, when it passes": UNIQUE_TEST.format("clean"),
    "`row_number() > 1`": f"SELECT count(*), sum(id) FROM {RANKED} WHERE n > 1",
    "`NOT EXISTS`": f"SELECT count(*), sum(id) {NEW}",
    "`LEFT JOIN ... IS NULL`": """SELECT count(*), sum(b.id)
        FROM batch b LEFT JOIN events e ON e.k = b.k WHERE e.k IS NULL""",
    "`INSERT ... WHERE NOT EXISTS`": f"INSERT INTO events SELECT * {NEW}",
    "`IN`": "SELECT count(*), sum(id) FROM batch WHERE k IN (SELECT k FROM events)",
    "inner join": "SELECT count(*), sum(e.id + b.id) FROM batch b JOIN events e USING (k)",
    "`EXCEPT`": """SELECT count(*), sum(uuid_hash(k))
        FROM (SELECT k FROM batch EXCEPT SELECT k FROM events) new""",
    "`DELETE ... IN`": "DELETE FROM events WHERE k IN (SELECT DISTINCT k FROM batch)",
    "`UPDATE ... FROM`": "UPDATE clean e SET note = b.note FROM batch b WHERE b.k = e.k",
    "`MERGE`": """MERGE INTO clean e USING batch b ON b.k = e.k
        WHEN MATCHED THEN UPDATE SET note = b.note
        WHEN NOT MATCHED THEN INSERT VALUES (b.k, b.id, b.kind, b.at, b.note)""",
    "`DELETE` by a self-join": """DELETE FROM events a USING events b
        WHERE a.k = b.k AND a.id < b.id""",
    "`DISTINCT`": "SELECT count(*), sum(uuid_hash(k)) FROM (SELECT DISTINCT k FROM events) d",
    "`row_number() = 1`": f"SELECT count(*), sum(id) FROM {RANKED} WHERE n = 1",
    "`count(DISTINCT k)`": "SELECT count(DISTINCT k) FROM events",
}

NO_GAIN = {
    "every row matches": "SELECT count(*), sum(kind) FROM events JOIN kinds USING (kind)",
    "both sides are large": """SELECT count(*) FROM events e LEFT JOIN clean c USING (k)
        WHERE c.k IS NULL""",
    "few groups": """SELECT count(*) FROM (
        SELECT kind FROM events GROUP BY kind HAVING count(*) > 1) g""",
    "few groups, `DISTINCT`": "SELECT count(*) FROM (SELECT DISTINCT note FROM events) d",
    "every key twice, `DISTINCT`": "SELECT count(*) FROM (SELECT DISTINCT k FROM pairs) d",
    "every key twice, `count(DISTINCT)`": "SELECT count(DISTINCT k) FROM pairs",
    "a tiny batch and an index": """SELECT count(*) FROM tiny b
        WHERE NOT EXISTS (SELECT FROM indexed_events e WHERE e.k = b.k)""",
    "a batch 100 times its estimate": """SELECT count(*) FROM underrated b
        WHERE NOT EXISTS (SELECT FROM events e WHERE e.k = b.k)""",
    "a batch a hundredth of its estimate, and an index": """SELECT count(*) FROM overrated b
        WHERE NOT EXISTS (SELECT FROM indexed_events e WHERE e.k = b.k)""",
}


def as_query(sql: str, settings: str) -> Query:
    """A statement that writes is undone, and its result is its count of rows."""
    written = re.match(r"(?:INSERT INTO|DELETE FROM|UPDATE|MERGE INTO) (\w+)", sql)
    if not written:
        return Query(sql, settings)
    return Query(f"{sql};\n\\echo :ROW_COUNT", settings, "BEGIN", f"ROLLBACK; VACUUM {written[1]}")


def off_and_on(db: Session, sql: str, settings: str = "") -> tuple[float, float]:
    off, on = race(db, [as_query(sql, settings), as_query(sql, f"{ON}, {settings}")])
    require_same([off, on])
    return off.seconds, on.seconds


def cells(off: float, on: float) -> list[str]:
    return [duration(off), duration(on), ratio(off, on)]


def beside_best(db: Session, plain: Query, ours: Sequence[Query]) -> tuple[float, float, list[float]]:
    """The times of the plain query in its own plan and in its best, and those of ours."""
    theirs = [plain, *forced_plans(db, plain, (SORTED, HASHED))]
    timings = race(db, [*theirs, *ours])
    require_same(timings)
    seconds = [timing.seconds for timing in timings]
    return seconds[0], min(seconds[: len(theirs)]), seconds[len(theirs) :]


def make_events(db: Session, size: int) -> None:
    for table, key in (("events", f"with_repeats(n, {size})"), ("clean", "n")):
        db.create(table, f"SELECT (event({key}, n)).* FROM generate_series(1, {size}) n")
    if not db.run("SELECT to_regclass('batch')"):
        db.run(
            f"""CREATE UNLOGGED TABLE batch AS
            SELECT (event(batch_number(n, {size}, 5), n)).* FROM generate_series(1, {size // 10}) n"""
        )


def statements(db: Session, rows: int) -> None:
    make_events(db, rows // 100)
    small = {label: off_and_on(db, sql) for label, sql in STATEMENTS.items()}
    db.run("DROP TABLE events, clean, batch")

    make_events(db, rows // 2)
    heading(
        f"A table of {amount(rows // 2)} rows, a batch of {amount(rows // 20)}",
        "statement",
        "off",
        "on",
        "speed-up",
        "over the best plan",
        "at 4MB",
        f"at {amount(rows // 100)} rows",
    )
    for label, sql in STATEMENTS.items():
        off, best, (on,) = beside_best(db, as_query(sql, ""), [as_query(sql, ON)])
        at_default = off_and_on(db, sql, DEFAULT_MEMORY)
        row(label, *cells(off, on), ratio(best, on), ratio(*at_default), ratio(*small[label]))

    # Without the rules it would take days.
    heading("`NOT IN`, with the rules on", "work_mem", "`NOT EXISTS`", "`NOT IN`", "ratio")
    not_in = "SELECT count(*), sum(id) FROM batch WHERE k NOT IN (SELECT k FROM events)"
    for label, settings in (("64MB", ON), ("4MB", f"{ON}, {DEFAULT_MEMORY}")):
        a, b = race(db, [Query(sql, settings) for sql in (STATEMENTS["`NOT EXISTS`"], not_in)])
        require_same([a, b])
        row(label, duration(a.seconds), duration(b.seconds), ratio(b.seconds, a.seconds))


def misjudged_table(db: Session, name: str, query: str, factor: float) -> None:
    db.create(name, query)
    db.run(f"UPDATE pg_class SET reltuples = reltuples * {factor} WHERE oid = '{name}'::regclass")


def no_gain(db: Session, rows: int) -> None:
    make_events(db, rows // 2)
    db.create("kinds", "SELECT n AS kind, 'kind' AS label FROM generate_series(0, 999) n")
    db.create("indexed_events", "TABLE events")
    db.run("CREATE INDEX ON indexed_events (k)")
    db.create("pairs", f"SELECT random_key(n % {rows // 4}) AS k FROM generate_series(1, {rows // 2}) n")
    db.create("tiny", "TABLE batch LIMIT 1000")
    misjudged_table(db, "underrated", "SELECT k FROM clean", 0.01)
    misjudged_table(db, "overrated", f"TABLE batch LIMIT {rows // 2000}", 100)

    heading("Where nothing can be gained", "case", "off", "on", "speed-up")
    for label, sql in NO_GAIN.items():
        row(label, *cells(*off_and_on(db, sql)))
    db.run("DROP TABLE indexed_events, underrated, pairs, events, clean")


def short_queries(db: Session, rows: int) -> None:
    heading("Instructions of a short query", "query", "library not loaded", "loaded", "change")
    subprocess.run([Path(__file__).parent / "instructions"], check=True)


def duckdb_seconds(db: Session, table: str, sql: str) -> tuple[float, str]:
    """The median time on two threads with the rows in memory, and the result."""
    with tempfile.TemporaryDirectory() as folder:
        db.run(f"\\copy {table} TO '{folder}/rows.csv' (FORMAT csv, HEADER)")
        os.sync()
        script = f"""SET threads = 2; SET temp_directory = '{folder}';
            CREATE TABLE {table} AS FROM '{folder}/rows.csv';\n.timer on\n"""
        output = subprocess.run(
            ["duckdb", "-bail", "-list", "-noheader"],
            input=script + f"{sql};\n" * 3,
            capture_output=True,
            text=True,
            check=True,
        ).stdout
    return sorted(map(float, re.findall(r"real ([\d.]+)", output)))[1], output.splitlines()[0]


def peak_of(query: Query) -> str:
    """In a new session, since a process keeps some of the memory that it has freed."""
    fresh = Session()
    fresh.run("LOAD 'pg_bloom'")
    return f"{peak_megabytes(fresh, lambda: time_once(fresh, query)):.0f}"


def people(db: Session, rows: int) -> None:
    db.create("people", f"SELECT * FROM people({rows * 5})")
    template = """SELECT count(*), sum(n) FROM (SELECT name, born, count(*) AS n
        FROM people {} GROUP BY name, born HAVING count(*) > 1) found"""
    probe = """WHERE bloom_contains(
        (SELECT bloom_duplicates_agg((name, born)) FROM people), (name, born))"""
    sql = template.format("")
    ours = {
        "unchanged SQL": Query(sql, ON, min_runs=3),
        "with its own filter": Query(template.format(probe), min_runs=3),
    }
    heading(
        f"Repeats among {amount(rows * 5)} person records",
        "query",
        "time",
        "speed-up",
        "over the best plan",
        "peak MB",
    )
    peaks = [peak_of(query) for query in ours.values()]
    off, best, times = beside_best(db, Query(sql), list(ours.values()))
    row("plain SQL", duration(off), "", "", "")
    row("plain SQL, best plan", duration(best), "", "", "")
    for label, seconds, peak in zip(ours, times, peaks):
        row(label, duration(seconds), ratio(off, seconds), ratio(best, seconds), peak)

    if shutil.which("duckdb"):
        seconds, result = duckdb_seconds(db, "people", sql)
        if result != time_once(db, Query(sql, ON)).result:
            sys.exit(f"error: DuckDB's result differs: {result}")
        version = subprocess.check_output(["duckdb", "-version"], text=True).split()[0]
        row(f"DuckDB {version}", duration(seconds), ratio(off, seconds), ratio(best, seconds), "")
    else:
        print("Going on without DuckDB: no duckdb program is on the PATH", file=sys.stderr)
    db.run("DROP TABLE people")
