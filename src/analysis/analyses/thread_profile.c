/* profile/threads: each thread that has events, CPU time or waits, the busiest first. */
#include "analyses/cpu_time.h"
#include "analyses/registry.h"
#include "analyses/states.h"
#include "base/interrupt.h"
#include "event/time.h"
#include "system/recorded.h"

/* About 1 MiB of text. */
#define ROWS_PER_PART 8192

#define INTERRUPTS (BIT(EVENT_IRQ_ENTRY) | BIT(EVENT_SOFTIRQ_ENTRY))

enum {
	CPU_NS,
	EVENTS,
	SWITCH_COUNT,
	RUNNABLE_NS,
	BLOCKED_NS,
	INTERRUPT_NS,
	DOUBTFUL_CPU_NS,
	/* These two are no sums, but times from the origin, plus one; or 0. */
	BIRTH,
	DEATH,
	FIGURE_COUNT
};

struct activity {
	uint32_t thread;
	uint64_t figures[FIGURE_COUNT];
};

/* A whole may have millions of threads, so it keeps their figures as varints. */
struct packed_activities {
	uint32_t *places; /* by thread: in @bytes, after a byte with the room that it has; or 0 */
	struct buffer bytes;
};

struct thread_profile {
	struct sum sum;
	VECTOR(struct activity) list; /* of a chapter */
	uint32_t *indexes; /* into that, by thread, plus one */
	struct packed_activities all;
};

static struct thread_profile *profile_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct thread_profile, sum);
}

static NOINLINE void add_activity(struct thread_profile *profile, uint32_t thread)
{
	/* Of a large one, a chapter touches few pages. */
	if (!profile->indexes)
		profile->indexes = xcalloc(sum_schedule(&profile->sum)->threads.threads.count,
					   sizeof(uint32_t));
	vector_push(&profile->list, (struct activity){ thread });
	profile->indexes[thread] = (uint32_t)profile->list.count;
}

/* They last until the next call. */
static ALWAYS_INLINE uint64_t *figures_of(struct sum *sum, uint32_t thread)
{
	struct thread_profile *profile = profile_of(sum);
	if (unlikely(!profile->indexes || !profile->indexes[thread]))
		add_activity(profile, thread);
	return profile->list.items[profile->indexes[thread] - 1].figures;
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
			figures_of(sum, span->thread)[INTERRUPT_NS] += (uint64_t)ns;
	} else if (state_of_span(span) != STATE_RUNNING) {
		int64_t ns = sum_clip(sum, span->begin.key, state_row_until(schedule, row));
		int figure = span_is_runnable(span) ? RUNNABLE_NS : BLOCKED_NS;
		if (ns)
			figures_of(sum, span->thread)[figure] += (uint64_t)ns;
	}
}

static void note_moment(struct sum *sum, uint32_t thread, int figure,
			const struct chapter_event *event)
{
	const struct row_scope *scope = sum->reduction->scope;
	const struct schedule *schedule = sum_schedule(sum);
	if (thread_is_real(&schedule->threads, thread) && event->key != TIME_NONE &&
	    event->key >= scope->from && event->key <= scope->until &&
	    scope_has_thread(scope, thread, event->key))
		figures_of(sum, thread)[figure] =
			(uint64_t)event->key - (uint64_t)schedule_index(schedule)->origin + 1;
}

static void add_events(struct sum *sum, const struct attribution *chapter)
{
	const struct meanings *meanings = chapter->schedule->meanings;
	const struct row_scope *scope = sum->reduction->scope;
	uint64_t *own = NULL;
	uint32_t thread = THREAD_NONE; /* a stream's events come in runs of one */
	vector_for_each(event, &chapter->events.list) {
		if (event->flags & EVENT_IS_DEATH ||
		    (scope->streams && !scope->streams[event->packet->stream]))
			continue;
		bool is_void = event->flags & EVENT_IS_VOID;
		if (unlikely(BIT(event->action) & (BIT(EVENT_FORK) | BIT(EVENT_EXIT))) &&
		    !is_void) {
			if (event->action == EVENT_FORK)
				note_moment(sum, event->other, BIRTH, event);
			else if (!(meanings->traces[meanings->classes[event->class].trace].actions &
				   SWITCHES))
				note_moment(sum, event->thread, DEATH, event);
			thread = THREAD_NONE;
		}
		if (!(event->flags & EVENT_THREAD_IS_REAL) || event->key < scope->from ||
		    event->key > scope->until ||
		    !scope_has_thread(scope, event->thread, event->key))
			continue;
		if (!own || thread != event->thread)
			own = figures_of(sum, thread = event->thread);
		own[EVENTS]++;
		own[SWITCH_COUNT] +=
			(event->action == EVENT_SWITCH || event->action == EVENT_SWITCH_OUT) &&
			!is_void;
	}
}

