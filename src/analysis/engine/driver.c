/*
 * A table whose checkpoint is known starts from that, and needs nobody else. One whose checkpoint
 * is not waits for its turn at its history, and steps through the chapter there. Only that is
 * serial, and each table has turns of its own. A light sink listens meanwhile; for any other, the
 * chapter is stepped through again from the new checkpoint, while the next one has its turn.
 */
#include "engine/driver.h"

#include "engine/history.h"

/* At the trace's end, a checkpoint has the whole state. A larger one is not kept. */
#define MOST_VALUES_AT_END (1u << 18)

/* Plans */

struct sorted_step {
	uint32_t sort;
	struct plan_step step;
};

struct sorted_steps {
	VECTOR(struct sorted_step) list;
};

DEFINE_VECTOR_DEINIT(sorted_steps, list);

static void add_steps(struct sorted_steps *steps, const struct plan *plan, uint32_t index)
{
	const struct meanings *meanings = plan->engine->meanings;
	const struct span_table *table = plan->tables[index];
	bool takes_calls = false;
	vector_for_each(binding, &table->classes) {
		const struct class_meaning *meaning = &meanings->classes[binding->class];
		takes_calls |= meaning->actions & SYSCALL_ACTIONS;
		for (int is_in_turn = 0; is_in_turn <= !!meaning->call_before; is_in_turn++)
			vector_push(&steps->list,
				    (struct sorted_step){ sort_of_class(binding->class, is_in_turn),
							  { index, binding->own } });
	}
	if (!takes_calls || !table->tracker->notice_call)
		return;
	for (size_t i = 0, bound = 0; i < meanings->class_count; i++) {
		if (bound < table->classes.count && table->classes.items[bound].class == i)
			bound++;
		else if (meanings->classes[i].actions & SYSCALL_ACTIONS)
			vector_push(&steps->list,
				    (struct sorted_step){ sort_of_class(i, false), { index } });
	}
}

struct error *plan_init(struct plan *plan, struct engine *engine, struct span_table *const *tables,
			size_t count)
{
	size_t class_count = engine->meanings->class_count;
	size_t sort_count = sort_of_class(class_count, false);
	*plan = (struct plan){ engine, xcalloc(count, sizeof(struct span_table *)), count,
			       .wanted = xcalloc(class_count, sizeof(*plan->wanted)),
			       xcalloc(sort_count + 2, sizeof(*plan->first_steps)) };
	AUTO(sorted_steps) steps = { 0 };
	for (uint32_t i = 0; i < count; i++) {
		TRY(engine_prepare(engine, plan->tables[i] = tables[i]));
		plan->hash = hash_u64(plan->hash, tables[i]->hash);
		add_steps(&steps, plan, i);
	}
	/* A counting sort. Each sort's count becomes its start, and then the next one's. */
	uint32_t *starts = plan->first_steps + 1;
	vector_for_each(own, &steps.list)
		starts[own->sort + 1]++;
	for (size_t i = 0; i < class_count; i++)
		plan->wanted[i] = starts[sort_of_class(i, false) + 1] ||
				  is_numbered(&engine->meanings->classes[i]);
	for (size_t i = 0; i < sort_count; i++)
		starts[i + 1] += starts[i];
	vector_reserve(&plan->steps, steps.list.count + 1);
	plan->steps.count = steps.list.count;
	vector_for_each(own, &steps.list)
		plan->steps.items[starts[own->sort]++] = own->step;
	return NULL;
}

void plan_deinit(struct plan *plan)
{
	free(plan->tables);
	free(plan->wanted);
	free(plan->first_steps);
	free(plan->steps.items);
}

void plan_want(struct plan *plan, const bool *classes)
{
	for (size_t i = 0; i < plan->engine->meanings->class_count; i++)
		plan->wanted[i] |= !classes || classes[i];
}

/* One chapter */

/* An event that one table takes. */
struct listed_event {
	uint32_t index; /* in the chapter's list */
	uint32_t step; /* in the plan, unless it is a death */
};

struct table_pass {
	struct run run;
	struct chapter_claim claim; /* its table is NULL unless the checkpoint is missing */
	struct buffer checkpoint;
	bool is_done;
	struct state state; /* from the checkpoint */
	VECTOR(struct listed_event) events;
};

