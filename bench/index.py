"""The bloom_filter index: loads and lookups that use it, and what it costs to keep."""

import json
import re
import statistics
import subprocess
import tempfile

from harness import (
    Query,
    Session,
    amount,
    duration,
    heading,
    race,
    ratio,
    require_same,
    row,
)
from tables import undone
from unchanged import ON, peak_of

PARTITIONS = 24
NEW = "FROM incoming b WHERE NOT EXISTS (SELECT FROM history h WHERE h.k = b.k)"
FIND = f"SELECT count(*), sum(n) {NEW}"

# Plain SQL gets the best of these.
PLANS = ("", "jit = off", "enable_hashjoin = off, enable_mergejoin = off, jit = off")

INDEXES = {"none": "", "btree": "(k)", "bloom_filter": "USING bloom_filter (k)"}


def make_history(db: Session, each: int) -> None:
    """Full partitions, and an empty one for the rows to come."""
    db.run("CREATE TABLE history (k uuid, n bigint) PARTITION BY RANGE (n)")
    for part in range(PARTITIONS):
        db.run(
            f"""CREATE TABLE history_{part} AS SELECT random_uuid(n) AS k, n
            FROM (SELECT generate_series({part * each}::bigint, {(part + 1) * each - 1}) AS n) s;
            ALTER TABLE history ATTACH PARTITION history_{part}
                FOR VALUES FROM ({part * each}) TO ({(part + 1) * each})"""
        )
    db.run(
        f"""CREATE TABLE history_new PARTITION OF history
            FOR VALUES FROM ({PARTITIONS * each}) TO (MAXVALUE);
        VACUUM (FREEZE, ANALYZE) history;
        CREATE INDEX history_btree ON history (k);
        CREATE INDEX history_filter ON history USING bloom_filter (k); CHECKPOINT"""
    )


def make_incoming(db: Session, size: int, total: int, percent_old: int) -> None:
    db.run(
        f"""DROP TABLE IF EXISTS incoming;
        CREATE TABLE incoming AS
        SELECT random_uuid(batch_number(n, {total - 1}, {percent_old})) AS k, {total} + n AS n
        FROM generate_series(1, {size}::bigint) n; VACUUM ANALYZE incoming"""
    )


def without_index(query: Query) -> Query:
    return Query(
        query.sql,
        query.settings,
        "BEGIN; DROP INDEX history_filter; SELECT FROM history WHERE k IS NULL LIMIT 0",
        "ROLLBACK; TRUNCATE history_new",
    )


def compare(db: Session, label: str, plain: list[Query], ours: Query) -> None:
    *theirs, scan, index = race(db, [*plain, without_index(ours), ours])
    require_same([*theirs, scan, index])
    best = min(timing.seconds for timing in theirs)
    row(
        label,
        *map(duration, (best, scan.seconds, index.seconds)),
        ratio(best, index.seconds),
        ratio(scan.seconds, index.seconds),
    )


def find(db: Session, label: str, plans: tuple[str, ...] = PLANS) -> None:
    compare(db, label, [Query(FIND, plan) for plan in plans], Query(FIND, ON))


def load(db: Session, label: str, plain: str, ours: str) -> None:
    after = "TRUNCATE history_new"
    compare(db, label, [undone(plain, plan, after) for plan in PLANS], undone(ours, ON, after))


def blocks(db: Session, sql: str, settings: str) -> list[str]:
    """The blocks that a statement found in shared_buffers, and those that it read."""
    explain = f"EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) {sql}"
    plan = json.loads(db.run(f"BEGIN; SET LOCAL {settings}; {explain}; COMMIT"))[0]["Plan"]
    return [f"{plan[f'Shared {which} Blocks']:,}" for which in ("Hit", "Read")]


def results_heading(title: str) -> None:
    heading(title, "job", "plain SQL", "filtered scan", "index", "speed-up", "over the scan")


