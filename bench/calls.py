"""What each call costs beside the bare scan. Lower ratios are better."""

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

SERIAL = "max_parallel_workers_per_gather = 0"

# Each kind of key: how to make its columns from n, the key, and the bare count.
KEYS = {
    "bigint": ("random_key(n) AS k", "k", "count(k)"),
    "text": ("md5(n::text) AS k", "k", "count(k)"),
    "uuid": ("md5(n::text)::uuid AS k", "k", "count(k)"),
    "numeric": ("(random_key(n) >> 20) * 0.01 AS k", "k", "count(k)"),
    "timestamptz": ("to_timestamp(1e9::float8 + n) AS k", "k", "count(k)"),
    "row": (
        "person_name(random_key(n)) AS name, birth_date(random_key(n)) AS born",
        "(name, born)",
        "count(name), count(born)",
    ),
}


def key_table(db: Session, kind: str, rows: int) -> str:
    db.create(
        f"keys_{kind}",
        f"SELECT {KEYS[kind][0]} FROM (SELECT generate_series(1, {rows}::bigint) n) s",
    )
    return f"keys_{kind}"


def store_filter(db: Session, name: str, table: str, key: str, keys: int) -> str:
    """A filter of the table's first rows. Returns a subquery that reads it."""
    db.create(
        name,
        f"SELECT bloom_agg({key}) AS f FROM (SELECT * FROM {table} LIMIT {keys}) first",
    )
    return f"(SELECT f FROM {name})"


def builds(key: str, rows: int) -> list[str]:
    """With a capacity, without, and of the repeats."""
    calls = [f"bloom_agg({key}, 0.01, {rows})", f"bloom_agg({key})", f"bloom_duplicates_agg({key})"]
    return [f"bloom_count({call})" for call in calls]


def partitioned_table(db: Session, rows: int) -> str:
    keys = key_table(db, "bigint", rows)
    for part in range(24):
        db.create(
            f"keys_part_{part}", f"SELECT k, {part} AS part FROM {keys} WHERE abs(k % 24) = {part}"
        )
    db.run("CREATE TABLE keys_parted (LIKE keys_part_0) PARTITION BY LIST (part)")
    for part in range(24):
        db.run(f"ALTER TABLE keys_parted ATTACH PARTITION keys_part_{part} FOR VALUES IN ({part})")
    db.run("ANALYZE keys_parted")
    return "keys_parted"


