#include "threads/attribution.h"

#include <assert.h>

#include "threads/virtual_threads.h"

void attribution_init(struct attribution *attribution, const struct schedule *schedule)
{
	assert(schedule->loaded);
	*attribution =
		(struct attribution){ schedule, .cpus = xcalloc(schedule->cpus.count,
								sizeof(*attribution->cpus)) };
	chapter_events_init(&attribution->events, schedule->meanings,
			    schedule_index(schedule)->context);
}

void attribution_deinit(struct attribution *attribution)
{
	chapter_events_deinit(&attribution->events);
	free(attribution->turns.items);
	id_map_deinit(&attribution->threads);
	free(attribution->by_tid.items);
	free(attribution->cpus);
	free(attribution->order.items);
	free(attribution->sorts.items);
	free(attribution->turn_starts.items);
}

#define CALL_PLACES 512

/* Where one pass stands. */
struct pass {
	struct attribution *attribution;
	const struct schedule *schedule;
	const struct thread_table *table;
	int64_t first_key;
	bool has_implied; /* switches, on any CPU */
	uint32_t ordinal;
	size_t event_note, event_notes_end, thread_note, thread_notes_end;
	int64_t thread_note_key; /* of the next one; INT64_MAX if there is none */
	/* The latest answers of schedule_find_cpu(), by the low bits of a CPU's number. */
	struct found_cpu {
		uint32_t trace, number; /* the first is plus one */
		uint32_t cpu;
	} found_cpus[64];
	/* By the low bits of a thread: that plus its last call_after. The last is a dummy. */
	uint64_t calls[CALL_PLACES + 1];
};

static ALWAYS_INLINE uint32_t find_cpu(struct pass *pass, uint32_t trace, uint32_t number)
{
	struct found_cpu *found =
		&pass->found_cpus[(number + 8 * trace) % ARRAY_SIZE(pass->found_cpus)];
	if (unlikely(found->trace != trace + 1 || found->number != number))
		*found = (struct found_cpu){ trace + 1, number,
					     schedule_find_cpu(pass->schedule, trace,
							       cpu_number(number)) };
	return found->cpu;
}

struct bound_tid {
	uint32_t tid_and_trace; /* see short_id() */
	uint32_t thread;
};

/* 0 unless it is a small tid of the host's, in one of the first traces. */
static ALWAYS_INLINE uint32_t short_id(uint32_t trace, int64_t tid)
{
	return (uint64_t)tid >> 24 || trace >= UINT8_MAX ? 0 : (trace + 1) << 24 | (uint32_t)tid;
}

static ALWAYS_INLINE struct bound_tid *place_of(const struct attribution *attribution, uint32_t id)
{
	return &attribution->by_tid.items[id & (attribution->by_tid.count - 1)];
}

static void bind(struct pass *pass, uint32_t thread, int64_t tid, bool replaces)
{
	const struct thread *own = thread_at(pass->table, thread);
	uint32_t id = own->flags & (THREAD_IS_UNKNOWN | THREAD_IS_VIRTUAL)
			      ? 0
			      : short_id(own->trace, tid);
	struct bound_tid *place = place_of(pass->attribution, id);
	if (id && (!place->thread || place->tid_and_trace == id)) {
		if (replaces || !place->thread)
			*place = (struct bound_tid){ id, thread };
		return;
	}
	struct id_map *threads = &pass->attribution->threads;
	struct id_entry *entry =
		id_map_entry(threads, thread_id(own->trace, own->flags, own->pid_namespace, tid));
	if (replaces || !entry->value)
		id_map_set(threads, entry, thread);
}

/* Keys alone would not tell, if an exec has the chapter's first. */
static int64_t tid_at_start(const struct pass *pass, const struct roster *roster, uint32_t thread)
{
	const struct thread_change *changes = pass->table->changes.items;
	uint32_t at = thread_change_at(pass->table, thread, pass->first_key);
	while (at >= roster->changes)
		at = changes[at].earlier;
	return at ? changes[at].identity.tid : thread_at(pass->table, thread)->first.tid;
}

