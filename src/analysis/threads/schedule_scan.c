/* All workers decode chapters, and then take turns to step through their events. */
#include "threads/schedule_scan.h"

#include <errno.h>

#include "base/interrupt.h"
#include "base/limits.h"
#include "threads/scan_checkpoints.h"
#include "threads/schedule_hashes.h"
#include "threads/virtual_threads.h"

/* Stepping takes about a quarter of the time, so more would only wait. */
#define MOST_WORKERS 4

#define TELLING_ACTIONS \
	(SWITCHES | WAKES | BIT(EVENT_FORK) | BIT(EVENT_EXEC) | BIT(EVENT_EXIT) | \
	 BIT(EVENT_THREAD_GONE) | BIT(EVENT_THREAD_INFO) | BIT(EVENT_PROCESS_NAME))

/* The event at hand. */
struct told {
	const struct chapter_event *event;
	const struct class_meaning *meaning;
	const struct trace_meaning *trace;
};

static int64_t number_in(const struct told *told, enum argument which)
{
	return field_integer(told->event, told->meaning->bound->fields[which]);
}

static struct text text_in_event(const struct told *told, enum argument which)
{
	return field_text(told->event, told->meaning->bound->fields[which]);
}

static struct id_key id_in(const struct told *told, int64_t tid)
{
	return thread_id(told->meaning->trace, 0, 0, tid);
}

/* NULL for no thread, and for an idle one. perf has -1 for one that is exiting. */
static struct live_thread *tell(struct scan *scan, const struct told *told, int64_t tid,
				struct thread_fact fact)
{
	const struct origin *origin = &told->trace->origin;
	if (tid == ID_NONE || (tid < 0 && origin->is_linux) || tid_is_idle(origin, tid))
		return NULL;
	fact.id = id_in(told, tid);
	fact.pid = fact.pid > 0 ? fact.pid : ID_NONE;
	return thread_scan_tell(&scan->threads, &fact);
}

/* Of the thread that the event names by the three arguments from @first on. */
static struct live_thread *tell_of(struct scan *scan, const struct told *told, enum argument first,
				   struct thread_fact fact)
{
	fact.pid = number_in(told, first + ARG_PID);
	fact.name = text_in_event(told, first + ARG_NAME);
	return tell(scan, told, number_in(told, first), fact);
}

static struct live_thread *running_on(const struct scan *scan, const struct scanned_cpu *cpu)
{
	return cpu && cpu->state.thread && cpu_scan_is_sure(&scan->cpus, cpu, scan->threads.key)
		       ? thread_scan_find_thread(&scan->threads, cpu->state.thread)
		       : NULL;
}

/* An exec from a second thread takes the main thread's tid some time before its event says so. */
static void notice_exec(struct scan *scan, const struct told *told, const struct scanned_cpu *cpu,
			int64_t tid)
{
	const struct thread_table *table = scan->threads.table;
	const struct thread_identity *running =
		thread_identity(table, cpu->state.thread, INT64_MAX);
	if (likely(running->tid == tid) || identity_pid(table, running) != tid ||
	    thread_scan_find(&scan->threads, id_in(told, tid)))
		return;
	uint32_t main = table->processes.items[running->process].main_thread;
	struct live_thread *live = running_on(scan, cpu);
	if (live && thread_at(table, main)->flags & THREAD_HAS_DIED)
		thread_scan_renumber(&scan->threads, live, tid);
}

/* User space may come before a CPU's first switch, which will then tell whose events those were. */
static struct scanned_cpu *cpu_of_emitter(struct scan *scan, const struct told *told)
{
	uint32_t host = told->trace->host;
	int64_t number = event_cpu(told->event);
	struct scanned_cpu *cpu = cpu_scan_find(&scan->cpus, host, number);
	if (cpu || host == told->meaning->trace ||
	    !(scan->meanings->traces[host].actions & SWITCHES) ||
	    !id_map_get(&scan->streamed_cpus, (struct id_key){ host, (uint64_t)number }))
		return cpu;
	return cpu_scan_obtain(&scan->cpus, host, number);
}

