#include "meanings/rule_threads.h"

#include <errno.h>

#include "base/nearest.h"

/* The key of a rule that names the column of an argument. */
struct argument_key {
	const char *key;
	enum argument argument;
	bool is_needed; /* in the class, if the rule has the key */
};

struct rule_kind {
	const char *key, *events_key;
	enum event_action action;
	struct argument_key arguments[3];
};

/* clang-format off */
static const struct rule_kind kinds[] = {
	{ "switch", "event", EVENT_SWITCH,
	  { { "to", ARG_NEXT_TID, true }, { "name", ARG_NEXT_NAME, true }, { "from", ARG_TID, true } } },
	{ "wake", "event", EVENT_WAKING, { { "thread", ARG_TID, true }, { "name", ARG_NAME, true } } },
	{ "interrupt", "begin", EVENT_IRQ_ENTRY,
	  { { "number", ARG_NUMBER, true }, { "name", ARG_NAME, true } } },
	{ "interrupt", "end", EVENT_IRQ_EXIT, { { "number", ARG_NUMBER } } },
};
/* clang-format on */

/* NULL if another class of its name has that column, but not this one. */
static const struct cell *find_cell(struct catalog *catalog, struct catalog_class *class,
				    size_t column)
{
	const struct cells *cells = catalog_cells(catalog, class);
	for (size_t i = 0; i < cells->count; i++) {
		if (cells->items[i].column == column)
			return &cells->items[i];
	}
	return NULL;
}

static struct error *check_cell(const struct cell *cell, const struct table *table,
				const struct rule *named)
{
	bool is_name = streq(named->key, "name");
	const char *fault = NULL;
	if (!cell || (cell->section == SECTION_PACKET && !streq(named->key, "cpu")))
		fault = "not a field of its payload or its context";
	else if (cell->guard)
		fault = "optional";
	else if (is_name && cell->class->type == FIELD_STRING)
		fault = cell->class->unit == 1 ? NULL : "not UTF-8";
	else if (!field_is_integer(cell->class) || (is_name && !field_has_labels(cell->class)))
		fault = is_name ? "not a string or an enumeration" : "not an integer";
	return fault ? error_create(EINVAL, "`%s` of %s cannot be the `%s`, since it is %s",
				    named->text, table->name, named->key, fault)
		     : NULL;
}

/* As rule_binder_column(), in one class. NULL also after a mistake. */
static const struct cell *bind_cell(struct rule_binder *binder, struct catalog_class *class,
				    const struct rule *object, const char *key, bool is_needed)
{
	const struct rule *named;
	size_t column = rule_binder_column(binder, class->table, object, key, is_needed, &named);
	const struct cell *cell = find_cell(binder->catalog, class, column);
	if (!cell && column != STREAM_COLUMN)
		return NULL;
	return rule_binder_check(binder, named, check_cell(cell, class->table, named)) ? cell
										       : NULL;
}

/* @text is a label of @field, or a number. */
static struct error *parse_tid(const struct field_class *field, const char *text, int64_t *ret)
{
	AUTO(nearest) nearest = { text };
	for (size_t i = 0; i < field->mapping_count; i++) {
		const struct mapping *mapping = &field->mappings[i];
		if (streq(mapping->label, text) && mapping->set.count) {
			*ret = (int64_t)mapping->set.ranges->low;
			return NULL;
		}
		nearest_consider(&nearest, mapping->label);
	}
	char *end;
	errno = 0;
	*ret = (int64_t)strtoull(text, &end, strpbrk(text, "xX") ? 16 : 10);
	if (!errno && end != text && !*end && *ret != ID_NONE)
		return NULL;
	return nearest_offer(&nearest,
			     error_create(EINVAL, "`%s` is no thread's number or label", text));
}

static void bind_idle(struct rule_binder *binder, const struct rule *object,
		      struct ruled_class *ruled)
{
	AUTO_VECTOR(int64_t) tids = { 0 };
	rule_for_each(idle, object, "idle") {
		int64_t tid;
		if (rule_binder_check(
			    binder, idle,
			    parse_tid(ruled->bound.fields[ARG_NEXT_TID], idle->text, &tid)))
			vector_push(&tids, tid);
	}
	if (tids.count) {
		ruled->idle_tids = vector_to_arena(&tids, &binder->arena);
		ruled->idle_count = tids.count;
	}
}

/* An enumeration names what it numbers. */
static void name_by_label(struct bound_meaning *bound, enum argument number, enum argument name)
{
	if (!bound->fields[name] && bound->fields[number] &&
	    field_has_labels(bound->fields[number]))
		bound->fields[name] = bound->fields[number];
}

static bool bind_arguments(struct rule_binder *binder, struct catalog_class *class,
			   const struct rule *object, const struct rule_kind *kind,
			   struct bound_meaning *bound)
{
	for (size_t i = 0; i < ARRAY_SIZE(kind->arguments) && kind->arguments[i].key; i++) {
		const struct argument_key *own = &kind->arguments[i];
		const struct cell *cell =
			bind_cell(binder, class, object, own->key, own->is_needed);
		if (!cell && own->is_needed && rule_member(object, own->key))
			return false;
		bound->fields[own->argument] = cell ? cell->class : NULL;
	}
	name_by_label(bound, ARG_TID, ARG_NAME);
	name_by_label(bound, ARG_NEXT_TID, ARG_NEXT_NAME);
	name_by_label(bound, ARG_NUMBER, ARG_NAME);
	return true;
}