static void start(struct pass *pass, const struct roster *roster)
{
	struct attribution *attribution = pass->attribution;
	const struct schedule *schedule = pass->schedule;
	struct id_map *threads = &attribution->threads;
	if (threads->count)
		memset(threads->entries, 0, threads->capacity * sizeof(*threads->entries));
	threads->count = attribution->by_tid.count = 0;
	size_t count =
		roster[1].inherited - roster->inherited + roster[1].threads - roster->threads;
	size_t places = (size_t)4 << (63 - __builtin_clzll(count | 256));
	vector_reserve(&attribution->by_tid, places);
	memset(attribution->by_tid.items, 0, places * sizeof(struct bound_tid));
	attribution->by_tid.count = places;
	for (size_t i = roster->inherited; i < roster[1].inherited; i++) {
		uint32_t thread = schedule->inherited.items[i];
		bind(pass, thread, tid_at_start(pass, roster, thread), false);
	}
	for (uint32_t i = roster->threads; i < roster[1].threads; i++)
		bind(pass, i, thread_at(pass->table, i)->first.tid, false);
	for (size_t i = 0; i < schedule->cpus.count; i++)
		attribution->cpus[i] = roster->cpu_states + i < roster[1].cpu_states
					       ? schedule->cpu_states.items[roster->cpu_states + i]
					       : CPU_STATE_START;
}

/* Turns */

static ALWAYS_INLINE void end_turn(struct pass *pass, uint32_t cpu, int64_t key, uint32_t next,
				   unsigned int ending)
{
	struct attribution *attribution = pass->attribution;
	struct cpu_state *state = &attribution->cpus[cpu];
	if (key >= pass->first_key)
		vector_push(&attribution->turns,
			    (struct turn){ MAX(state->since, pass->first_key), key, state->since,
					   state->thread, next, cpu, ending,
					   (uint32_t)attribution->order.count });
	state->since = key;
	state->thread = next;
}

static ALWAYS_INLINE void make_implied(struct pass *pass, uint32_t cpu, int64_t key)
{
	const struct cpu *own = &pass->schedule->cpus.items[cpu];
	struct cpu_state *state = &pass->attribution->cpus[cpu];
	for (; state->implied_count < own->implied.count; state->implied_count++) {
		const struct implied_switch *implied = &own->implied.items[state->implied_count];
		if (likely(implied->key > key ||
			   (implied->key == key && !implied->is_before_events)))
			return;
		/* The chapter before has ended with one of its own last key. */
		end_turn(pass, cpu, implied->key, implied->thread, TURN_ENDS_UNSEEN);
		pass->attribution->turns.count -=
			implied->key == pass->first_key && implied->is_before_events;
	}
}

/* Threads */

static ALWAYS_INLINE uint32_t find(const struct pass *pass, const struct class_meaning *meaning,
				   int64_t tid)
{
	if (tid_is_idle(&pass->schedule->meanings->traces[meaning->trace].origin, tid))
		return thread_of_trace(meaning->trace);
	uint32_t id = short_id(meaning->trace, tid);
	const struct bound_tid *place = place_of(pass->attribution, id);
	if (likely(id && place->tid_and_trace == id))
		return place->thread;
	return id_map_get(&pass->attribution->threads, thread_id(meaning->trace, 0, 0, tid));
}

static uint32_t find_argument(const struct pass *pass, const struct chapter_event *event,
			      const struct class_meaning *meaning, enum argument which)
{
	const struct field_class *field = meaning->bound->fields[which];
	return field ? find(pass, meaning, field_integer(event, field)) : THREAD_NONE;
}

/* Of the kernel's threads, for an event that has a vtid. @running is THREAD_NONE if unsure. */
static void take_virtual(const struct pass *pass, struct chapter_event *event,
			 const struct class_meaning *meaning, uint32_t running)
{
	const struct thread *own = thread_at(pass->table, event->other);
	const struct meanings *meanings = pass->schedule->meanings;
	event->thread = own->host_thread ? own->host_thread : event->other;
	/* Only the CPU tells it from another container's. */
	if (unlikely(own->flags & THREAD_IS_AMBIGUOUS)) {
		event->flags |= EVENT_THREAD_IS_INFERRED;
		if (!running &&
		    gap_at(&pass->schedule->switch_gaps, meanings->traces[meaning->trace].host,
			   event_cpu(event), event->key)) {
			event->thread = event->other;
			event->flags |= EVENT_THREAD_IS_UNSURE;
		}
	}
	if (likely(event->thread == running))
		return;
	if (running && thread_answers_to(thread_at(pass->table, running), own))
		event->thread = running;
	else if (own->flags & THREAD_IS_SHARED || (running && own->host_thread))
		event->flags |= EVENT_THREAD_IS_UNSURE;
}

