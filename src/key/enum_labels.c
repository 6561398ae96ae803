/*
 * enum_labels.c
 *	  The labels that an enum type has at one moment.
 *
 * An enum value is hashed by its label, since its OID changes in a dump and
 * restore.  But a label can be renamed.  So the kind lists all labels with their
 * OIDs, and a filter from before a rename is refused instead of missing keys.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/syscache.h"

#include "key/enum_labels.h"
#include "filter/kind.h"
#include "key/own_hash_kind.h"

StaticAssertDecl(offsetof(FormData_pg_enum, oid) == 0, "oid_cmp() must fit a label");

static int
compare_sort_order(const void *left, const void *right)
{
	float4 a = ((const FormData_pg_enum *) left)->enumsortorder;
	float4 b = ((const FormData_pg_enum *) right)->enumsortorder;

	return (a > b) - (a < b);
}

BloomLabels *
bloom_labels_read(Oid typid)
{
	CatCList *list = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(typid));
	BloomLabels *labels = palloc(sizeof(BloomLabels));
	FormData_pg_enum *rows = palloc(list->n_members * sizeof(FormData_pg_enum));
	StringInfoData kind;

	labels->count = list->n_members;
	for (int i = 0; i < labels->count; i++)
		rows[i] = *(Form_pg_enum) GETSTRUCT(&list->members[i]->tuple);
	ReleaseSysCacheList(list);

	qsort(rows, labels->count, sizeof(*rows), compare_sort_order);
	initStringInfo(&kind);
	appendStringInfo(&kind,
					 BLOOM_KIND_ENUM BLOOM_SETTING_SYSTEM UINT64_FORMAT
					 ":%u" BLOOM_SETTING_LABELS,
					 GetSystemIdentifier(), MyDatabaseId);
	for (int i = 0; i < labels->count; i++)
	{
		appendStringInfoString(&kind, i > 0 ? "/" : "");
		bloom_append_name(&kind, NameStr(rows[i].enumlabel));
		appendStringInfo(&kind, ":%u", rows[i].oid);
	}
	appendStringInfoChar(&kind, ']');
	labels->kind = kind.data;

	qsort(rows, labels->count, sizeof(*rows), oid_cmp);
	labels->by_oid = rows;
	return labels;
}

/* NULL if the value was added since. */
const char *
bloom_labels_find(const BloomLabels *labels, Oid value)
{
	const FormData_pg_enum *row =
		bsearch(&value, labels->by_oid, labels->count, sizeof(*row), oid_cmp);

	return row ? NameStr(row->enumlabel) : NULL;
}