/*
 * All events of a class have their arguments in the same fields, so tests decide only the action.
 */
static struct error *check_second(const struct ruled_class *ruled, const struct rule *object,
				  const struct picked_events *events,
				  const struct bound_meaning *bound)
{
	if (ruled->rule != object &&
	    (!streq(ruled->rule->key, object->key) ||
	     memcmp(bound->fields, ruled->bound.fields, sizeof(bound->fields)) != 0))
		return error_create(EINVAL, "%s already has another meaning, from line %u",
				    events->table->name, ruled->rule->line);
	if (bound->action != ruled->bound.action && !(events->tests.count && ruled->tested))
		return error_create(EINVAL,
				    "%s both begins and ends an interrupt, so each needs `where`",
				    events->table->name);
	return NULL;
}

/* Among several rules, an interrupt that has no number goes by its first event. */
static struct text word_of(const struct rules *rules, const struct rule *object)
{
	const struct rule *begin = rule_member(object, "begin");
	if (!begin || rule_member(object, "number") ||
	    !rule_from(rule_member(&rules->top, object->key)->next, object->key))
		return (struct text){ 0 };
	return text_of(begin->text ? begin->text : rule_member(begin, "event")->text);
}

static void bind_class(struct rule_binder *binder, struct catalog_class *class,
		       const struct rule *object, const struct rule_kind *kind,
		       const struct picked_events *events, struct ruled_class *ruled)
{
	struct bound_meaning bound = { kind->action, word_of(binder->rules, object) };
	if (!bind_arguments(binder, class, object, kind, &bound))
		return;
	bool is_first = !ruled->rule;
	if (is_first) {
		ruled->rule = object;
		ruled->bound = bound;
	} else if (!rule_binder_check(binder, object,
				      check_second(ruled, object, events, &bound))) {
		return;
	}
	ruled->actions |= BIT(kind->action);
	if (is_first ? events->tests.count > 0 : ruled->tested != NULL)
		ruled->tested =
			arena_memdup(&binder->arena,
				     &(struct tested_action){ events, kind->action, ruled->tested },
				     sizeof(*ruled->tested));
	bind_idle(binder, object, ruled);
}

static void bind_kind(struct rule_binder *binder, const struct rule *object,
		      const struct rule_kind *kind, struct ruled_class *classes)
{
	AUTO(picks) picks = rule_binder_pick(binder, object, kind->events_key);
	vector_for_each(events, &picks.list) {
		for (struct catalog_class *class = (*events)->table->first; class;
		     class = class->next)
			bind_class(binder, class, object, kind, *events,
				   &classes[class - binder->catalog->classes]);
	}
}

/* For a column that any class may have. Like a missing class, a growing trace may yet bring it. */
static struct error *require_anywhere(struct catalog *catalog, const char *name)
{
	if (streq(name, fixed_column_names[COLUMN_STREAM]))
		return NULL;
	AUTO(nearest) nearest = { name };
	vector_for_each(table, &catalog->tables) {
		const struct columns *columns = catalog_columns(catalog, *table);
		for (size_t i = 0; i < columns->count; i++) {
			if (streq(columns->items[i].name, name))
				return NULL;
			nearest_consider(&nearest, columns->items[i].name);
		}
	}
	return nearest_offer(&nearest, error_create(ENOENT, "no class has a column `%s`", name));
}

static void bind_emitters(struct rule_binder *binder, struct ruled_class *classes)
{
	const struct rule *top = &binder->rules->top;
	if (!rule_member(top, "thread") && !rule_member(top, "cpu"))
		return;
	for (size_t i = 0; i < binder->catalog->class_count; i++) {
		struct catalog_class *class = &binder->catalog->classes[i];
		const struct cell *thread = bind_cell(binder, class, top, "thread", false);
		const struct rule *named;
		classes[i].stream_is_cpu = rule_binder_column(binder, class->table, top, "cpu",
							      false, &named) == STREAM_COLUMN;
		const struct cell *cpu = classes[i].stream_is_cpu
						 ? NULL
						 : bind_cell(binder, class, top, "cpu", false);
		classes[i].thread = thread ? thread->class : NULL;
		if (cpu)
			*(cpu->section == SECTION_PACKET ? &classes[i].packet_cpu
							 : &classes[i].cpu) = cpu->class;
	}
}

const struct ruled_class *ruled_classes_find(struct rule_binder *binder, uint64_t *hash)
{
	struct ruled_class *classes =
		ARENA_NEW(&binder->arena, struct ruled_class, binder->catalog->class_count + 1);
	for (const struct rule *rule = binder->rules->top.members; rule; rule = rule->next) {
		if (!streq(rule->key, "spans") && !streq(rule->key, "counters"))
			*hash = hash_u64(*hash, rule->hash);
		if (rule->text)
			rule_binder_check(binder, rule,
					  require_anywhere(binder->catalog, rule->text));
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			if (streq(rule->key, kinds[i].key))
				bind_kind(binder, rule, &kinds[i], classes);
		}
	}
	bind_emitters(binder, classes);
	return classes;
}

enum event_action tested_action_of(const struct tested_action *tested, struct event *event)
{
	while (tested && !picked_events_pass(tested->events, event))
		tested = tested->next;
	return tested ? tested->action : EVENT_OTHER;
}
