#include "indexer/unit_index.h"

#include "base/interrupt.h"
#include "format/printer.h"
#include "indexer/block_builder.h"

/* Noise can decode as an array of millions. */
#define DESCRIPTION_BYTES (16 * KIB)

/* Metadata that has grown leaves the index true, unless it declares what was missing. */
static bool unit_index_holds(const struct unit_index *unit_index, const struct packet_unit *unit)
{
	return !unit_index->problems.list.count ||
	       unit_index->schema_hash == unit->stream_index->list.schema->hash;
}

struct unit_index *unit_index_find(struct index_context *context, const struct packet_unit *unit,
				   enum record_kind kind)
{
	uint64_t key = record_hash(kind, unit->hash);
	SCOPED_LOCK(&context->mutex);
	struct unit_index *unit_index = map_find(&context->unit_indexes, &key, sizeof(key));
	if (!unit_index || !unit_index_holds(unit_index, unit))
		return NULL;
	unit_index->references++;
	return unit_index;
}

static void share(struct index_context *context, struct unit_index *unit_index)
{
	SCOPED_LOCK(&context->mutex);
	*map_slot(&context->unit_indexes, &unit_index->key, sizeof(unit_index->key)) = unit_index;
}

static bool drop_last_reference(struct index_context *context, struct unit_index *unit_index)
{
	SCOPED_LOCK(&context->mutex);
	if (--unit_index->references)
		return false;
	if (map_find(&context->unit_indexes, &unit_index->key, sizeof(unit_index->key)) ==
	    unit_index)
		map_remove(&context->unit_indexes, &unit_index->key, sizeof(unit_index->key));
	return true;
}

void unit_index_put(struct index_context *context, struct unit_index *unit_index)
{
	if (!unit_index || !drop_last_reference(context, unit_index))
		return;
	context->block_bytes -= unit_index->kept_bytes;
	for (size_t i = 0; unit_index->filter_records && i < unit_index->runs.list.count; i++)
		buffer_deinit(&unit_index->filter_records[i]);
	free(unit_index->filter_records);
	block_runs_deinit(&unit_index->runs);
	problems_deinit(&unit_index->problems);
	key_ranges_deinit(&unit_index->gaps);
	free(unit_index);
}

static uint64_t blocks_key(const struct packet_unit *unit, const struct unit_index *unit_index,
			   size_t run)
{
	const struct buffer *outline = &unit_index->runs.list.items[run].outline;
	return hash_bytes(unit->hash, outline->data, outline->length);
}

/* As in txt, but without a time. */
static void describe_event(void *formats, const struct event *event, struct buffer *out)
{
	AUTO(printer) printer;
	printer_init(&printer, formats, LAYOUT_TXT, TIME_NONE);
	printer_set_stream(&printer, "");
	size_t most = out->length + DESCRIPTION_BYTES;
	printer_put(&printer, event, out);
	out->length--; /* the newline */
	if (out->length > most) {
		out->length = most;
		buffer_puts(out, "...");
	}
}

static struct error *decode_unit(const struct unit_indexer *indexer, const struct packet_unit *unit,
				 struct unit_index *ret)
{
	const struct packet_list *list = &unit->stream_index->list;
	AUTO(block_builder) builder;
	block_builder_init(&builder, indexer->formats->catalog, list, unit->first_packet,
			   &ret->runs);
	/* Twice what a unit of its width has as a rule, so that most are one run. */
	builder.runs.most_blocks = MAX(BLOCKS_PER_RUN, (size_t)unit->width * 32) *
				   (BLOCK_INPUT_BYTES / unit->block_bytes);
	builder.input_bytes = unit->block_bytes;
	if (indexer->context->tiny_block_bytes)
		builder.input_bytes = indexer->context->tiny_block_bytes;
	if (ret->kind == RECORD_LENGTHS)
		block_builder_measure(&builder, indexer->formats, indexer->origin);
	builder.walker.problems = &ret->problems;
	builder.walker.describe = describe_event;
	builder.walker.describe_arg = indexer->formats;
	builder.walker.gaps = &ret->gaps;
	walker_start_packets(&builder.walker, list, unit->first_packet, unit->end_packet);
	TRY(block_builder_run(&builder));
	indexer->context->units_decoded++;
	return NULL;
}

static bool load(struct store *store, const struct packet_unit *unit, struct unit_index *unit_index)
{
	AUTO_BUFFER record = { 0 };
	if (!record_get(store, unit_index->kind, unit->hash, &record))
		return false;
	struct varint_reader in = varint_reader(record.data, record.length);
	unit_index->schema_hash = varint_get(&in);
	record_get_problems(&in, &unit_index->problems);
	if (!unit_index_holds(unit_index, unit)) {
		problems_deinit(&unit_index->problems);
		return false;
	}
	for (uint64_t count = varint_get(&in); count && varint_more(&in); count--) {
		int64_t from = (int64_t)varint_get(&in), until = (int64_t)varint_get(&in);
		vector_push(&unit_index->gaps.list, (struct key_range){ from, until });
	}
	while (varint_more(&in)) {
		struct varint_reader outline = varint_get_bytes(&in);
		struct block_run run = { 0 };
		buffer_append(&run.outline, outline.at, (size_t)(outline.end - outline.at));
		vector_push(&unit_index->runs.list, run);
	}
	return true;
}

