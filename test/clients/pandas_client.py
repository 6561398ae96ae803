"""Loads a DataFrame through SQLAlchemy.  drivers.pl has the expected output."""

import sys

import pandas
from sqlalchemy import create_engine, text

engine = create_engine("postgresql+psycopg2://")


def read(query, **values):
    with engine.connect() as connection:
        return pandas.read_sql(text(query), connection, params=values)


def stored():
    return len(read("SELECT * FROM people"))


with engine.begin() as connection:
    connection.execute(text("CREATE TABLE people (email text, born date, visits integer)"))
    connection.execute(text("INSERT INTO people VALUES ('ann@example.com')"))

# As from a CSV file: dates are text, and an empty cell makes a column of floats.
frame = pandas.DataFrame({
    "Email": ["ann@example.com", "bob@example.com", "bob@example.com", "cy@example.com"],
    "born": ["1990-01-02", "1985-05-06", None, None],
    "visits": [1, None, 2, 3],
})
frame.to_sql("incoming", engine, index=False)
counted = pandas.read_sql("SELECT bloom_insert_new('people', 'incoming', '{email}') AS n", engine)
print(f"read_sql: {counted.n[0]} reported, {stored()} stored")

page = {"engine": engine, "frame": frame, "text": text}
exec(sys.argv[1], page)
print(f"page: {page['added']} reported, {stored()} stored")

frame[:1].rename(columns=str.lower).to_sql("people", engine, index=False, if_exists="append")
repeated = read("SELECT (duplicate).email FROM bloom_duplicates(NULL::people, '{email}')")
print("duplicates:", list(repeated.email))

seen = read("SELECT bloom_agg(email) AS f FROM people").f[0]
found = read(
    "SELECT bloom_contains_each(CAST(:f AS bloom), CAST(:keys AS text[])) AS found",
    f=seen, keys=["cy@example.com", "di@example.com"])
print("filter:", found.found[0])
