/*
 * A switch names the thread that leaves, and so tells what has run since the CPU's start, or since
 * the end of its last loss. Up to a loss, the switch before it tells. Of the rest nothing does, and
 * that time is a gap and nobody's. So is the time between two switches that disagree.
 */
#include "threads/cpu_scan.h"

/* Past this many, a CPU's later disagreements all widen one gap. */
#define MOST_DISAGREEMENTS (1u << 16)

/* If more switches than one in this many disagree, the tracer left most of them out. */
#define SWITCHES_PER_DISAGREEMENT 100

static size_t index_of(const struct cpu_scan *scan, const struct scanned_cpu *cpu)
{
	return (size_t)(cpu - scan->cpus.items);
}

static struct cpu *described(const struct cpu_scan *scan, const struct scanned_cpu *cpu)
{
	return &scan->schedule->cpus.items[index_of(scan, cpu)];
}

/* By the streams that are of @number. Returns whether there is one. */
static bool find_reach(const struct cpu_scan *scan, struct cpu *cpu, int64_t number)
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

static void describe(struct cpu_scan *scan, struct cpu *cpu)
{
	if (!find_reach(scan, cpu, cpu->number))
		find_reach(scan, cpu, ID_NONE);
	struct gaps own = { 0 };
	vector_for_each(loss, &scan->losses.list) {
		if (loss->trace != cpu->trace || (loss->cpu != cpu->number && loss->cpu != ID_NONE))
			continue;
		struct gap *last = own.list.count ? vector_last(&own.list) : NULL;
		if (last && loss->from < last->until) {
			last->until = MAX(last->until, loss->until);
			last->is_total |= loss->is_total;
		} else {
			vector_push(&own.list, *loss);
		}
	}
	vector_push(&scan->cpu_losses, own);
}

struct scanned_cpu *cpu_scan_obtain(struct cpu_scan *scan, uint32_t trace, int64_t number)
{
	struct scanned_cpu *found = cpu_scan_find(scan, trace, number);
	if (likely(found))
		return found;
	describe(scan, schedule_add_cpu(scan->schedule, trace, number));
	vector_push(&scan->cpus, (struct scanned_cpu){ CPU_STATE_START });
	return vector_last(&scan->cpus);
}

/* The losses between its last switch and @key. Events at a loss's very start come before it. */
static size_t find_losses(const struct cpu_scan *scan, const struct scanned_cpu *cpu, int64_t key,
			  const struct gap **ret)
{
	const struct gaps *losses = &scan->cpu_losses.items[index_of(scan, cpu)];
	const struct gap *all = losses->list.items;
	size_t count = losses->list.count;
	size_t first = PARTITION_POINT(i, 0, count, all[i].until <= cpu->state.since);
	size_t end = PARTITION_POINT(i, first, count, all[i].from < key || all[i].until <= key);
	*ret = first < end ? &all[first] : NULL;
	return end - first;
}

bool cpu_scan_is_sure(const struct cpu_scan *scan, const struct scanned_cpu *cpu, int64_t key)
{
	const struct gap *first;
	return cpu->switch_count && !find_losses(scan, cpu, key, &first);
}

static void add_gap(struct cpu_scan *scan, const struct cpu *cpu, int64_t from, int64_t until)
{
	vector_push(&scan->schedule->gaps.list,
		    (struct gap){ from, until, cpu->number, cpu->trace, STREAM_NONE });
}

static void add_disagreement(struct cpu_scan *scan, struct scanned_cpu *cpu, int64_t key)
{
	struct gaps *gaps = &scan->schedule->gaps;
	int64_t since = cpu->state.since;
	if (since < key)
		vector_push(&described(scan, cpu)->implied, (struct implied_switch){ since });
	/* The two switches themselves are not in doubt, and neither are the turns beside them. */
	int64_t from = since + (since < key), until = MAX(from, key - (since < key));
	if (cpu->disagreement_count == MOST_DISAGREEMENTS) {
		gaps->list.items[scan->first_own_gap + cpu->last_disagreement].until = until;
		return;
	}
	cpu->disagreement_count++;
	cpu->last_disagreement = (uint32_t)(gaps->list.count - scan->first_own_gap);
	add_gap(scan, described(scan, cpu), from, until);
}

