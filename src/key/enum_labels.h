/*
 * enum_labels.h
 *	  The labels that an enum type has at one moment.
 */
#ifndef BLOOM_ENUM_LABELS_H
#define BLOOM_ENUM_LABELS_H

#include "catalog/pg_enum.h"

typedef struct BloomLabels
{
	char *kind;
	int count;
	FormData_pg_enum *by_oid;
} BloomLabels;

extern BloomLabels *bloom_labels_read(Oid typid);
extern const char *bloom_labels_find(const BloomLabels *labels, Oid value);

#endif
