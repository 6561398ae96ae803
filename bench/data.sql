-- Generators for the demo and the benchmark. They give the same rows on every run.

CREATE FUNCTION random_key(n bigint) RETURNS bigint
	LANGUAGE sql IMMUTABLE PARALLEL SAFE
	RETURN hashint8extended(n, 0);

CREATE FUNCTION random_uuid(n bigint) RETURNS uuid
	LANGUAGE sql IMMUTABLE PARALLEL SAFE
	RETURN encode(int8send(random_key(n)) || int8send(hashint8extended(n, 1)), 'hex')::uuid;

-- Row n of a table has its own number, but every hundredth has another row's.
CREATE FUNCTION with_repeats(n bigint, total bigint) RETURNS bigint
	LANGUAGE sql IMMUTABLE PARALLEL SAFE
	RETURN CASE WHEN n % 100 = 0 THEN (n * 7919 % total) | 1 ELSE n END;

CREATE FUNCTION syllable(bits bigint) RETURNS text
	LANGUAGE sql IMMUTABLE PARALLEL SAFE
	RETURN ('{an,bel,cor,da,el,fen,gar,hol,in,jo,kas,lin,mar,nor,ol,per,qui,ros,sen,
			  tor,ul,van,wil,xa,yor,zan,ber,ton,ley,son,ski,ez}'::name[])[1 + (bits & 31)];

CREATE FUNCTION person_name(id bigint) RETURNS text
	LANGUAGE sql IMMUTABLE PARALLEL SAFE
	RETURN syllable(id) || syllable(id >> 5) || ' '
		|| syllable(id >> 10) || syllable(id >> 15) || syllable(id >> 20);

CREATE FUNCTION birth_date(id bigint) RETURNS date
	LANGUAGE sql IMMUTABLE PARALLEL SAFE
	RETURN date '1930-01-01' + ((id >> 25) & 32767)::integer;

-- OFFSET 0 keeps the id from being computed again for each use.
CREATE FUNCTION people(total bigint) RETURNS TABLE (id bigint, name text, born date)
	LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
	SELECT id, person_name(id), birth_date(id)
	FROM (SELECT random_key(with_repeats(n, total)) AS id
		  FROM (SELECT generate_series(1, total) AS n) numbers OFFSET 0) ids;
END;

-- Row n of a batch, for a target that holds the numbers from 1 to total.
CREATE FUNCTION batch_number(n bigint, total bigint, percent_old integer) RETURNS bigint
	LANGUAGE sql IMMUTABLE PARALLEL SAFE
	RETURN CASE WHEN n % 100 < percent_old THEN 1 + n * 7919 % total ELSE total + n END;

CREATE FUNCTION batch_keys(size bigint, total bigint, percent_old integer)
	RETURNS TABLE (k bigint)
	LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
	SELECT random_key(batch_number(n, total, percent_old)) FROM generate_series(1, size) n;
END;

CREATE TYPE event AS (k uuid, id bigint, kind integer, at timestamptz, note text);

CREATE FUNCTION event(key bigint, n bigint) RETURNS event
	LANGUAGE sql IMMUTABLE PARALLEL SAFE
	RETURN (md5(key::text)::uuid, n, n % 1000, to_timestamp(1e9::float8 + n),
			'note ' || (n % 99991)::text)::event;
