// Prints "name: value" for each check.  drivers.pl has the expected values.
'use strict';

const { Client } = require('pg');

const client = new Client();
const statements = new Map();

function report(name, value) {
  console.log(`${name}: ${value}`);
}

// The driver sends a Buffer in binary.  Its binary results are unusable: see docs/clients.md.
async function exchange(binary, prepare) {
  const mode = (binary ? 'binary' : 'text') + (prepare ? ' prepared' : '');
  const form = binary ? '::bytea' : '';

  async function run(text, ...values) {
    if (!statements.has(text)) statements.set(text, `statement${statements.size}`);
    const name = prepare ? statements.get(text) : undefined;
    return (await client.query({ name, text, values, rowMode: 'array' })).rows[0][0];
  }
  const sqlstate = (...query) => run(...query).then(String, (error) => error.code);

  const f = await run(`SELECT bloom_add_all(bloom_empty($1, $2), $3::bigint[])${form}`,
    0.001, 50000, Array.from({ length: 1000 }, (_, i) => i + 1));
  report(`${mode} form`, Buffer.isBuffer(f) ? 'bytes' : typeof f === 'string' && 'str');
  report(`${mode} store`, await run(
    "INSERT INTO filters VALUES ($1, $2) RETURNING f = (SELECT f FROM filters WHERE name = 'seen')",
    `node ${mode}`, f));
  const fetched = await run(`SELECT f${form} FROM filters WHERE name = $1`, `node ${mode}`);
  report(`${mode} fetch`, Buffer.from(fetched).equals(Buffer.from(f)));

  // One statement meets several filters, and runs often enough for a generic plan.
  const other = await run(`SELECT bloom_add(NULL, $1::integer)${form}`, -1);
  let answers = '';
  for (const each of Array(4).fill([f, other]).flat()) {
    for (const key of [1, -1]) {
      answers += Number(await run('SELECT bloom_contains($1::bloom, $2::bigint)', each, key));
    }
  }
  report(`${mode} probe`, answers);

  const missed = [];
  for (const [sql, cast, key] of [
    ['9007199254740993', '::bigint', 9007199254740993n], ['1.5::real', '::float8', 1.5],
    ['chr(233)', '', '\xe9'], ["'\\x00ff'::bytea", '::bytea', Buffer.from([0, 255])],
    ["md5('')::uuid", '::uuid', 'd41d8cd9-8f00-b204-e980-0998ecf8427e'], ['NULL', '', null],
  ]) {
    if (!await run(`SELECT bloom_add(NULL, ${sql}) @> $1${cast}`, key)) missed.push(sql);
  }
  report(`${mode} missed keys`, missed);
  report(`${mode} row key`, await run("SELECT bloom_add(NULL, (1, 'a')) @> ($1::bigint, $2::text)", 1, 'a'));
  report(`${mode} no rows`, await run(
    'SELECT (bloom_info(bloom_agg(name, $1, $2))).capacity FROM filters WHERE false', 0.001, 500));
  report(`${mode} untyped key`, await sqlstate('SELECT $1::bloom @> $2', f, 1));
  report(`${mode} cut filter`, (await sqlstate('SELECT $1::bloom @> 1', f.slice(0, -2))).slice(0, 2));
}

async function main() {
  await client.connect();
  for (const binary of [false, true]) {
    for (const prepare of [false, true]) await exchange(binary, prepare);
  }
  const page = new main.constructor('client', `${process.argv[2]} return found;`);
  report('page', `[${(await page(client)).join(', ')}]`);
}

main().finally(() => client.end());
