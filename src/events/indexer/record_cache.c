#include "indexer/record_cache.h"

/* With 100 bytes a record and one a chapter, the sizes of one file of a trace of 300 GB. */
#define GENERATION_BYTES (8 * MIB)

/* What the map spends on each. */
#define ENTRY_BYTES 64

struct cached_record {
	size_t size;
	char data[];
};

static void generation_deinit(struct record_generation *generation)
{
	map_deinit(&generation->records);
	arena_deinit(&generation->arena);
}

void record_cache_deinit(struct record_cache *cache)
{
	generation_deinit(&cache->recent);
	generation_deinit(&cache->older);
}

bool record_cache_get(struct record_cache *cache, uint64_t key, struct buffer *ret)
{
	const struct cached_record *recent = map_find(&cache->recent.records, &key, sizeof(key));
	const struct cached_record *record =
		recent ? recent : map_find(&cache->older.records, &key, sizeof(key));
	if (!record)
		return false;
	ret->length = 0;
	buffer_append(ret, record->data, record->size);
	if (!recent)
		record_cache_put(cache, key, ret);
	return true;
}

void record_cache_put(struct record_cache *cache, uint64_t key, const struct buffer *data)
{
	struct record_generation *recent = &cache->recent;
	if (recent->arena.allocated + recent->records.count * ENTRY_BYTES > GENERATION_BYTES) {
		generation_deinit(&cache->older);
		*cache = (struct record_cache){ .older = *recent };
	}
	struct cached_record *record = arena_alloc(&recent->arena, sizeof(*record) + data->length);
	record->size = data->length;
	if (data->length)
		memcpy(record->data, data->data, data->length);
	*map_slot(&recent->records, &key, sizeof(key)) = record;
}