/* @cpu is an index plus one, or 0. */
static ALWAYS_INLINE void find_emitter(const struct pass *pass, struct chapter_event *event,
				       const struct class_meaning *meaning, uint32_t cpu)
{
	const struct schedule *schedule = pass->schedule;
	const struct cpu *own = cpu ? &schedule->cpus.items[cpu - 1] : NULL;
	uint32_t running = own ? pass->attribution->cpus[cpu - 1].thread : THREAD_NONE;
	int64_t key = event->key;
	/* User space may have been traced for longer than the kernel. */
	if (own && own->trace != meaning->trace && (key < own->from || key > own->until))
		running = THREAD_NONE;
	bool is_unsure = running && unlikely(schedule->switch_gaps.first <= key) &&
			 gap_at(&schedule->switch_gaps, own->trace, own->number, key);
	if (meaning->tells_emitter) {
		struct id_key id;
		if (meaning->emitter.tid) {
			event->thread =
				find(pass, meaning, field_integer(event, meaning->emitter.tid));
		} else if (virtual_id(event, meaning, &id)) {
			event->other = id_map_get(&pass->attribution->threads, id);
			if (thread_is_known(pass->table, event->other))
				take_virtual(pass, event, meaning,
					     is_unsure ? THREAD_NONE : running);
		}
		if (event->thread)
			return;
	}
	if (!event->other &&
	    unlikely(schedule->meanings->traces[meaning->trace].origin.pid != ID_NONE))
		event->other = thread_of_trace(meaning->trace);
	event->thread = running ? running : event->other;
	event->flags |= EVENT_THREAD_IS_INFERRED | (is_unsure ? EVENT_THREAD_IS_UNSURE : 0);
}

/* Returns whether it is in turn. Which events are of calls is too random for a branch. */
static ALWAYS_INLINE bool follow_calls(struct pass *pass, uint32_t thread, unsigned int flags,
				       const struct class_meaning *meaning)
{
	bool counts = (meaning->call_after != 0) &
		      ((flags & (EVENT_THREAD_IS_REAL | EVENT_IS_VOID)) == EVENT_THREAD_IS_REAL);
	uint64_t *last = &pass->calls[counts ? thread % CALL_PLACES : CALL_PLACES];
	bool is_in_turn = counts & (*last == meaning->call_before + thread);
	*last = meaning->call_after + thread;
	return is_in_turn;
}

static void add_death(struct pass *pass, int64_t key, uint32_t thread, enum note_kind kind)
{
	struct chapter_events *events = &pass->attribution->events;
	vector_push(&pass->attribution->order, (uint32_t)events->list.count);
	vector_push(&pass->attribution->sorts, SORT_OF_DEATHS);
	chapter_events_reserve(events, 1);
	vector_push(
		&events->list,
		(struct chapter_event){ key, key, .cpu = CPU_NONE,
					.flags = EVENT_IS_DEATH |
						 (kind == NOTE_LAST_DEATH ? EVENT_ENDS_PROCESS : 0),
					.thread = thread });
}

static NOINLINE void take_thread_notes(struct pass *pass, const struct merge_pos *until)
{
	for (pass->thread_note_key = INT64_MAX; pass->thread_note < pass->thread_notes_end;
	     pass->thread_note++) {
		const struct thread_note *note =
			&pass->schedule->thread_notes.items[pass->thread_note];
		const struct merge_pos place = { note->key,
						 note->stream,
						 { note->packet, note->bit } };
		if (merge_pos_compare(&place, until) > 0) {
			pass->thread_note_key = note->key;
			return;
		}
		if (note->kind == NOTE_TAKES_ID)
			bind(pass, note->thread, note->tid, true);
		else
			add_death(pass, note->key, note->thread, note->kind);
	}
}