static NOINLINE void pass_losses(struct cpu_scan *scan, const struct scanned_cpu *cpu, int64_t key,
				 uint32_t previous, const struct gap *first, size_t count)
{
	struct cpu *own = described(scan, cpu);
	int64_t from = cpu->switch_count ? MAX(first->from, cpu->state.since) : INT64_MIN;
	int64_t until = key == INT64_MAX ? key : MIN(first[count - 1].until, key);
	if (from < first->from || until > first->until)
		add_gap(scan, own, from, until);
	bool is_total = false;
	for (size_t i = 0; i < count; i++)
		is_total |= first[i].is_total;
	if (previous == cpu->state.thread && !is_total)
		return;
	if (from < key)
		vector_push(&own->implied, (struct implied_switch){ from });
	if (until < key)
		vector_push(&own->implied, (struct implied_switch){ until, previous, true });
}

void cpu_scan_switch(struct cpu_scan *scan, struct scanned_cpu *cpu, int64_t key, uint32_t previous,
		     uint32_t next)
{
	const struct gap *first;
	size_t loss_count = find_losses(scan, cpu, key, &first);
	struct cpu *own = described(scan, cpu);
	if (unlikely(loss_count))
		pass_losses(scan, cpu, key, previous, first, loss_count);
	else if (unlikely(!cpu->switch_count))
		vector_push(&own->implied, (struct implied_switch){ INT64_MIN, previous, true });
	else if (unlikely(previous != cpu->state.thread))
		add_disagreement(scan, cpu, key);
	cpu->switch_count += cpu->switch_count < UINT32_MAX;
	cpu->state = (struct cpu_state){ key, next, (uint32_t)own->implied.count };
	cpu->before_leaving.thread = THREAD_NONE;
}

void cpu_scan_add_note(struct cpu_scan *scan, struct switch_place place, enum note_kind kind)
{
	struct schedule *schedule = scan->schedule;
	struct roster *rosters = schedule->rosters.items;
	size_t at = schedule->event_notes.count;
	for (size_t later = schedule->rosters.count; --later > place.chapter;)
		at = rosters[later].event_notes++;
	while (at > rosters[place.chapter].event_notes &&
	       schedule->event_notes.items[at - 1].ordinal > place.ordinal)
		at--;
	vector_reserve(&schedule->event_notes, 1);
	struct event_note *note = &schedule->event_notes.items[at];
	memmove(note + 1, note, (schedule->event_notes.count++ - at) * sizeof(*note));
	*note = (struct event_note){ place.ordinal, kind };
}

/* No other thread came in, so the one that was said to leave has gone on running. */
static void take_back_leaving(struct cpu_scan *scan, struct scanned_cpu *cpu)
{
	struct schedule *schedule = scan->schedule;
	cpu_scan_add_note(scan, cpu->leaving, NOTE_VOID);
	cpu->state = cpu->before_leaving;
	struct cpu *own = described(scan, cpu);
	if (cpu->state.implied_count > own->implied.count)
		vector_push(&own->implied,
			    (struct implied_switch){ cpu->state.since, cpu->state.thread, true });
	for (size_t i = cpu->leaving.chapter + 1; i < schedule->rosters.count; i++)
		schedule->cpu_states
			.items[schedule->rosters.items[i].cpu_states + index_of(scan, cpu)] =
			cpu->state;
}

void cpu_scan_switch_out(struct cpu_scan *scan, struct scanned_cpu *cpu, int64_t key,
			 uint32_t previous, struct switch_place place)
{
	if (previous && cpu->before_leaving.thread == previous && cpu_scan_is_sure(scan, cpu, key))
		take_back_leaving(scan, cpu);
	struct cpu_state before = cpu->state;
	cpu_scan_switch(scan, cpu, key, previous, THREAD_NONE);
	/* Where the thread was not known to run until now, a switch would be implied here. */
	bool was_known =
		before.thread == previous && before.implied_count == cpu->state.implied_count;
	cpu->before_leaving =
		was_known ? before
			  : (struct cpu_state){ key, previous, cpu->state.implied_count + 1 };
	/* That would come before the events of its key, and so before a switch that disagrees. */
	if (!was_known && before.since == key)
		cpu->before_leaving.thread = THREAD_NONE;
	cpu->leaving = place;
}

