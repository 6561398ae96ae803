"""Dedup jobs: plain SQL's time over ours, for the same rows. Higher is better."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from calls import key_table
from harness import (
    Query,
    Session,
    amount,
    duration,
    heading,
    peak_megabytes,
    race,
    ratio,
    require_same,
    row,
    time_once,
)

# The plans to force, besides the planner's own. Both sides get to try each.
JOIN_PLANS = (
    "jit = off",
    "enable_hashjoin = off, enable_nestloop = off",
    "enable_hashjoin = off, enable_mergejoin = off, jit = off",
    "enable_mergejoin = off, enable_nestloop = off, parallel_tuple_cost = 0",
)
HASH_JOIN_PLANS = (JOIN_PLANS[0], JOIN_PLANS[1], JOIN_PLANS[3])
GROUP_PLANS = (
    "enable_hashagg = off",
    "enable_sort = off",
    "enable_hashagg = off, parallel_tuple_cost = 0",
)

WORD_LISTS = [Path(f"/usr/share/dict/{name}-english-insane") for name in ("american", "british")]


def job_heading(title: str) -> None:
    heading(
        title, "job", "plain SQL", "ours", "speed-up", "plain, best plan", "ours, best", "speed-up"
    )


def variants(db: Session, query: Query, plans: Sequence[str]) -> list[Query]:
    """The query with the planner's own plan, then with each other that can be forced."""
    by_plan: dict[str, Query] = {}
    for settings in ["", *plans]:
        plan = settings
        if not query.before and "jit" not in settings:
            plan = time_once(db, Query(f"EXPLAIN (COSTS OFF) {query.sql}", settings)).result
        by_plan.setdefault(plan, replace(query, settings=settings))
    return list(by_plan.values())


def compare(db: Session, label: str, plain: Query, ours: Query, plans: Sequence[str]) -> None:
    plain_forms = variants(db, plain, plans)
    timings = race(db, plain_forms + variants(db, ours, plans))
    require_same(timings)
    theirs = [timing.seconds for timing in timings[: len(plain_forms)]]
    mine = [timing.seconds for timing in timings[len(plain_forms) :]]
    row(
        label,
        *[
            cell
            for a, b in ((theirs[0], mine[0]), (min(theirs), min(mine)))
            for cell in (duration(a), duration(b), ratio(a, b))
        ],
    )


def new_rows_queries(
    batch: str, target: str, stored: str = "", digest: str = "hashint8(k)"
) -> tuple[Query, Query]:
    select = f"SELECT count(*), sum({digest}) FROM {batch} b WHERE"
    absent = f"NOT EXISTS (SELECT FROM {target} t WHERE t.k = b.k {{}})"
    if stored:
        ours = f"NOT bloom_contains((SELECT f FROM {stored}), b.k) OR {absent.format('OFFSET 0')}"
    else:
        ours = absent.format(f"AND bloom_contains((SELECT bloom_agg(k) FROM {batch}), t.k)")
    return Query(f"{select} {absent.format('')}"), Query(f"{select} {ours}")


def batch_table(db: Session, size: int, rows: int, percent_old: int) -> str:
    name = f"batch_{size}_{percent_old}"
    db.create(name, f"SELECT * FROM batch_keys({size}, {rows}, {percent_old})")
    return name


def indexed_target(db: Session, rows: int) -> str:
    db.create("indexed", f"TABLE {key_table(db, 'bigint', rows)}")
    db.run("CREATE INDEX IF NOT EXISTS indexed_k ON indexed (k); SELECT pg_prewarm('indexed_k')")
    return "indexed"


