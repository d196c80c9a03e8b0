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

static void bind_classes(struct meanings *meanings, uint32_t index)
{
	struct trace_meaning *trace = &meanings->traces[index];
	size_t first = trace->trace->first_class;
	for (size_t i = first; i < first + trace->trace->schema->class->events.count; i++) {
		const struct catalog_class *class = &meanings->catalog->classes[i];
		struct class_meaning *meaning = &meanings->classes[i];
		const struct emitter *emitter = &meaning->emitter;
		meaning->trace = index;
		meaning->bound = vocabulary_bind(&tracer_vocabulary, meanings->catalog, class,
						 &meanings->arena);
		meaning->emitter = emitter_of(&trace->origin, class->event);
		meaning->tells_emitter =
			emitter->tid || emitter->pid || emitter->vtid || emitter->vpid;
		trace->actions |= BIT(meaning->bound->action);
	}
	trace->has_threads = trace->origin.tracer != TRACER_OTHER || trace->actions & SWITCHES;
}

static bool is_same_boot(const struct origin *a, const struct origin *b)
{
	return streq_or_null(a->hostname, b->hostname) &&
	       (!a->boot_id || !b->boot_id || streq(a->boot_id, b->boot_id));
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
		if (!kernel->origin.is_linux || !is_same_boot(&guest->origin, &kernel->origin))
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

void meanings_init(struct meanings *meanings, const struct trace_set *trace_set)
{
	struct catalog *catalog = trace_set->catalog;
	size_t trace_count = trace_set->traces.count, class_count = catalog->class_count;
	*meanings =
		(struct meanings){ catalog, xcalloc(trace_count, sizeof(*meanings->traces)),
				   trace_count, xcalloc(class_count, sizeof(*meanings->classes)),
				   class_count };
	for (uint32_t i = 0; i < trace_count; i++) {
		const struct trace *trace = trace_set->traces.items[i];
		meanings->traces[i] =
			(struct trace_meaning){ trace, origin_of(catalog, trace->schema->class),
						i };
		bind_classes(meanings, i);
	}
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
		classes[i] = actions & BIT(meanings->classes[i].bound->action);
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
