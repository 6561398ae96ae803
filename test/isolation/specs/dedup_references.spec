# A cleanup beside a transaction that adds a reference.  Customer 2 is surplus.

setup
{
  CREATE TABLE customers (id int PRIMARY KEY, email text);
  INSERT INTO customers VALUES (1, 'a'), (2, 'a');
  CREATE TABLE orders (customer int REFERENCES customers ON DELETE CASCADE);

  -- Holds a cleanup between its check and its first deletion.
  CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$;
  CREATE TRIGGER pause BEFORE DELETE ON customers EXECUTE FUNCTION pause();
}

teardown
{
  DROP TABLE orders, customers;
  DROP FUNCTION pause;
}

session a
setup			{ BEGIN; }
step a_order_1	{ INSERT INTO orders VALUES (1); }
step a_order_2	{ INSERT INTO orders VALUES (2); }
step a_commit	{ COMMIT; }
step a_abort	{ ROLLBACK; }

session b
step b_dedup	{ SELECT bloom_delete_duplicates('customers', ARRAY['email']); }

session c
step c_pause	{ SELECT FROM pg_advisory_lock(1); }
step c_resume	{ SELECT FROM pg_advisory_unlock(1); }
step rows		{ SELECT ARRAY(SELECT id FROM customers) AS customers, ARRAY(TABLE orders) AS orders; }

# It waits for a reference to a surplus row, but not for one to a row that stays.
permutation a_order_2 b_dedup a_commit rows
permutation a_order_2 b_dedup a_abort rows
permutation a_order_1 b_dedup a_commit rows

# A reference that comes after the check fails.  It is not accepted and then deleted.
permutation c_pause b_dedup a_order_2(b_dedup) c_resume a_commit rows