def new_rows(db: Session, rows: int) -> None:
    target = key_table(db, "bigint", rows)
    batch = batch_table(db, rows // 10, rows, 5)
    job_heading(f"New rows: a batch of {amount(rows // 10)} against {amount(rows)}")
    compare(db, "5% old, nothing stored", *new_rows_queries(batch, target), HASH_JOIN_PLANS)

    indexed = indexed_target(db, rows)
    db.create("target_filter", f"SELECT bloom_agg(k) AS f FROM {target}")
    stored = new_rows_queries(batch, indexed, "target_filter")
    compare(db, "5% old, stored filter and index", *stored, JOIN_PLANS)

    old = batch_table(db, rows // 10, rows, 95)
    compare(db, "95% old, nothing stored", *new_rows_queries(old, target), HASH_JOIN_PLANS)
    stored = new_rows_queries(old, indexed, "target_filter")
    compare(db, "95% old, stored filter and index", *stored, JOIN_PLANS)

    db.create("small_target", f"TABLE {target} LIMIT 10000")
    small = new_rows_queries(batch_table(db, 1000, 10000, 5), "small_target")
    compare(db, "1,000 against 10,000", *small, HASH_JOIN_PLANS)


def repeats_queries(table: str, columns: str) -> tuple[Query, Query]:
    key = f"({columns})"
    sql = f"""SELECT count(*), sum(hash_record_extended(found, 0)) FROM (
        SELECT {columns}, count(*) FROM {table} {{}} GROUP BY {columns} HAVING count(*) > 1) found"""
    probe = f"WHERE bloom_contains((SELECT bloom_duplicates_agg({key}) FROM {table}), {key})"
    return Query(sql.format("")), Query(sql.format(probe))


def repeated_table(db: Session, kind: str, rows: int) -> str:
    key = "random_key({})" if kind == "bigint" else "md5({}::text)"
    db.create(
        f"repeated_{kind}_{rows}",
        f"""SELECT {key.format(f"with_repeats(n, {rows})")} AS k
        FROM (SELECT generate_series(1, {rows}::bigint) n) s""",
    )
    return f"repeated_{kind}_{rows}"


def repeats(db: Session, rows: int) -> None:
    job_heading("Repeated keys: 1% of the rows")
    memory = []
    for kind, size in (
        ("bigint", rows),
        ("text", rows),
        ("person", rows // 2),
        ("bigint", rows * 5),
        ("person", rows * 5),
    ):
        if kind == "person":
            table, columns, label = "people", "name, born", f"{amount(size)} person records"
            db.create(table, f"SELECT * FROM people({size})")
        else:
            table, columns = repeated_table(db, kind, size), "k"
            label = f"{amount(size)} {kind} keys"
        plain, ours = repeats_queries(table, columns)
        compare(db, label, plain, ours, GROUP_PLANS)

        # New sessions, since a process keeps some of the memory that it has freed.
        if kind == "person":
            key = f"({columns})"
            for what, sql in (
                ("the whole query", ours.sql),
                ("`bloom_agg` alone", f"SELECT bloom_count(bloom_agg({key})) FROM {table}"),
            ):
                db.run("\\connect")
                memory.append((f"{label}, {what}", peak_megabytes(db, lambda: db.run(sql))))
        db.run(f"DROP TABLE {table}")

    heading("Peak private memory of a process", "job", "MB")
    for label, megabytes in memory:
        row(label, f"{megabytes:.0f}")


def shards(db: Session, rows: int) -> None:
    """Two databases stand in for the shards: the traffic is the same, less a network."""
    source = key_table(db, "bigint", rows)
    db.run("CREATE EXTENSION postgres_fdw; CREATE TABLE sharded (k bigint) PARTITION BY HASH (k)")
    for part in range(2):
        db.run(f"CREATE DATABASE shard{part}")
        Session(f"shard{part}").run(
            "CREATE EXTENSION pg_bloom; CREATE UNLOGGED TABLE part (k bigint)"
        )
        db.run(
            f"""CREATE SERVER shard{part} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                host :'HOST', port :'PORT', dbname 'shard{part}', extensions 'pg_bloom',
                async_capable 'true', fetch_size '100000', batch_size '10000');
            CREATE USER MAPPING FOR CURRENT_USER SERVER shard{part};
            CREATE FOREIGN TABLE sharded{part} PARTITION OF sharded
                FOR VALUES WITH (MODULUS 2, REMAINDER {part})
                SERVER shard{part} OPTIONS (table_name 'part')"""
        )
    db.run(f"INSERT INTO sharded TABLE {source}")
    for part in range(2):
        Session(f"shard{part}").run("VACUUM (FREEZE, ANALYZE) part")
    db.run("ANALYZE sharded")

    job_heading(f"New rows against {amount(rows)} on two shards, 5% old")
    for size in (rows // 100, rows // 10):
        queries = new_rows_queries(batch_table(db, size, rows, 5), "sharded")
        compare(db, f"a batch of {amount(size)}", *queries, HASH_JOIN_PLANS[:1])
    db.run("DROP DATABASE shard0 (FORCE); DROP DATABASE shard1 (FORCE)")


def words(db: Session, rows: int) -> None:
    if not all(path.exists() for path in WORD_LISTS):
        print("skipping the word lists: they are not installed", file=sys.stderr)
        return
    for table, path in zip(("american", "british"), WORD_LISTS):
        db.run(f"CREATE UNLOGGED TABLE {table} (k text);\n\\copy {table} FROM '{path}'")
    db.run("VACUUM ANALYZE american, british")
    db.create("american_filter", "SELECT bloom_agg(k) AS f FROM american")

    script = 'export LC_ALL=C; comm -13 <(sort "$1") <(sort "$2")'
    expected = subprocess.check_output(["bash", "-c", script, "-", *WORD_LISTS], text=True)
    job_heading(f"British words that the American list lacks: {expected.count(chr(10)):,}")
    for label, stored in (("nothing stored", ""), ("stored filter and index", "american_filter")):
        if stored:
            db.run("CREATE INDEX ON american (k)")
        plain, ours = new_rows_queries("british", "american", stored, "hashtext(k)")
        # With so few new words, the planner does well to hash the target.
        ours = Query(ours.sql.replace("OFFSET 0", ""))
        listing = ours.sql.replace("count(*), sum(hashtext(k))", "k") + ' ORDER BY k COLLATE "C"'
        if db.run(listing) != expected.strip():
            sys.exit("error: the words are not those that comm gives")
        compare(db, label, plain, ours, HASH_JOIN_PLANS)