static void take_emitter(struct scan *scan, const struct told *told)
{
	const struct chapter_event *event = told->event;
	const struct emitter *emitter = &told->meaning->emitter;
	struct scanned_cpu *cpu = cpu_of_emitter(scan, told);
	struct thread_fact fact = { .pid = field_integer(event, emitter->pid),
				    .name = field_text(event, emitter->name),
				    .on_cpu = cpu ? cpu->state.thread : THREAD_NONE };
	int64_t tid = field_integer(event, emitter->tid);
	if (tid != ID_NONE && cpu)
		notice_exec(scan, told, cpu, tid);
	struct live_thread *own = tid == ID_NONE ? running_on(scan, cpu) : NULL;
	if (own && !trace_is_user_space(told->trace))
		tid = (int64_t)own->id.id;
	if (tid != ID_NONE) {
		own = tell(scan, told, tid, fact);
		if (own && emitter->vtid)
			thread_scan_tell_namespace(&scan->threads, own, ID_NONE,
						   field_integer(event, emitter->pid_namespace),
						   field_integer(event, emitter->vtid),
						   field_integer(event, emitter->vpid));
		if (emitter->tid)
			return;
	}
	struct live_thread *virtual = virtual_thread_tell(&scan->threads, event, told->meaning,
							  own);
	if (virtual && cpu && !own && !cpu_scan_is_sure(&scan->cpus, cpu, event->key))
		cpu->unsighted = virtual->thread;
}

static uint32_t thread_or_idle(const struct told *told, const struct live_thread *live,
			       enum argument which)
{
	if (live)
		return live->thread;
	return tid_is_idle(&told->trace->origin, number_in(told, which))
		       ? thread_of_trace(told->meaning->trace)
		       : THREAD_NONE;
}

/* Where nothing tells CPUs apart, switches in two streams may be those of two CPUs. */
static uint32_t infer_leaving(const struct scan *scan, const struct chapter_event *event,
			      struct scanned_cpu *cpu)
{
	bool may_be_another = event->cpu == CPU_NONE && event->packet->stream != cpu->last_stream;
	cpu->last_stream = event->packet->stream;
	return !may_be_another && cpu_scan_is_sure(&scan->cpus, cpu, event->key) ? cpu->state.thread
										 : THREAD_NONE;
}

/* Zephyr may report a thread's last leaving twice, too. */
static bool leaves_after_death(const struct scan *scan, const struct told *told,
			       const struct scanned_cpu *cpu)
{
	const struct thread *left = thread_at(scan->threads.table, cpu->before_leaving.thread);
	return left->flags & THREAD_HAS_DIED && left->first.tid == number_in(told, ARG_TID);
}

static void take_switch(struct scan *scan, const struct told *told, struct scanned_cpu *cpu)
{
	int64_t key = told->event->key;
	if (told->event->action == EVENT_SWITCH_OUT && leaves_after_death(scan, told, cpu)) {
		cpu_scan_add_note(&scan->cpus, scan->place, NOTE_VOID);
		return;
	}
	notice_exec(scan, told, cpu, number_in(told, ARG_TID));
	struct live_thread *leaving =
		tell_of(scan, told, ARG_TID, (struct thread_fact){ .on_cpu = cpu->state.thread });
	struct live_thread *coming = tell_of(scan, told, ARG_NEXT_TID, (struct thread_fact){ 0 });
	uint32_t previous = thread_or_idle(told, leaving, ARG_TID);
	uint32_t next = thread_or_idle(told, coming, ARG_NEXT_TID);
	if (coming)
		coming->flags |= LIVE_HAS_RUN;
	/* No aborted thread gets a CPU, so this is a later one at its address. */
	if (coming && told->event->action == EVENT_SWITCH_IN && next != cpu->state.thread)
		coming->flags &= ~(uint32_t)LIVE_IS_EXITING;
	if (unlikely(cpu->unsighted)) {
		struct live_thread *virtual = thread_scan_find_thread(&scan->threads,
								      cpu->unsighted);
		if (virtual && leaving &&
		    !gap_in_trace(&scan->threads.losses, told->meaning->trace, virtual->seen_at,
				  key))
			virtual_thread_sight(&scan->threads, virtual, leaving);
		cpu->unsighted = THREAD_NONE;
	}
	if (told->event->action == EVENT_SWITCH_OUT)
		cpu_scan_switch_out(&scan->cpus, cpu, key, previous, scan->place);
	else if (told->event->action == EVENT_SWITCH_IN)
		cpu_scan_switch_in(&scan->cpus, cpu, key, next, scan->place);
	else if (told->meaning->bound->fields[ARG_TID])
		cpu_scan_switch(&scan->cpus, cpu, key, previous, next);
	else
		cpu_scan_switch(&scan->cpus, cpu, key, infer_leaving(scan, told->event, cpu), next);
	if (leaving && state_is_dead(&told->trace->origin, number_in(told, ARG_NUMBER),
				     leaving->flags & LIVE_IS_EXITING))
		cpu_scan_add_note(&scan->cpus, scan->place,
				  thread_scan_bury(&scan->threads, leaving));
}

