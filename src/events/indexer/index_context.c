#include "indexer/index_context.h"

#include "indexer/packet_unit.h"

void index_context_init(struct index_context *context, unsigned int threads, size_t cache_bytes)
{
	*context = (struct index_context){ .pool = pool_create(threads),
					   .cache_bytes = cache_bytes,
					   .block_allowance = cache_bytes / 8,
					   .most_units = MOST_UNITS,
					   .most_chapter_blocks = MOST_CHAPTER_BLOCKS,
					   .saved_events.limit = cache_bytes / 2,
					   .seek_notes.limit = cache_bytes / 8 * 3 };
	pthread_mutex_init(&context->mutex, NULL);
}

void index_context_deinit(struct index_context *context)
{
	pool_destroy(context->pool);
	store_close(context->store);
	map_deinit(&context->unit_indexes);
	record_cache_deinit(&context->records);
	record_cache_deinit(&context->checkpoints);
	buffer_cache_deinit(&context->saved_events);
	buffer_cache_deinit(&context->seek_notes);
	pthread_mutex_destroy(&context->mutex);
}
