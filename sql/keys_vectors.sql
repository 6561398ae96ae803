-- The hash of each kind is fixed: stored filters depend on it.
CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('sad', 'fine');
CREATE TABLE vectors (key text, kind text, value json, hash text);
\copy vectors FROM 'test/data/hashes.tsv' (FORMAT csv, HEADER, DELIMITER E'\t', QUOTE '`', ENCODING 'UTF8')

-- Whether the key sets just the bits that docs/format.md gives for this hash.
CREATE FUNCTION is_pinned(v vectors) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    salts constant text[] :=
        '{47b6137b,44974d91,8824ad5b,a2b7289d,705495c7,2df1424b,9efc4947,5c6bfb31}';
    high constant int8 := ('x' || left(v.hash, 8))::bit(32)::int8;
    low constant numeric := ('x' || right(v.hash, 8))::bit(32)::int8;
    start int;
    f bloom;
    blocks bytea;
    expected bytea;
BEGIN
    EXECUTE format('SELECT bloom_add(bloom_empty(0.01, 100000), %s)', v.key) INTO f;
    start := 36 + 24 + (get_byte(f::bytea, 8) | 7) + 1;
    blocks := substr(f::bytea, start + 1, length(f::bytea) - start - 8);
    expected := decode(repeat('00', length(blocks)), 'hex');
    FOR word IN 0..7 LOOP
        expected := set_bit(
            expected,
            ((high * (length(blocks) / 32)) >> 32) * 256 + word * 32 +
            ((low * ('x' || salts[word + 1])::bit(32)::int8 % 4294967296)::int8 >> 27), 1);
    END LOOP;
    RETURN blocks = expected AND (bloom_info(f)).key_kind = v.kind;
END $$;

SELECT count(*) AS vectors, count(DISTINCT kind) AS kinds FROM vectors;
SELECT key AS changed FROM vectors v WHERE is_pinned(v) IS NOT TRUE;

DROP FUNCTION is_pinned;
DROP TABLE vectors;
DROP TYPE mood;
DROP EXTENSION citext;
