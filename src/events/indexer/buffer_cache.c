#include "indexer/buffer_cache.h"

/* What an entry costs beside its bytes, with the map's. */
#define ENTRY_BYTES 256

struct cached_buffer {
	uint64_t key, batch;
	struct buffer buffer;
	struct cached_buffer *older, *newer;
};

static void drop_oldest(struct buffer_cache *cache)
{
	AUTO_BUFFER dropped = { 0 };
	buffer_cache_take(cache, cache->oldest->key, &dropped);
}

void buffer_cache_deinit(struct buffer_cache *cache)
{
	while (cache->oldest)
		drop_oldest(cache);
	map_deinit(&cache->by_key);
}

bool buffer_cache_has(const struct buffer_cache *cache, uint64_t key)
{
	return map_find(&cache->by_key, &key, sizeof(key));
}

static void unlink_entry(struct buffer_cache *cache, struct cached_buffer *entry)
{
	*(entry->older ? &entry->older->newer : &cache->oldest) = entry->newer;
	*(entry->newer ? &entry->newer->older : &cache->newest) = entry->older;
}

static void link_as_newest(struct buffer_cache *cache, struct cached_buffer *entry)
{
	entry->older = cache->newest;
	entry->newer = NULL;
	*(cache->newest ? &cache->newest->newer : &cache->oldest) = entry;
	cache->newest = entry;
}

bool buffer_cache_take(struct buffer_cache *cache, uint64_t key, struct buffer *ret)
{
	struct cached_buffer *entry = map_find(&cache->by_key, &key, sizeof(key));
	if (!entry)
		return false;
	map_remove(&cache->by_key, &key, sizeof(key));
	unlink_entry(cache, entry);
	cache->used -= entry->buffer.length + ENTRY_BYTES;
	*ret = entry->buffer;
	free(entry);
	return true;
}

bool buffer_cache_has_room(const struct buffer_cache *cache, uint64_t batch)
{
	return cache->used < cache->limit || (cache->oldest && cache->oldest->batch != batch);
}

void buffer_cache_put(struct buffer_cache *cache, uint64_t key, uint64_t batch,
		      struct buffer *buffer)
{
	while (cache->used >= cache->limit && buffer_cache_has_room(cache, batch))
		drop_oldest(cache);
	if (cache->used >= cache->limit || buffer_cache_has(cache, key))
		return;
	struct cached_buffer *entry = xmalloc(sizeof(*entry));
	*entry = (struct cached_buffer){ .key = key, .batch = batch, .buffer = *buffer };
	link_as_newest(cache, entry);
	*map_slot(&cache->by_key, &key, sizeof(key)) = entry;
	cache->used += buffer->length + ENTRY_BYTES;
	*buffer = (struct buffer){ 0 };
}

bool buffer_cache_get(struct buffer_cache *cache, uint64_t key, struct buffer *ret)
{
	struct cached_buffer *entry = map_find(&cache->by_key, &key, sizeof(key));
	if (!entry)
		return false;
	unlink_entry(cache, entry);
	link_as_newest(cache, entry);
	ret->length = 0;
	buffer_append(ret, entry->buffer.data, entry->buffer.length);
	return true;
}

void buffer_cache_set(struct buffer_cache *cache, uint64_t key, const struct buffer *data)
{
	AUTO_BUFFER earlier = { 0 };
	AUTO_BUFFER copy = { 0 };
	buffer_cache_take(cache, key, &earlier);
	buffer_append(&copy, data->data, data->length);
	buffer_cache_put(cache, key, key, &copy);
}
