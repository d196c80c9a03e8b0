#include "indexer/record.h"

#include "format/layout.h"

/* Raise this when blocks are encoded differently, or would end at other events. */
#define BLOCK_VERSION 2

static const struct {
	const char *name;
	uint32_t versions[2]; /* its own, then that of whatever else it depends on */
	bool per_file;
} kinds[RECORD_KIND_COUNT] = {
	[RECORD_PACKETS] = { "packets", { 4 }, .per_file = true },
	[RECORD_COUNTS] = { "counts", { BLOCK_VERSION, FORMAT_VERSION }, .per_file = true },
	[RECORD_LENGTHS] = { "lengths", { FORMAT_VERSION, BLOCK_VERSION }, .per_file = true },
	[RECORD_FILTERED] = { "filtered", { 1, FORMAT_VERSION }, .per_file = true },
	[RECORD_SEGMENTS] = { "segments", { 1 } },
	[RECORD_CALIBRATION] = { "calibration", { 1 } },
	[RECORD_PROBLEM_COUNT] = { "problems", { 1 } },
	[RECORD_PART_SIZES] = { "part sizes", { 1, BLOCK_VERSION } },
	[RECORD_PARQUET_SUMS] = { "parquet sums", { 1, FORMAT_VERSION } },
	[RECORD_SCHEDULE] = { "schedule", { 12, BLOCK_VERSION } },
	[RECORD_CHECKPOINT] = { "checkpoint", { 1 } },
	[RECORD_LONG_SPANS] = { "long spans", { 1 } },
	[RECORD_PATH_INDEX] = { "path index", { 2 } },
	[RECORD_SUM] = { "sum", { 1 } },
};

bool record_is_per_file(enum record_kind kind)
{
	return kinds[kind].per_file;
}

uint64_t record_hash(enum record_kind kind, uint64_t value)
{
	const uint64_t parts[] = { SCAN_VERSION, kinds[kind].versions[0], kinds[kind].versions[1],
				   value };
	return hash_string(hash_bytes(0, parts, sizeof(parts)), kinds[kind].name);
}

bool record_get(struct store *store, enum record_kind kind, uint64_t key, struct buffer *ret)
{
	return store_get(store, record_hash(kind, key), ret);
}

bool record_get_queued(struct store *store, enum record_kind kind, uint64_t key, struct buffer *ret)
{
	if (record_get(store, kind, key, ret))
		return true;
	store_flush(store);
	return record_get(store, kind, key, ret);
}

void record_put(struct store *store, enum record_kind kind, uint64_t key, uint64_t owner,
		const struct buffer *data)
{
	store_put(store, record_hash(kind, key), record_hash(kind, owner), data->data,
		  data->length);
}

void record_put_problems(struct buffer *out, const struct problems *problems)
{
	varint_put(out, problems->list.count);
	vector_for_each(problem, &problems->list) {
		varint_put_string(out, problem->file);
		varint_put_string(out, problem->what);
		varint_put_string(out, problem->action);
		varint_put(out, problem->offset);
		varint_put(out, problem->kind);
		varint_put(out, problem->repeats);
	}
}

void record_get_problems(struct varint_reader *in, struct problems *ret)
{
	for (uint64_t count = varint_get(in); count && varint_more(in); count--) {
		AUTO_FREE char *file = varint_get_string(in);
		AUTO_FREE char *what = varint_get_string(in);
		AUTO_FREE char *action = varint_get_string(in);
		struct problem problem = { .file = file, .what = what, .action = action };
		problem.offset = varint_get(in);
		problem.kind = varint_get(in);
		problem.repeats = varint_get(in);
		problems_add_copy(ret, &problem);
	}
}