/* The outlines go last, so that whoever finds them finds the blocks too. */
static void save(struct store *store, const struct packet_unit *unit,
		 const struct unit_index *unit_index)
{
	AUTO_BUFFER record = { 0 };
	varint_put(&record, unit_index->schema_hash);
	record_put_problems(&record, &unit_index->problems);
	varint_put(&record, unit_index->gaps.list.count);
	vector_for_each(gap, &unit_index->gaps.list) {
		varint_put(&record, (uint64_t)gap->from);
		varint_put(&record, (uint64_t)gap->until);
	}
	for (size_t i = 0; i < unit_index->runs.list.count; i++) {
		const struct block_run *run = &unit_index->runs.list.items[i];
		varint_put_bytes(&record, run->outline.data, run->outline.length);
		record_put(store, unit_index->kind, blocks_key(unit, unit_index, i), unit->owner,
			   &run->blocks);
	}
	record_put(store, unit_index->kind, unit->hash, unit->owner, &record);
}

static void keep_within_allowance(struct index_context *context, struct unit_index *unit_index)
{
	vector_for_each(run, &unit_index->runs.list) {
		if (context->block_bytes < context->block_allowance) {
			context->block_bytes += run->blocks.length;
			unit_index->kept_bytes += run->blocks.length;
		} else {
			buffer_deinit(&run->blocks);
		}
	}
}

static struct error *make(const struct unit_indexer *indexer, const struct packet_unit *unit,
			  struct unit_index *unit_index)
{
	struct index_context *context = indexer->context;
	unit_index->schema_hash = unit->stream_index->list.schema->hash;
	TRY(decode_unit(indexer, unit, unit_index));
	if (!indexer->stores || !store_accepts(context->store))
		return NULL;
	save(context->store, unit, unit_index);
	/* Saving may be what filled the disk. */
	if (store_is_writable(context->store))
		keep_within_allowance(context, unit_index);
	return NULL;
}

static struct unit_index *create(const struct packet_unit *unit, enum record_kind kind)
{
	struct unit_index *unit_index = xcalloc(1, sizeof(*unit_index));
	unit_index->references = 1;
	unit_index->kind = kind;
	unit_index->key = record_hash(kind, unit->hash);
	return unit_index;
}

/* From another snapshot or the store; else NULL. */
static struct unit_index *find_or_load(struct index_context *context,
				       const struct packet_unit *unit, enum record_kind kind)
{
	struct unit_index *unit_index = unit_index_find(context, unit, kind);
	if (unit_index)
		return unit_index;
	unit_index = create(unit, kind);
	if (load(context->store, unit, unit_index))
		return unit_index;
	free(unit_index);
	return NULL;
}

struct error *unit_index_obtain(const struct unit_indexer *indexer, const struct packet_unit *unit,
				enum record_kind kind, struct unit_index **ret)
{
	struct index_context *context = indexer->context;
	*ret = find_or_load(context, unit, RECORD_LENGTHS);
	if (!*ret && kind == RECORD_COUNTS)
		*ret = find_or_load(context, unit, RECORD_COUNTS);
	struct error *err = *ret ? NULL : make(indexer, unit, *ret = create(unit, kind));
	if (err)
		unit_index_put(context, *ret);
	else if (indexer->shares)
		share(context, *ret);
	return err;
}

/* The store has lost them: it was damaged, or pruned by a mount of a later state of the trace. */
static struct error *remake_blocks(const struct unit_indexer *indexer,
				   const struct packet_unit *unit, const struct unit_index *known,
				   size_t run, struct buffer *ret)
{
	struct unit_index fresh = { .kind = known->kind, .schema_hash = known->schema_hash };
	struct error *err = decode_unit(indexer, unit, &fresh);
	if (!err && (fresh.runs.list.count != known->runs.list.count ||
		     blocks_key(unit, &fresh, run) != blocks_key(unit, known, run)))
		err = stream_index_mismatch(unit->stream_index);
	if (!err) {
		save(indexer->context->store, unit, &fresh);
		const struct buffer *blocks = &fresh.runs.list.items[run].blocks;
		ret->length = 0;
		buffer_append(ret, blocks->data, blocks->length);
	}
	block_runs_deinit(&fresh.runs);
	problems_deinit(&fresh.problems);
	key_ranges_deinit(&fresh.gaps);
	return err;
}

struct error *unit_index_blocks(const struct unit_indexer *indexer, const struct packet_unit *unit,
				const struct unit_index *unit_index, size_t run,
				struct buffer *scratch, struct varint_reader *ret)
{
	const struct buffer *blocks = &unit_index->runs.list.items[run].blocks;
	if (!blocks->length) {
		struct store *store = indexer->context->store;
		uint64_t key = blocks_key(unit, unit_index, run);
		if (!record_get_queued(store, unit_index->kind, key, scratch))
			TRY(remake_blocks(indexer, unit, unit_index, run, scratch));
		blocks = scratch;
	}
	*ret = varint_reader(blocks->data, blocks->length);
	return NULL;
}