struct pass {
	const struct plan *plan;
	size_t chapter;
	struct span_sink *sink; /* NULL if only checkpoints are wanted */
	struct table_pass *tables;
	struct attribution *memory; /* once the chapter is decoded */
	struct event_finder finder;
};

static void release(struct table_pass *own)
{
	if (own->claim.table)
		history_release(&own->claim);
	own->claim.table = NULL;
}

static void pass_deinit(struct pass *pass)
{
	for (struct table_pass *own = pass->tables; own < pass->tables + pass->plan->table_count;
	     own++) {
		release(own);
		run_deinit(&own->run);
		buffer_deinit(&own->checkpoint);
		state_deinit(&own->state);
		free(own->events.items);
	}
	free(pass->tables);
	event_finder_deinit(&pass->finder);
	if (pass->memory)
		engine_give_back(pass->plan->engine, pass->memory);
}

static void pass_init(struct pass *pass, const struct plan *plan, size_t chapter,
		      struct span_sink *sink)
{
	struct engine *engine = plan->engine;
	*pass = (struct pass){ plan, chapter, sink,
			       xcalloc(plan->table_count, sizeof(*pass->tables)),
			       .finder.selection = engine->schedule->selection };
	for (size_t i = 0; i < plan->table_count; i++) {
		const struct span_table *table = plan->tables[i];
		struct table_pass *own = &pass->tables[i];
		state_init(&own->state, table->tracker->value_size, table->tracker->has_bytes);
		own->run = (struct run){ table,
					 engine->meanings,
					 &engine->schedule->threads,
					 .engine = engine,
					 .table_index = i,
					 .finder = &pass->finder };
	}
}

static bool is_at_end(const struct pass *pass)
{
	return pass->chapter == engine_chapter_count(pass->plan->engine);
}

static ALWAYS_INLINE void step(struct run *run, const struct chapter_event *event,
			       const struct plan_step *planned)
{
	run->event = event;
	run->key = event->key;
	if (unlikely(event->flags & EVENT_IS_DEATH)) {
		run->meaning = run->own = &no_meaning;
		run->trace = thread_at(run->threads, event->thread)->trace;
		run->table->tracker->forget(run, event);
		return;
	}
	const struct class_meaning *meaning = &run->meanings->classes[event->class];
	run->meaning = meaning->bound;
	run->own = planned->own;
	run->trace = meaning->trace;
	if (unlikely(!run->own))
		run->table->tracker->notice_call(run, event);
	else if (likely(event->action | run->own->action)) /* or it has failed a rule's tests */
		run->table->tracker->step(run, event);
}

/* Calls @visit for each table that takes the event at @position of the merged order. */
static ALWAYS_INLINE void for_each_taker(struct pass *pass, size_t position,
					 void (*visit)(struct pass *pass, struct table_pass *own,
						       struct listed_event event))
{
	const struct plan *plan = pass->plan;
	uint32_t index = pass->memory->order.items[position];
	uint32_t sort = pass->memory->sorts.items[position];
	if (likely(sort < SORT_OF_VOIDS)) {
		const uint32_t *range = &plan->first_steps[sort];
		for (uint32_t i = range[0]; i != range[1]; i++)
			visit(pass, &pass->tables[plan->steps.items[i].table],
			      (struct listed_event){ index, i });
	} else if (sort == SORT_OF_DEATHS) {
		for (size_t i = 0; i < plan->table_count; i++) {
			if (plan->tables[i]->tracker->forget)
				visit(pass, &pass->tables[i], (struct listed_event){ index });
		}
	}
}

static ALWAYS_INLINE void list_event(struct pass *pass, struct table_pass *own,
				     struct listed_event event)
{
	(void)pass;
	vector_push(&own->events, event);
}

static ALWAYS_INLINE void step_event(struct pass *pass, struct table_pass *own,
				     struct listed_event event)
{
	step(&own->run, &pass->memory->events.list.items[event.index],
	     &pass->plan->steps.items[event.step]);
}

