#include "spans/span_table.h"

#include <errno.h>

#include "base/name.h"
#include "base/nearest.h"
#include "spans/pair_names.h"

#define SWITCHES \
	(ACTION_BIT(EVENT_SWITCH) | ACTION_BIT(EVENT_SWITCH_OUT) | ACTION_BIT(EVENT_SWITCH_IN))

const struct span_rule span_rules[] = {
	[SPAN_RUNNING] = { MATCH_CPU, REPEAT_REPLACES, "running",
			   ACTION_BIT(EVENT_SWITCH) | ACTION_BIT(EVENT_SWITCH_IN), SWITCHES,
			   "sched_switch (perf: sched:sched_switch; Zephyr: thread_switched_in and "
			   "thread_switched_out)" },
	[SPAN_WAKEUPS] = { MATCH_WOKEN, REPEAT_IS_IGNORED, "wakeups", ACTION_BIT(EVENT_WAKE),
			   ACTION_BIT(EVENT_SWITCH),
			   "sched_switch, sched_waking or sched_wakeup, and sched_wakeup_new "
			   "(perf: sched:*)" },
	[SPAN_SYSCALLS] = { MATCH_THREAD, REPEAT_REPLACES, "syscalls",
			    ACTION_BIT(EVENT_SYSCALL_ENTRY), ACTION_BIT(EVENT_SYSCALL_EXIT),
			    "syscall_entry_* and syscall_exit_* with `lttng enable-event -k "
			    "--syscall -a`, and sched_switch (perf: raw_syscalls:* or "
			    "syscalls:*)" },
	[SPAN_INTERRUPTS] = { MATCH_CPU, REPEAT_NESTS, "interrupts",
			      ACTION_BIT(EVENT_IRQ_ENTRY) | ACTION_BIT(EVENT_SOFTIRQ_ENTRY),
			      ACTION_BIT(EVENT_IRQ_EXIT) | ACTION_BIT(EVENT_SOFTIRQ_EXIT),
			      "irq_handler_entry, irq_handler_exit, irq_softirq_entry and "
			      "irq_softirq_exit (perf: irq:*; Zephyr: isr_enter and isr_exit)" },
	[SPAN_CALLS] = { MATCH_THREAD, REPEAT_NESTS, "calls", ACTION_BIT(EVENT_CALL_ENTRY),
			 ACTION_BIT(EVENT_CALL_EXIT),
			 "lttng_ust_cyg_profile:func_entry and func_exit, in a program built with "
			 "-finstrument-functions" },
	[SPAN_PAIR] = { MATCH_THREAD, REPEAT_NESTS },
	[SPAN_PAIR_BY] = { MATCH_VALUES, REPEAT_NESTS },
};

bool span_kind_is_declared(enum span_kind kind, const struct meanings *meanings)
{
	uint32_t actions = 0;
	for (size_t i = 0; i < meanings->class_count; i++)
		actions |= ACTION_BIT(meanings->classes[i].action);
	return actions & span_rules[kind].begins && actions & span_rules[kind].ends;
}

struct span_table span_table_of_kind(enum span_kind kind)
{
	return (struct span_table){ kind, span_rules[kind].name };
}

struct span_table span_table_of_pair(struct arena *arena, struct table *begin, struct table *end)
{
	return (struct span_table){ SPAN_PAIR,
				    arena_printf(arena, "%s..%s", begin->file_name, end->file_name),
				    pair_row_name(arena, begin->name, end->name),
				    { begin, end } };
}

static struct error *find_kind(const struct meanings *meanings, const char *name,
			       struct span_table *ret)
{
	AUTO(nearest) nearest = { name };
	for (enum span_kind kind = 0; kind < BUILT_IN_KIND_COUNT; kind++) {
		nearest_consider(&nearest, span_rules[kind].name);
		if (!streq(name, span_rules[kind].name))
			continue;
		*ret = span_table_of_kind(kind);
		return span_kind_is_declared(kind, meanings)
			       ? NULL
			       : error_create(ENOENT, "the trace has no events for %s; enable %s",
					      name, span_rules[kind].events);
	}
	return nearest_offer(
		&nearest,
		error_create(ENOENT, "a table of spans is running, wakeups, syscalls, interrupts, "
				     "calls, BEGIN..END or by/COLUMNS/BEGIN..END"));
}

