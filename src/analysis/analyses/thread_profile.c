/* profile/threads: each thread that has events or CPU time, the busiest first. */
#include "analyses/registry.h"
#include "engine/reducer.h"
#include "rows/row_list.h"

struct activity {
	uint64_t thread;
	uint64_t cpu_ns, events, switches;
};

struct thread_profile {
	struct sum sum;
	VECTOR(struct activity) list;
	struct id_map indexes; /* by thread, plus one */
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
	}
}

static void merge(struct sum *sum, struct varint_reader in)
{
	while (varint_more(&in)) {
		struct activity *own = activity_of(sum, (uint32_t)varint_get(&in));
		own->cpu_ns += varint_get(&in);
		own->events += varint_get(&in);
		own->switches += varint_get(&in);
	}
}

static void deinit(struct sum *sum)
{
	free(profile_of(sum)->list.items);
	id_map_deinit(&profile_of(sum)->indexes);
}

static int compare_activities(const void *left, const void *right, void *threads)
{
	const struct activity *a = left, *b = right;
	const struct thread *x = thread_at(threads, (uint32_t)a->thread);
	const struct thread *y = thread_at(threads, (uint32_t)b->thread);
	int order = COMPARE(b->cpu_ns, a->cpu_ns);
	order = order ? order : COMPARE(b->events, a->events);
	order = order ? order : COMPARE(x->trace, y->trace);
	order = order ? order : COMPARE(x->first.tid, y->first.tid);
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
	{ NULL },
};

static struct datum datum_if_told(uint32_t id)
{
	return id ? datum_unsigned(id) : DATUM_NONE;
}

static void list_thread(struct row_source *rows, const struct schedule *schedule,
			const struct activity *own)
{
	const struct thread_table *threads = &schedule->threads;
	const struct thread *thread = thread_at(threads, (uint32_t)own->thread);
	const struct trace_meaning *trace = &schedule->meanings->traces[thread->trace];
	struct thread_identity last = thread_last_identity(threads, (uint32_t)own->thread);
	uint32_t process = identity_process(threads, &last);
	bool has_switches = trace->actions & SWITCHES;
	const struct datum row[] = {
		datum_string(trace_label(trace->trace)),
		datum_signed(last.tid),
		datum_id(identity_pid(threads, &last)),
		datum_text(identity_name(threads, &last)),
		datum_text(process_name(threads, process)),
		datum_unsigned(own->events),
		has_switches ? datum_signed((int64_t)MIN(own->cpu_ns, INT64_MAX)) : DATUM_NONE,
		has_switches ? datum_unsigned(own->switches) : DATUM_NONE,
		datum_if_told(thread->vtid),
		datum_if_told(threads->processes.items[process].vpid),
		datum_if_told(thread->pid_namespace),
	};
	row_list_add(rows, row);
}

static struct error *make_rows(struct engine *engine, const struct row_scope *scope,
			       struct row_source **ret)
{
	static const struct reducer reducer = {
		"threads", 1,	  sizeof(struct thread_profile), .add_chapter = add_chapter, save,
		merge,	   deinit
	};
	const struct schedule *schedule = engine->schedule;
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, NULL, 0));
	plan_want(&plan, NULL);
	struct thread_profile profile = { 0 };
	bool has_threads = schedule->threads.threads.count > engine->meanings->trace_count + 1;
	struct error *err =
		has_threads ? reduce(&(struct reduction){ &reducer, &plan, scope }, &profile.sum)
			    : NULL;
	if (!err) {
		*ret = row_list_create(schedule_index(schedule), columns);
		if (profile.list.count)
			qsort_r(profile.list.items, profile.list.count, sizeof(struct activity),
				compare_activities, (void *)&schedule->threads);
		vector_for_each(own, &profile.list)
			list_thread(*ret, schedule, own);
	}
	deinit(&profile.sum);
	return err;
}

const struct summary threads_summary = { "threads", make_rows };