static struct error *decode(struct pass *pass, int64_t until, bool lists_events)
{
	struct attribution *memory = pass->memory = engine_take_memory(pass->plan->engine);
	TRY(attribution_load(memory, pass->chapter, until, pass->plan->wanted));
	pass->finder.events = &memory->events;
	for (size_t i = 0; i < pass->plan->table_count; i++)
		pass->tables[i].run.chapter = memory;
	for (size_t i = 0; lists_events && i < memory->order.count; i++)
		for_each_taker(pass, i, list_event);
	return NULL;
}

static void finish_value(void *arg, void *value)
{
	struct run *run = arg;
	run->table->tracker->finish(run, value);
}

/* One table by itself. */
static void step_through(struct pass *pass, struct table_pass *own, struct state *state,
			 struct span_sink *sink)
{
	struct run *run = &own->run;
	run->state = state;
	run->sink = sink;
	if (is_at_end(pass)) {
		run->key = pass->plan->engine->schedule->selection->last_key;
		run->meaning = run->own = &no_meaning;
		state_list(state, finish_value, run);
		return;
	}
	const struct listed_event *events = own->events.items;
	/* A turn must go through the whole chapter. */
	bool may_stop = sink && state == &own->state;
	for (size_t i = 0; i < own->events.count && !(may_stop && sink->is_stopped); i++) {
		chapter_events_prefetch(&pass->memory->events, &events->index,
					sizeof(*events) / sizeof(uint32_t), i, own->events.count);
		step_event(pass, own, events[i]);
	}
}

/* Checkpoints. Each begins with a byte, so that none is empty. */

static uint64_t checkpoint_hash(const struct pass *pass, const struct table_pass *own)
{
	return table_hash_before(own->run.table, pass->plan->engine->schedule, pass->chapter + 1);
}

static bool find_checkpoint(const struct pass *pass, struct table_pass *own)
{
	return engine_get_record(pass->plan->engine, RECORD_CHECKPOINT, checkpoint_hash(pass, own),
				 &own->checkpoint);
}

static struct error *catch_up(const struct plan *plan, size_t first, size_t end);

/* The history is @state, and it is this chapter's turn. */
static struct error *use_turn(struct pass *pass, struct table_pass *own, struct state *state)
{
	struct engine *engine = pass->plan->engine;
	own->checkpoint.length = 0;
	buffer_putc(&own->checkpoint, 0);
	own->is_done = !pass->sink || pass->sink->is_light || is_at_end(pass);
	if (is_at_end(pass)) {
		if (pass->sink)
			step_through(pass, own, state, pass->sink);
		if (state_count(state) <= MOST_VALUES_AT_END) {
			state_encode_all(state, &own->checkpoint);
			engine_put_record(engine, RECORD_CHECKPOINT, checkpoint_hash(pass, own),
					  &own->checkpoint);
		}
		history_leave(&own->claim);
		return NULL;
	}
	state_begin_chapter(state);
	step_through(pass, own, state, own->is_done ? pass->sink : NULL);
	buffer_append(&own->checkpoint, state->checkpoint.data, state->checkpoint.length);
	/* Or else a second attempt would start from it, and get past the limit. */
	if (history_is_within_limit(&own->claim, own->run.opened))
		engine_put_record(engine, RECORD_CHECKPOINT, checkpoint_hash(pass, own),
				  &own->checkpoint);
	engine_context(engine)->chapters_replayed++;
	return history_end_turn(&own->claim, own->run.opened);
}

/* It was made a moment ago, or else long ago, and memory has let it go. */
static bool find_passed_checkpoint(const struct pass *pass, struct table_pass *own)
{
	own->checkpoint.length = 0;
	return !pass->chapter || find_checkpoint(pass, own) ||
	       trace_index_get_record(schedule_index(pass->plan->engine->schedule),
				      RECORD_CHECKPOINT, checkpoint_hash(pass, own),
				      &own->checkpoint);
}

static struct error *make_checkpoint(struct pass *pass, struct table_pass *own)
{
	for (bool goes_back = false;;) {
		enum turn_result result;
		size_t position;
		struct state *state;
		TRY(history_take_turn(&own->claim, goes_back, &result, &position, &state));
		if (result == TURN_IS_TAKEN)
			return use_turn(pass, own, state);
		if (result == TURN_NEEDS_EARLIER)
			TRY(catch_up(pass->plan, position, pass->chapter));
		else if (!pass->sink || find_passed_checkpoint(pass, own))
			return NULL;
		else
			goes_back = true;
	}
}

