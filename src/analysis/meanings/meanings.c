#include "meanings/meanings.h"

#include "base/id_map.h"

/* A trace's classes are neighbours in their table's list too. */
static void find_repeats(struct meanings *meanings)
{
	const struct catalog_class *classes = meanings->catalog->classes;
	for (size_t i = 0; i < meanings->class_count; i++) {
		const struct catalog_class *next = classes[i].next;
		if (next && next->trace == classes[i].trace &&
		    next->event->stream != classes[i].event->stream &&
		    meanings->traces[meanings->classes[i].trace].origin.is_lttng)
			meanings->classes[i].may_repeat =
				meanings->classes[next - classes].may_repeat = true;
	}
}

/* Returns whether the rules give @trace its switches. They then replace any of its tracer's. */
static bool take_ruled_switches(struct trace_meaning *trace, const struct ruled_class *ruled)
{
	struct origin *origin = &trace->origin;
	bool has_any = false;
	for (size_t i = 0; i < trace->trace->schema->class->events.count; i++) {
		has_any |= ruled[i].bound.action == EVENT_SWITCH;
		if (ruled[i].idle_count) {
			origin->idle_tids = ruled[i].idle_tids;
			origin->idle_count = ruled[i].idle_count;
			origin->pid = ID_NONE;
		}
	}
	/* Firmware may have an event called sched_switch too. */
	if (has_any && origin->tracer == TRACER_LTTNG_KERNEL && !origin->is_lttng) {
		origin->tracer = TRACER_OTHER;
		origin->is_linux = false;
	}
	return has_any;
}

/* Returns whether the rules tell the thread of its events. */
static bool take_ruled_class(struct class_meaning *meaning, const struct ruled_class *ruled)
{
	struct emitter *emitter = &meaning->emitter;
	if (ruled->rule) {
		meaning->bound = &ruled->bound;
		meaning->actions = ruled->actions;
		meaning->tested = ruled->tested;
	}
	if (ruled->cpu || ruled->packet_cpu || ruled->stream_is_cpu) {
		emitter->stream_is_cpu = ruled->stream_is_cpu;
		emitter->cpu = ruled->cpu;
		emitter->packet_cpu = ruled->packet_cpu;
	}
	/* A switch's context may have either thread, and a wake's own column has the woken one. */
	if (ruled->bound.action == EVENT_SWITCH)
		emitter->tid = emitter->pid = emitter->vtid = emitter->vpid = NULL;
	else if (ruled->thread && ruled->thread != meaning->bound->fields[ARG_TID])
		*emitter = (struct emitter){ ruled->thread,
					     emitter->pid ? emitter->pid : emitter->vpid,
					     .name = field_has_labels(ruled->thread) ? ruled->thread
										     : NULL,
					     emitter->cpu,
					     emitter->packet_cpu,
					     emitter->stream_is_cpu };
	return ruled->thread;
}

/* @ruled is by catalog class, or NULL. */
static void bind_classes(struct meanings *meanings, uint32_t index, const struct ruled_class *ruled)
{
	struct trace_meaning *trace = &meanings->traces[index];
	size_t first = trace->trace->first_class;
	bool has_ruled_switches = ruled && take_ruled_switches(trace, ruled + first);
	for (size_t i = first; i < first + trace->trace->schema->class->events.count; i++) {
		const struct catalog_class *class = &meanings->catalog->classes[i];
		struct class_meaning *meaning = &meanings->classes[i];
		const struct emitter *emitter = &meaning->emitter;
		meaning->trace = index;
		meaning->bound = vocabulary_bind(&tracer_vocabulary, meanings->catalog, class,
						 &meanings->arena);
		if (has_ruled_switches && action_is_switch(meaning->bound->action))
			meaning->bound = &no_meaning;
		meaning->actions = BIT(meaning->bound->action);
		meaning->emitter = emitter_of(&trace->origin, meanings->catalog, class);
		trace->has_threads |= ruled && take_ruled_class(meaning, &ruled[i]);
		meaning->tells_emitter =
			emitter->tid || emitter->pid || emitter->vtid || emitter->vpid;
		trace->actions |= meaning->actions;
		meaning->calls = numbered_calls_of(&trace->origin, class, meaning->bound);
		if (meaning->calls.names)
			meanings->syscall_names_hash =
				hash_u64(meanings->syscall_names_hash, meaning->calls.names->hash);
	}
	trace->has_threads |= trace->origin.tracer != TRACER_OTHER || trace->actions & SWITCHES;
}

static size_t common_length(const char *a, const char *b)
{
	size_t length = 0;
	while (a[length] && a[length] == b[length])
		length++;
	return length;
}

