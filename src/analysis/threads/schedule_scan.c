/*
 * A switch names the thread that leaves, and so tells what has run since the CPU's last *edge*: its
 * start, or either end of a loss. Of two edges with no switch between them nothing tells, and that
 * time becomes a gap. So does the time between two switches that disagree.
 */
#include "threads/schedule_scan.h"

#include <errno.h>

#include "base/limits.h"
#include "threads/scan_checkpoints.h"
#include "threads/schedule_keys.h"

/* Past this many, a CPU's later disagreements all widen one gap. */
#define MOST_DISAGREEMENTS (1u << 16)

static void scan_deinit(struct scan *scan)
{
	vector_for_each(cpu, &scan->cpus)
		free(cpu->edges.items);
	free(scan->cpus.items);
	free(scan->states.items);
	free(scan->checkpoint_keys.items);
	free(scan->record_counts.items);
	free(scan->extents);
	free(scan->has_all_cpus);
	gaps_deinit(&scan->losses);
	id_map_deinit(&scan->streamed_cpus);
}

static void find_edges(const struct scan *scan, const struct cpu *cpu, struct cpu_scan *ret)
{
	vector_push(&ret->edges, (struct edge){ INT64_MIN });
	vector_for_each(loss, &scan->losses.list) {
		if (loss->trace != cpu->trace || (loss->cpu != cpu->number && loss->cpu != ID_NONE))
			continue;
		struct edge *last = vector_last(&ret->edges);
		/* Events at its very start are those before it. */
		int64_t from = loss->from + (loss->from < loss->until);
		if (ret->edges.count > 1 && from <= last->key) {
			last->key = MAX(last->key, loss->until);
			last[-1].hides_all = false;
			continue;
		}
		vector_push(&ret->edges, (struct edge){ from, loss->is_total });
		vector_push(&ret->edges, (struct edge){ loss->until });
	}
}

/* By the streams that are of @number. Returns whether there is one. */
static bool find_reach(const struct scan *scan, struct cpu *cpu, int64_t number)
{
	cpu->from = INT64_MAX;
	cpu->until = INT64_MIN;
	for (size_t i = 0; i < scan->schedule->selection->stream_count; i++) {
		const struct stream_extent *extent = &scan->extents[i];
		if (extent->trace != cpu->trace || extent->cpu != number)
			continue;
		cpu->from = MIN(cpu->from, MAX(extent->begin, extent->first_key));
		cpu->until = MAX(cpu->until, MIN(extent->end, extent->last_key));
	}
	return cpu->from <= cpu->until;
}

static void describe_cpu(struct scan *scan, size_t index)
{
	struct cpu *cpu = &scan->schedule->cpus.items[index];
	if (!find_reach(scan, cpu, cpu->number))
		find_reach(scan, cpu, ID_NONE);
	find_edges(scan, cpu, &scan->cpus.items[index]);
}

/* An index into schedule->cpus. */
static size_t obtain_cpu(struct scan *scan, uint32_t trace, int64_t number)
{
	uint32_t found = schedule_find_cpu(scan->schedule, trace, number);
	if (likely(found))
		return found - 1;
	schedule_add_cpu(scan->schedule, trace, number);
	vector_push(&scan->states, CPU_STATE_START);
	vector_push(&scan->cpus, (struct cpu_scan){ 0 });
	describe_cpu(scan, scan->cpus.count - 1);
	return scan->cpus.count - 1;
}

static void add_gap(struct scan *scan, const struct cpu *cpu, int64_t from, int64_t until)
{
	vector_push(&scan->schedule->gaps.list,
		    (struct gap){ from, until, cpu->number, cpu->trace, STREAM_NONE });
}

/* @tid has run since the edges up to @key. Returns whether there were any. */
static bool pass_edges(struct scan *scan, size_t index, int64_t key, int64_t tid)
{
	struct cpu *cpu = &scan->schedule->cpus.items[index];
	const struct cpu_scan *own = &scan->cpus.items[index];
	const struct edge *first = own->edges.items + cpu->implied.count, *edge = first;
	for (; edge != own->edges.items + own->edges.count && edge->key <= key; edge++)
		vector_push(&cpu->implied,
			    (struct implied_switch){ edge->key, edge->hides_all ? ID_NONE : tid });
	/* A loss's own two edges, of which the first has an odd index, have their gap already. */
	if (edge - first > 1 + (first - own->edges.items) % 2)
		add_gap(scan, cpu, first->key, edge[-1].key);
	return edge != first;
}

static void add_disagreement(struct scan *scan, size_t index, int64_t since, int64_t key)
{
	struct cpu_scan *own = &scan->cpus.items[index];
	struct gaps *gaps = &scan->schedule->gaps;
	/* The two switches themselves are not in doubt, and neither are the turns beside them. */
	int64_t from = since + (since < key), until = MAX(from, key - (since < key));
	if (own->disagreement_count++ >= MOST_DISAGREEMENTS) {
		gaps->list.items[own->last_disagreement].until = until;
		return;
	}
	own->last_disagreement = gaps->list.count;
	add_gap(scan, &scan->schedule->cpus.items[index], from, until);
}