static ALWAYS_INLINE void take_event(struct pass *pass, uint32_t index)
{
	struct attribution *attribution = pass->attribution;
	const struct meanings *meanings = pass->schedule->meanings;
	struct chapter_event *event = &attribution->events.list.items[index];
	if (unlikely(event->key >= pass->thread_note_key)) {
		take_thread_notes(pass, &(struct merge_pos){ event->key, event->packet->stream,
							     event_resume_point(event).at });
		/* A death may have moved the list. */
		event = &attribution->events.list.items[index];
	}
	const struct class_meaning *meaning = &meanings->classes[event->class];
	uint32_t cpu = find_cpu(pass, meanings->traces[meaning->trace].host, event->cpu);
	if (unlikely(pass->has_implied) && cpu)
		make_implied(pass, cpu - 1, event->key);
	find_emitter(pass, event, meaning, cpu);
	if (cpu && event->thread == attribution->cpus[cpu - 1].thread) {
		event->flags |= EVENT_THREAD_IS_RUNNING;
		if (attribution->turn_starts.capacity)
			attribution->turn_starts.items[index] = attribution->cpus[cpu - 1].since;
	}
	const struct event_note *note = NULL;
	if (is_numbered(meaning)) {
		if (pass->event_note < pass->event_notes_end &&
		    pass->schedule->event_notes.items[pass->event_note].ordinal == pass->ordinal)
			note = &pass->schedule->event_notes.items[pass->event_note++];
		pass->ordinal++;
	}
	if (unlikely(note && note->kind == NOTE_VOID))
		event->flags |= EVENT_IS_VOID;
	if (action_is_switch(event->action)) {
		event->other = find_argument(pass, event, meaning, ARG_NEXT_TID);
		/* A switch belongs to the thread that leaves, if it names one. */
		if (event->action == EVENT_SWITCH_IN || meaning->bound->fields[ARG_TID]) {
			event->thread = event->action == EVENT_SWITCH_IN
						? event->other
						: find_argument(pass, event, meaning, ARG_TID);
			event->flags &= EVENT_IS_VOID;
		}
		if (cpu && !(event->flags & EVENT_IS_VOID))
			end_turn(pass, cpu - 1, event->key, event->other, TURN_ENDS_WITH_SWITCH);
	} else if (BIT(event->action) & (WAKES | BIT(EVENT_FORK) | BIT(EVENT_THREAD_INFO))) {
		event->other = find_argument(pass, event, meaning,
					     event->action == EVENT_FORK ? ARG_NEXT_TID : ARG_TID);
	}
	if (unlikely(!event->thread || event->flags & EVENT_THREAD_IS_UNSURE) &&
	    (event->action == EVENT_FORK || event->action == EVENT_EXEC)) {
		/* These name their own thread, so they need no switch to tell it. */
		event->thread = find_argument(pass, event, meaning, ARG_TID);
		event->flags &= EVENT_IS_VOID;
	}
	/* Only the first few threads are idle, and only events that name none stand for any. */
	unsigned int flags = event->flags;
	if (event->thread > meanings->trace_count &&
	    (event->thread != event->other || thread_is_known(pass->table, event->thread)))
		flags |= EVENT_THREAD_IS_REAL;
	bool is_in_turn = follow_calls(pass, event->thread, flags, meaning);
	event->flags = (uint16_t)(flags | is_in_turn * EVENT_IS_IN_TURN);
	uint32_t sort =
		flags & EVENT_IS_VOID ? SORT_OF_VOIDS : sort_of_class(event->class, is_in_turn);
	vector_push(&attribution->order, index);
	vector_push(&attribution->sorts, sort);
	if (note && note->kind != NOTE_VOID) {
		event->flags |= EVENT_ENDS_THREAD;
		add_death(pass, event->key, event->thread, note->kind);
	}
}

int64_t attribution_turn_began(const struct attribution *attribution,
			       const struct chapter_event *event)
{
	return attribution->turn_starts.items[event - attribution->events.list.items];
}

struct error *attribution_load(struct attribution *attribution, size_t chapter, int64_t until,
			       const bool *wanted)
{
	const struct schedule *schedule = attribution->schedule;
	struct chapter_events *events = &attribution->events;
	attribution->chapter = chapter;
	attribution->turns.count = attribution->order.count = attribution->sorts.count = 0;
	TRY(chapter_events_load(events, schedule->chapters, chapter, until, wanted));

	const struct chapter_range *range = &schedule->chapters->list.items[chapter].range;
	const struct roster *roster = &schedule->rosters.items[chapter];
	struct pass pass = { attribution,
			     schedule,
			     &schedule->threads,
			     range->begin.key,
			     .event_note = roster->event_notes,
			     roster[1].event_notes,
			     roster->thread_notes,
			     roster[1].thread_notes,
			     INT64_MIN };
	start(&pass, roster);
	for (uint32_t cpu = 0; cpu < schedule->cpus.count; cpu++) {
		const struct cpu *own = &schedule->cpus.items[cpu];
		uint32_t next = attribution->cpus[cpu].implied_count;
		pass.has_implied |=
			next < own->implied.count && own->implied.items[next].key <= range->end.key;
	}
	if (schedule->gaps.list.count)
		vector_reserve(&attribution->turn_starts, events->list.count);
	for (size_t i = 0; i < events->order.count; i++) {
		chapter_events_prefetch(events, events->order.items, 1, i, events->order.count);
		take_event(&pass, events->order.items[i]);
	}
	take_thread_notes(&pass, &(struct merge_pos){ until, SIZE_MAX });
	int64_t end = MIN(range->end.key, saturating_add(until, 1));
	for (uint32_t cpu = 0; cpu < schedule->cpus.count; cpu++) {
		make_implied(&pass, cpu, end);
		end_turn(&pass, cpu, end, attribution->cpus[cpu].thread, TURN_GOES_ON);
	}
	return NULL;
}
