#include "profile/thread_profile.h"

#include "base/interrupt.h"
#include "threads/thread_cursor.h"

/* About 1 MiB of text. */
#define ROWS_PER_PART 16384

static const struct row_column columns[] = {
	{ "trace", ROW_TEXT, .required = true },
	{ "tid", ROW_INT64, .required = true },
	{ "pid", ROW_INT64 },
	{ "comm", ROW_TEXT },
	{ "process", ROW_TEXT },
	{ "events", ROW_UINT64, .required = true },
	{ "cpu_ns", ROW_UINT64, .required = true },
	{ "switches", ROW_UINT64, .required = true },
};

/* All workers add to these. */
struct activity {
	_Atomic uint64_t events, cpu_ns, switches;
};

struct thread_row {
	uint64_t cpu_ns, events, switches;
	size_t record; /* the thread's last */
};

struct thread_profile {
	struct row_source source;
	const struct schedule *schedule;
	int64_t from, until;
	size_t first_chapter;
	struct activity *activity; /* by record, until the rows are found */
	VECTOR(struct thread_row) rows;
};

/* A stream's events come in runs of one thread, which are counted here and then added at once. */
struct thread_run {
	struct thread_id thread;
	int64_t until; /* the last key of its record */
	struct activity *activity; /* or NULL */
	uint64_t events, switches;
};

/* One chapter's pass. */
struct counter {
	struct thread_cursor cursor;
	struct thread_profile *profile;
	struct thread_cache cache;
	VECTOR(struct thread_run) runs; /* by the event cursor's slot */
};

static void add(_Atomic uint64_t *sum, uint64_t amount)
{
	atomic_fetch_add_explicit(sum, amount, memory_order_relaxed);
}

/* NULL for a thread that is unknown or idle. */
static struct activity *activity_of(struct counter *counter, struct thread_id thread, int64_t key)
{
	const struct schedule *schedule = counter->profile->schedule;
	if (!thread_is_known(thread) ||
	    (!thread.tid && schedule->meanings->traces[thread.trace].has_idle_thread))
		return NULL;
	const struct thread_record *record =
		thread_cache_find(&counter->cache, &schedule->threads, thread, key);
	return record ? &counter->profile->activity[record - schedule->threads.records.items]
		      : NULL;
}

/* Each chapter counts its own part of a turn. */
static void add_turn(void *arg, const struct turn *turn)
{
	struct counter *counter = arg;
	const struct thread_profile *profile = counter->profile;
	const struct chapter *chapter =
		&profile->schedule->chapters->list.items[counter->cursor.chapter];
	int64_t begin = MAX(MAX(turn->since, chapter->range.begin.key),
			    MAX(turn->cpu->from, profile->from));
	wide_int end = MIN(MIN(turn->end.key, turn->cpu->until), (wide_int)profile->until + 1);
	struct activity *activity =
		begin < end
			? activity_of(counter, (struct thread_id){ turn->tid, turn->cpu->trace },
				      turn->since)
			: NULL;
	if (activity)
		add(&activity->cpu_ns, (uint64_t)(end - begin));
}

static void add_run(const struct thread_run *run)
{
	if (!run->activity)
		return;
	add(&run->activity->events, run->events);
	add(&run->activity->switches, run->switches);
}

static void restart_run(struct counter *counter, struct thread_run *run)
{
	const struct thread_cursor *cursor = &counter->cursor;
	const struct thread_table *threads = &cursor->schedule->threads;
	add_run(run);
	*run = (struct thread_run){ cursor->thread, INT64_MAX,
				    activity_of(counter, cursor->thread, cursor->key) };
	if (run->activity)
		run->until = thread_record_until(
			threads,
			&threads->records.items[run->activity - counter->profile->activity]);
}

static ALWAYS_INLINE void count_event(struct counter *counter)
{
	const struct thread_cursor *cursor = &counter->cursor;
	size_t slot = event_cursor_slot(&cursor->events);
	while (unlikely(counter->runs.count <= slot))
		vector_push(&counter->runs, (struct thread_run){ .thread.tid = ID_NONE });
	struct thread_run *run = &counter->runs.items[slot];
	if (!thread_equals(run->thread, cursor->thread) || cursor->key > run->until)
		restart_run(counter, run);
	run->events++;
	run->switches += (cursor->meaning->action == EVENT_SWITCH) |
			 (cursor->meaning->action == EVENT_SWITCH_OUT);
}