static void take_switch(struct scan *scan, const struct thread_event *event)
{
	size_t index = obtain_cpu(scan, event->meaning->trace, event->cpu);
	struct cpu_state *state = &scan->states.items[index];
	int64_t previous = event->thread.tid, next = event->next_thread.tid, key = event->key;
	/* Zephyr may tell twice that one thread comes in. */
	bool agrees = previous == state->tid || (previous == ID_NONE && next == state->tid);
	if (!pass_edges(scan, index, key, previous) && !agrees)
		add_disagreement(scan, index, state->since, key);
	*state = (struct cpu_state){ next, key, scan->schedule->cpus.items[index].implied.count };
}

/* LTTng has a stream for each CPU, so a wake for another CPU shows that one is gone. */
static void take_wake(struct scan *scan, const struct class_meaning *meaning, int64_t cpu)
{
	if (cpu < 0 || !scan->has_all_cpus[meaning->trace] ||
	    id_map_get(&scan->streamed_cpus, (struct id_key){ meaning->trace, (uint64_t)cpu }))
		return;
	scan->has_all_cpus[meaning->trace] = false;
	gaps_add_missing_stream(&scan->schedule->gaps,
				scan->schedule->selection->trace_index->trace_set, scan->meanings,
				meaning->trace);
}

static void add_fact(struct scan *scan, int64_t key, struct thread_fact fact)
{
	if (fact.tid == ID_NONE)
		return;
	if (!fact.tid && scan->meanings->traces[fact.trace].has_idle_thread)
		fact = (struct thread_fact){ fact.trace, 0, 0, text_of("swapper") };
	thread_table_add(&scan->schedule->threads, key, &fact);
}

static struct text name_after_exec(struct text path)
{
	const char *slash = path.length ? memrchr(path.bytes, '/', path.length) : NULL;
	size_t skipped = slash ? (size_t)(slash + 1 - path.bytes) : 0;
	return (struct text){ slash ? slash + 1 : path.bytes,
			      MIN(path.length - skipped, COMM_LENGTH) };
}

static void take_named_threads(struct scan *scan, const struct thread_event *event)
{
	const struct named_thread *thread = &event->thread, *next = &event->next_thread;
	enum event_action action = event->meaning->action;
	uint32_t trace = event->meaning->trace;
	if (action == EVENT_FORK)
		thread_table_reuse(&scan->schedule->threads, scan->meanings, trace, next->tid,
				   event->key);
	struct text name = action == EVENT_EXEC ? name_after_exec(thread->name) : thread->name;
	add_fact(scan, event->key, (struct thread_fact){ trace, thread->tid, thread->pid, name });
	add_fact(scan, event->key,
		 (struct thread_fact){ trace, next->tid, next->pid, next->name,
				       action == EVENT_FORK });
}

/* The thread that is sure to be on a CPU at @key, or ID_NONE. */
static int64_t running_thread(const struct scan *scan, uint32_t host, int64_t cpu, int64_t key)
{
	uint32_t found = schedule_find_cpu(scan->schedule, host, cpu);
	if (!found)
		return ID_NONE;
	const struct cpu_state *state = &scan->states.items[found - 1];
	const struct cpu_scan *own = &scan->cpus.items[found - 1];
	size_t next = state->implied_count;
	bool is_lost =
		next % 2 == 0 || (next < own->edges.count && own->edges.items[next].key <= key);
	return is_lost ? ID_NONE : state->tid;
}

static void take_emitter(struct scan *scan, const struct thread_event *event)
{
	const struct trace_meaning *trace = &scan->meanings->traces[event->meaning->trace];
	struct thread_fact fact = { event->meaning->trace, event->emitter.tid, event->emitter.pid,
				    event->emitter.name };
	/* User space may see other numbers than the kernel's switches have. */
	if (fact.tid == ID_NONE && !trace->is_user_space)
		fact.tid = running_thread(scan, trace->host, event->cpu, event->key);
	/* The process at least has a main thread. Any name will do for it, if it has none. */
	if (fact.tid == ID_NONE) {
		fact.tid = fact.pid;
		fact.is_name_a_guess = true;
	}
	add_fact(scan, event->key, fact);
}

static void begin_chapter(struct thread_event_sink *sink)
{
	struct scan *scan = CONTAINER_OF(sink, struct scan, sink);
	schedule_add_cpu_states(scan->schedule, scan->states.items);
	scan_save(scan);
	vector_push(&scan->record_counts, scan->schedule->threads.records.count);
	scan->schedule->selection->trace_index->context->chapters_scanned++;
}