static void add_chapter(struct sum *sum, const struct attribution *chapter)
{
	const struct schedule *schedule = chapter->schedule;
	const struct row_scope *scope = sum->reduction->scope;
	add_events(sum, chapter);
	vector_for_each(turn, &chapter->turns) {
		const struct cpu *cpu = &schedule->cpus.items[turn->cpu];
		if (!scope_has_trace(scope, cpu->trace))
			continue;
		int64_t ns =
			sum_clip(sum, MAX(turn->from, cpu->from), MIN(turn->until, cpu->until));
		if (ns && thread_is_real(&schedule->threads, turn->thread) &&
		    scope_has_thread(scope, turn->thread, turn->since)) {
			uint64_t *own = figures_of(sum, turn->thread);
			int64_t from = MAX(MAX(turn->from, cpu->from), scope->from);
			/* The switches at its ends agree, but others may be missing. */
			uint64_t unsure =
				unlikely(schedule->switch_gaps.first < turn->until)
					? gap_time_on_cpu(&schedule->switch_gaps, cpu->trace,
							  cpu->number, from, from + ns)
					: 0;
			own[CPU_NS] += (uint64_t)ns - unsure;
			own[DOUBTFUL_CPU_NS] += unsure;
		}
		if (turn_ends_in_death(chapter, turn)) {
			const struct chapter_event *last =
				&chapter->events.list.items[chapter->order.items[turn->position]];
			note_moment(sum, last->thread, DEATH, last);
		}
	}
}

/* After a byte with their size. */
static void put_figures(struct buffer *out, const uint64_t *figures)
{
	size_t start = out->length;
	buffer_putc(out, 0);
	for (int i = 0; i < FIGURE_COUNT; i++)
		varint_put(out, figures[i]);
	out->data[start] = (char)(out->length - start - 1);
}

static void add_figures(uint64_t *figures, struct varint_reader in)
{
	for (int i = 0; i < FIGURE_COUNT; i++) {
		uint64_t more = varint_get(&in);
		figures[i] = i < BIRTH ? figures[i] + more : MAX(figures[i], more);
	}
}

static struct activity unpack(const struct packed_activities *all, uint32_t thread)
{
	struct activity own = { thread };
	if (all->places[thread] && all->bytes.data) {
		const char *bytes = all->bytes.data + all->places[thread];
		add_figures(own.figures, varint_reader(bytes, (uint8_t)bytes[-1]));
	}
	return own;
}

static void save(struct sum *sum, struct buffer *out)
{
	const struct thread_profile *profile = profile_of(sum);
	const struct packed_activities *all = &profile->all;
	vector_for_each(own, &profile->list) {
		varint_put(out, own->thread);
		put_figures(out, own->figures);
	}
	for (uint32_t i = 0; all->places && i < sum_schedule(sum)->threads.threads.count; i++) {
		if (!all->places[i])
			continue;
		const char *bytes = all->bytes.data + all->places[i];
		varint_put(out, i);
		varint_put_bytes(out, bytes, (uint8_t)bytes[-1]);
	}
}

/* The sum takes the place of what the thread had, if it fits. */
static void add_to_packed(struct packed_activities *all, uint32_t thread, struct varint_reader more)
{
	struct buffer *bytes = &all->bytes;
	size_t end = bytes->length, place = all->places[thread];
	struct activity own = unpack(all, thread);
	add_figures(own.figures, more);
	put_figures(bytes, own.figures);
	if (bytes->data[end] <= bytes->data[place - 1]) {
		memcpy(bytes->data + place, bytes->data + end + 1, bytes->length - end - 1);
		bytes->length = end;
	} else {
		all->places[thread] = (uint32_t)end + 1;
	}
}