static struct error *count_chapter(void *arg, size_t index)
{
	struct counter counter = { .profile = arg };
	const struct thread_profile *profile = arg;
	struct thread_cursor *cursor = &counter.cursor;
	thread_cursor_init(cursor, profile->schedule, NULL);
	cursor->end_turn = add_turn;
	cursor->arg = &counter;
	thread_cursor_start(cursor, profile->first_chapter + index);
	while (thread_cursor_next(cursor)) {
		if (cursor->key >= profile->from && cursor->key <= profile->until)
			count_event(&counter);
	}
	vector_for_each(run, &counter.runs)
		add_run(run);
	free(counter.runs.items);
	struct error *err = thread_cursor_finish(cursor);
	thread_cursor_deinit(cursor);
	return err;
}

static int compare_rows(const void *left, const void *right)
{
	const struct thread_row *a = left, *b = right;
	if (a->cpu_ns != b->cpu_ns)
		return COMPARE(b->cpu_ns, a->cpu_ns);
	return a->events != b->events ? COMPARE(b->events, a->events)
				      : COMPARE(a->record, b->record);
}

static void find_rows(struct thread_profile *profile)
{
	const struct thread_table *threads = &profile->schedule->threads;
	struct thread_row row = { 0 };
	for (size_t i = 0; i < threads->records.count; i++) {
		const struct activity *own = &profile->activity[i];
		row = (struct thread_row){ row.cpu_ns + own->cpu_ns, row.events + own->events,
					   row.switches + own->switches, i };
		if (i + 1 < threads->records.count && threads->records.items[i + 1].is_renamed)
			continue;
		if (row.events || row.cpu_ns)
			vector_push(&profile->rows, row);
		row = (struct thread_row){ 0 };
	}
	free(profile->activity);
	profile->activity = NULL;
	vector_sort(&profile->rows, compare_rows);
}

static struct datum datum_optional(const char *text)
{
	return text ? datum_string(text) : DATUM_NONE;
}

static struct error *produce(const struct row_source *source, size_t part, struct row_sink *sink)
{
	const struct thread_profile *profile =
		CONTAINER_OF(source, const struct thread_profile, source);
	const struct thread_table *threads = &profile->schedule->threads;
	const struct meanings *meanings = profile->schedule->meanings;
	size_t end = MIN((part + 1) * ROWS_PER_PART, profile->rows.count);
	for (size_t i = part * ROWS_PER_PART; i < end; i++) {
		const struct thread_row *activity = &profile->rows.items[i];
		const struct thread_record *thread = &threads->records.items[activity->record];
		const struct datum row[] = {
			datum_string(trace_label(meanings->traces[thread->trace].trace)),
			datum_signed(thread->tid),
			thread->pid == ID_NONE ? DATUM_NONE : datum_signed(thread->pid),
			datum_optional(thread_name(threads, thread)),
			datum_optional(thread_table_process_name(threads, meanings, thread)),
			datum_unsigned(activity->events),
			datum_unsigned(activity->cpu_ns),
			datum_unsigned(activity->switches),
		};
		if (!sink->take(sink, row))
			break;
	}
	return interrupt_check();
}

static uint64_t part_key(const struct row_source *source, size_t part)
{
	const struct thread_profile *profile =
		CONTAINER_OF(source, const struct thread_profile, source);
	const uint64_t parts[] = { (uint64_t)profile->from, (uint64_t)profile->until, part };
	return hash_bytes(profile->schedule->key, parts, sizeof(parts));
}

static void destroy(struct row_source *source)
{
	struct thread_profile *profile = CONTAINER_OF(source, struct thread_profile, source);
	free(profile->activity);
	free(profile->rows.items);
	free(profile);
}

struct error *thread_profile_create(const struct schedule *schedule, int64_t from, int64_t until,
				    struct row_source **ret)
{
	static const struct row_source_ops ops = { produce, part_key, destroy };
	struct trace_index *trace_index = schedule->selection->trace_index;
	struct thread_profile *profile = xmalloc(sizeof(*profile));
	*profile = (struct thread_profile){
		.source = { &ops, trace_index, columns, ARRAY_SIZE(columns) },
		.schedule = schedule,
		.from = from,
		.until = until,
	};
	profile->activity = xcalloc(schedule->threads.records.count, sizeof(*profile->activity));
	size_t end;
	chapters_find(schedule->chapters, from, until, &profile->first_chapter, &end);
	struct error *err =
		pool_for(trace_index->context->pool,
			 schedule->threads.records.count ? end - profile->first_chapter : 0,
			 count_chapter, profile);
	if (err) {
		destroy(&profile->source);
		return err;
	}
	find_rows(profile);
	profile->source.part_count = (profile->rows.count + ROWS_PER_PART - 1) / ROWS_PER_PART;
	*ret = &profile->source;
	return NULL;
}
