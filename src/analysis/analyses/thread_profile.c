/* profile/threads: each thread that has events, CPU time or waits, the busiest first. */
#include "analyses/cpu_time.h"
#include "analyses/recorded.h"
#include "analyses/registry.h"
#include "analyses/states.h"
#include "rows/row_list.h"

#define INTERRUPTS (BIT(EVENT_IRQ_ENTRY) | BIT(EVENT_SOFTIRQ_ENTRY))

struct activity {
	uint32_t thread;
	uint64_t cpu_ns, events, switches;
	uint64_t runnable_ns, blocked_ns, interrupt_ns;
};

struct thread_profile {
	struct sum sum;
	VECTOR(struct activity) list;
	/* By thread, plus one. A chapter has few of all threads, and the whole has most. */
	struct id_map indexes;
	uint32_t *all_indexes;
};

static struct thread_profile *profile_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct thread_profile, sum);
}

/* It lasts until the next call. */
static struct activity *activity_of(struct sum *sum, uint32_t thread)
{
	struct thread_profile *profile = profile_of(sum);
	struct id_entry *entry = id_map_entry(&profile->indexes, (struct id_key){ 0, thread });
	if (likely(entry->value))
		return &profile->list.items[entry->value - 1];
	vector_push(&profile->list, (struct activity){ thread });
	id_map_set(&profile->indexes, entry, (uint32_t)profile->list.count);
	return vector_last(&profile->list);
}

static void add_row(struct sum *sum, const struct span_row *row)
{
	const struct schedule *schedule = sum_schedule(sum);
	const struct span *span = row->span;
	if (row->is_doubtful)
		return;
	if (sum->reduction->plan->tables[row->table]->tracker == &cpu_time_tracker) {
		struct cpu_stretch stretch = cpu_stretch_of(schedule, row);
		int64_t ns = stretch.use == USE_INTERRUPT
				     ? sum_clip(sum, stretch.from, stretch.until)
				     : 0;
		if (ns && thread_is_real(&schedule->threads, span->thread))
			activity_of(sum, span->thread)->interrupt_ns += (uint64_t)ns;
	} else if (state_of_span(span) != STATE_RUNNING) {
		int64_t ns = sum_clip(sum, span->begin.key, state_row_until(schedule, row));
		struct activity *own = ns ? activity_of(sum, span->thread) : NULL;
		if (own)
			*(span_is_runnable(span) ? &own->runnable_ns : &own->blocked_ns) +=
				(uint64_t)ns;
	}
}

static void add_chapter(struct sum *sum, const struct attribution *chapter)
{
	const struct schedule *schedule = chapter->schedule;
	const struct row_scope *scope = sum->reduction->scope;
	struct activity *own = NULL;
	/* A stream's events come in runs of one thread. */
	vector_for_each(event, &chapter->events.list) {
		if (!(event->flags & EVENT_THREAD_IS_REAL) || event->key < scope->from ||
		    event->key > scope->until ||
		    (scope->streams && !scope->streams[event->packet->stream]) ||
		    !scope_has_thread(scope, event->thread, event->key))
			continue;
		if (!own || own->thread != event->thread)
			own = activity_of(sum, event->thread);
		own->events++;
		own->switches +=
			(event->action == EVENT_SWITCH || event->action == EVENT_SWITCH_OUT) &&
			!(event->flags & EVENT_IS_VOID);
	}
	vector_for_each(turn, &chapter->turns) {
		const struct cpu *cpu = &schedule->cpus.items[turn->cpu];
		int64_t ns =
			sum_clip(sum, MAX(turn->from, cpu->from), MIN(turn->until, cpu->until));
		if (ns && thread_is_real(&schedule->threads, turn->thread) &&
		    scope_has_trace(scope, cpu->trace) &&
		    scope_has_thread(scope, turn->thread, turn->from))
			activity_of(sum, turn->thread)->cpu_ns += (uint64_t)ns;
	}
}

static void save(struct sum *sum, struct buffer *out)
{
	vector_for_each(own, &profile_of(sum)->list) {
		varint_put(out, own->thread);
		varint_put(out, own->cpu_ns);
		varint_put(out, own->events);
		varint_put(out, own->switches);
		varint_put(out, own->runnable_ns);
		varint_put(out, own->blocked_ns);
		varint_put(out, own->interrupt_ns);
	}
}

static void merge(struct sum *sum, struct varint_reader in)
{
	struct thread_profile *whole = profile_of(sum);
	if (!whole->all_indexes)
		whole->all_indexes = xcalloc(sum_schedule(sum)->threads.threads.count,
					     sizeof(*whole->all_indexes));
	while (varint_more(&in)) {
		uint32_t thread = (uint32_t)varint_get(&in), *index = &whole->all_indexes[thread];
		if (!*index) {
			vector_push(&whole->list, (struct activity){ thread });
			*index = (uint32_t)whole->list.count;
		}
		struct activity *own = &whole->list.items[*index - 1];
		own->cpu_ns += varint_get(&in);
		own->events += varint_get(&in);
		own->switches += varint_get(&in);
		own->runnable_ns += varint_get(&in);
		own->blocked_ns += varint_get(&in);
		own->interrupt_ns += varint_get(&in);
	}
}

static void deinit(struct sum *sum)
{
	free(profile_of(sum)->list.items);
	free(profile_of(sum)->all_indexes);
	id_map_deinit(&profile_of(sum)->indexes);
}

/* All that orders a row, so that sorting looks nowhere else. */
struct rank {
	uint64_t cpu_ns, events;
	int64_t tid;
	uint32_t trace, thread;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;
	int order = COMPARE(b->cpu_ns, a->cpu_ns);
	order = order ? order : COMPARE(b->events, a->events);
	order = order ? order : COMPARE(a->trace, b->trace);
	order = order ? order : COMPARE(a->tid, b->tid);
	return order ? order : COMPARE(a->thread, b->thread);
}

