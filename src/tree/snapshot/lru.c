#include "snapshot/lru.h"

#define MOST_ENTRIES 32

struct lru_entry {
	struct buffer key;
	void *object;
};

static struct lru_entry take_out(struct lru *lru, size_t index)
{
	struct lru_entry *items = lru->entries.items, taken = items[index];
	memmove(&items[index], &items[index + 1], (--lru->entries.count - index) * sizeof(*items));
	return taken;
}

static void evict_oldest(struct lru *lru)
{
	struct lru_entry oldest = take_out(lru, 0);
	buffer_deinit(&oldest.key);
	lru->ops->put(oldest.object);
}

void lru_deinit(struct lru *lru)
{
	while (lru->entries.count)
		evict_oldest(lru);
	free(lru->entries.items);
}

static size_t memory_used(const struct lru *lru)
{
	size_t memory = 0;
	vector_for_each(entry, &lru->entries)
		memory += lru->ops->memory(entry->object);
	return memory;
}

struct error *lru_get(struct lru *lru, const struct buffer *key, const void *arg, void **ret)
{
	struct lru_entry chosen = { 0 };
	for (size_t i = 0; i < lru->entries.count && !chosen.object; i++) {
		const struct buffer *other = &lru->entries.items[i].key;
		if (other->length == key->length &&
		    (!key->length || memcmp(other->data, key->data, key->length) == 0))
			chosen = take_out(lru, i);
	}
	if (!chosen.object) {
		TRY(lru->ops->create(arg, &chosen.object));
		buffer_append(&chosen.key, key->data, key->length);
	}
	while (lru->entries.count >= MOST_ENTRIES || memory_used(lru) > lru->memory_limit)
		evict_oldest(lru);
	vector_push(&lru->entries, chosen);
	lru->ops->get(chosen.object);
	*ret = chosen.object;
	return NULL;
}
