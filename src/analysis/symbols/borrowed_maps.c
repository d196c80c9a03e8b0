/*
 * Indexes of traces and processes mean nothing in another trace set. So a borrowed note has its
 * process as user space knows it, and goes to each trace of its boot that has that process.
 */
#include "symbols/borrowed_maps.h"

#include <errno.h>

#include "symbols/loader_events.h"
#include "symbols/symbols_scan.h"

/* Keys, both included. */
struct period {
	int64_t begin, end;
};

/* One of the other traces. */
struct lender {
	struct origin origin;
	struct period period;
	VECTOR(struct loader_note) notes; /* each pid is a process_number() */
	VECTOR(struct period) losses;
};

struct borrowed_maps {
	VECTOR(struct lender) lenders;
	struct buffer bytes; /* that the notes point into */
	struct arena arena;
};

void borrowed_maps_destroy(struct borrowed_maps *maps)
{
	if (!maps)
		return;
	vector_for_each(lender, &maps->lenders) {
		free(lender->notes.items);
		free(lender->losses.items);
	}
	free(maps->lenders.items);
	buffer_deinit(&maps->bytes);
	arena_deinit(&maps->arena);
	free(maps);
}

/* Its PID namespace, with 0 for the host's, above its pid there. */
static int64_t process_number(const struct thread_table *table, const struct thread *thread)
{
	const struct process *process = &table->processes.items[thread->first.process];
	uint64_t pid_namespace =
		thread->pid_namespace == HOST_PID_NAMESPACE ? 0 : thread->pid_namespace;
	return (int64_t)(pid_namespace << 32 |
			 (process->vpid ? process->vpid : (uint32_t)process->pid));
}

/* Fills @ret by trace: from where its first packet begins to where its last one ends. */
static struct error *find_periods(const struct schedule *schedule, struct period *ret)
{
	size_t count = schedule->selection->stream_count;
	AUTO_POINTER(struct stream_extent) extents = xcalloc(count, sizeof(*extents));
	TRY(stream_extents_find(schedule->selection, schedule->meanings, extents));
	for (size_t i = 0; i < schedule->meanings->trace_count; i++)
		ret[i] = (struct period){ INT64_MAX, INT64_MIN };
	for (const struct stream_extent *own = extents; own < extents + count; own++) {
		struct period *period = &ret[own->trace];
		period->begin =
			MIN(period->begin, own->begin == INT64_MIN ? own->first_key : own->begin);
		period->end = MAX(period->end, own->end == INT64_MAX ? own->last_key : own->end);
	}
	return NULL;
}

/* Lending */

static struct error *add_lenders(struct borrowed_maps *maps, const struct schedule *schedule)
{
	const struct meanings *meanings = schedule->meanings;
	AUTO_POINTER(struct period) periods = xcalloc(meanings->trace_count, sizeof(*periods));
	TRY(find_periods(schedule, periods));
	for (size_t i = 0; i < meanings->trace_count; i++) {
		const struct origin *own = &meanings->traces[i].origin;
		struct lender lender = { { .pid = own->pid }, periods[i] };
		if (own->hostname)
			lender.origin.hostname = arena_strdup(&maps->arena, own->hostname);
		if (own->boot_id)
			lender.origin.boot_id = arena_strdup(&maps->arena, own->boot_id);
		vector_push(&maps->lenders, lender);
	}
	AUTO(loader_classes) classes;
	loader_classes_init(&classes, meanings, meanings->catalog);
	const struct trace_set *trace_set = schedule_index(schedule)->trace_set;
	vector_for_each(gap, &schedule->gaps.list) {
		if (gap->stream == STREAM_NONE ||
		    stream_may_have(trace_set->streams.items[gap->stream], classes.wanted))
			vector_push(&maps->lenders.items[gap->trace].losses,
				    (struct period){ gap->from, gap->until });
	}
	return NULL;
}