def kinds(db: Session, rows: int) -> None:
    has_hll = db.run("SELECT 1 FROM pg_available_extensions WHERE name = 'hll'")
    if has_hll:
        db.run("CREATE EXTENSION IF NOT EXISTS hll")
    heading(
        f"Build and probe by kind of key: {amount(rows)} rows, one process",
        "key",
        "bare count",
        "build with a capacity",
        "build without",
        "`bloom_duplicates_agg`",
        f"probe of {amount(rows // 20)} keys",
        "probe, BloomScan off",
        "`hll_add_agg`",
    )

    def report(label: str, table: str, kind: str, where: str = "true") -> None:
        _, key, count = KEYS[kind]
        stored = store_filter(db, f"filter_{kind}", table, key, rows // 20)
        source = f"FROM {table} WHERE {where}"
        probe = f"SELECT count(*) {source} AND bloom_contains({stored}, {key})"
        queries = [Query(f"SELECT {call} {source}", SERIAL) for call in [count, *builds(key, rows)]]
        queries += [Query(probe, SERIAL), Query(probe, f"{SERIAL}, pg_bloom.enable_scan = off")]
        if has_hll and label in ("bigint", "text"):
            queries.append(Query(f"SELECT #hll_add_agg(hll_hash_{kind}(k)) {source}", SERIAL))
        bare, *others = race(db, queries)
        cells = [ratio(other.seconds, bare.seconds) for other in others] + [""]
        row(label, duration(bare.seconds), *cells[:6])

    for kind in KEYS:
        table = key_table(db, kind, rows)
        report("(text, date)" if kind == "row" else kind, table, kind)
        if kind != "bigint":
            db.run(f"DROP TABLE {table}")
    report("bigint, `WHERE` keeps half", key_table(db, "bigint", rows), "bigint", "k > 0")
    report("bigint, 24 partitions", partitioned_table(db, rows), "bigint")
    db.run("DROP TABLE keys_parted")


def expressions(db: Session, rows: int) -> None:
    db.run("CREATE EXTENSION citext")
    db.run("CREATE TYPE level AS ENUM ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h')")
    db.create(
        "users",
        f"""SELECT n, email, email::citext AS folded,
                (enum_range(NULL::level))[1 + (random_key(n) & 7)] AS level
            FROM generate_series(1, {rows // 2}) n, concat('User', n, '@Example.org') email""",
    )
    heading(
        f"Probe of other keys: {amount(rows // 2)} rows, one process", "key", "bare count", "probe"
    )
    for label, key, held, verb in (
        ("`lower(email)`", "lower(email)", "n % 20 = 0", "SELECT count(*)"),
        ("`n / 2`", "n / 2", "n % 40 = 0", "SELECT count(*)"),
        ("citext", "folded", "n % 20 = 0", "SELECT count(*)"),
        ("an enum", "level", "level = 'a'", "SELECT count(*)"),
        ("integer, in a `DELETE` of 0.1%", "n", "n % 1000 = 0", "DELETE"),
    ):
        db.run(f"CREATE TABLE held AS SELECT bloom_agg({key}, 0.001) AS f FROM users WHERE {held}")
        probe = f"{verb} FROM users WHERE bloom_contains((SELECT f FROM held), {key})"
        bare, ours = race(
            db,
            [
                Query(f"SELECT count({key}) FROM users", SERIAL),
                Query(probe, SERIAL, before="BEGIN", after="ROLLBACK"),
            ],
        )
        row(label, duration(bare.seconds), ratio(ours.seconds, bare.seconds))
        db.run("DROP TABLE held")
    db.run("DROP TABLE users")


def workers(db: Session, rows: int) -> None:
    heading(
        f"Build on two processes: {amount(rows)} rows, one process's time over two's",
        "key",
        "bare count",
        "build with a capacity",
        "build without",
        "`bloom_duplicates_agg`",
    )
    for kind in ("bigint", "text", "row"):
        table = key_table(db, kind, rows)
        _, key, count = KEYS[kind]
        cells = []
        for call in [count, *builds(key, rows)]:
            sql = f"SELECT {call} FROM {table}"
            one, two = race(db, [Query(sql, SERIAL), Query(sql)])
            require_same([one, two])
            cells.append(ratio(one.seconds, two.seconds))
        row("(text, date)" if kind == "row" else kind, *cells)
        if kind != "bigint":
            db.run(f"DROP TABLE {table}")


def big_filter(db: Session, keys: int) -> str:
    """A filter that holds a million of the key table's keys, and others besides."""
    db.create(
        f"filter_of_{keys}",
        f"""SELECT bloom_agg(random_key(n), 0.01, {keys}) AS f
            FROM (SELECT generate_series(1000000 - {keys}::bigint, 999999) n) s""",
    )
    return f"filter_of_{keys}"


def sizes(db: Session, rows: int) -> None:
    table = key_table(db, "bigint", rows)
    heading(
        f"Probe by size of filter: {amount(rows)} bigint rows, over the bare count",
        "filter",
        "one process",
        "two",
        "one, BloomScan off",
    )
    count = f"SELECT count(k) FROM {table}"
    for keys in (rows // 20, rows, rows * 5):
        name = big_filter(db, keys)
        probe = f"SELECT count(*) FROM {table} WHERE bloom_contains((SELECT f FROM {name}), k)"
        bare, bare_two, one, two, off = race(
            db,
            [
                Query(count, SERIAL),
                Query(count),
                Query(probe, SERIAL),
                Query(probe),
                Query(probe, f"{SERIAL}, pg_bloom.enable_scan = off"),
            ],
        )
        size = db.run(f"SELECT round((bloom_info(f)).bytes / 1e6, 1) FROM {name}")
        row(
            f"{amount(keys)} keys, {size} MB",
            ratio(one.seconds, bare.seconds),
            ratio(two.seconds, bare_two.seconds),
            ratio(off.seconds, bare.seconds),
        )


def sources(db: Session, rows: int) -> None:
    table = key_table(db, "bigint", rows)
    name = big_filter(db, rows)
    count = f"SELECT count(*) FROM {table}"
    db.run(
        f"""PREPARE by_parameter(bloom) AS {count} WHERE bloom_contains($1, k);
        CREATE FUNCTION stored_filter() RETURNS bloom LANGUAGE sql RETURN (SELECT f FROM {name});
        CREATE FUNCTION by_variable() RETURNS void LANGUAGE plpgsql AS $$
        DECLARE v bloom := (SELECT f FROM {name});
        BEGIN PERFORM count(*) FROM {table} WHERE bloom_contains(v, k); END $$"""
    )
    ways = {
        "subquery": f"{count} WHERE bloom_contains((SELECT f FROM {name}), k)",
        "joined table": f"{count}, {name} WHERE bloom_contains(f, k)",
        "CTE, as a subquery": f"""WITH c AS MATERIALIZED (SELECT f FROM {name})
            {count} WHERE bloom_contains((SELECT f FROM c), k)""",
        "CTE, joined": f"""WITH c AS MATERIALIZED (SELECT f FROM {name})
            {count}, c WHERE bloom_contains(f, k)""",
        "parameter": "EXECUTE by_parameter(stored_filter())",
        "PL/pgSQL variable": "SELECT by_variable()",
    }
    heading(
        f"Probe by source of the filter: {amount(rows)} rows and keys, over the bare count",
        "the filter comes from",
        "one process",
        "two",
    )
    queries = [f"SELECT count(k) FROM {table}", *ways.values()]
    bare, *ones = race(db, [Query(sql, SERIAL) for sql in queries])
    db.run("DISCARD PLANS")
    bare_two, *twos = race(db, [Query(sql) for sql in queries])
    for way, one, two in zip(ways, ones, twos):
        row(way, ratio(one.seconds, bare.seconds), ratio(two.seconds, bare_two.seconds))


def computed(db: Session, rows: int) -> None:
    """Joins with filters that outgrow work_mem. The time should grow as the rows do."""
    sizes = [rows // 50, rows // 5]
    heading(
        "Filters from a CTE, at `work_mem = 1MB`", "query", *[f"{amount(n)} rows" for n in sizes]
    )
    for n in sizes:
        db.create(
            f"tenants_{n}",
            f"SELECT random_key(n) AS k, n % 4 AS tenant FROM generate_series(1, {n}) n",
        )
    for label, sql in {
        "a filter for each of 4 tenants, joined": """
            WITH x AS (SELECT bloom_agg(k) AS f FROM {0} GROUP BY tenant)
            SELECT count(*) FROM {0}, x WHERE f @> k""",
        "one filter, under `NOT EXISTS`": """
            WITH x AS MATERIALIZED (SELECT bloom_agg(k) AS f FROM {0})
            SELECT count(*) FROM {0} WHERE NOT EXISTS (SELECT FROM x WHERE f @> k)""",
    }.items():
        timings = race(db, [Query(sql.format(f"tenants_{n}"), "work_mem = '1MB'") for n in sizes])
        row(label, *[duration(t.seconds) for t in timings])


def loop(declarations: str, times: int, body: str) -> str:
    return f"""DO $$ DECLARE hit boolean; {declarations}
        BEGIN FOR i IN 1..{times} LOOP {body}; END LOOP; END $$"""


def single(db: Session, rows: int) -> None:
    """Calls that come one at a time, on a tiny filter and a large one."""
    names = [big_filter(db, 100), big_filter(db, rows // 20), big_filter(db, rows * 5)]
    in_place = int(db.run("SHOW server_version_num")) >= 180000
    heading(
        "One call at a time, by keys in the stored filter",
        "call",
        "100",
        amount(rows // 20),
        amount(rows * 5),
    )

    def report(label: str, times: list[int], queries: list[Query]) -> None:
        timings = race(db, queries)
        row(label, *[duration(t.seconds / n) for t, n in zip(timings, times)])

    for name in names:
        db.run(
            f"""PREPARE ask_{name}(bigint) AS SELECT bloom_contains(f, $1) FROM {name};
            CREATE UNLOGGED TABLE guarded_{name} (k bigint, seen boolean);
            CREATE FUNCTION mark_{name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                NEW.seen := bloom_contains((SELECT f FROM {name}), NEW.k); RETURN NEW;
            END $$;
            CREATE TRIGGER mark BEFORE INSERT ON guarded_{name}
                FOR EACH ROW EXECUTE FUNCTION mark_{name}()"""
        )
    report(
        "prepared probe, a transaction each",
        [5000] * 3,
        [Query("".join(f"EXECUTE ask_{name}({i});" for i in range(5000))) for name in names],
    )
    report(
        "insert with a trigger that probes",
        [200000] * 3,
        [
            Query(f"INSERT INTO guarded_{name} SELECT generate_series(1, 200000)")
            for name in names
        ],
    )
    variables = [f"v bloom := (SELECT f FROM {name});" for name in names]
    report(
        "probe in a PL/pgSQL loop",
        [2000000] * 3,
        [Query(loop(v, 2000000, "hit := bloom_contains(v, i)")) for v in variables],
    )
    times = [1000000] * 3 if in_place else [20000, 2000, 20]
    report(
        "`v := bloom_add(v, key)` in a loop",
        times,
        [Query(loop(v, n, "v := bloom_add(v, i)")) for v, n in zip(variables, times)],
    )


def batches(db: Session, rows: int) -> None:
    table = key_table(db, "bigint", rows)
    keys = rows // 2
    first = f"(SELECT k FROM {table} LIMIT {keys}) first"
    db.create("key_array", "SELECT '{}'::bigint[] AS keys LIMIT 0")
    db.run(
        f"""ALTER TABLE key_array ALTER keys SET STORAGE external;
        INSERT INTO key_array SELECT array_agg(k) FROM {first}"""
    )
    stored = f"(SELECT f FROM {big_filter(db, rows)})"
    grouped = f"SELECT count(x) FROM (SELECT {{}} AS x FROM {table} GROUP BY k % {{}}) s"
    framed = f"""SELECT count(x) FROM (SELECT {{}} OVER (ROWS 9 PRECEDING) AS x
        FROM {table} LIMIT {rows // 20}) s"""
    aggregate = (f"SELECT bloom_count(bloom_agg(k, 0.01, {rows})) FROM {table}", rows)
    cases = {
        "`bloom_add_all`, beside `bloom_agg`": (
            (
                f"""SELECT bloom_count(bloom_add_all(bloom_empty(0.01, {rows}), keys))
                FROM key_array""",
                keys,
            ),
            aggregate,
        ),
        "`bloom_contains_each`, beside `bloom_agg`": (
            (f"SELECT cardinality(bloom_contains_each({stored}, keys)) FROM key_array", keys),
            aggregate,
        ),
        **{
            f"`bloom_agg` in {amount(2 * groups)} groups, beside `count`": (
                (grouped.format("bloom_agg(k)", groups), rows),
                (grouped.format("count(k)", groups), rows),
            )
            for groups in (500, rows // 40)
        },
        "`bloom_agg` over a window of 10 rows, beside `array_agg`": (
            (framed.format("bloom_agg(k)"), rows // 20),
            (framed.format("array_agg(k)"), rows // 20),
        ),
    }
    heading("Arrays, groups and windows: time a row", "call", "ours", "the other", "ratio")
    for label, pair in cases.items():
        timings = race(db, [Query(sql, SERIAL) for sql, _ in pair])
        ours, other = [t.seconds / n for t, (_, n) in zip(timings, pair)]
        row(label, duration(ours), duration(other), ratio(ours, other))


def rates(db: Session, rows: int) -> None:
    table = key_table(db, "bigint", rows)
    keys = rows * 5
    heading(
        f"False positives at capacity: {amount(keys)} keys, {amount(rows)} probes",
        "fpp",
        "measured",
        "`bloom_fpp`",
        "bits a key",
        "error of `bloom_cardinality`",
    )
    # The estimate never passes the count of adds, so f || f doubles that.
    for fpp in ("0.25", "0.01", "0.001", "0.000001"):
        cells = db.run(
            f"""SELECT to_char((SELECT count(*) FROM {table} WHERE f @> k) / {rows}.0, '9.99EEEE'),
                to_char(bloom_fpp(f), '9.99EEEE'),
                round((bloom_info(f)).bytes * 8.0 / {keys}, 1),
                round(100.0 * bloom_cardinality(f || f) / {keys} - 100, 3) || '%'
            FROM (SELECT bloom_agg(n, {fpp}, {keys}) AS f
                  FROM (SELECT generate_series(1, {keys}::bigint) n) s) built"""
        )
        row(fpp, *[cell.strip() for cell in cells.split("|")])
