/*
 * layer_writer.c
 *	  Setting the bits of a layer whose size is known, in one process or several.
 *
 * A shared layer is divided into stripes, each with a lock.  A process sorts its
 * hashes by stripe, and takes a lock only when it has many for that stripe.  That
 * costs far less than setting each block with atomic instructions.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "storage/lwlock.h"

#include "build/hash_partitions.h"
#include "build/layer_writer.h"
#include "core/kernel.h"
#include "filter/alloc.h"

#define STRIPE_BITS 6
#define STRIPES (1 << STRIPE_BITS)

/*
 * With the first number of hashes for a stripe, a process writes them if the lock is
 * free.  With the second its buffer is full, and it waits for the lock.
 */
#define STRIPE_TRY_HASHES 256
#define STRIPE_MAX_HASHES 320

typedef struct Stripe
{
	LWLock lock;
	bool cleared; /* zeroed by its first writer, so that all share that work */
} Stripe;

struct BloomSharedLayer
{
	BloomLayer layer;
	int stripe_shift; /* from a block's index to its stripe */
	Stripe stripes[STRIPES];
	char blocks[FLEXIBLE_ARRAY_MEMBER]; /* from the first multiple of a block's size */
};

struct BloomStripeBuffer
{
	uint64 count;
	uint64 hashes[STRIPE_MAX_HASHES];
};

/* An empty layer of this process alone. */
BloomLayerWriter *
bloom_writer_create(BloomLayer layer, MemoryContext context)
{
	BloomLayerWriter *writer =
		MemoryContextAllocZero(context, sizeof(BloomLayerWriter));
	size_t bytes = bloom_layer_bytes(&layer);

	writer->layer = layer;
	writer->blocks = bloom_fill(bloom_alloc_aligned(context, bytes, 0), NULL, bytes);
	if (bytes > BLOOM_CACHED_BYTES)
		writer->pending =
			MemoryContextAlloc(context, BLOOM_PENDING_HASHES * sizeof(uint64));
	return writer;
}

size_t
bloom_shared_layer_size(BloomLayer layer)
{
	return offsetof(BloomSharedLayer, blocks) + sizeof(BloomBlock) +
		   bloom_layer_bytes(&layer);
}

void
bloom_shared_layer_init(BloomSharedLayer *shared, BloomLayer layer)
{
	shared->layer = layer;
	shared->stripe_shift = Max((int) pg_ceil_log2_32(layer.nblocks) - STRIPE_BITS, 0);
	for (int i = 0; i < STRIPES; i++)
	{
		LWLockInitialize(&shared->stripes[i].lock, LWTRANCHE_PARALLEL_QUERY_DSA);
		shared->stripes[i].cleared = false;
	}
}

BloomBlock *
bloom_shared_layer_blocks(BloomSharedLayer *shared)
{
	return (BloomBlock *) TYPEALIGN(sizeof(BloomBlock), shared->blocks);
}

/* The blocks are complete once every writer has been flushed. */
BloomLayerWriter *
bloom_writer_attach(BloomSharedLayer *shared, MemoryContext context)
{
	BloomLayerWriter *writer =
		MemoryContextAllocZero(context, sizeof(BloomLayerWriter));

	writer->layer = shared->layer;
	writer->blocks = bloom_shared_layer_blocks(shared);
	writer->shared = shared;
	writer->stripes = MemoryContextAlloc(context, STRIPES * sizeof(BloomStripeBuffer));
	for (int i = 0; i < STRIPES; i++)
		writer->stripes[i].count = 0;
	return writer;
}

static void
clear_if_new(BloomLayerWriter *writer, int n)
{
	Stripe *stripe = &writer->shared->stripes[n];

	Assert(LWLockHeldByMe(&stripe->lock));
	if (!stripe->cleared)
	{
		size_t start =
			Min((size_t) n << writer->shared->stripe_shift, writer->layer.nblocks);
		size_t end = Min((size_t) (n + 1) << writer->shared->stripe_shift,
						 writer->layer.nblocks);

		memset(&writer->blocks[start], 0, (end - start) * sizeof(BloomBlock));
		stripe->cleared = true;
	}
}