/* A class's own name may have two dots in it. */
static struct error *find_pair(struct arena *arena, struct catalog *catalog, const char *name,
			       struct span_table *ret)
{
	const char *missing = NULL;
	for (const char *dots = name; (dots = strstr(dots, "..")); dots++) {
		const char *first = arena_strndup(arena, name, (size_t)(dots - name));
		struct table *begin = catalog_find_table(catalog, first);
		struct table *end = catalog_find_table(catalog, dots + 2);
		if (begin && end) {
			*ret = span_table_of_pair(arena, begin, end);
			return NULL;
		}
		if (!missing || begin)
			missing = begin ? dots + 2 : first;
	}
	if (!missing)
		return error_create(ENOENT, "a pair of classes is BEGIN..END");
	AUTO(nearest) nearest = { missing };
	vector_for_each(table, &catalog->tables)
		nearest_consider(&nearest, (*table)->file_name);
	return nearest_offer(&nearest,
			     error_create(ENOENT, "no event class is named `%s`", missing));
}

static struct error *find_column(struct catalog *catalog, struct table *table, const char *typed,
				 size_t length, size_t *ret)
{
	AUTO_BUFFER name = { 0 };
	name_unescape(&name, typed, length);
	*ret = KEY_COLUMN_STREAM;
	if (streq(buffer_string(&name), fixed_column_names[COLUMN_STREAM]))
		return NULL;
	const struct columns *columns = catalog_columns(catalog, table);
	for (*ret = 0; *ret < columns->count; ++*ret) {
		if (streq(columns->items[*ret].name, name.data))
			return NULL;
	}
	AUTO(nearest) nearest = { name.data };
	for (size_t i = 0; i < columns->count; i++)
		nearest_consider(&nearest, columns->items[i].name);
	return nearest_offer(&nearest, error_create(EINVAL, "%s has no column `%s` to pair by",
						    table->name, name.data));
}

/* @columns is a list of A, or of A:B for BEGIN's column A and END's column B. */
static struct error *find_key_columns(struct arena *arena, struct catalog *catalog,
				      const char *columns, struct span_table *table)
{
	size_t *found[SIDE_COUNT] = { ARENA_NEW(arena, size_t, strlen(columns) + 1),
				      ARENA_NEW(arena, size_t, strlen(columns) + 1) };
	for (const char *item = columns; item;) {
		const char *end = strchrnul(item, ',');
		const char *colon = memchr(item, ':', (size_t)(end - item));
		const char *second = colon ? colon + 1 : item;
		size_t index = table->key_column_count++;
		TRY(find_column(catalog, table->classes[SIDE_BEGIN], item,
				(size_t)((colon ? colon : end) - item), &found[SIDE_BEGIN][index]));
		TRY(find_column(catalog, table->classes[SIDE_END], second, (size_t)(end - second),
				&found[SIDE_END][index]));
		item = *end ? end + 1 : NULL;
	}
	memcpy(table->key_columns, found, sizeof(found));
	table->kind = SPAN_PAIR_BY;
	table->path = arena_printf(arena, "by/%s/%s", columns, table->path);
	return NULL;
}

struct error *span_table_find(struct arena *arena, struct catalog *catalog,
			      const struct meanings *meanings, const char *columns,
			      const char *name, struct span_table *ret)
{
	if (!columns && !strstr(name, ".."))
		return find_kind(meanings, name, ret);
	TRY(find_pair(arena, catalog, name, ret));
	return columns ? find_key_columns(arena, catalog, columns, ret) : NULL;
}

bool span_table_has(const struct span_table *table, enum span_side side,
		    const struct catalog *catalog, const struct meanings *meanings, uint32_t class)
{
	const struct span_rule *rule = &span_rules[table->kind];
	/* Without a clock there is no duration. */
	if (!catalog->classes[class].event->stream->clock)
		return false;
	if (table->kind >= BUILT_IN_KIND_COUNT)
		return catalog->classes[class].table == table->classes[side];
	return ACTION_BIT(meanings->classes[class].action) &
	       (side == SIDE_BEGIN ? rule->begins : rule->ends);
}
