"""The table functions beside the plain statements, on wide and logged tables."""

from harness import Query, Session, amount, heading, race, require_same, row
from unchanged import ON, cells

COLUMNS = "k, id, email, updated, address, note"
CUSTOMER = """md5(key::text)::uuid AS k, n AS id,
    CASE n % 2 WHEN 0 THEN ' User' ELSE 'user' END || key || '@example.org' AS email,
    date '2020-01-01' + (n % 1000)::integer AS updated,
    person_name(random_key(n)) || ' street ' || n % 300 AS address, repeat(md5(n::text), 3) AS note"""

# The plain statement gets the best of these.
PLANS = ("jit = off", "", "enable_hashjoin = off, jit = off")


def make_table(db: Session, name: str, key: str, size: int) -> None:
    """A table that has been read and analyzed, but never vacuumed."""
    db.run(
        f"""DROP TABLE IF EXISTS {name};
        CREATE TABLE {name} AS SELECT {CUSTOMER}
        FROM (SELECT n, {key} AS key FROM generate_series(1, {size}::bigint) n) numbers;
        SELECT count(*) FROM {name}; ANALYZE {name}; CHECKPOINT"""
    )


def compare(db: Session, label: str, plain: list[Query], call: Query) -> None:
    *theirs, ours = race(db, [*plain, call])
    require_same([*theirs, ours])
    row(label, *cells(min(timing.seconds for timing in theirs), ours.seconds))


def undone(sql: str, settings: str, after: str = "") -> Query:
    counted = sql if sql.startswith("SELECT") else f"{sql};\n\\echo :ROW_COUNT"
    return Query(counted, settings, "BEGIN", f"ROLLBACK; {after}")


def cleanups(db: Session, rows: int) -> None:
    size = rows // 4
    make_table(db, "customers", f"with_repeats(n, {size})", size)
    heading(f"Cleanups: {amount(size)} rows, 1% repeats", "job", "plain SQL", "ours", "speed-up")
    for label, key, argument in (
        ("a uuid", "k", "'{k}'"),
        ("`lower(trim(email))`", "lower(trim(email))", "key_sql => 'lower(trim(email))'"),
    ):
        arguments = f"{argument}, order_by => 'updated DESC, id'"
        window = f"FROM customers WINDOW w AS (PARTITION BY {key} ORDER BY updated DESC, id)"
        delete = f"""DELETE FROM customers WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM (SELECT ctid, row_number() OVER w AS n {window}) r WHERE n > 1))"""
        compare(
            db,
            f"delete by {label}",
            [undone(delete, plan) for plan in PLANS[:2]],
            undone(f"SELECT bloom_delete_duplicates('customers', {arguments})", ON),
        )

        # Sorting row addresses and then fetching the rows is faster than sorting rows.
        preview = f"""SELECT count(*), sum(d.id - k.id), max(d.note || k.note) FROM (
                SELECT ctid AS own, first_value(ctid) OVER w AS first {window}) r
            JOIN customers d ON d.ctid = own JOIN customers k ON k.ctid = first WHERE own <> first"""
        listed = f"""SELECT count(*), sum((duplicate).id - (kept).id), max((duplicate).note || (kept).note)
            FROM bloom_duplicates(NULL::customers, {arguments})"""
        plans = (PLANS[0], "enable_hashjoin = off, enable_mergejoin = off, jit = off")
        compare(db, f"preview by {label}", [Query(preview, p) for p in plans], Query(listed, ON))
    db.run("DROP TABLE customers")


def loads(db: Session, rows: int) -> None:
    size = rows // 4
    make_table(db, "customers", "n", size)
    heading(f"Loads into {amount(size)} rows", "job", "plain SQL", "ours", "speed-up")
    call = "SELECT bloom_insert_new('customers', 'arrivals', '{k}')"
    insert = f"INSERT INTO customers ({COLUMNS}) SELECT"

    def load(label: str, batch: int, percent_old: int, plain: str, plans: tuple[str, ...]) -> None:
        make_table(db, "arrivals", f"batch_number(n, {size}, {percent_old})", batch)
        vacuum = "VACUUM customers; CHECKPOINT"
        compare(
            db,
            f"{amount(batch)} rows, {percent_old}% old, {label}",
            [undone(plain, plan, vacuum) for plan in plans],
            undone(call, ON, vacuum),
        )

    anti_join = f"""{insert} DISTINCT ON (k) * FROM arrivals a
        WHERE NOT EXISTS (SELECT FROM customers c WHERE c.k = a.k)"""
    for batch, percent_old in ((size // 10, 5), (size // 100, 5), (size // 10, 100)):
        load("no index", batch, percent_old, anti_join, PLANS)

    db.run("CREATE UNIQUE INDEX ON customers (k)")
    on_conflict = f"{insert} * FROM arrivals ON CONFLICT (k) DO NOTHING"
    for batch, percent_old in ((size // 10, 5), (size // 10, 100), (100, 5)):
        load("a unique index", batch, percent_old, on_conflict, PLANS[:1])
    db.run("ALTER TABLE customers ADD number bigserial")
    load("a unique index and a serial column", size // 10, 5, on_conflict, PLANS[:1])
    db.run("DROP TABLE customers, arrivals")