static void merge(struct sum *sum, struct varint_reader in)
{
	struct packed_activities *all = &profile_of(sum)->all;
	while (varint_more(&in)) {
		uint32_t thread = (uint32_t)varint_get(&in);
		struct varint_reader figures = varint_get_bytes(&in);
		if (all->places[thread]) {
			add_to_packed(all, thread, figures);
			continue;
		}
		all->places[thread] = (uint32_t)all->bytes.length + 1;
		varint_put_bytes(&all->bytes, figures.at, (size_t)(figures.end - figures.at));
	}
}

/* A whole is handed on. */
static void deinit(struct sum *sum)
{
	free(profile_of(sum)->list.items);
	free(profile_of(sum)->indexes);
}

/* Rows */

struct rank {
	uint64_t cpu_ns;
	uint32_t events; /* at most UINT32_MAX */
	uint32_t thread;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;
	int order = COMPARE(b->cpu_ns, a->cpu_ns);
	order = order ? order : COMPARE(b->events, a->events);
	return order ? order : COMPARE(a->thread, b->thread);
}

struct thread_rows {
	struct row_source source;
	const struct schedule *schedule;
	const uint64_t *recorded;
	uint64_t hash;
	struct packed_activities all;
	VECTOR(uint32_t) order; /* threads */
};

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
	{ "doubtful_cpu_ns", ROW_INT64 },
};

static struct datum datum_if_told(uint32_t id)
{
	return id ? datum_unsigned(id) : DATUM_NONE;
}

static struct datum datum_moment(const struct thread_rows *rows, uint64_t figure)
{
	return figure ? datum_signed(
				(int64_t)(figure - 1 + (uint64_t)rows->source.trace_index->origin))
		      : DATUM_NONE;
}

/* Those that its trace's switches make use of. */
static uint64_t recorded_actions(const struct thread_rows *rows, uint32_t thread)
{
	uint64_t actions = rows->recorded[thread_at(&rows->schedule->threads, thread)->trace];
	return actions & SWITCHES ? actions : 0;
}

static bool give_thread(const struct thread_rows *rows, const struct activity *own,
			struct row_sink *sink)
{
	const struct schedule *schedule = rows->schedule;
	const struct thread_table *threads = &schedule->threads;
	const struct thread *thread = thread_at(threads, own->thread);
	const struct trace_meaning *trace = &schedule->meanings->traces[thread->trace];
	struct thread_identity last = thread_last_identity(threads, own->thread);
	uint32_t process = identity_process(threads, &last);
	bool has_switches = trace->actions & SWITCHES;
	uint64_t actions = recorded_actions(rows, own->thread);
	bool has_waits = actions & WAKES;
	const struct datum row[] = {
		datum_string(trace_label(trace->trace)),
		datum_signed(last.tid),
		datum_id(identity_pid(threads, &last)),
		datum_text(identity_name(threads, &last)),
		datum_text(process_name(threads, process)),
		datum_unsigned(own->figures[EVENTS]),
		has_switches ? datum_total(own->figures[CPU_NS]) : DATUM_NONE,
		has_switches ? datum_unsigned(own->figures[SWITCH_COUNT]) : DATUM_NONE,
		datum_if_told(thread->vtid),
		datum_if_told(threads->processes.items[process].vpid),
		datum_if_told(thread->pid_namespace),
		has_waits ? datum_total(own->figures[RUNNABLE_NS]) : DATUM_NONE,
		has_waits ? datum_total(own->figures[BLOCKED_NS]) : DATUM_NONE,
		actions & INTERRUPTS ? datum_total(own->figures[INTERRUPT_NS]) : DATUM_NONE,
		datum_if_told(threads->processes.items[process].parent_pid),
		datum_moment(rows, own->figures[BIRTH]),
		datum_moment(rows, own->figures[DEATH]),
		has_switches ? datum_total(own->figures[DOUBTFUL_CPU_NS]) : DATUM_NONE,
	};
	return sink->take(sink, row);
}