/* Of the tables that need a turn, the earliest chapter that one stands before; or SIZE_MAX. */
static size_t claim_missing(struct pass *pass)
{
	size_t earliest = SIZE_MAX;
	for (struct table_pass *own = pass->tables; own < pass->tables + pass->plan->table_count;
	     own++) {
		/* The first chapter needs no checkpoint, but those after it need its turn. */
		if (pass->sink && find_checkpoint(pass, own))
			continue;
		own->claim = (struct chapter_claim){ own->run.table, pass->plan->engine->schedule,
						     pass->chapter };
		size_t position = history_claim(&own->claim);
		if (position <= pass->chapter)
			earliest = MIN(earliest, position);
		else if (!pass->sink || find_passed_checkpoint(pass, own))
			release(own);
		else
			earliest = 0;
	}
	return earliest;
}

static void restore(struct table_pass *own, struct span_sink *sink)
{
	const struct buffer *bytes = &own->checkpoint;
	if (bytes->length)
		state_table_decode(&own->state.touched,
				   varint_reader(bytes->data + 1, bytes->length - 1));
	own->run.state = &own->state;
	own->run.sink = sink;
}

/* All tables at once, in the order of the events. */
static void step_together(struct pass *pass)
{
	const struct attribution *memory = pass->memory;
	struct span_sink *sink = pass->sink;
	for (size_t i = 0; i < memory->order.count && !sink->is_stopped; i++) {
		chapter_events_prefetch(&memory->events, memory->order.items, 1, i,
					memory->order.count);
		for_each_taker(pass, i, step_event);
		if (sink->event)
			sink->event(sink, memory, i);
	}
}

static bool needs_order(const struct pass *pass)
{
	return pass->sink->event || (!pass->sink->is_light && pass->plan->table_count > 1);
}

static struct error *run_pass(struct pass *pass)
{
	const struct plan *plan = pass->plan;
	struct span_sink *sink = pass->sink;
	size_t earliest = claim_missing(pass);
	bool takes_turns = earliest != SIZE_MAX;
	if (!takes_turns && !sink)
		return NULL;
	/* The last few are probably in the hands of other workers. */
	if (sink && takes_turns &&
	    earliest + pool_threads(engine_context(plan->engine)->pool) < pass->chapter)
		TRY(catch_up(plan, earliest, pass->chapter));
	if (!is_at_end(pass))
		TRY(decode(pass,
			   takes_turns || sink->takes_overlaps ? INT64_MAX : sink->scope->until,
			   takes_turns || !needs_order(pass)));
	for (struct table_pass *own = pass->tables; own < pass->tables + plan->table_count; own++) {
		if (own->claim.table)
			TRY(make_checkpoint(pass, own));
		release(own);
	}
	if (!sink)
		return NULL;
	bool is_apart = !needs_order(pass) || is_at_end(pass);
	for (struct table_pass *own = pass->tables; own < pass->tables + plan->table_count; own++) {
		if (own->is_done)
			continue;
		restore(own, sink);
		if (is_apart)
			step_through(pass, own, &own->state, sink);
	}
	if (!is_apart)
		step_together(pass);
	if (sink->end_chapter && pass->memory)
		sink->end_chapter(sink, pass->memory);
	return pass->finder.error ? error_copy(pass->finder.error) : NULL;
}

struct error *plan_run(const struct plan *plan, size_t chapter, struct span_sink *sink)
{
	AUTO(pass) pass;
	pass_init(&pass, plan, chapter, sink);
	return run_pass(&pass);
}

struct catching_up {
	const struct plan *plan;
	size_t first;
};

static struct error *catch_up_with(void *arg, size_t index)
{
	const struct catching_up *catching_up = arg;
	return plan_run(catching_up->plan, catching_up->first + index, NULL);
}

/* Takes the histories through the chapters from @first to before @end, on all workers. */
static struct error *catch_up(const struct plan *plan, size_t first, size_t end)
{
	return pool_for(engine_context(plan->engine)->pool, end - first, catch_up_with,
			&(struct catching_up){ plan, first });
}