static struct error *fill(struct borrowed_maps *maps, struct engine *engine)
{
	TRY(scan_loader_notes(engine, &maps->bytes));
	TRY(add_lenders(maps, engine->schedule));
	const struct thread_table *table = &engine->schedule->threads;
	AUTO_POINTER(int64_t) numbers = xcalloc(table->processes.count, sizeof(*numbers));
	vector_for_each(thread, &table->threads) {
		int64_t *number = &numbers[identity_process(table, &thread->first)];
		if (thread->first.process && (!*number || thread->flags & THREAD_IS_VIRTUAL))
			*number = process_number(table, thread);
	}
	bool has_binaries = false;
	for (struct varint_reader in = varint_reader(maps->bytes.data, maps->bytes.length);
	     varint_more(&in);) {
		struct loader_note note = loader_note_decode(&in);
		if (note.action == LOADER_FORK || note.action == LOADER_EXEC)
			continue;
		has_binaries |= note.action == LOADER_DUMP_ENTRY || note.action == LOADER_LOAD;
		note.pid = note.pid != ID_NONE && numbers[note.pid] ? numbers[note.pid] : ID_NONE;
		vector_push(&maps->lenders.items[note.trace].notes, note);
	}
	return has_binaries
		       ? NULL
		       : error_create(ENODATA, "it has no lttng_ust_statedump:bin_info events");
}

struct error *borrowed_maps_create(struct engine *engine, struct borrowed_maps **ret)
{
	struct borrowed_maps *maps = xcalloc(1, sizeof(*maps));
	struct error *err = fill(maps, engine);
	if (err)
		borrowed_maps_destroy(maps);
	else
		*ret = maps;
	return err;
}

/* Borrowing */

struct ordered_note {
	struct loader_note note;
	size_t order;
};

struct borrowing {
	const struct schedule *schedule;
	struct gaps *gaps;
	VECTOR(struct ordered_note) notes;
	struct id_map known; /* a set of its own notes */
	struct id_map processes; /* by trace and process_number() */
	bool *lacks_pids; /* by trace: some of its events do not say their process */
};

static void borrowing_deinit(struct borrowing *borrowing)
{
	free(borrowing->notes.items);
	id_map_deinit(&borrowing->known);
	id_map_deinit(&borrowing->processes);
	free(borrowing->lacks_pids);
}

/* The two traces may overlap, and then have the same events. */
static void add_note(struct borrowing *borrowing, struct loader_note note, bool is_own)
{
	struct id_key id = { hash_u64(hash_u64(note.base, note.trace), note.action),
			     (uint64_t)note.key };
	struct id_entry *entry = id_map_entry(&borrowing->known, id);
	if (is_own || !entry->value)
		vector_push(&borrowing->notes,
			    (struct ordered_note){ note, borrowing->notes.count });
	if (is_own)
		id_map_set(&borrowing->known, entry, true);
}

static void find_processes(struct borrowing *borrowing)
{
	const struct meanings *meanings = borrowing->schedule->meanings;
	const struct thread_table *table = &borrowing->schedule->threads;
	/* Of the lives of one pid the first counts, as the nearest to an earlier dump. */
	vector_for_each(thread, &table->threads) {
		struct id_entry *entry = id_map_entry(
			&borrowing->processes,
			(struct id_key){ thread->trace, (uint64_t)process_number(table, thread) });
		if (thread->first.process && !entry->value)
			id_map_set(&borrowing->processes, entry,
				   identity_process(table, &thread->first));
	}
	borrowing->lacks_pids = xcalloc(meanings->trace_count, sizeof(bool));
	for (size_t i = 0; i < meanings->class_count; i++) {
		const struct class_meaning *class = &meanings->classes[i];
		borrowing->lacks_pids[class->trace] |=
			!class->emitter.vpid &&
			meanings->traces[class->trace].origin.pid == ID_NONE;
	}
}

/* Makes the process of @note that of its trace here. False if that has no use for it. */
static bool translate_process(const struct borrowing *borrowing, struct loader_note *note)
{
	if (note->pid == ID_NONE)
		return true;
	bool lacks_pids = borrowing->lacks_pids[note->trace];
	struct id_key key = { note->trace, (uint64_t)note->pid };
	uint32_t process = id_map_get(&borrowing->processes, key);
	key.scope = borrowing->schedule->meanings->traces[note->trace].host;
	if (!process && lacks_pids)
		process = id_map_get(&borrowing->processes, key);
	note->pid = process ? process : ID_NONE;
	return process || lacks_pids;
}

