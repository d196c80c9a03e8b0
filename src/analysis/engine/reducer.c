#include "engine/reducer.h"

#include "engine/history.h"
#include "engine/long_spans.h"
#include "indexer/checkpoints.h"

/* Larger sums are made again, so that they push no others out of memory or swell the index. */
#define MOST_CHAPTER_BYTES MIB
#define MOST_WHOLE_BYTES (8 * MIB)

/* Beside so many chapters, it costs little to get the memory for the next ones anew. */
#define LONG_PASS 100

/* Among the chapters, it stands for the long spans. */
#define LONG_SPANS SIZE_MAX

struct part {
	size_t chapter;
	bool is_in_window;
	bool is_done;
	struct buffer saved;
};

struct work {
	const struct reduction *reduction;
	struct sum *whole;
	VECTOR(struct part) parts;
	size_t first_long; /* the chapter from which only long spans count */

	pthread_mutex_t mutex; /* over the whole, and whether parts are done */
	size_t merged, merged_bytes; /* of the parts */
};

struct adder {
	struct span_sink sink;
	struct sum *sum;
};

static void add_row(struct span_sink *sink, const struct span_row *row)
{
	struct sum *sum = CONTAINER_OF(sink, struct adder, sink)->sum;
	sum->reduction->reducer->add_row(sum, row);
	sink->is_stopped = sum->error;
}

static void add_chapter(struct span_sink *sink, const struct attribution *chapter)
{
	struct sum *sum = CONTAINER_OF(sink, struct adder, sink)->sum;
	sum->reduction->reducer->add_chapter(sum, chapter);
}

static struct error *take_error(struct sum *sum)
{
	struct error *err = sum->error;
	sum->error = NULL;
	return err;
}

static struct error *add_up(const struct work *work, struct part *part)
{
	const struct reduction *reduction = work->reduction;
	const struct reducer *reducer = reduction->reducer;
	AUTO_POINTER(struct sum) sum = xcalloc(1, reducer->size);
	sum->reduction = reduction;
	struct adder adder = {
		{ reduction->scope, .takes_overlaps = reducer->reach == ROWS_THAT_OVERLAP,
		  .takes_halves = true, .is_light = true, .take = add_row,
		  .end_chapter = part->is_in_window && reducer->add_chapter ? add_chapter : NULL },
		sum
	};
	struct error *err =
		part->chapter == LONG_SPANS
			? long_spans_give(reduction->plan, work->first_long, &adder.sink)
			: plan_run(reduction->plan, part->chapter, &adder.sink);
	if (!err && !(err = take_error(sum)))
		reducer->save(sum, &part->saved);
	error_destroy(sum->error);
	reducer->deinit(sum);
	return err;
}

static uint64_t part_hash(const struct work *work, size_t chapter)
{
	const struct reduction *reduction = work->reduction;
	const struct reducer *reducer = reduction->reducer;
	const struct schedule *schedule = reduction->plan->engine->schedule;
	/* What began in an earlier chapter is clipped by the window's own edges. */
	bool is_clipped = reducer->reach == ROWS_THAT_OVERLAP;
	const uint64_t parts[] = { reducer->version,
				   reduction->settings_hash,
				   plan_hash(reduction->plan, chapter),
				   scope_hash(reduction->scope, schedule, chapter),
				   is_clipped ? (uint64_t)reduction->scope->from : 0,
				   is_clipped ? (uint64_t)reduction->scope->until : 0 };
	return hash_bytes(hash_string(0, reducer->name), parts, sizeof(parts));
}

static struct error *do_part(void *arg, size_t index)
{
	struct work *work = arg;
	struct part *part = &work->parts.items[index];
	struct index_context *context = engine_context(work->reduction->plan->engine);
	uint64_t hash = record_hash(RECORD_SUM, part_hash(work, part->chapter));
	if (!checkpoint_get(context, hash, &part->saved)) {
		TRY(add_up(work, part));
		if (part->saved.length <= MOST_CHAPTER_BYTES)
			checkpoint_put(context, hash, &part->saved);
	}
	SCOPED_LOCK(&work->mutex);
	part->is_done = true;
	for (; work->merged < work->parts.count && work->parts.items[work->merged].is_done;
	     work->merged++) {
		struct buffer *saved = &work->parts.items[work->merged].saved;
		work->reduction->reducer->merge(work->whole,
						varint_reader(saved->data, saved->length));
		work->merged_bytes += saved->length;
		buffer_deinit(saved);
		TRY(take_error(work->whole));
	}
	return NULL;
}

static void find_parts(struct work *work)
{
	const struct reduction *reduction = work->reduction;
	const struct row_scope *scope = reduction->scope;
	const struct schedule *schedule = reduction->plan->engine->schedule;
	size_t first, end, count = schedule->chapters->list.count;
	chapters_find(schedule->chapters, scope->from, scope->until, &first, &end);
	if (first == end)
		return;
	bool has_rows = reduction->plan->table_count;
	bool reaches_on = has_rows && reduction->reducer->reach == ROWS_THAT_OVERLAP;
	for (size_t i = first; i < MIN(end + reaches_on, count); i++)
		vector_push(&work->parts, (struct part){ i, i < end });
	work->first_long = end + 1;
	if (reaches_on && work->first_long < count)
		vector_push(&work->parts, (struct part){ LONG_SPANS });
	if (reaches_on || (has_rows && scope->until >= schedule->selection->last_key))
		vector_push(&work->parts, (struct part){ count });
}

static void work_deinit(struct work *work)
{
	vector_for_each(part, &work->parts)
		buffer_deinit(&part->saved);
	free(work->parts.items);
	struct engine *engine = work->reduction->plan->engine;
	histories_trim(engine->options.histories);
	if (work->parts.count >= LONG_PASS)
		index_context_free_spares(engine_context(engine));
}

struct error *reduce(const struct reduction *reduction, struct sum *ret)
{
	struct engine *engine = reduction->plan->engine;
	*ret = (struct sum){ reduction };
	AUTO(work) work = { reduction, ret, .mutex = PTHREAD_MUTEX_INITIALIZER };
	uint64_t hash = ~part_hash(&work, engine_chapter_count(engine));
	AUTO_BUFFER saved = { 0 };
	if (engine_get_record(engine, RECORD_SUM, hash, &saved)) {
		reduction->reducer->merge(ret, varint_reader(saved.data + 1, saved.length - 1));
		return take_error(ret);
	}
	find_parts(&work);
	TRY(pool_for(engine_context(engine)->pool, work.parts.count, do_part, &work));
	if (engine->schedule->chapter_hashes || work.merged_bytes > 2 * MOST_WHOLE_BYTES)
		return NULL;
	buffer_putc(&saved, 0);
	reduction->reducer->save(ret, &saved);
	if (saved.length <= MOST_WHOLE_BYTES)
		engine_put_record(engine, RECORD_SUM, hash, &saved);
	trace_index_save_soon(schedule_index(engine->schedule));
	return NULL;
}
