#include "engine/scope.h"

void row_scope_deinit(struct row_scope *scope)
{
	free(scope->streams);
	free(scope->traces);
	thread_choice_destroy(scope->threads);
	*scope = SCOPE_ALL;
}

uint64_t scope_hash(const struct row_scope *scope, const struct schedule *schedule, size_t chapter)
{
	const struct chapter_range everything = { MERGE_POS_START, MERGE_POS_END };
	const struct chapter_range *range = chapter < schedule->chapters->list.count
						    ? &schedule->chapters->list.items[chapter].range
						    : &everything;
	const uint64_t parts[] = {
		chapter,
		(uint64_t)MAX(scope->from, range->begin.key),
		(uint64_t)MIN(scope->until, range->end.key),
		scope->streams ? hash_bytes(0, scope->streams, schedule->selection->stream_count)
			       : 0,
		scope->threads ? thread_choice_hash(scope->threads, chapter) : 0,
	};
	return hash_bytes(0, parts, sizeof(parts));
}
