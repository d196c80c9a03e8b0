#include "threads/meanings.h"

static uint32_t find_slot(const struct field_class *scope, const char *name, bool is_text)
{
	for (size_t i = 0; name && scope && i < scope->member_count; i++) {
		const struct field_class *class = scope->members[i].class;
		if (streq(scope->members[i].name, name) &&
		    (is_text ? class->type == FIELD_STRING && class->unit == 1
			     : field_is_integer(class)))
			return class->slot;
	}
	return SLOT_NONE;
}

static uint32_t find_context(const struct event_class *event, const char *name, bool is_text)
{
	uint32_t slot = find_slot(event->stream->common_context, name, is_text);
	return slot != SLOT_NONE ? slot : find_slot(event->specific_context, name, is_text);
}

static bool declares(const struct catalog *catalog, const struct trace_class *trace,
		     const char *name)
{
	const struct table *table = catalog_find_table(catalog, name);
	for (const struct catalog_class *class = table ? table->first : NULL; class;
	     class = class->next) {
		if (class->trace == trace)
			return true;
	}
	return false;
}

/* What the `*` of @pattern stands for in @name, or "" if it has none; NULL if they differ. */
static const char *match_name(const char *pattern, const char *name)
{
	for (; *pattern && *pattern == *name; pattern++)
		name++;
	return (*pattern == '*' && *name) || (!*pattern && !*name) ? name : NULL;
}

static bool bind_action(struct class_meaning *meaning, const struct catalog *catalog,
			const struct catalog_class *class, const struct tracer_event *known)
{
	const char *rest = match_name(known->name, event_class_name(class->event));
	if (!rest || (known->companion && !declares(catalog, class->trace, known->companion)))
		return false;
	uint32_t slots[ARG_COUNT];
	for (enum argument i = 0; i < ARG_COUNT; i++) {
		slots[i] = find_slot(class->event->payload, known->fields[i],
				     i == ARG_NAME || i == ARG_NEXT_NAME);
		bool is_needed = i == ARG_TID || i == ARG_NEXT_TID || (i == ARG_RESULT && !*rest);
		if (is_needed && known->fields[i] && slots[i] == SLOT_NONE)
			return false;
	}
	meaning->action = known->action;
	meaning->syscall = text_of(rest);
	memcpy(meaning->arguments, slots, sizeof(slots));
	return true;
}

static void bind_emitter(struct class_meaning *meaning, const struct event_class *event,
			 bool is_user_space)
{
	meaning->tid = find_context(event, is_user_space ? "vtid" : "tid", false);
	meaning->pid = find_context(event, is_user_space ? "vpid" : "pid", false);
	meaning->thread_name = find_context(event, "procname", true);
	if (meaning->tid == SLOT_NONE)
		meaning->tid = find_slot(event->payload, "perf_tid", false);
	if (meaning->pid == SLOT_NONE)
		meaning->pid = find_slot(event->payload, "perf_pid", false);
	/* A switch belongs to the thread that leaves, if it names one. */
	if (action_is_switch(meaning->action))
		meaning->tid = meaning->arguments[meaning->action == EVENT_SWITCH_IN ? ARG_NEXT_TID
										     : ARG_TID];
	meaning->cpu = find_slot(event->payload, "perf_cpu", false);
	meaning->packet_cpu = meaning->cpu == SLOT_NONE
				      ? find_slot(event->stream->packet_context, "cpu_id", false)
				      : SLOT_NONE;
}

static void bind_classes(struct meanings *meanings, const struct catalog *catalog, uint32_t index)
{
	struct trace_meaning *trace = &meanings->traces[index];
	size_t first = trace->trace->first_class;
	for (size_t i = first; i < first + trace->trace->schema->class->events.count; i++) {
		struct class_meaning *meaning = &meanings->classes[i];
		meaning->trace = index;
		memset(meaning->arguments, 0xff, sizeof(meaning->arguments));
		for (size_t known = 0; known < tracer_event_count; known++) {
			if (bind_action(meaning, catalog, &catalog->classes[i],
					&tracer_events[known]))
				break;
		}
		bind_emitter(meaning, catalog->classes[i].event, trace->is_user_space);
		trace->has_switches |= action_is_switch(meaning->action);
		trace->has_idle_thread |= meaning->action == EVENT_SWITCH;
	}
}

static const char *environment(const struct trace_meaning *trace, const char *name)
{
	const char *text = trace_class_environment_text(trace->trace->schema->class, name);
	return text ? text : "";
}

static void describe_trace(struct trace_meaning *meaning)
{
	const struct trace_class *class = meaning->trace->schema->class;
	const struct environment_entry *pid = trace_class_environment(class, "vpid");
	meaning->is_user_space = streq(environment(meaning, "domain"), "ust");
	meaning->has_idle_thread = streq(environment(meaning, "domain"), "kernel");
	meaning->is_lttng = trace_class_is_from_lttng(class);
	meaning->pid = pid && !pid->text ? (int64_t)pid->integer : ID_NONE;
	meaning->process_name = trace_class_environment_text(class, "procname");
}

/* LTTng gives its clock the id of the boot. */
static const char *boot_id(const struct trace_meaning *trace)
{
	const struct trace_class *class = trace->trace->schema->class;
	return class->clocks.count ? class->clocks.items[0]->identity.uid : NULL;
}

static bool is_same_boot(const struct trace_meaning *a, const struct trace_meaning *b)
{
	return streq(environment(a, "hostname"), environment(b, "hostname")) &&
	       (!boot_id(a) || !boot_id(b) || streq(boot_id(a), boot_id(b)));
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
		if (!kernel->has_idle_thread || kernel->is_user_space ||
		    !is_same_boot(guest, kernel))
			continue;
		size_t nearness = 1 + common_length(guest->trace->name, kernel->trace->name);
		if (nearness > best) {
			best = nearness;
			guest->host = i;
		}
	}
	if (best) {
		guest->next_guest = meanings->traces[guest->host].next_guest;
		meanings->traces[guest->host].next_guest = guest;
	}
}

void meanings_init(struct meanings *meanings, const struct trace_set *trace_set)
{
	size_t trace_count = trace_set->traces.count, class_count = trace_set->catalog->class_count;
	*meanings =
		(struct meanings){ xcalloc(trace_count, sizeof(*meanings->traces)), trace_count,
				   xcalloc(class_count, sizeof(*meanings->classes)), class_count };
	for (uint32_t i = 0; i < trace_count; i++) {
		meanings->traces[i] = (struct trace_meaning){ trace_set->traces.items[i], i };
		describe_trace(&meanings->traces[i]);
		bind_classes(meanings, trace_set->catalog, i);
	}
	for (uint32_t i = 0; i < trace_count; i++) {
		if (meanings->traces[i].is_user_space && !meanings->traces[i].has_switches)
			find_host(meanings, &meanings->traces[i]);
	}
}

void meanings_deinit(struct meanings *meanings)
{
	free(meanings->traces);
	free(meanings->classes);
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

bool *meanings_switches(const struct meanings *meanings)
{
	bool *switches = xcalloc(meanings->class_count, sizeof(*switches));
	for (size_t i = 0; i < meanings->class_count; i++)
		switches[i] = action_is_switch(meanings->classes[i].action);
	return switches;
}

bool stream_may_have(const struct stream *stream, const bool *wanted)
{
	for (size_t i = 0; i < stream->class->event_count; i++) {
		if (wanted[stream->trace->first_class + stream->class->events[i]->index])
			return true;
	}
	return false;
}