void cpu_scan_switch_in(struct cpu_scan *scan, struct scanned_cpu *cpu, int64_t key, uint32_t next,
			struct switch_place place)
{
	if (cpu->state.thread == next && cpu_scan_is_sure(scan, cpu, key))
		cpu_scan_add_note(scan, place, NOTE_VOID);
	else
		cpu_scan_switch(scan, cpu, key, THREAD_NONE, next);
}

void cpu_scan_begin_chapter(struct cpu_scan *scan)
{
	vector_for_each(cpu, &scan->cpus)
		vector_push(&scan->schedule->cpu_states, cpu->state);
}

/* No switch confirms a CPU's first turn and its last. That will not do where many are missing. */
static void doubt_ends(struct cpu_scan *scan, const struct scanned_cpu *cpu)
{
	struct cpu *own = described(scan, cpu);
	if (own->implied.count && own->implied.items->key == INT64_MIN)
		own->implied.items->thread = THREAD_NONE;
	vector_push(&own->implied, (struct implied_switch){ cpu->state.since });
	add_gap(scan, own, saturating_add(cpu->state.since, 1), INT64_MAX);
}

/* Whether events follow a last switch that gave the CPU to nobody, of a thread that lives. */
static bool may_run_on(const struct cpu_scan *scan, const struct scanned_cpu *cpu)
{
	uint32_t left = cpu->before_leaving.thread;
	return left && cpu->last_event > cpu->state.since &&
	       !(thread_at(&scan->schedule->threads, left)->flags & THREAD_HAS_DIED);
}

void cpu_scan_finish(struct cpu_scan *scan)
{
	size_t trace_count = scan->schedule->meanings->trace_count;
	AUTO_POINTER(int64_t) agreement = xcalloc(trace_count, sizeof(*agreement));
	vector_for_each(cpu, &scan->cpus)
		agreement[described(scan, cpu)->trace] +=
			cpu->disagreement_count == MOST_DISAGREEMENTS
				? -(int64_t)cpu->switch_count
				: cpu->switch_count - (int64_t)cpu->disagreement_count *
							      SWITCHES_PER_DISAGREEMENT;
	vector_for_each(cpu, &scan->cpus) {
		const struct gap *first;
		size_t loss_count = find_losses(scan, cpu, INT64_MAX, &first);
		if (loss_count)
			pass_losses(scan, cpu, INT64_MAX, THREAD_NONE, first, loss_count);
		else if (may_run_on(scan, cpu))
			take_back_leaving(scan, cpu);
		else if (agreement[described(scan, cpu)->trace] < 0)
			doubt_ends(scan, cpu);
	}
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct gap *)a)->from, ((const struct gap *)b)->from);
}

void cpu_scan_init(struct cpu_scan *scan, struct schedule *schedule,
		   const struct stream_extent *extents)
{
	*scan = (struct cpu_scan){ schedule, extents, .first_own_gap = schedule->gaps.list.count };
	AUTO_POINTER(bool) switches = meanings_classes(schedule->meanings, SWITCHES);
	vector_for_each(gap, &schedule->gaps.list) {
		if (gap->stream != STREAM_NONE &&
		    stream_may_have(schedule->selection->streams[gap->stream].stream, switches))
			vector_push(&scan->losses.list, *gap);
	}
	vector_sort(&scan->losses.list, compare_starts);
}

void cpu_scan_start(struct cpu_scan *scan)
{
	vector_for_each(cpu, &scan->schedule->cpus)
		describe(scan, cpu);
	vector_for_each(loss, &scan->losses.list) {
		if (loss->cpu != ID_NONE)
			cpu_scan_obtain(scan, loss->trace, loss->cpu);
	}
}

void cpu_scan_deinit(struct cpu_scan *scan)
{
	vector_for_each(losses, &scan->cpu_losses)
		gaps_deinit(losses);
	free(scan->cpu_losses.items);
	free(scan->cpus.items);
	gaps_deinit(&scan->losses);
}