static const struct row_column columns[] = {
	{ "trace", ROW_TEXT, .required = true },
	{ "tid", ROW_INT64, .required = true },
	{ "pid", ROW_INT64 },
	{ "comm", ROW_TEXT },
	{ "process", ROW_TEXT },
	{ "events", ROW_INT64, .required = true },
	{ "cpu_ns", ROW_INT64 },
	{ "switches", ROW_INT64 },
	{ "vtid", ROW_INT64 },
	{ "vpid", ROW_INT64 },
	{ "pid_ns", ROW_INT64 },
	{ "runnable_ns", ROW_INT64 },
	{ "blocked_ns", ROW_INT64 },
	{ "interrupt_ns", ROW_INT64 },
	{ "ppid", ROW_INT64 },
	{ "start_ns", ROW_INT64 },
	{ "end_ns", ROW_INT64 },
	{ NULL },
};

static struct datum datum_if_told(uint32_t id)
{
	return id ? datum_unsigned(id) : DATUM_NONE;
}

static void list_thread(struct row_source *rows, const struct schedule *schedule,
			const uint64_t *recorded, const struct activity *own)
{
	const struct thread_table *threads = &schedule->threads;
	const struct thread *thread = thread_at(threads, own->thread);
	const struct trace_meaning *trace = &schedule->meanings->traces[thread->trace];
	struct thread_identity last = thread_last_identity(threads, own->thread);
	uint32_t process = identity_process(threads, &last);
	bool has_switches = trace->actions & SWITCHES;
	uint64_t actions = recorded[thread->trace] & SWITCHES ? recorded[thread->trace] : 0;
	bool has_waits = actions & WAKES;
	if (!has_waits && !own->events && !own->cpu_ns)
		return;
	const struct datum row[] = {
		datum_string(trace_label(trace->trace)),
		datum_signed(last.tid),
		datum_id(identity_pid(threads, &last)),
		datum_text(identity_name(threads, &last)),
		datum_text(process_name(threads, process)),
		datum_unsigned(own->events),
		has_switches ? datum_total(own->cpu_ns) : DATUM_NONE,
		has_switches ? datum_unsigned(own->switches) : DATUM_NONE,
		datum_if_told(thread->vtid),
		datum_if_told(threads->processes.items[process].vpid),
		datum_if_told(thread->pid_namespace),
		has_waits ? datum_total(own->runnable_ns) : DATUM_NONE,
		has_waits ? datum_total(own->blocked_ns) : DATUM_NONE,
		actions & INTERRUPTS ? datum_total(own->interrupt_ns) : DATUM_NONE,
		datum_if_told(threads->processes.items[process].parent_pid),
		thread->flags & THREAD_IS_FORKED ? datum_signed(thread->start) : DATUM_NONE,
		thread->flags & THREAD_HAS_END ? datum_signed(thread->end) : DATUM_NONE,
	};
	row_list_add(rows, row);
}

static void list_threads(struct row_source *rows, const struct schedule *schedule,
			 const uint64_t *recorded, const struct thread_profile *whole)
{
	AUTO_VECTOR(struct rank) ranks = { 0 };
	vector_for_each(own, &whole->list) {
		const struct thread *thread = thread_at(&schedule->threads, own->thread);
		vector_push(&ranks, (struct rank){ own->cpu_ns, own->events, thread->first.tid,
						   thread->trace, own->thread });
	}
	vector_sort(&ranks, compare_ranks);
	for (size_t i = 0; i < ranks.count; i++) {
		/* Sorted rows lie all over both tables. */
		uint32_t later = ranks.items[MIN(i + PREFETCH_DISTANCE, ranks.count - 1)].thread;
		__builtin_prefetch(thread_at(&schedule->threads, later));
		__builtin_prefetch(&whole->list.items[whole->all_indexes[later] - 1]);
		list_thread(rows, schedule, recorded,
			    &whole->list.items[whole->all_indexes[ranks.items[i].thread] - 1]);
	}
}

static struct error *make_rows(struct engine *engine, const struct row_scope *scope,
			       struct row_source **ret)
{
	static const struct reducer reducer = { "threads",
						2,
						sizeof(struct thread_profile),
						ROWS_THAT_OVERLAP,
						add_row,
						add_chapter,
						save,
						merge,
						deinit };
	const struct schedule *schedule = engine->schedule;
	const void *facts;
	TRY(engine_prescan(engine, &recorded_prescan, &facts, NULL));
	const uint64_t *recorded = facts;
	uint64_t actions = 0;
	for (size_t i = 0; i < engine->meanings->trace_count; i++)
		actions |= recorded[i] & SWITCHES ? recorded[i] : 0;
	struct span_table *tables[2];
	size_t table_count = 0;
	if (actions & WAKES)
		tables[table_count++] = engine_table_of(engine, &states_tracker);
	if (actions & INTERRUPTS)
		tables[table_count++] = engine_table_of(engine, &cpu_time_tracker);
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, tables, table_count));
	plan_want(&plan, NULL);
	struct thread_profile profile = { 0 };
	bool has_threads = schedule->threads.threads.count > engine->meanings->trace_count + 1;
	struct error *err =
		has_threads ? reduce(&(struct reduction){ &reducer, &plan, scope }, &profile.sum)
			    : NULL;
	if (!err) {
		*ret = row_list_create(schedule_index(schedule), columns);
		list_threads(*ret, schedule, recorded, &profile);
	}
	deinit(&profile.sum);
	return err;
}

const struct summary threads_summary = { "threads", make_rows };
