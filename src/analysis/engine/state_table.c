#include "engine/state_table.h"

#include <assert.h>

#include "base/delta.h"

#define LEAST_CAPACITY 64

void state_table_init(struct state_table *table, size_t value_size, bool has_bytes)
{
	size_t plain_size = sizeof(struct state_key) + align_up(value_size, sizeof(uint64_t));
	assert(plain_size <= DELTA_MOST_SIZE);
	*table = (struct state_table){ plain_size, plain_size + has_bytes * sizeof(struct buffer) };
}

static bool has_bytes(const struct state_table *table)
{
	return table->entry_size > table->plain_size;
}

/* The buffers of its values are gone, or another table's. */
static void free_memory(struct state_table *table)
{
	vector_for_each(page, &table->pages)
		free(*page);
	free(table->pages.items);
	free(table->slots);
	*table = (struct state_table){ table->plain_size, table->entry_size };
}

void state_table_deinit(struct state_table *table)
{
	for (size_t at = 0; has_bytes(table) && at < table->capacity; at++) {
		if (table->slots[at])
			buffer_deinit(state_table_bytes(table, state_table_at(table, at)));
	}
	free_memory(table);
}

static ALWAYS_INLINE void put_slot(struct state_table *table, uint64_t slot)
{
	size_t at = state_table_home(table, (uint32_t)(slot >> 32));
	while (table->slots[at])
		at = (at + 1) & (table->capacity - 1);
	table->slots[at] = slot;
}

/* A small one is kept sparse, since a second probe mostly costs a mispredicted branch. */
static bool has_room(size_t capacity, size_t count)
{
	return count * 8 <= capacity * (capacity < (size_t)1 << 16 ? 2 : 5);
}

static NOINLINE void reserve(struct state_table *table, size_t count)
{
	size_t old_capacity = table->capacity;
	AUTO_POINTER(uint64_t) old = table->slots;
	for (table->capacity = MAX(2 * old_capacity, LEAST_CAPACITY);
	     !has_room(table->capacity, count);)
		table->capacity *= 2;
	table->slots = xcalloc(table->capacity, sizeof(*table->slots));
	for (size_t at = 0; at < old_capacity; at++) {
		if (old[at])
			put_slot(table, old[at]);
	}
}

/* Only its key is set. */
static ALWAYS_INLINE struct state_key *add_entry(struct state_table *table, struct state_key key)
{
	if (unlikely(!has_room(table->capacity, ++table->count)))
		reserve(table, table->count);
	uint32_t number = table->first_free;
	if (!number) {
		if (unlikely(table->used == table->pages.count << STATE_PAGE_BITS))
			vector_push(&table->pages, xmalloc(table->entry_size << STATE_PAGE_BITS));
		number = ++table->used;
	}
	struct state_key *entry = state_table_entry(table, number);
	if (table->first_free)
		table->first_free = (uint32_t)entry->id;
	*entry = key;
	put_slot(table, (uint64_t)state_key_hash(key) << 32 | number);
	return entry;
}

void *state_table_add(struct state_table *table, struct state_key key)
{
	return memset(add_entry(table, key) + 1, 0, table->entry_size - sizeof(key));
}

/* Later slots move up, so that none is cut off from its home. */
static void remove_entry(struct state_table *table, struct state_key *entry)
{
	uint32_t hash = state_key_hash(*entry);
	size_t mask = table->capacity - 1, hole = state_table_home(table, hash);
	while (table->slots[hole] >> 32 != hash ||
	       state_table_entry(table, table->slots[hole]) != entry)
		hole = (hole + 1) & mask;
	entry->id = table->first_free;
	table->first_free = (uint32_t)table->slots[hole];
	table->count--;
	for (size_t at = (hole + 1) & mask; table->slots[at]; at = (at + 1) & mask) {
		size_t home = state_table_home(table, (uint32_t)(table->slots[at] >> 32));
		if (((at - home) & mask) >= ((at - hole) & mask)) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	}
	table->slots[hole] = 0;
}

void state_table_remove(struct state_table *table, void *value)
{
	if (has_bytes(table))
		buffer_deinit(state_table_bytes(table, value));
	remove_entry(table, (struct state_key *)value - 1);
}

static void *copy_entry(struct state_table *to, const void *value)
{
	return memcpy(add_entry(to, state_key_of(value)) + 1, value,
		      to->entry_size - sizeof(struct state_key));
}

void *state_table_move(struct state_table *to, struct state_table *from, void *value)
{
	void *moved = copy_entry(to, value);
	remove_entry(from, (struct state_key *)value - 1);
	return moved;
}

/* @from keeps its memory for the next values. */
void state_table_move_all(struct state_table *to, struct state_table *from)
{
	if (!from->count)
		return;
	/* Added in the order of a larger table's slots, they would all crowd into a few. */
	if (!has_room(to->capacity, to->count + from->count))
		reserve(to, to->count + from->count);
	for (size_t at = 0; at < from->capacity; at++) {
		if (from->slots[at])
			copy_entry(to, state_table_at(from, at));
	}
	memset(from->slots, 0, from->capacity * sizeof(*from->slots));
	from->count = from->used = from->first_free = 0;
}

size_t state_table_memory(const struct state_table *table)
{
	return table->capacity * sizeof(*table->slots) +
	       (table->pages.count * table->entry_size << STATE_PAGE_BITS);
}

void state_table_encode(const struct state_table *table, const void *value, void *before,
			struct buffer *out)
{
	const struct state_key *entry = (const struct state_key *)value - 1;
	delta_put(out, before, entry, table->plain_size);
	memcpy(before, entry, table->plain_size);
	if (has_bytes(table)) {
		const struct buffer *bytes = state_table_bytes(table, value);
		varint_put_bytes(out, bytes->data, bytes->length);
	}
}

void state_table_decode(struct state_table *table, struct varint_reader in)
{
	/* An entry takes a dozen bytes or more, mostly. See also state_table_move_all(). */
	size_t expected = table->count + (size_t)(in.end - in.at) / 24;
	if (!has_room(table->capacity, expected))
		reserve(table, expected);
	struct state_key entry[DELTA_MOST_SIZE / sizeof(struct state_key)] = { 0 };
	while (varint_more(&in)) {
		delta_get(&in, entry, table->plain_size);
		void *value = memcpy(add_entry(table, *entry) + 1, entry + 1,
				     table->plain_size - sizeof(*entry));
		if (!has_bytes(table))
			continue;
		struct varint_reader bytes = varint_get_bytes(&in);
		struct buffer *own = state_table_bytes(table, value);
		*own = (struct buffer){ 0 };
		buffer_append(own, bytes.at, (size_t)(bytes.end - bytes.at));
	}
}
