"""Queries that call the filter themselves, beside plain SQL for the same rows."""

import subprocess
import sys
from pathlib import Path

from calls import key_table
from harness import Query, Session, amount, heading, ratio, row
from unchanged import beside_best, cells

WORD_LISTS = [Path(f"/usr/share/dict/{name}-english-insane") for name in ("american", "british")]


def job_heading(title: str) -> None:
    heading(title, "job", "plain SQL", "ours", "speed-up", "over the best plan")


def compare(db: Session, label: str, plain: Query, ours: Query) -> None:
    own, best, (seconds,) = beside_best(db, plain, [ours])
    row(label, *cells(own, seconds), ratio(best, seconds))


def new_rows_queries(batch: str, target: str, digest: str = "hashint8(k)") -> tuple[Query, Query]:
    sql = f"""SELECT count(*), sum({digest}) FROM {batch} b
        WHERE NOT EXISTS (SELECT FROM {target} t WHERE t.k = b.k {{}})"""
    probe = f"AND bloom_contains((SELECT bloom_agg(k) FROM {batch}), t.k)"
    return Query(sql.format("")), Query(sql.format(probe))


def batch_table(db: Session, size: int, rows: int, percent_old: int) -> str:
    name = f"batch_{size}_{percent_old}"
    db.create(name, f"SELECT * FROM batch_keys({size}, {rows}, {percent_old})")
    return name


def new_rows(db: Session, rows: int) -> None:
    target = key_table(db, "bigint", rows)
    job_heading("New rows")
    for percent_old in (5, 95):
        batch = batch_table(db, rows // 10, rows, percent_old)
        label = f"{amount(rows // 10)} against {amount(rows)}, {percent_old}% old"
        compare(db, label, *new_rows_queries(batch, target))

    db.create("small_target", f"TABLE {target} LIMIT 10000")
    small = new_rows_queries(batch_table(db, 1000, 10000, 5), "small_target")
    compare(db, "1,000 against 10,000, 5% old", *small)


def repeats(db: Session, rows: int) -> None:
    sql = """SELECT count(*), sum(hash_record_extended(found, 0)) FROM (
        SELECT k, count(*) FROM repeated {} GROUP BY k HAVING count(*) > 1) found"""
    probe = "WHERE bloom_contains((SELECT bloom_duplicates_agg(k) FROM repeated), k)"
    job_heading("Repeated keys: 1% of the rows")
    for kind, key, size in (
        ("bigint", "random_key({})", rows),
        ("text", "md5({}::text)", rows),
        ("text", "md5({}::text)", rows // 200),
    ):
        db.create(
            "repeated",
            f"""SELECT {key.format(f"with_repeats(n, {size})")} AS k
            FROM (SELECT generate_series(1, {size}::bigint) n) s""",
        )
        compare(db, f"{amount(size)} {kind} keys", Query(sql.format("")), Query(sql.format(probe)))
        db.run("DROP TABLE repeated")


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
        compare(db, f"a batch of {amount(size)}", *queries)
    db.run("DROP DATABASE shard0 (FORCE); DROP DATABASE shard1 (FORCE)")


def words(db: Session, rows: int) -> None:
    if not all(path.exists() for path in WORD_LISTS):
        print("skipping the word lists: they are not installed", file=sys.stderr)
        return
    for table, path in zip(("american", "british"), WORD_LISTS):
        db.run(f"CREATE UNLOGGED TABLE {table} (k text);\n\\copy {table} FROM '{path}'")
    db.run("VACUUM ANALYZE american, british")

    script = 'export LC_ALL=C; comm -13 <(sort "$1") <(sort "$2")'
    expected = subprocess.check_output(["bash", "-c", script, "-", *WORD_LISTS], text=True)
    plain, ours = new_rows_queries("british", "american", "hashtext(k)")
    listing = ours.sql.replace("count(*), sum(hashtext(k))", "k") + ' ORDER BY k COLLATE "C"'
    if db.run(listing) != expected.strip():
        sys.exit("error: the words are not those that comm gives")
    job_heading("Word lists")
    compare(db, f"the {expected.count(chr(10)):,} British words that the American list lacks", plain, ours)
