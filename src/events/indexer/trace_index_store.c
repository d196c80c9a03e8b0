/* What a trace index keeps in the store, and the problems that it knows of. */
#include <assert.h>

#include "base/interrupt.h"
#include "indexer/trace_index.h"

struct packet_cursor {
	const struct trace_index *trace_index;
	size_t rank;
	uint32_t packet;
	struct packet_reader reader;
};

static bool next_packet_row(void *arg, struct packet_row *ret)
{
	struct packet_cursor *cursor = arg;
	for (; cursor->rank < cursor->trace_index->trace_set->streams.count; cursor->rank++) {
		const struct stream_index *stream_index =
			&cursor->trace_index->stream_indexes[cursor->rank];
		if (!cursor->packet)
			cursor->reader = (struct packet_reader){ stream_index->list.encoded };
		if (cursor->packet < stream_index->list.packet_count) {
			*ret = stream_index_packet_row(
				stream_index, packet_reader_get(&cursor->reader, cursor->packet++));
			return true;
		}
		cursor->packet = 0;
	}
	return false;
}

/* Mounting asks before anything is scanned, so this cannot be the fingerprint. */
static uint64_t problem_count_key(const struct trace_set *trace_set)
{
	uint64_t key = 0;
	vector_for_each(chunk, &trace_set->chunks)
		key = hash_u64(key, (*chunk)->metadata.hash);
	vector_for_each(data_file, &trace_set->files)
		key = hash_bytes(key, &(*data_file)->file.state, sizeof((*data_file)->file.state));
	return key;
}

/* The count that an earlier run noted. @example gets some damage that it found in packets. */
static uint64_t load_problem_count(const struct trace_set *trace_set, struct store *store,
				   struct problems *example)
{
	AUTO_BUFFER record = { 0 };
	if (!record_get(store, RECORD_PROBLEM_COUNT, problem_count_key(trace_set), &record))
		return 0;
	struct varint_reader in = varint_reader(record.data, record.length);
	uint64_t count = varint_get(&in);
	if (varint_more(&in))
		record_get_problems(&in, example);
	return count;
}

uint64_t trace_index_known_problems(const struct trace_set *trace_set, struct store *store)
{
	uint64_t count = problems_count(&trace_set->problems);
	vector_for_each(data_file, &trace_set->files)
		count += !(*data_file)->stream && !(*data_file)->unreadable && !trace_set->growing;
	AUTO_PROBLEMS example = { 0 };
	uint64_t stored = load_problem_count(trace_set, store, &example);
	return MAX(count, stored);
}

static void add_unit_problems(const struct packet_unit *unit, struct problems *ret)
{
	const struct unit_index *unit_index = packet_unit_index(unit);
	if (unit_index) {
		problems_merge(ret, &unit_index->problems);
		return;
	}
	vector_for_each(part, &unit->parts)
		add_unit_problems(part, ret);
}

/* Of a scanned index. Those of opening the trace set are not among them. */
static void add_packet_problems(struct trace_index *trace_index, struct problems *ret)
{
	for (size_t i = 0; i < trace_index->trace_set->files.count; i++)
		problems_merge(ret, &trace_index->packets_by_file[i].problems);
	SCOPED_LOCK(&trace_index->parts_mutex);
	for (size_t i = 0; i < trace_index->trace_set->streams.count; i++) {
		vector_for_each(unit, &trace_index->stream_indexes[i].units)
			add_unit_problems(unit, ret);
	}
}

static void note_problem_count(struct trace_index *trace_index)
{
	const struct trace_set *trace_set = trace_index->trace_set;
	AUTO_PROBLEMS problems = { 0 };
	add_packet_problems(trace_index, &problems);
	if (!problems.list.count)
		return;
	uint64_t count = problems_count(&trace_set->problems) + problems_count(&problems);
	struct store *store = trace_index->context->store;
	AUTO_PROBLEMS example = { 0 };
	uint64_t stored = load_problem_count(trace_set, store, &example);
	const struct problem *damage = example.list.count ? NULL : problems_first_damage(&problems);
	if (damage)
		problems_add_copy(&example, damage);
	else if (count <= stored)
		return;
	AUTO_BUFFER record = { 0 };
	varint_put(&record, MAX(count, stored));
	record_put_problems(&record, &example);
	record_put(store, RECORD_PROBLEM_COUNT, problem_count_key(trace_set),
		   trace_index->fingerprint, &record);
}

/* The store keeps the records of these owners, and so drops those of earlier versions too. */
static void describe(struct trace_index *trace_index)
{
	AUTO_VECTOR(uint64_t) owners = { 0 };
	vector_push(&owners, record_hash(RECORD_CALIBRATION, RECORD_OWNER_INDEX));
	for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++) {
		vector_push(&owners, record_hash(kind, trace_index->fingerprint));
		if (!record_is_per_file(kind))
			continue;
		for (size_t i = 0; i < trace_index->trace_set->files.count; i++)
			vector_push(&owners,
				    record_hash(kind, trace_index->packets_by_file[i].identity));
	}
	struct packet_cursor cursor = { trace_index };
	store_describe(trace_index->context->store,
		       &(struct store_subject){
			       hash_bytes(0, owners.items, owners.count * sizeof(*owners.items)),
			       owners.items, owners.count, next_packet_row, &cursor });
}