static void take_wake(struct scan *scan, const struct told *told)
{
	uint32_t trace = told->meaning->trace;
	const struct live_thread *known =
		told->event->action == EVENT_WAKE_NEW
			? thread_scan_find(&scan->threads, id_in(told, number_in(told, ARG_TID)))
			: NULL;
	tell_of(scan, told, ARG_TID,
		(struct thread_fact){ .name_may_be_old = true,
				      .is_new = known && known->flags & LIVE_HAS_RUN });
	/* LTTng has a stream for each CPU, so a wake for another CPU shows that one is gone. */
	int64_t cpu = number_in(told, ARG_NUMBER);
	if (cpu < 0 || !scan->has_all_cpus[trace] ||
	    id_map_get(&scan->streamed_cpus, (struct id_key){ trace, (uint64_t)cpu }))
		return;
	scan->has_all_cpus[trace] = false;
	gaps_add_missing_stream(&scan->schedule->gaps, schedule_index(scan->schedule)->trace_set,
				scan->meanings, trace);
	thread_scan_find_losses(&scan->threads);
}

static struct process *process_of(const struct scan *scan, const struct live_thread *live)
{
	struct thread_table *table = scan->threads.table;
	uint32_t process = live ? thread_identity(table, live->thread, INT64_MAX)->process : 0;
	return process ? &table->processes.items[process] : NULL;
}

static void take_fork(struct scan *scan, const struct told *told)
{
	struct live_thread *parent = tell_of(scan, told, ARG_TID, (struct thread_fact){ 0 });
	struct live_thread *child =
		tell_of(scan, told, ARG_NEXT_TID, (struct thread_fact){ .is_new = true });
	if (!child)
		return;
	thread_of_live(&scan->threads, child)->flags |= THREAD_IS_FORKED;
	const struct field_class *vtids = told->meaning->bound->fields[ARG_VTIDS];
	int64_t level = 0;
	while (field_element(told->event, vtids, level + 1) != ID_NONE)
		level++;
	thread_scan_tell_namespace(&scan->threads, child, level, number_in(told, ARG_NAMESPACE),
				   field_element(told->event, vtids, level), ID_NONE);
	struct process *own = process_of(scan, child), *parents = process_of(scan, parent);
	if (own && parents && own != parents)
		own->parent_pid = (uint32_t)parents->pid;
}

/* Before anything else, since the event's own contexts already have the new tid. */
static void begin_exec(struct scan *scan, const struct told *told)
{
	int64_t tid = number_in(told, ARG_TID), old = number_in(told, ARG_NEXT_TID);
	struct live_thread *live =
		old != tid && tid > 0 ? thread_scan_find(&scan->threads, id_in(told, old)) : NULL;
	if (live)
		thread_scan_renumber(&scan->threads, live, tid);
}

static void take_exec(struct scan *scan, const struct told *told)
{
	struct text path = text_in_event(told, ARG_NAME);
	const char *slash = path.length ? memrchr(path.bytes, '/', path.length) : NULL;
	size_t skipped = slash ? (size_t)(slash + 1 - path.bytes) : 0;
	struct text name = { slash ? slash + 1 : path.bytes,
			     MIN(path.length - skipped, COMM_LENGTH) };
	tell(scan, told, number_in(told, ARG_TID),
	     (struct thread_fact){ .pid = number_in(told, ARG_PID), .name = name });
}

/* An exec gives the old main thread the tid that its caller had, so that one may be freed. */
static void take_freeing(struct scan *scan, const struct told *told)
{
	struct live_thread *live =
		thread_scan_find(&scan->threads, id_in(told, number_in(told, ARG_TID)));
	if (!live)
		return;
	const struct process *process = process_of(scan, live);
	bool may_be_in_exec =
		process && process->main_thread != live->thread &&
		told->trace->actions & BIT(EVENT_EXIT) && !(live->flags & LIVE_IS_EXITING) &&
		thread_at(scan->threads.table, process->main_thread)->flags & THREAD_HAS_DIED;
	if (!may_be_in_exec)
		thread_scan_note_death(&scan->threads, live);
}

/* Zephyr ends a thread at once, unless it has a CPU to leave first. */
static void take_abort(struct scan *scan, const struct told *told)
{
	struct live_thread *live = tell_of(scan, told, ARG_TID, (struct thread_fact){ 0 });
	if (!live)
		return;
	const struct scanned_cpu *own =
		cpu_scan_find(&scan->cpus, told->meaning->trace, event_cpu(told->event));
	bool may_run = !own || !cpu_scan_is_sure(&scan->cpus, own, told->event->key);
	vector_for_each(cpu, &scan->cpus.cpus)
		may_run |= cpu->state.thread == live->thread;
	if (may_run)
		live->flags |= LIVE_IS_EXITING;
	else
		thread_scan_note_death(&scan->threads, live);
}

