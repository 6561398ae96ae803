"""Runs queries through psql, times them in turn and prints Markdown tables."""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

END_MARK = "-- done --"

# A query runs this many times, or until it has used up its seconds.
RUNS = 5
SECONDS_EACH = 4.0

# Settings that can make the planner choose a faster plan than its own.
SORTED = "enable_hashagg = off, parallel_tuple_cost = 0"
HASHED = "enable_sort = off, enable_nestloop = off"


class Session:
    """One connection, so that caches are as warm as in a job that is under way."""

    def __init__(self, database: str = "postgres") -> None:
        self.psql = subprocess.Popen(
            ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", database],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "PGOPTIONS": "-c client_min_messages=warning"},
        )

    def run(self, sql: str) -> str:
        assert self.psql.stdin and self.psql.stdout
        self.psql.stdin.write(f"{sql}\n;\n\\echo {END_MARK}\n")
        self.psql.stdin.flush()
        lines: list[str] = []
        for line in self.psql.stdout:
            if line.rstrip() == END_MARK:
                return "".join(lines).strip()
            lines.append(line)
        sys.exit(f"error: this failed: {sql[:2000]}")

    def create(self, table: str, query: str) -> None:
        """Makes a table, unless an earlier section did, and brings it into memory."""
        if not self.run(f"SELECT to_regclass('{table}')"):
            print(f"making {table}", file=sys.stderr)
            self.run(f"CREATE UNLOGGED TABLE {table} AS {query}")
            self.run(f"VACUUM (FREEZE, ANALYZE) {table}; CHECKPOINT")
        self.run(f"SELECT pg_prewarm('{table}')")


@dataclass(frozen=True)
class Query:
    sql: str
    settings: str = ""  # such as "jit = off, enable_sort = off"
    before: str = ""  # untimed, as is after
    after: str = ""
    min_runs: int = 1


@dataclass(frozen=True)
class Timing:
    seconds: float
    result: str


def time_once(db: Session, query: Query) -> Timing:
    settings = [setting for setting in query.settings.split(", ") if setting]
    db.run("".join(f"SET {setting};" for setting in settings) + query.before)
    started = time.perf_counter()
    result = db.run(query.sql)
    seconds = time.perf_counter() - started
    db.run(query.after)
    db.run("".join(f"RESET {setting.split()[0]};" for setting in settings))
    return Timing(seconds, result)


def race(db: Session, queries: Sequence[Query]) -> list[Timing]:
    """The median run of each. They take turns, so that drift falls on all alike."""
    runs: list[list[Timing]] = [[] for _ in queries]
    for _ in range(RUNS):
        for query, so_far in zip(queries, runs):
            spent = sum(timing.seconds for timing in so_far)
            if spent < SECONDS_EACH or len(so_far) < query.min_runs:
                so_far.append(time_once(db, query))
    return [sorted(each, key=lambda t: t.seconds)[(len(each) - 1) // 2] for each in runs]


def forced_plans(db: Session, query: Query, plans: Sequence[str]) -> list[Query]:
    """The query without JIT, in the planner's own plan and each other that can be forced."""
    by_plan: dict[str, Query] = {}
    for plan in ["", *plans]:
        forced = replace(query, settings=f"{query.settings}, jit = off, {plan}")
        explain = Query(f"EXPLAIN (COSTS OFF) {query.sql}", forced.settings)
        by_plan.setdefault(time_once(db, explain).result, forced)
    return list(by_plan.values())


def require_same(timings: Sequence[Timing]) -> None:
    results = {timing.result for timing in timings}
    if len(results) != 1:
        sys.exit(f"error: the results differ: {sorted(results)}")


def peak_megabytes(db: Session, work: Callable[[], object]) -> float:
    """The most private memory that any server process has while the work runs."""
    postmaster = proc_field(db.run("SELECT pg_backend_pid()"), "PPid")
    children = Path(f"/proc/{postmaster}/task/{postmaster}/children")
    worker = threading.Thread(target=work)
    worker.start()
    peak = 0
    while worker.is_alive():
        pids = children.read_text().split()
        peak = max([peak] + [proc_field(pid, "RssAnon") for pid in pids])
        time.sleep(0.005)
    return peak / 1024


def proc_field(pid: str, name: str) -> int:
    try:
        found = re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:  # a worker has just ended
        return 0
    return int(found[1]) if found else 0


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row("---", *["---:"] * (len(columns) - 1))


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}".replace("1e+03", "1000")
    return f"{seconds * 1e9:.0f} ns"


def ratio(a: float, b: float) -> str:
    return f"{a / b:.2f}" if a / b < 3 else f"{a / b:.1f}"


def amount(n: float) -> str:
    return f"{n / 1e6:g}M" if n >= 1e6 else f"{n:,.0f}"