/* Of several sessions in one boot, its own is the one whose directory is nearest. */
static void find_host(const struct meanings *meanings, struct trace_meaning *guest)
{
	size_t best = 0;
	for (uint32_t i = 0; i < meanings->trace_count; i++) {
		const struct trace_meaning *kernel = &meanings->traces[i];
		if (!kernel->origin.is_linux ||
		    !origin_is_same_boot(&guest->origin, &kernel->origin))
			continue;
		size_t nearness = 1 + common_length(guest->trace->name, kernel->trace->name);
		if (nearness > best) {
			best = nearness;
			guest->host = i;
		}
	}
}

/* Traces of different processes share no thread, so thousands of them need only one number. */
static void number_sessions(struct meanings *meanings)
{
	AUTO(id_map) counts = { 0 };
	meanings->session_count = 1;
	for (uint32_t i = 0; i < meanings->trace_count; i++) {
		struct trace_meaning *trace = &meanings->traces[i];
		if (trace->host == i)
			continue;
		struct id_entry *count = id_map_entry(
			&counts, (struct id_key){ trace->host, (uint64_t)trace->origin.pid });
		trace->session = 2 * count->value + (trace->origin.pid != ID_NONE);
		id_map_set(&counts, count, count->value + 1);
		meanings->session_count = MAX(meanings->session_count, trace->session + 1);
	}
}

static void hash_calls(struct class_meaning *meaning)
{
	const struct bound_meaning *bound = meaning->bound;
	if (!(BIT(bound->action) & SYSCALL_ACTIONS))
		return;
	uint64_t outside = hash_u64(meaning->trace, 1), unknown = hash_u64(meaning->trace, 2);
	uint64_t inside = hash_u64(outside, text_hash(bound->word));
	bool is_entry = bound->action == EVENT_SYSCALL_ENTRY;
	meaning->call_before = !bound->word.length ? 0 : is_entry ? outside : inside;
	meaning->call_after = !bound->word.length ? unknown : is_entry ? inside : outside;
}

void meanings_init(struct meanings *meanings, const struct trace_set *trace_set,
		   const struct rules *rules)
{
	struct catalog *catalog = trace_set->catalog;
	size_t trace_count = trace_set->traces.count, class_count = catalog->class_count;
	*meanings = (struct meanings){
		.catalog = catalog,
		.traces = xcalloc(trace_count, sizeof(*meanings->traces)),
		.trace_count = trace_count,
		.classes = xcalloc(class_count, sizeof(*meanings->classes)),
		.class_count = class_count,
		.binder = { rules, catalog },
	};
	const struct ruled_class *ruled =
		rules ? ruled_classes_find(&meanings->binder, &meanings->hash) : NULL;
	rule_tables_init(&meanings->ruled, &meanings->binder);
	for (uint32_t i = 0; i < trace_count; i++) {
		const struct trace *trace = trace_set->traces.items[i];
		meanings->traces[i] =
			(struct trace_meaning){ trace, origin_of(catalog, trace->schema->class),
						i };
		bind_classes(meanings, i, ruled);
	}
	for (size_t i = 0; i < class_count; i++)
		hash_calls(&meanings->classes[i]);
	find_repeats(meanings);
	for (struct trace_meaning *trace = meanings->traces; trace < meanings->traces + trace_count;
	     trace++) {
		if (trace_is_user_space(trace) && !(trace->actions & SWITCHES))
			find_host(meanings, trace);
	}
	number_sessions(meanings);
}

void meanings_deinit(struct meanings *meanings)
{
	free(meanings->traces);
	free(meanings->classes);
	arena_deinit(&meanings->arena);
	rule_tables_deinit(&meanings->ruled);
	rule_binder_deinit(&meanings->binder);
}

uint32_t meanings_trace(const struct meanings *meanings, const struct trace *trace)
{
	/* Traces without classes share their first class with the next. */
	size_t index = PARTITION_POINT(i, 0, meanings->trace_count,
				       meanings->traces[i].trace->first_class < trace->first_class);
	while (meanings->traces[index].trace != trace)
		index++;
	return (uint32_t)index;
}

bool *meanings_classes(const struct meanings *meanings, uint64_t actions)
{
	bool *classes = xcalloc(meanings->class_count, sizeof(*classes));
	for (size_t i = 0; i < meanings->class_count; i++)
		classes[i] = actions & meanings->classes[i].actions;
	return classes;
}

bool stream_may_have(const struct stream *stream, const bool *wanted)
{
	for (size_t i = 0; i < stream->class->event_count; i++) {
		if (wanted[stream->trace->first_class + stream->class->events[i]->index])
			return true;
	}
	return false;
}
