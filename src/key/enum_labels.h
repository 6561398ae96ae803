/*
 * enum_labels.h
 *	  The labels that an enum type has at one moment.
 */
#ifndef BLOOM_ENUM_LABELS_H
#define BLOOM_ENUM_LABELS_H

typedef struct BloomLabel
{
	Oid oid;
	float4 order;
	uint64 hash; /* as a whole key */
	NameData name;
} BloomLabel;

typedef struct BloomLabels
{
	char *kind;
	int count;
	BloomLabel *by_oid;
} BloomLabels;

extern BloomLabels *bloom_labels_read(Oid typid);

/* NULL if the value was added since.  No branch depends on which label it is. */
static inline const BloomLabel *
bloom_labels_find(const BloomLabels *labels, Oid value)
{
	const BloomLabel *label = labels->by_oid;

	for (int left = labels->count; left > 1; left -= left / 2)
		label += label[left / 2].oid <= value ? left / 2 : 0;
	return labels->count > 0 && label->oid == value ? label : NULL;
}

#endif
