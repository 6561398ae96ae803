# A statement meets an enum label that was added after it first read the labels.

setup
{
	CREATE TYPE state AS ENUM ('open');
	CREATE TABLE tickets (id int, s state);
	INSERT INTO tickets VALUES (1, 'open'), (2, 'open');
	CREATE TABLE kept (f bloom);
	CREATE FUNCTION state_of(ticket int) RETURNS state LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_advisory_xact_lock(ticket);
		RETURN (SELECT s FROM tickets WHERE id = ticket);
	END $$;
}

teardown
{
	DROP TABLE tickets, kept;
	DROP TYPE state CASCADE;
}

session builder
setup { SET plan_cache_mode = force_generic_plan; }
step build { INSERT INTO kept SELECT bloom_agg(state_of(n)) FROM generate_series(1, 2) n; }
step probe { SELECT bool_and(f @> s) FROM kept, tickets; }

session owner
setup { SELECT FROM pg_advisory_lock(2); }
step add_label { ALTER TYPE state ADD VALUE 'shut'; }
step use_label { UPDATE tickets SET s = 'shut' WHERE id = 2; }
step release { SELECT FROM pg_advisory_unlock(2); }
step rename { ALTER TYPE state RENAME VALUE 'shut' TO 'closed'; }

permutation build add_label use_label release probe rename probe