static void take_info(struct scan *scan, const struct told *told)
{
	struct live_thread *live = tell_of(scan, told, ARG_TID, (struct thread_fact){ 0 });
	if (!live)
		return;
	thread_scan_tell_namespace(&scan->threads, live, number_in(told, ARG_LEVEL),
				   number_in(told, ARG_NAMESPACE), number_in(told, ARG_VTID),
				   number_in(told, ARG_VPID));
	virtual_threads_find(&scan->threads, live);
	struct process *process = process_of(scan, live);
	if (process && number_in(told, ARG_PARENT_PID) > 0)
		process->parent_pid = (uint32_t)number_in(told, ARG_PARENT_PID);
}

static void take_process_name(struct scan *scan, const struct told *told)
{
	struct id_key id;
	const struct live_thread *live = virtual_id(told->event, told->meaning, &id)
						 ? thread_scan_find(&scan->threads, id)
						 : NULL;
	const struct thread_table *table = scan->threads.table;
	const struct thread_identity *identity = thread_identity(
		table, live ? live->thread : thread_of_trace(told->meaning->trace), INT64_MAX);
	struct text name = text_in_event(told, ARG_NAME);
	thread_scan_name_process(&scan->threads, identity->process, name, true);
	thread_scan_name_process(&scan->threads, identity_process(table, identity), name, true);
}

static void take_action(struct scan *scan, const struct told *told)
{
	const struct chapter_event *event = told->event;
	uint32_t trace = told->meaning->trace;
	if (action_is_switch(event->action)) {
		take_switch(scan, told, cpu_scan_obtain(&scan->cpus, trace, event_cpu(event)));
		return;
	}
	if (unlikely(told->trace->actions & BIT(EVENT_SWITCH_OUT))) {
		struct scanned_cpu *cpu = cpu_scan_find(&scan->cpus, trace, event_cpu(event));
		if (cpu)
			cpu->last_event = event->key;
	}
	if (BIT(event->action) & WAKES) {
		take_wake(scan, told);
	} else if (event->action == EVENT_FORK) {
		take_fork(scan, told);
	} else if (event->action == EVENT_EXEC) {
		take_exec(scan, told);
	} else if (event->action == EVENT_EXIT) {
		struct live_thread *live = tell_of(scan, told, ARG_TID, (struct thread_fact){ 0 });
		if (live)
			live->flags |= LIVE_IS_EXITING;
	} else if (event->action == EVENT_THREAD_GONE) {
		(told->trace->origin.is_linux ? take_freeing : take_abort)(scan, told);
	} else if (event->action == EVENT_THREAD_INFO) {
		take_info(scan, told);
	} else if (event->action == EVENT_PROCESS_NAME) {
		take_process_name(scan, told);
	}
}

static void take_event(struct scan *scan, const struct chapter_event *event)
{
	const struct class_meaning *meaning = &scan->meanings->classes[event->class];
	const struct told told = { event, meaning, &scan->meanings->traces[meaning->trace] };
	thread_scan_begin_event(&scan->threads, event);
	if (unlikely(meaning->may_repeat) && repeats_add(&scan->repeats, scan->meanings, event)) {
		cpu_scan_add_note(&scan->cpus, scan->place, NOTE_VOID);
	} else {
		if (unlikely(event->action == EVENT_EXEC))
			begin_exec(scan, &told);
		if (meaning->tells_emitter)
			take_emitter(scan, &told);
		take_action(scan, &told);
	}
	scan->place.ordinal += is_numbered(meaning);
}

static void add_roster(struct schedule *schedule)
{
	vector_push(&schedule->rosters,
		    (struct roster){ (uint32_t)schedule->threads.threads.count,
				     (uint32_t)schedule->inherited.count,
				     (uint32_t)schedule->event_notes.count,
				     (uint32_t)schedule->thread_notes.count,
				     (uint32_t)schedule->cpu_states.count,
				     (uint32_t)schedule->threads.changes.count });
}

