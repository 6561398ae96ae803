/*
 * jsonb_hash.c
 *	  The hash of a jsonb value, as docs/format.md specifies it.
 *
 * The server's own hash ignores the sign of a number, and much of the nesting.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "key/jsonb_hash.h"
#include "key/key_hash.h"

/* Each value's hash starts from its tag.  The numbers are part of the format. */
enum
{
	TAG_NULL,
	TAG_FALSE,
	TAG_TRUE,
	TAG_NUMBER,
	TAG_STRING,
	TAG_ARRAY,
	TAG_OBJECT,
};

static uint64 hash_container(JsonbContainer *container, uint64 seed);

static uint64
hash_item(const JsonbValue *item, uint64 seed)
{
	CHECK_FOR_INTERRUPTS();
	switch (item->type)
	{
		case jbvNull:
			return bloom_hash_word(TAG_NULL, seed);
		case jbvBool:
			return bloom_hash_word(item->val.boolean ? TAG_TRUE : TAG_FALSE, seed);
		case jbvNumeric:
			return bloom_hash_numeric(NumericGetDatum(item->val.numeric),
									  bloom_hash_word(TAG_NUMBER, seed));
		case jbvString:
			return bloom_hash_string(item->val.string.val, item->val.string.len,
									 bloom_hash_word(TAG_STRING, seed));
		case jbvBinary:
			return hash_container(item->val.binary.data, seed);
		default:
			elog(ERROR, "unexpected jsonb value type %d", item->type);
	}
}

/*
 * An object's members are summed, because the order that they are stored in
 * depends on the database's encoding.
 */
static uint64
hash_container(JsonbContainer *container, uint64 seed)
{
	bool is_object = JsonContainerIsObject(container);
	bool is_scalar = JsonContainerIsScalar(container);
	uint64 size = JsonContainerSize(container);
	JsonbIterator *iterator = JsonbIteratorInit(container);
	JsonbIteratorToken token;
	JsonbValue item;
	uint64 key = 0;
	uint64 members = 0;
	uint64 hash =
		is_scalar
			? seed
			: bloom_hash_word(size << 8 | (is_object ? TAG_OBJECT : TAG_ARRAY), seed);

	check_stack_depth();
	while ((token = JsonbIteratorNext(&iterator, &item, true)) != WJB_DONE)
	{
		if (token == WJB_ELEM)
			hash = hash_item(&item, hash);
		else if (token == WJB_KEY)
			key = hash_item(&item, 0);
		else if (token == WJB_VALUE)
			members += hash_item(&item, key);
	}
	return is_object ? bloom_hash_word(members, hash) : hash;
}

uint64
bloom_hash_jsonb(Jsonb *value, uint64 seed)
{
	return hash_container(&value->root, seed);
}
