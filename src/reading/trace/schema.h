/* Metadata, parsed, with its programs. Immutable, and shared by counting references. */
#ifndef CTFFS_TRACE_SCHEMA_H
#define CTFFS_TRACE_SCHEMA_H

#include "decode/code.h"
#include "parser/source.h"
#include "trace/file.h"

/* Holds what schemas have in common. It lasts as long as any of them. */
struct schema_pool *schema_pool_create(void);
struct schema_pool *schema_pool_get(struct schema_pool *pool);
void schema_pool_put(struct schema_pool *pool);

/* Files with the same bytes have one, even if they are of different traces. */
struct schema {
	atomic_uint references;
	struct trace_class *class;
	struct trace_code *code;
	struct schema_pool *pool; /* or NULL */
	size_t size; /* of the file */
	uint64_t hash; /* see schema_hash() */
	/* The hash that the file had when first seen, if it has only been added to since. */
	uint64_t lineage;
};

struct schema_request {
	struct metadata_source source;
	struct correction correction; /* for its clocks; that of @earlier too */
	const struct schema *earlier; /* the same file's last schema, or NULL */
	struct schema_pool *pool; /* or NULL; one thread at a time may parse into it */
};

/* Errors do not name the file. */
struct error *schema_parse(const struct schema_request *request, struct schema **ret);

struct schema *schema_get(struct schema *schema);
void schema_put(struct schema *schema);

static inline uint64_t schema_hash(const struct correction *correction, const char *bytes,
				   size_t size)
{
	uint64_t seed = (uint64_t)correction->shift;
	if (correction_drifts(correction))
		seed = hash_bytes(seed, correction->drifts, sizeof(correction->drifts));
	return hash_bytes(seed, bytes, size);
}

/* A hash of what the chunks of one trace must agree in, besides classes; 0 without a uid. */
uint64_t schema_identity(const struct schema *schema);

/* Whether the data that @other describes has the same times and values by @schema. Transitive. */
bool schema_covers(const struct schema *schema, const struct schema *other);

#endif