static struct error *take_events(struct thread_event_sink *sink, const struct thread_event *events,
				 size_t count)
{
	struct scan *scan = CONTAINER_OF(sink, struct scan, sink);
	for (const struct thread_event *event = events; event < events + count; event++) {
		const struct class_meaning *meaning = event->meaning;
		if (tells_of_emitter(meaning))
			take_emitter(scan, event);
		if (names_threads(meaning->action))
			take_named_threads(scan, event);
		if (action_is_switch(meaning->action))
			take_switch(scan, event);
		else if (meaning->action == EVENT_WAKE)
			take_wake(scan, meaning, event->target_cpu);
		if (unlikely(scan->cpus.count > LIMIT_CPUS))
			return error_create(EFBIG, "switches name more than the limit of %u CPUs",
					    LIMIT_CPUS);
		if (unlikely(scan->schedule->threads.records.count > LIMIT_THREAD_NAMES))
			return error_create(
				EFBIG,
				"threads start or change names more than the limit of %u times",
				LIMIT_THREAD_NAMES);
	}
	return NULL;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct gap *)a)->from, ((const struct gap *)b)->from);
}

static void find_lost_switches(struct scan *scan)
{
	const struct selection *selection = scan->schedule->selection;
	AUTO_POINTER(bool) switches = meanings_switches(scan->meanings);
	vector_for_each(gap, &scan->schedule->gaps.list) {
		if (gap->stream != STREAM_NONE &&
		    stream_may_have(selection->streams[gap->stream].stream, switches))
			vector_push(&scan->losses.list, *gap);
	}
	vector_sort(&scan->losses.list, compare_starts);
}

static void find_streamed_cpus(struct scan *scan)
{
	size_t trace_count = scan->meanings->trace_count;
	scan->has_all_cpus = memset(xmalloc(trace_count), true, trace_count);
	for (size_t i = 0; i < scan->schedule->selection->stream_count; i++) {
		const struct stream_extent *extent = &scan->extents[i];
		struct id_key key = { extent->trace, (uint64_t)extent->cpu };
		id_map_set(&scan->streamed_cpus, id_map_entry(&scan->streamed_cpus, key), 1);
		scan->has_all_cpus[extent->trace] &= extent->cpu != ID_NONE;
	}
}

static struct error *prepare(struct scan *scan)
{
	struct schedule *schedule = scan->schedule;
	const struct meanings *meanings = scan->meanings;
	size_t stream_count = schedule->selection->stream_count;
	scan->extents = xcalloc(stream_count, sizeof(*scan->extents));
	TRY(stream_extents_find(schedule->selection, meanings, scan->extents));
	TRY(gaps_find(&schedule->gaps, schedule->selection, meanings, scan->extents));
	find_streamed_cpus(scan);
	find_lost_switches(scan);
	scan->first_own_gap = schedule->gaps.list.count;
	scan->first_chapter = scan_restore(scan);
	for (size_t i = 0; i < scan->cpus.count; i++)
		describe_cpu(scan, i);
	vector_for_each(loss, &scan->losses.list) {
		if (loss->cpu != ID_NONE)
			obtain_cpu(scan, loss->trace, loss->cpu);
	}
	for (uint32_t i = 0; !scan->first_chapter && i < meanings->trace_count; i++) {
		const struct trace_meaning *trace = &meanings->traces[i];
		add_fact(scan, INT64_MIN,
			 (struct thread_fact){ i, trace->pid, trace->pid,
					       text_of(trace->process_name) });
	}
	return NULL;
}

/* After a CPU's last switch, a loss leaves its thread unknown for good. */
static void finish_cpu(struct scan *scan, size_t index)
{
	const struct cpu *cpu = &scan->schedule->cpus.items[index];
	const struct cpu_scan *own = &scan->cpus.items[index];
	if (cpu->implied.count < own->edges.count)
		add_gap(scan, cpu, own->edges.items[cpu->implied.count].key, INT64_MAX);
	pass_edges(scan, index, INT64_MAX, ID_NONE);
}

/* An unfinished table has its records in the order in which they were made. */
static void find_first_chapters(const struct scan *scan, struct id_map *ret)
{
	const struct thread_table *threads = &scan->schedule->threads;
	uint32_t chapter = 0;
	for (size_t i = 0; i < threads->records.count; i++) {
		const struct thread_record *record = &threads->records.items[i];
		while (chapter + 1 < scan->record_counts.count &&
		       scan->record_counts.items[chapter + 1] <= i)
			chapter++;
		struct id_key tid = { record->trace, (uint64_t)record->tid };
		if (record->since == INT64_MIN)
			id_map_set(ret, id_map_entry(ret, tid), chapter + 1);
	}
}

static void finish_threads(const struct scan *scan)
{
	bool growing = scan->schedule->selection->trace_index->trace_set->growing;
	AUTO(id_map) first_chapters = { 0 };
	if (growing)
		find_first_chapters(scan, &first_chapters);
	thread_table_finish(&scan->schedule->threads, scan->meanings);
	if (growing)
		schedule_find_chapter_keys(scan->schedule, &first_chapters);
}

struct error *schedule_scan(struct schedule *schedule)
{
	const struct meanings *meanings = schedule->meanings;
	AUTO(scan) scan = { { begin_chapter, take_events }, schedule, meanings };
	TRY(prepare(&scan));
	TRY(thread_events_walk(schedule->selection, schedule->chapters, scan.first_chapter,
			       meanings, &scan.sink));
	for (size_t i = 0; i < scan.cpus.count; i++)
		finish_cpu(&scan, i);
	finish_threads(&scan);
	return NULL;
}