static struct thread_rows *rows_of(const struct row_source *source)
{
	return CONTAINER_OF(source, struct thread_rows, source);
}

static struct error *produce(const struct row_source *source, size_t part, struct row_sink *sink)
{
	const struct thread_rows *rows = rows_of(source);
	const struct thread_table *threads = &rows->schedule->threads;
	const uint32_t *order = rows->order.items;
	size_t end = MIN((part + 1) * ROWS_PER_PART, rows->order.count);
	for (size_t i = part * ROWS_PER_PART; i < end; i++) {
		/* Sorted rows lie all over the tables. */
		uint32_t later = order[MIN(i + PREFETCH_DISTANCE, end - 1)];
		uint32_t soon = order[MIN(i + PREFETCH_DISTANCE / 2, end - 1)];
		__builtin_prefetch(thread_at(threads, later));
		__builtin_prefetch(&rows->all.places[later]);
		__builtin_prefetch(&threads->changes.items[thread_at(threads, soon)->last_change]);
		__builtin_prefetch(rows->all.bytes.data + rows->all.places[soon]);
		struct activity own = unpack(&rows->all, order[i]);
		if (!give_thread(rows, &own, sink))
			break;
	}
	return interrupt_check();
}

static uint64_t part_hash(const struct row_source *source, size_t part)
{
	return hash_u64(rows_of(source)->hash, part);
}

static void destroy(struct row_source *source)
{
	struct thread_rows *rows = rows_of(source);
	free(rows->all.places);
	buffer_deinit(&rows->all.bytes);
	free(rows->order.items);
	free(rows);
}

static void rank_threads(struct thread_rows *rows)
{
	size_t count = rows->schedule->threads.threads.count;
	AUTO_VECTOR(struct rank) ranks = { 0 };
	for (uint32_t i = 0; i < count; i++) {
		struct activity activity = unpack(&rows->all, i);
		const uint64_t *own = activity.figures;
		bool waits =
			recorded_actions(rows, i) & WAKES && own[RUNNABLE_NS] | own[BLOCKED_NS];
		if (waits || own[EVENTS] || own[CPU_NS] || own[DOUBTFUL_CPU_NS])
			vector_push(&ranks,
				    (struct rank){ own[CPU_NS],
						   (uint32_t)MIN(own[EVENTS], UINT32_MAX), i });
	}
	vector_sort(&ranks, compare_ranks);
	vector_for_each(rank, &ranks)
		vector_push(&rows->order, rank->thread);
	rows->source.memory = (count + ranks.count) * sizeof(uint32_t) + rows->all.bytes.length;
	rows->source.part_count = (ranks.count + ROWS_PER_PART - 1) / ROWS_PER_PART;
}

static struct error *make_rows(struct engine *engine, const struct row_scope *scope,
			       struct row_source **ret)
{
	static const struct reducer reducer = {
		.name = "threads",
		.version = 7,
		.size = sizeof(struct thread_profile),
		.reach = ROWS_THAT_OVERLAP,
		.add_row = add_row,
		.add_chapter = add_chapter,
		.save = save,
		.merge = merge,
		.deinit = deinit,
	};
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
	size_t count = schedule->threads.threads.count;
	struct thread_profile whole = { .all.places = xcalloc(count, sizeof(uint32_t)) };
	bool has_threads = count > engine->meanings->trace_count + 1;
	struct error *err =
		has_threads ? reduce(&(struct reduction){ &reducer, &plan, scope }, &whole.sum)
			    : NULL;
	static const struct row_source_ops ops = { produce, part_hash, destroy };
	struct thread_rows *rows = xmalloc(sizeof(*rows));
	*rows = (struct thread_rows){
		{ &ops, schedule_index(schedule), columns, ARRAY_SIZE(columns) },
		schedule,
		recorded,
		hash_u64(hash_u64(plan.hash ^ schedule->hash, reducer.version),
			 scope_hash(scope, schedule, engine_chapter_count(engine))),
		whole.all,
	};
	if (err) {
		destroy(&rows->source);
		return err;
	}
	rank_threads(rows);
	*ret = &rows->source;
	return NULL;
}

const struct summary threads_summary = { "threads", make_rows };
