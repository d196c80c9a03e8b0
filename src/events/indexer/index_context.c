#include "indexer/index_context.h"

#include "base/interrupt.h"
#include "base/limits.h"
#include "index/cache.h"

/* With one small record a chapter, the sizes of one file of a trace of 300 GB. */
#define RECORD_BYTES (24 * MIB)

void index_context_init(struct index_context *context, unsigned int threads, size_t cache_bytes)
{
	*context = (struct index_context){ .pool = pool_create(threads),
					   .cache_bytes = cache_bytes,
					   .block_allowance = cache_bytes / 8,
					   .most_units = MOST_UNITS,
					   .most_chapter_blocks = MOST_CHAPTER_BLOCKS,
					   .most_open_spans = LIMIT_OPEN_SPANS,
					   .records.limit = RECORD_BYTES,
					   .checkpoints.limit = cache_bytes / 8,
					   .saved_events.limit = cache_bytes / 2,
					   .seek_notes.limit = cache_bytes / 8 * 3 };
	pthread_mutex_init(&context->mutex, NULL);
}

void index_context_deinit(struct index_context *context)
{
	pool_destroy(context->pool);
	store_close(context->store);
	store_close(context->cache_store);
	free(context->cache_path);
	map_deinit(&context->unit_indexes);
	buffer_cache_deinit(&context->records);
	buffer_cache_deinit(&context->checkpoints);
	buffer_cache_deinit(&context->saved_events);
	buffer_cache_deinit(&context->seek_notes);
	vector_for_each(spare, &context->spares)
		buffer_deinit(spare);
	free(context->spares.items);
	pthread_mutex_destroy(&context->mutex);
}

static struct buffer remove_spare(struct index_context *context, size_t at)
{
	struct buffer *spares = context->spares.items, spare = spares[at];
	memmove(spares + at, spares + at + 1, (--context->spares.count - at) * sizeof(spare));
	context->spare_bytes -= spare.capacity;
	return spare;
}

struct buffer index_context_take_spare(struct index_context *context, size_t size)
{
	struct buffer taken = { 0 };
	pthread_mutex_lock(&context->mutex);
	for (size_t at = context->spares.count; !taken.data && at--;) {
		size_t capacity = context->spares.items[at].capacity;
		if (capacity > size && capacity / 4 <= size)
			taken = remove_spare(context, at);
	}
	pthread_mutex_unlock(&context->mutex);
	buffer_renew(&taken, size);
	return taken;
}

static void limit_spares(struct index_context *context, size_t limit)
{
	while (context->spare_bytes > limit) {
		struct buffer oldest = remove_spare(context, 0);
		buffer_deinit(&oldest);
	}
}

void index_context_give_spare(struct index_context *context, struct buffer *buffer)
{
	SCOPED_LOCK(&context->mutex);
	if (buffer->data)
		vector_push(&context->spares, *buffer);
	context->spare_bytes += buffer->capacity;
	*buffer = (struct buffer){ 0 };
	limit_spares(context, context->cache_bytes / 8 * 5);
}

void index_context_free_spares(struct index_context *context)
{
	SCOPED_LOCK(&context->mutex);
	limit_spares(context, 0);
}

struct store *index_context_writable_store(struct index_context *context)
{
	if (store_is_writable(context->store) || !context->cache_path)
		return context->store;
	SCOPED_LOCK(&context->mutex);
	if (!context->cache_store) {
		struct error *err = cache_prepare(context->cache_path);
		context->cache_store = store_open(&(struct store_options){
			.path = err ? NULL : context->cache_path, .in_cache = true });
		error_destroy(err);
	}
	return context->cache_store;
}
