/*
 * A hash table of values of one size, which stay put until they are removed. It takes 16 bytes for
 * each key, and 13 to 26 for finding it. Not thread-safe.
 */
#ifndef CTFFS_ENGINE_STATE_TABLE_H
#define CTFFS_ENGINE_STATE_TABLE_H

#include "base/varint.h"
#include "base/vector.h"

/* A tracker gives all three whatever meaning it likes. */
struct state_key {
	uint32_t scope, index;
	uint64_t id;
};

#define STATE_PAGE_BITS 7

/* Set it with state_table_init(). */
struct state_table {
	size_t plain_size; /* of an entry's key and value */
	size_t entry_size; /* with the struct buffer that may follow them */
	size_t count;
	/* Each is 0, or half of a hash above an entry's number plus one. Probed linearly. */
	uint64_t *slots;
	size_t capacity; /* 0 or a power of two */
	VECTOR(char *) pages;
	uint32_t used; /* entries */
	uint32_t first_free; /* an entry plus one, which leads on through key.id */
};

/* With @has_bytes, each value also owns a buffer. */
void state_table_init(struct state_table *table, size_t value_size, bool has_bytes);

/* It is then empty, and can be used again. */
void state_table_deinit(struct state_table *table);

static inline uint32_t state_key_hash(struct state_key key)
{
	const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15), odd = UINT64_C(0xd6e8feb86659fd93);
	return (uint32_t)((key.id * golden + ((uint64_t)key.scope << 32 | key.index) * odd) >> 32);
}

static inline size_t state_table_home(const struct state_table *table, uint32_t hash)
{
	return (size_t)((uint64_t)hash * table->capacity >> 32);
}

static inline struct state_key *state_table_entry(const struct state_table *table, uint64_t slot)
{
	size_t number = (uint32_t)slot - 1;
	return (void *)(table->pages.items[number >> STATE_PAGE_BITS] +
			(number & low_mask(STATE_PAGE_BITS)) * table->entry_size);
}

/* The value of @key, or NULL. */
static ALWAYS_INLINE void *state_table_find(const struct state_table *table, struct state_key key)
{
	if (!table->count)
		return NULL;
	uint32_t hash = state_key_hash(key);
	for (size_t at = state_table_home(table, hash); table->slots[at];
	     at = (at + 1) & (table->capacity - 1)) {
		if (table->slots[at] >> 32 != hash)
			continue;
		struct state_key *entry = state_table_entry(table, table->slots[at]);
		if (likely(memcmp(entry, &key, sizeof(key)) == 0))
			return entry + 1;
	}
	return NULL;
}

/* Of a @key that it does not have. The value is zeroed. */
void *state_table_add(struct state_table *table, struct state_key key);
void state_table_remove(struct state_table *table, void *value);

/* Returns where @value is in @to, which has values of the same kind. */
void *state_table_move(struct state_table *to, struct state_table *from, void *value);
void state_table_move_all(struct state_table *to, struct state_table *from);

static inline struct state_key state_key_of(const void *value)
{
	return ((const struct state_key *)value)[-1];
}

static inline struct buffer *state_table_bytes(const struct state_table *table, const void *value)
{
	return (void *)((char *)value - sizeof(struct state_key) + table->plain_size);
}

/* The value at @at, which is below table->capacity; or NULL. */
static inline void *state_table_at(const struct state_table *table, size_t at)
{
	return table->slots[at] ? state_table_entry(table, table->slots[at]) + 1 : NULL;
}

/* Without what the buffers hold. */
size_t state_table_memory(const struct state_table *table);

/* Appends @value with its key. @before holds the one that was appended last; zero it first. */
void state_table_encode(const struct state_table *table, const void *value, void *before,
			struct buffer *out);

/* Adds all that were appended to the bytes of @in. */
void state_table_decode(struct state_table *table, struct varint_reader in);

#endif