static int64_t corrected(const struct trace_meaning *trace, int64_t key)
{
	if (key == INT64_MIN || key == INT64_MAX)
		return key;
	wide_int time = correction_apply(&trace->trace->main_chunk->metadata.correction, key);
	return (int64_t)MIN(MAX(time, -INT64_MAX), INT64_MAX);
}

static void add_gap(struct gaps *gaps, uint32_t trace, int64_t from, int64_t until)
{
	if (from < until)
		vector_push(&gaps->list,
			    (struct gap){ from, until, ID_NONE, trace, STREAM_NONE, true });
}

/* What a stream lacks before its first packet is known as far as the lender reaches. */
static void join_gaps(struct gaps *gaps, uint32_t trace, struct period own, struct period lent)
{
	size_t kept = 0;
	vector_for_each(gap, &gaps->list) {
		bool is_before_stream =
			gap->trace == trace && gap->stream != STREAM_NONE && gap->from == INT64_MIN;
		if (is_before_stream)
			gap->from = lent.end;
		if (!is_before_stream || gap->from < gap->until)
			gaps->list.items[kept++] = *gap;
	}
	gaps->list.count = kept;
	add_gap(gaps, trace, lent.end, own.begin);
	add_gap(gaps, trace, own.end, lent.begin);
}

static void borrow(struct borrowing *borrowing, uint32_t trace, struct period period,
		   const struct lender *lender)
{
	const struct trace_meaning *own = &borrowing->schedule->meanings->traces[trace];
	if (own->origin.is_linux || !origin_is_same_boot(&own->origin, &lender->origin) ||
	    (own->origin.pid != lender->origin.pid && own->origin.pid != ID_NONE &&
	     lender->origin.pid != ID_NONE))
		return;
	size_t before = borrowing->notes.count;
	vector_for_each(lent, &lender->notes) {
		struct loader_note note = *lent;
		note.trace = trace;
		note.key = corrected(own, note.key);
		if (translate_process(borrowing, &note))
			add_note(borrowing, note, false);
	}
	if (borrowing->notes.count == before)
		return;
	join_gaps(borrowing->gaps, trace, period,
		  (struct period){ corrected(own, lender->period.begin),
				   corrected(own, lender->period.end) });
	vector_for_each(loss, &lender->losses)
		add_gap(borrowing->gaps, trace, corrected(own, loss->begin),
			saturating_add(corrected(own, loss->end), 1));
}

static int compare_notes(const void *left, const void *right)
{
	const struct ordered_note *a = left, *b = right;
	return a->note.key != b->note.key ? COMPARE(a->note.key, b->note.key)
					  : COMPARE(a->order, b->order);
}

struct error *borrowed_maps_add(const struct borrowed_maps *maps, const struct schedule *schedule,
				struct buffer *notes, struct gaps *gaps)
{
	size_t trace_count = schedule->meanings->trace_count;
	AUTO_POINTER(struct period) periods = xcalloc(trace_count, sizeof(*periods));
	TRY(find_periods(schedule, periods));
	AUTO(borrowing) borrowing = { schedule, gaps };
	find_processes(&borrowing);
	AUTO_BUFFER own = *notes;
	*notes = (struct buffer){ 0 };
	for (struct varint_reader in = varint_reader(own.data, own.length); varint_more(&in);)
		add_note(&borrowing, loader_note_decode(&in), true);
	for (uint32_t trace = 0; trace < trace_count; trace++) {
		vector_for_each(lender, &maps->lenders)
			borrow(&borrowing, trace, periods[trace], lender);
	}
	vector_sort(&borrowing.notes, compare_notes);
	vector_for_each(ordered, &borrowing.notes)
		loader_note_put(&ordered->note, notes);
	return NULL;
}