static bool is_indexed(const struct stream_index *stream_index)
{
	vector_for_each(unit, &stream_index->units) {
		if (!packet_unit_index(unit))
			return false;
	}
	return true;
}

/* Indexing has hashed nearly all of them, unless some units came from the store. */
static struct error *hash_events(const struct packet_list *list)
{
	struct packet_reader reader = { list->encoded };
	for (uint32_t i = 0; i < list->packet_count; i++) {
		const struct packet *packet = packet_reader_get(&reader, i);
		uint64_t content = packet->packed ? packet->size : (packet->content_bits + 7) / 8;
		TRY(file_hash(packet->file, packet->offset, MIN(content, packet->size)));
	}
	return NULL;
}

static void complete_digests(const struct stream_index *stream_index)
{
	bool is_wanted = false;
	vector_for_each(data_file, &stream_index->stream->files) {
		const struct file_digest *digest = (*data_file)->file.digest;
		is_wanted |= !digest->has_all_events && !digest->state_has_changed;
	}
	if (!is_wanted || !is_indexed(stream_index))
		return;
	struct error *err = hash_events(&stream_index->list);
	vector_for_each(data_file, &stream_index->stream->files) {
		struct file_digest *digest = (*data_file)->file.digest;
		if (!err && !digest->state_has_changed)
			digest->has_all_events = true;
	}
	error_destroy(err);
}

static void save_digests(struct trace_index *trace_index)
{
	const struct trace_set *trace_set = trace_index->trace_set;
	for (size_t i = 0; i < trace_set->streams.count; i++)
		complete_digests(&trace_index->stream_indexes[i]);
	vector_for_each(item, &trace_set->files) {
		const struct data_file *data_file = *item;
		if (data_file->unreadable)
			continue;
		if (!data_file->stream && !trace_set->growing)
			data_file->file.digest->has_all_events = true;
		file_packets_save_digest(&trace_index->packets_by_file[data_file->index], data_file,
					 trace_set->growing, trace_index->context->store);
	}
}

static void write_out(struct task *task)
{
	struct trace_index *trace_index = CONTAINER_OF(task, struct trace_index, flush);
	describe(trace_index);
	save_digests(trace_index);
	note_problem_count(trace_index);
	store_flush(trace_index->context->store);
}

bool trace_index_keeps_records(const struct trace_index *trace_index)
{
	return !trace_index->trace_set->growing && store_is_writable(trace_index->context->store);
}

bool trace_index_get_record(struct trace_index *trace_index, enum record_kind kind, uint64_t hash,
			    struct buffer *ret)
{
	assert(trace_index->scanned && !record_is_per_file(kind));
	return !trace_index->trace_set->growing &&
	       record_get_queued(trace_index->context->store, kind,
				 hash_u64(trace_index->fingerprint, hash), ret);
}

bool trace_index_get_written_record(struct trace_index *trace_index, enum record_kind kind,
				    uint64_t hash, struct buffer *ret)
{
	return !trace_index->trace_set->growing &&
	       record_get(trace_index->context->store, kind,
			  hash_u64(trace_index->fingerprint, hash), ret);
}

void trace_index_put_record(struct trace_index *trace_index, enum record_kind kind, uint64_t hash,
			    const struct buffer *data)
{
	assert(trace_index->scanned && !record_is_per_file(kind));
	if (!trace_index->trace_set->growing)
		record_put(trace_index->context->store, kind,
			   hash_u64(trace_index->fingerprint, hash), trace_index->fingerprint,
			   data);
}

void trace_index_save_soon(struct trace_index *trace_index)
{
	struct pool *pool = trace_index->context->pool;
	if (!trace_index->stores || !store_is_writable(trace_index->context->store))
		return;
	SCOPED_LOCK(&trace_index->flush_mutex);
	pool_cancel(pool, &trace_index->flush);
	trace_index->flush.run = write_out;
	pool_submit(pool, &trace_index->flush);
	if (pool_threads(pool) == 1)
		pool_join(pool, &trace_index->flush);
}

void trace_index_flush(struct trace_index *trace_index)
{
	SCOPED_LOCK(&trace_index->flush_mutex);
	pool_join(trace_index->context->pool, &trace_index->flush);
}

void trace_index_note_damage(struct trace_index *trace_index, const struct problems *problems)
{
	const struct problem *damage = problems_first_damage(problems);
	if (!damage)
		return;
	SCOPED_LOCK(&trace_index->walked_mutex);
	problems_add_copy(&trace_index->walked, damage);
}

void trace_index_known_damage(struct trace_index *trace_index, struct problems *ret)
{
	problems_merge(ret, &trace_index->trace_set->problems);
	if (trace_index->scanned)
		add_packet_problems(trace_index, ret);
	load_problem_count(trace_index->trace_set, trace_index->context->store, ret);
	SCOPED_LOCK(&trace_index->walked_mutex);
	problems_merge(ret, &trace_index->walked);
}
