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
#include "catalog/pg_enum.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/syscache.h"

#include "key/enum_labels.h"
#include "filter/kind.h"
#include "key/key_hash.h"
#include "key/own_hash_kind.h"

StaticAssertDecl(offsetof(BloomLabel, oid) == 0, "oid_cmp() must fit a label");

static int
compare_sort_order(const void *left, const void *right)
{
	float4 a = ((const BloomLabel *) left)->order;
	float4 b = ((const BloomLabel *) right)->order;

	return (a > b) - (a < b);
}

BloomLabels *
bloom_labels_read(Oid typid)
{
	CatCList *list = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(typid));
	BloomLabels *labels = palloc(sizeof(BloomLabels));
	BloomLabel *rows = palloc(list->n_members * sizeof(BloomLabel));
	StringInfoData kind;

	labels->count = list->n_members;
	for (int i = 0; i < labels->count; i++)
	{
		Form_pg_enum row = (Form_pg_enum) GETSTRUCT(&list->members[i]->tuple);
		const char *name = NameStr(row->enumlabel);

		rows[i] =
			(BloomLabel){row->oid, row->enumsortorder,
						 bloom_hash_string(name, strlen(name), 0), row->enumlabel};
	}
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
		bloom_append_name(&kind, NameStr(rows[i].name));
		appendStringInfo(&kind, ":%u", rows[i].oid);
	}
	appendStringInfoChar(&kind, ']');
	labels->kind = kind.data;

	qsort(rows, labels->count, sizeof(*rows), oid_cmp);
	labels->by_oid = rows;
	return labels;
}
