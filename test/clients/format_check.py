"""Usage: format_check.py CHECK. Holds format_reader.py against the server that psql reaches."""

import itertools
import json
import math
import random
import re
import struct
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

from format_reader import Filter, H, Layer, hash_key

TOP = Path(__file__).resolve().parents[2]


def ask(expressions):
    """The value of each SQL expression, as text."""
    script = "".join(f"SELECT {expression};\n" for expression in expressions)
    return subprocess.run(["psql", "-XqAt", "-v", "ON_ERROR_STOP=1"], input=script, check=True,
                          stdout=subprocess.PIPE, encoding="utf-8").stdout.splitlines()


def agree(cases):
    """Takes pairs of an SQL expression and the filter or text that it must give."""
    assert cases
    for (sql, ours), theirs in zip(cases, ask(sql for sql, _ in cases), strict=True):
        if isinstance(ours, Filter):
            ours = "\\x" + ours.to_bytes().hex()
        assert ours == theirs, f"{sql[:300]}\nreader: {ours[:300]}\nserver: {theirs[:300]}"


def literal(f):
    return f"'\\x{f.to_bytes().hex()}'::bloom"


def table(name):
    lines = (TOP / "test/data" / name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines[1:]]


def built(fpp, capacity, keys, kind="integer"):
    f = Filter(fpp, layers=[Layer.sized(capacity, fpp)] if capacity else [])
    for key in keys:
        f.add(kind, key)
    return f


def holding(kind, key, value):
    """A filter of one key. With five blocks a key, its bits depend on the whole hash."""
    return f"bloom_add(bloom_empty(1e-9, 20), {key})", built(1e-9, 20, [value], kind)


def vectors():
    rows = table("hashes.tsv")
    for key, kind, value, expected in rows:
        assert f"{hash_key(kind, json.loads(value)):016x}" == expected, key
    # An enum's kind has the OIDs of this server.
    agree([holding(kind, key, json.loads(value)) for key, kind, value, _ in rows
           if kind != "enum"])


def fixtures():
    values = {key: json.loads(value) for key, _, value, _ in table("hashes.tsv")}
    for name, kind, query, text in table("format_v1.tsv") + table("format_v2.tsv"):
        f = Filter.from_text(text)
        assert f.to_bytes().hex() == text[2:], name
        # The reader lacks the server's hash of jsonb, and cannot take these keys from JSON.
        if "jsonb[" in kind or ", in a" in name or "from char(n)" in name:
            continue
        if query.startswith("VALUES"):
            keys = [values[key] for key in query[len("VALUES (") : -1].split("),  (")]
        else:
            keys = json.loads(*ask([f"to_json(ARRAY({query}))"]))
        assert all(key in f for key in keys), name


def random_keys():
    def number():
        digits = "".join(random.choices("0001579", k=random.randint(1, 30)))
        return f"{random.choice('+-')}{digits}e{random.randint(-400, 400)}"

    cases = []
    for _ in range(500):
        n = number()
        i = random.getrandbits(64) - 2**63
        x = struct.unpack("<d", random.randbytes(8))[0]
        s = "".join(random.choices("ab é€𝄞", k=random.randint(0, 70)))
        span = [random.randint(-(2**31), 2**31 - 1) for _ in range(3)]
        low = random.randint(-9, 9)
        document = f'{{"{s}!": [{Decimal(n)}, true, []], "": {{"k": null, "n": {i}}}}}'
        cases += [
            holding("numeric", f"numeric '{n}'", n),
            holding("float", f"float8 '{x!r}'", x),
            holding("bpchar", f"'{s}'::char(80)", s),
            holding("jsonb", f"jsonb '{document}'", document),
            holding("interval", "interval '{:+} mons {:+} days {:+} us'".format(*span), span),
            holding("row(integer,array(text),row(numeric,date))",
                    f"(int8 '{i}', '[{low}:{low + 1}]={{\"{s}\",NULL}}'::text[], "
                    f"(numeric '{n}', NULL::date))",
                    [i, [[[low, 2]], [s, None]], [n, None]]),
        ]
    agree(cases)


def probes():
    """False positives and statistics agree too."""
    keys = [*range(-500, 3000), 2**31, 2**32 - 1, 2**32, -(2**31) - 1]
    for name, kind, _, text in table("format_v1.tsv"):
        if kind in ("", "integer", "int32"):
            f = Filter.from_text(text)
            found = ",".join("t" if key in f else "f" for key in keys)
            agree([(f"bloom_contains_each('{text}', ARRAY{keys})", "{" + found + "}"),
                   (f"bloom_cardinality('{text}')", str(f.cardinality))])
            assert math.isclose(f.rate, float(*ask([f"bloom_fpp('{text}')"])), abs_tol=1e-15), name


