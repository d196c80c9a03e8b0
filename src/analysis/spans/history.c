/*
 * A checkpoint is the open spans at the start of a chapter, encoded. One is stored only if it is
 * small beside the input that it spares, and from one that is missing pairing simply goes on.
 */
#include "spans/history.h"

#include "indexer/checkpoints.h"

/* An open span takes about 25 bytes, so checkpoints come to 2.5% of the input at most. */
#define INPUT_BYTES_PER_SPAN 1024

/* Of the latest checkpoints, stored or not, for workers that ask slightly out of order. */
#define RECENT_BYTES (16 * MIB)

struct span_history {
	atomic_uint references;
	struct span_plan plan;
	atomic_size_t memory;

	pthread_mutex_t mutex; /* over the rest */
	struct buffer *checkpoints; /* by chapter; empty unless it is in memory */
	VECTOR(size_t) recent; /* the chapters of those that may go again, oldest first */
	size_t recent_bytes;
	/* The pairing that runs ahead, and the chapter it stands before; 0 if nowhere. */
	struct open_spans furthest;
	size_t furthest_chapter;
	uint64_t unspared_bytes; /* of input since it last passed a stored checkpoint */
};

static struct trace_index *trace_index_of(const struct span_history *history)
{
	return history->plan.schedule->selection->trace_index;
}

struct span_history *span_history_create(const struct schedule *schedule,
					 const struct symbols *symbols,
					 const struct span_table *tables, size_t count)
{
	struct span_history *history = xcalloc(1, sizeof(*history));
	history->references = 1;
	span_plan_init(&history->plan, schedule, symbols, tables, count);
	pthread_mutex_init(&history->mutex, NULL);
	history->checkpoints =
		xcalloc(schedule->chapters->list.count, sizeof(*history->checkpoints));
	return history;
}

struct span_history *span_history_get(struct span_history *history)
{
	history->references++;
	return history;
}

void span_history_put(struct span_history *history)
{
	if (!history || --history->references)
		return;
	for (size_t i = 0; i < history->plan.schedule->chapters->list.count; i++)
		buffer_deinit(&history->checkpoints[i]);
	free(history->checkpoints);
	free(history->recent.items);
	open_spans_deinit(&history->furthest);
	span_plan_deinit(&history->plan);
	pthread_mutex_destroy(&history->mutex);
	free(history);
}

const struct span_plan *span_history_plan(const struct span_history *history)
{
	return &history->plan;
}

size_t span_history_memory(const struct span_history *history)
{
	return history->memory;
}

static void forget_oldest(struct span_history *history)
{
	struct buffer *bytes = &history->checkpoints[history->recent.items[0]];
	history->recent_bytes -= bytes->length;
	history->memory -= bytes->length;
	buffer_deinit(bytes);
	memmove(history->recent.items, history->recent.items + 1,
		--history->recent.count * sizeof(*history->recent.items));
}

/* One that @is_pinned stays, in place of the record that there is no index for. */
static void remember(struct span_history *history, size_t chapter, const struct buffer *bytes,
		     bool is_pinned)
{
	struct buffer *checkpoint = &history->checkpoints[chapter];
	if (checkpoint->length)
		return;
	buffer_append(checkpoint, bytes->data, bytes->length);
	history->memory += bytes->length;
	if (is_pinned)
		return;
	while (history->recent.count && history->recent_bytes + bytes->length > RECENT_BYTES)
		forget_oldest(history);
	vector_push(&history->recent, chapter);
	history->recent_bytes += bytes->length;
}

static uint64_t checkpoint_key(const struct span_history *history, size_t chapter)
{
	return span_plan_key(&history->plan, chapter - 1);
}

static bool find_checkpoint(struct span_history *history, size_t chapter, struct buffer *ret)
{
	const struct buffer *bytes = &history->checkpoints[chapter];
	ret->length = 0;
	buffer_append(ret, bytes->data, bytes->length);
	if (bytes->length || !chapter)
		return true;
	struct trace_index *trace_index = trace_index_of(history);
	uint64_t key = checkpoint_key(history, chapter);
	return trace_index->trace_set->growing
		       ? checkpoint_get(trace_index->context, key, ret)
		       : trace_index_get_record(trace_index, RECORD_OPEN_SPANS, key, ret);
}

/* @open is as @chapter begins. It goes to @ret if that is @wanted, whatever it costs. */
static void add_checkpoint(struct span_history *history, size_t chapter,
			   const struct open_spans *open, bool wanted, struct buffer *ret)
{
	struct trace_index *trace_index = trace_index_of(history);
	bool is_cheap = open->count <= history->unspared_bytes / INPUT_BYTES_PER_SPAN;
	if (!is_cheap && !wanted)
		return;
	ret->length = 0;
	open_spans_encode(open, ret);
	remember(history, chapter, ret, is_cheap && !trace_index_keeps_records(trace_index));
	if (trace_index->trace_set->growing)
		checkpoint_put(trace_index->context, checkpoint_key(history, chapter), ret);
	if (!is_cheap)
		return;
	trace_index_put_record(trace_index, RECORD_OPEN_SPANS, checkpoint_key(history, chapter),
			       ret);
	history->unspared_bytes = 0;
}

/* Returns the latest chapter before @goal whose open spans are known, and puts those in @ret. */
static size_t find_start(struct span_history *history, size_t goal, struct open_spans *ret)
{
	AUTO_BUFFER bytes = { 0 };
	size_t chapter = goal - 1;
	while ((!chapter || chapter != history->furthest_chapter) &&
	       !find_checkpoint(history, chapter, &bytes))
		chapter--;
	if (chapter && chapter == history->furthest_chapter) {
		*ret = history->furthest;
		history->furthest = (struct open_spans){ 0 };
	} else {
		open_spans_deinit(&history->furthest);
		open_spans_decode(ret, varint_reader(bytes.data, bytes.length));
		history->unspared_bytes = 0;
	}
	history->furthest_chapter = 0;
	return chapter;
}

static struct error *make_checkpoint(struct span_history *history, size_t goal, struct buffer *ret)
{
	const struct chapter *chapters = history->plan.schedule->chapters->list.items;
	static const struct span_visitor nobody;
	AUTO(pairing) pairing;
	pairing_init(&pairing, &history->plan, &nobody);
	for (size_t chapter = find_start(history, goal, &pairing.open); chapter < goal;) {
		TRY(pairing_run(&pairing, chapter));
		trace_index_of(history)->context->chapters_replayed++;
		history->unspared_bytes += chapters[chapter++].input_bytes;
		add_checkpoint(history, chapter, &pairing.open, chapter == goal, ret);
	}
	history->furthest = pairing.open;
	history->furthest_chapter = goal;
	pairing.open = (struct open_spans){ 0 };
	return NULL;
}

static struct error *obtain_checkpoint(struct span_history *history, size_t chapter,
				       struct buffer *ret)
{
	SCOPED_LONG_LOCK(&history->mutex);
	return find_checkpoint(history, chapter, ret) ? NULL
						      : make_checkpoint(history, chapter, ret);
}

struct error *span_history_restore(struct span_history *history, size_t chapter,
				   struct open_spans *ret)
{
	AUTO_BUFFER bytes = { 0 };
	TRY(obtain_checkpoint(history, chapter, &bytes));
	open_spans_decode(ret, varint_reader(bytes.data, bytes.length));
	return NULL;
}