static struct error *take_chapter(struct scan *scan, size_t chapter,
				  const struct chapter_events *events)
{
	const struct thread_table *table = scan->threads.table;
	scan_save(scan, chapter);
	add_roster(scan->schedule);
	cpu_scan_begin_chapter(&scan->cpus);
	scan->place = (struct switch_place){ (uint32_t)chapter };
	for (size_t i = 0; i < events->order.count; i++) {
		chapter_events_prefetch(events, events->order.items, 1, i, events->order.count);
		take_event(scan, &events->list.items[events->order.items[i]]);
		if (unlikely(scan->cpus.cpus.count > LIMIT_CPUS))
			return error_create(EFBIG, "switches name more than the limit of %u CPUs",
					    LIMIT_CPUS);
	}
	thread_scan_end_chapter(&scan->threads);
	schedule_index(scan->schedule)->context->chapters_scanned++;
	if (table->threads.count + table->changes.count > LIMIT_THREAD_NAMES)
		return error_create(EFBIG,
				    "threads start or change names more than the limit of %u times",
				    LIMIT_THREAD_NAMES);
	return NULL;
}

/* Taking turns */

struct walk {
	struct scan *scan;
	const bool *wanted;
	atomic_size_t next_chapter;

	pthread_mutex_t mutex; /* over the rest */
	pthread_cond_t turn_ended;
	size_t turn; /* the chapter that the scan takes next */
};

/* Chapters are taken in order by workers that are running, so each turn comes, or an error. */
static struct error *await_turn(struct walk *walk, size_t chapter)
{
	SCOPED_LOCK(&walk->mutex);
	while (walk->turn != chapter) {
		TRY(interrupt_check());
		interrupt_wait(&walk->turn_ended, &walk->mutex);
	}
	return NULL;
}

static struct error *work(void *arg, size_t index)
{
	(void)index;
	struct walk *walk = arg;
	const struct chapters *chapters = walk->scan->schedule->chapters;
	AUTO(chapter_events) events;
	chapter_events_init(&events, walk->scan->meanings,
			    schedule_index(walk->scan->schedule)->context);
	for (size_t chapter; (chapter = walk->next_chapter++) < chapters->list.count;) {
		TRY(chapter_events_load(&events, chapters, chapter, INT64_MAX, walk->wanted));
		TRY(await_turn(walk, chapter));
		TRY(take_chapter(walk->scan, chapter, &events));
		SCOPED_LOCK(&walk->mutex);
		walk->turn++;
		pthread_cond_broadcast(&walk->turn_ended);
	}
	return NULL;
}

static struct error *take_chapters(struct scan *scan)
{
	const struct meanings *meanings = scan->meanings;
	AUTO_POINTER(bool) wanted = meanings_classes(meanings, TELLING_ACTIONS);
	for (size_t i = 0; i < meanings->class_count; i++) {
		const struct class_meaning *meaning = &meanings->classes[i];
		wanted[i] |= meaning->tells_emitter || meaning->may_repeat ||
			     meanings->traces[meaning->trace].actions & BIT(EVENT_SWITCH_OUT);
	}
	struct walk walk = { scan,
			     wanted,
			     scan->first_chapter,
			     PTHREAD_MUTEX_INITIALIZER,
			     PTHREAD_COND_INITIALIZER,
			     scan->first_chapter };
	struct pool *pool = schedule_index(scan->schedule)->context->pool;
	size_t left = scan->schedule->chapters->list.count - scan->first_chapter;
	return pool_for(pool, MIN(MIN(pool_threads(pool), MOST_WORKERS), left), work, &walk);
}

/* The scan as a whole */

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

static void scan_deinit(struct scan *scan)
{
	thread_scan_deinit(&scan->threads);
	cpu_scan_deinit(&scan->cpus);
	repeats_deinit(&scan->repeats);
	id_map_deinit(&scan->streamed_cpus);
	free(scan->checkpoint_hashes.items);
	free(scan->has_all_cpus);
	free(scan->extents);
}

struct error *schedule_scan(struct schedule *schedule)
{
	struct selection *selection = schedule->selection;
	AUTO(scan) scan = { schedule, schedule->meanings,
			    xcalloc(selection->stream_count, sizeof(*scan.extents)) };
	TRY(stream_extents_find(selection, scan.meanings, scan.extents));
	TRY(gaps_find(&schedule->gaps, selection, scan.meanings, scan.extents));
	find_streamed_cpus(&scan);
	thread_scan_init(&scan.threads, schedule);
	cpu_scan_init(&scan.cpus, schedule, scan.extents);
	scan.first_chapter = scan_restore(&scan);
	if (!scan.first_chapter)
		thread_scan_start(&scan.threads);
	thread_scan_find_losses(&scan.threads);
	cpu_scan_start(&scan.cpus);
	TRY(take_chapters(&scan));
	cpu_scan_finish(&scan.cpus);
	thread_scan_finish(&scan.threads);
	virtual_threads_finish(&scan.threads);
	add_roster(schedule);
	if (selection->trace_index->trace_set->growing)
		schedule_find_chapter_hashes(schedule);
	return NULL;
}