def indexed_loads(db: Session, rows: int) -> None:
    each, size = rows // 40, rows // 400
    make_history(db, each)
    results_heading(f"A batch of {amount(size)} against {PARTITIONS} partitions of {amount(each)}")
    make_incoming(db, size, PARTITIONS * each, 5)
    find(db, "find the new rows, 5% old")
    insert = f"INSERT INTO history SELECT * {NEW}"
    merge = """MERGE INTO history h USING incoming b ON h.k = b.k
        WHEN NOT MATCHED THEN INSERT VALUES (b.k, b.n)"""
    load(db, "`INSERT ... WHERE NOT EXISTS`", insert, insert)
    load(db, "`MERGE`", merge, merge)
    load(db, "`bloom_insert_new`", insert, "SELECT bloom_insert_new('history', 'incoming', '{k}')")

    listed = db.run(f"SELECT array_agg(k) FROM (TABLE incoming LIMIT {size // 50}) few")
    named = f"SELECT count(*), sum(n) FROM history WHERE k = ANY ('{listed}')"
    compare(db, f"`= ANY` of {amount(size // 50)} keys", [Query(named)], Query(named, ON))

    make_incoming(db, size // 500, PARTITIONS * each, 5)
    find(db, f"find the new rows among {amount(size // 500)}")
    make_incoming(db, size, PARTITIONS * each, 95)
    find(db, "find the new rows, 95% old")

    db.run("DROP INDEX history_btree")
    make_incoming(db, size, PARTITIONS * each, 5)
    find(db, "find the new rows, 5% old, no btree", PLANS[:2])
    for label, number in (("an absent", -1), ("a present", 1)):
        one = f"SELECT n FROM history WHERE k = random_uuid({number})"
        compare(db, f"`=` {label} key, no btree", [Query(one)], Query(one, ON))
    db.run("DROP TABLE history, incoming")


def large_history(db: Session, rows: int) -> None:
    each, size = rows // 4, rows // 400
    make_history(db, each)
    make_incoming(db, size, PARTITIONS * each, 5)
    results_heading(f"The same against {PARTITIONS} partitions of {amount(each)}")
    find(db, "find the new rows, 5% old", PLANS[1:])

    heading("Blocks for that job, with a new batch", "plan", "in shared_buffers", "read")
    for more, (label, settings) in enumerate((("plain SQL", "jit = off"), ("index", ON)), start=1):
        make_incoming(db, size, PARTITIONS * each - more, 5)
        row(label, *blocks(db, FIND, settings))
    db.run("DROP TABLE history, incoming")


def fresh_table(index: str, kind: str, rows_from: str) -> str:
    create = f"CREATE INDEX ON written {INDEXES[index]};" if INDEXES[index] else ""
    return f"""DROP TABLE IF EXISTS written; CREATE TABLE written (k {kind}, n bigint);
        INSERT INTO written {rows_from}; {create} CHECKPOINT"""


def bulk_writes(db: Session, rows: int) -> None:
    size = rows // 10
    db.create("text_keys", f"SELECT md5(n::text) AS k, n FROM generate_series(1, {size}::bigint) n")
    old = f"SELECT md5((-n)::text), n FROM generate_series(1, {size}) n"
    heading("Bulk writes of text keys, over the time without an index", "job", *INDEXES)
    with tempfile.TemporaryDirectory() as folder:
        db.run(f"\\copy text_keys TO '{folder}/rows'")
        insert = "INSERT INTO written TABLE text_keys"
        for label, rows_from, sql in (
            (f"`INSERT` of {amount(size)} into an empty table", f"{old} LIMIT 0", insert),
            ("`COPY` of the same", f"{old} LIMIT 0", f"\\copy written FROM '{folder}/rows'"),
            (f"`INSERT` of {amount(size // 40)} into {amount(size)}", old, f"{insert} LIMIT {size // 40}"),
        ):
            bare, *others = race(
                db, [Query(sql, before=fresh_table(index, "text", rows_from)) for index in INDEXES]
            )
            row(label, duration(bare.seconds), *(ratio(t.seconds, bare.seconds) for t in others))
    db.run("DROP TABLE written, text_keys")


def commit_rows(db: Session, transactions: int) -> tuple[float, float]:
    """Transactions a second from four clients, and the bytes of WAL for each."""
    start = db.run("SELECT pg_current_wal_insert_lsn()")
    report = subprocess.run(
        ["pgbench", "-n", "-Mprepared", "-c4", "-j2", f"-t{transactions // 4}", "-f-"],
        input="\\set n random(1, 1000000000000)\nINSERT INTO written VALUES (random_uuid(:n), :n)",
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    wal = float(db.run(f"SELECT pg_current_wal_insert_lsn() - '{start}'"))
    return float(re.findall(r"tps = ([\d.]+)", report)[0]), wal / transactions


def single_writes(db: Session, rows: int) -> None:
    heading(
        f"{amount(rows // 100)} commits of one row, after a checkpoint",
        "table",
        "index",
        "commits a second",
        "bytes of WAL each",
    )
    for size in (rows // 10, 0):
        rows_from = f"SELECT random_uuid(-n), n FROM generate_series(1, {size}) n"
        runs: dict[str, list[tuple[float, float]]] = {index: [] for index in INDEXES}
        for index in list(INDEXES) * 3:
            db.run(fresh_table(index, "uuid", rows_from))
            runs[index].append(commit_rows(db, rows // 100))
        for index, each in runs.items():
            rate, wal = map(statistics.median, zip(*each))
            row(f"{amount(size)} rows", index, f"{rate:,.0f}", f"{wal:.0f}")
    db.run("DROP TABLE written")


def index_builds(db: Session, rows: int) -> None:
    heading(
        f"`CREATE INDEX` on {amount(rows // 2)} rows, at `maintenance_work_mem = 64MB`",
        "key",
        "btree",
        "bloom_filter",
        "speed-up",
        "btree's size over ours",
        "our peak MB",
    )
    for label, value, key in (
        ("uuid", "random_uuid(n)", "k"),
        ("bigint", "random_key(n)", "k"),
        ("bigint, in order", "n", "k"),
        ("text", "md5(n::text)", "k"),
        ("`lower(text)`", "md5(n::text)", "lower(k)"),
    ):
        db.run(
            f"""CREATE TABLE built AS SELECT {value} AS k, n
            FROM (SELECT generate_series(1, {rows // 2}::bigint) AS n) s; VACUUM built; CHECKPOINT"""
        )
        builds = [
            f"CREATE INDEX built_k ON built USING {method} ({key}); SELECT pg_relation_size('built_k')"
            for method in ("btree", "bloom_filter")
        ]
        btree, ours = race(db, [Query(sql, after="DROP INDEX built_k") for sql in builds])
        row(
            label,
            duration(btree.seconds),
            duration(ours.seconds),
            ratio(btree.seconds, ours.seconds),
            ratio(int(btree.result), int(ours.result)),
            peak_of(Query(builds[1])),
        )
        db.run("DROP TABLE built")