/* Empties the buffer of a stripe whose lock is held, and releases that. */
static void
write_stripe(BloomLayerWriter *writer, int n)
{
	BloomStripeBuffer *buffer = &writer->stripes[n];
	BloomLayer one_block_a_key = {.nblocks = writer->layer.nblocks,
								  .blocks_per_key = 1};

	clear_if_new(writer, n);
	bloom_kernel->insert(&one_block_a_key, writer->blocks, buffer->hashes,
						 buffer->count);
	buffer->count = 0;
	LWLockRelease(&writer->shared->stripes[n].lock);
}

static inline int
stripe_of(uint64 hash, uint32 nblocks, int shift)
{
	return (int) (bloom_block_index(hash, nblocks) >> shift);
}

static pg_noinline void
try_stripe(BloomLayerWriter *writer, int n)
{
	LWLock *lock = &writer->shared->stripes[n].lock;

	if (writer->stripes[n].count == STRIPE_MAX_HASHES)
		LWLockAcquire(lock, LW_EXCLUSIVE);
	else if (!LWLockConditionalAcquire(lock, LW_EXCLUSIVE))
		return;
	write_stripe(writer, n);
}

static void
add_to_stripes(BloomLayerWriter *writer, const uint64 *hashes, size_t n)
{
	BloomStripeBuffer *stripes = writer->stripes;
	uint32 nblocks = writer->layer.nblocks;
	int shift = writer->shared->stripe_shift;

	for (int nth = 0; nth < writer->layer.blocks_per_key; nth++)
	{
		for (size_t i = 0; i < n; i++)
		{
			uint64 hash = bloom_nth_hash(hashes[i], nth);
			int stripe = stripe_of(hash, nblocks, shift);
			BloomStripeBuffer *buffer = &stripes[stripe];

			Assert(stripe < STRIPES);
			buffer->hashes[buffer->count++] = hash;
			if (unlikely(buffer->count >= STRIPE_TRY_HASHES))
				try_stripe(writer, stripe);
		}
	}
}

/* Also a BloomHashReader. */
void
bloom_writer_add_many(void *writer, const uint64 *hashes, size_t n)
{
	BloomLayerWriter *to = writer;

	if (to->shared)
		add_to_stripes(to, hashes, n);
	else
		bloom_kernel->insert(&to->layer, to->blocks, hashes, n);
}

/*
 * A BloomHashReader for a shared layer and the hashes of one partition.  These mostly
 * fall into one stripe, and then need no sorting.
 */
void
bloom_writer_add_neighbors(void *writer, const uint64 *hashes, size_t n)
{
	BloomLayerWriter *to = writer;
	uint64 low_bits = PG_UINT64_MAX >> BLOOM_PARTITION_BITS;
	int stripe =
		stripe_of(hashes[0] & ~low_bits, to->layer.nblocks, to->shared->stripe_shift);

	if (to->layer.blocks_per_key > 1 ||
		stripe != stripe_of(hashes[0] | low_bits, to->layer.nblocks,
							to->shared->stripe_shift))
	{
		add_to_stripes(to, hashes, n);
		return;
	}
	LWLockAcquire(&to->shared->stripes[stripe].lock, LW_EXCLUSIVE);
	clear_if_new(to, stripe);
	bloom_kernel->insert(&to->layer, to->blocks, hashes, n);
	LWLockRelease(&to->shared->stripes[stripe].lock);
}

/* Not inline, since taking the hash's address would slow the caller's other paths. */
void
bloom_writer_add_now(BloomLayerWriter *writer, uint64 hash)
{
	bloom_writer_add_many(writer, &hash, 1);
}

/* Sets the bits of all hashes that were added. */
void
bloom_writer_flush(BloomLayerWriter *writer)
{
	if (writer->pending)
		bloom_kernel->insert(&writer->layer, writer->blocks, writer->pending,
							 writer->npending);
	writer->npending = 0;

	for (int n = 0; writer->shared && n < STRIPES; n++)
	{
		LWLockAcquire(&writer->shared->stripes[n].lock, LW_EXCLUSIVE);
		write_stripe(writer, n);
	}
}