def sizing():
    rates = [0.25, 0.1, 0.01, 0.001, 0.00099, 1e-4, 1e-5, 1e-6, 1e-8, 1e-9]
    agree([(f"bloom_empty({fpp}, {capacity})", built(fpp, capacity, []))
           for fpp in rates for capacity in [1, 2, 30, 1000, 54321]])


def growth():
    cases = []
    for fpp, capacity in [(0.01, None), (0.25, 3), (0.001, 100), (1e-6, 40)]:
        keys = [random.choice([None, *[random.randrange(9000)] * 50]) for _ in range(2200)]
        sql = f"bloom_empty({fpp}, {capacity or 'NULL'})"
        f = built(fpp, capacity, keys)
        assert len(f.layers) >= 3
        array = json.dumps(keys)
        cases.append((f"""f FROM (WITH RECURSIVE r (i, f) AS (SELECT 0, {sql} UNION ALL
                          SELECT i + 1, bloom_add(f, ('{{{array[1:-1]}}}'::int[])[i + 1])
                          FROM r WHERE i < {len(keys)}) TABLE r) r WHERE i = {len(keys)}""", f))
    agree(cases)


def unions():
    filters = [built(0.01, None, []), built(0.02, 50, []), built(0.03, None, [None]),
               built(0.01, 200, range(60)), built(0.01, 200, range(60, 130)),
               built(0.01, 200, range(200, 400)), built(0.0101, 201, range(9)),
               built(1e-6, 30, range(30)), built(0.01, 10, range(100)),
               built(0.01, 10, range(100, 200))]
    filters.append(filters[5] | built(0.01, 200, range(400, 600)))
    agree([(f"{literal(a)} || {literal(b)}", a | b)
           for a, b in itertools.product(filters, repeat=2)])


def validation():
    """The reader and the server refuse the same damage, with the checksum made right."""
    def accepted(data):
        try:
            return "t" if Filter.from_bytes(data) else "f"
        except ValueError:
            return "f"

    inputs = []
    for f in [built(0.01, None, []), built(0.01, None, [None]), built(1e-4, 3, [1, 2]),
              built(0.01, 1, [1]) | built(0.1, 40, [2]), Filter(0.01, "text", flags=2)]:
        good = f.to_bytes()[:-8]
        inputs += [good[:n] for n in range(len(good))] + [good + bytes(32)]
        inputs += [good[:i] + bytes([byte]) + good[i + 1 :] for i, old in enumerate(good)
                   for byte in {0, 1, 2, 17, 33, 255, old ^ 1, old ^ 128}]
    for _ in range(500):
        kind = "".join(random.choices("a((),?) \x7f", k=random.randint(1, 4)))
        inputs.append(Filter(0.01, kind).to_bytes()[:-8])
    inputs = [data + struct.pack("<Q", H(data, 0)) for data in inputs] + [good + bytes(8)]
    assert {accepted(data) for data in inputs} == {"t", "f"}
    agree([(f"accepted('\\x{data.hex()}')", accepted(data)) for data in inputs])


def old_collation():
    """Release 1.0 did not record a collation's definition. Its filters still work."""
    key = "('Ann' COLLATE nocase)"
    f = Filter.from_text(*ask([f"bloom_agg({key})"]))
    new_kind, f.kind = f.kind, f.kind.replace(";icu=und-u-ks-level2", "")
    assert f.kind != new_kind
    agree([(f"{literal(f)} @> {key.upper()}", "t"),
           (f"(bloom_info(bloom_add({literal(f)}, {key}))).key_kind", new_kind),
           (f"(bloom_info({literal(f)} || bloom_agg({key}))).key_kind", new_kind)])


def page():
    """The examples in docs/format.md are what the server gives."""
    text = (TOP / "docs/format.md").read_text(encoding="utf-8")
    sql, dump = re.search(r"```sql\nSELECT (.*?);\n```\n\n```\n(.*?)```", text, re.S).groups()
    digits = "".join(line.split("  ")[0] for line in dump.splitlines()).replace(" ", "")
    agree([(sql, "\\x" + digits)])

    pinned = {(key, h) for key, _, _, h in table("hashes.tsv")}
    quoted = set(re.findall(r"^\| `(.*)` \| `([0-9a-f]{16})` \|$", text, re.M))
    assert quoted and quoted <= pinned


if __name__ == "__main__":
    random.seed(1)
    globals()[sys.argv[1]]()
