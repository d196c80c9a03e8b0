#include "meanings/rule_tables.h"

#include <errno.h>

#include "base/name.h"

/* Keys */

static const struct columns *columns_of(struct catalog *catalog, const struct pair_class *class)
{
	return catalog_columns(catalog, class->events->table);
}

/* A sum of the hashes of the tests on @column, as a number or as a label. */
static uint64_t hash_tests(struct catalog *catalog, const struct picked_events *events,
			   size_t column)
{
	uint64_t sum = 0;
	vector_for_each(test, &events->tests) {
		if (test->column == column ||
		    twin_column(catalog, events->table, test->column, true) == column ||
		    twin_column(catalog, events->table, test->column, false) == column)
			sum += test->hash;
	}
	return sum;
}

void pair_find_shared_keys(struct pair_class *classes, size_t count, struct catalog *catalog,
			   struct arena *arena)
{
	const struct columns *first = columns_of(catalog, classes);
	size_t *keys = ARENA_NEW(arena, size_t, count * first->count + 1);
	AUTO_POINTER(size_t) agreeing = xcalloc(first->count, sizeof(*agreeing));
	AUTO_MAP of_first = { 0 };
	for (size_t i = 0; i < first->count; i++) {
		if (first->items[i].section == SECTION_PAYLOAD)
			map_put(&of_first, first->items[i].name, &agreeing[i]);
	}
	for (size_t i = 0; i < count; i++) {
		const struct columns *own = columns_of(catalog, &classes[i]);
		for (size_t column = 0; column < own->count; column++) {
			size_t *same = map_get(&of_first, own->items[column].name);
			if (!same || own->items[column].section != SECTION_PAYLOAD)
				continue;
			size_t place = (size_t)(same - agreeing);
			keys[i * first->count + place] = column;
			*same += hash_tests(catalog, classes[i].events, column) ==
				 hash_tests(catalog, classes->events, place);
		}
	}
	for (struct pair_class *class = classes; class < classes + count; class += 1) {
		class->key_columns = keys;
		for (size_t place = 0; place < first->count; place++) {
			if (agreeing[place] == count)
				keys[class->key_count++] = keys[place];
		}
		keys += first->count;
	}
}

char *pair_key_name(struct text item, enum span_side side)
{
	const char *colon = memchr(item.bytes, ':', item.length), *end = item.bytes + item.length;
	const char *start = colon && side == SIDE_END ? colon + 1 : item.bytes;
	AUTO_BUFFER name = { 0 };
	name_unescape(&name, start, (size_t)((colon && side == SIDE_BEGIN ? colon : end) - start));
	return buffer_take(&name);
}

/* The columns that the `by` of @object names. Returns whether @table has them all. */
static bool find_named_keys(struct rule_binder *binder, const struct rule *object,
			    struct table *table, enum span_side side, const size_t **ret,
			    size_t *count)
{
	AUTO_VECTOR(size_t) keys = { 0 };
	rule_for_each(by, object, "by") {
		AUTO_FREE char *name = pair_key_name(text_of(by->text), side);
		vector_push(&keys, NO_COLUMN);
		if (!rule_binder_check(
			    binder, by,
			    find_column(binder->catalog, table, name, vector_last(&keys))))
			return false;
	}
	*ret = vector_to_arena(&keys, &binder->arena);
	*count = keys.count;
	return true;
}

/* Spans */

static struct span_rule *obtain_span_rule(struct rule_tables *tables, struct rule_binder *binder,
					  const struct rule *object)
{
	vector_for_each(span, &tables->spans) {
		if (streq(span->rule->key, object->key))
			return span;
	}
	AUTO_BUFFER name = { 0 };
	name_escape(&name, object->key, strlen(object->key));
	vector_push(&tables->spans,
		    (struct span_rule){ object, arena_strdup(&binder->arena, buffer_string(&name)),
					.pair.has_named_keys = rule_member(object, "by") });
	return vector_last(&tables->spans);
}

static void add_side(struct pair_settings *pair, struct rule_binder *binder,
		     const struct rule *object, enum span_side side)
{
	AUTO(picks) picks = rule_binder_pick(binder, object, side == SIDE_BEGIN ? "begin" : "end");
	vector_for_each(events, &picks.list) {
		const struct rule *named;
		struct pair_class class = { *events, side, pair->group_count };
		class.name_column = rule_binder_column(binder, (*events)->table, object, "name",
						       side == SIDE_BEGIN, &named);
		if (find_named_keys(binder, object, (*events)->table, side, &class.key_columns,
				    &class.key_count))
			vector_push(&pair->classes, class);
	}
}

static struct error *add_spans(struct rule_tables *tables, struct rule_binder *binder,
			       const struct rule *object)
{
	if (!*object->key || strstr(object->key, ".."))
		return error_create(EINVAL, "the name of a table cannot be empty, or have `..`");
	struct span_rule *span = obtain_span_rule(tables, binder, object);
	struct pair_settings *pair = &span->pair;
	if (pair->has_named_keys != !!rule_member(object, "by"))
		return error_create(EINVAL, "either all rules of `%s` have `by`, or none",
				    object->key);
	size_t first = pair->classes.count;
	add_side(pair, binder, object, SIDE_BEGIN);
	add_side(pair, binder, object, SIDE_END);
	if (!pair->has_named_keys && first < pair->classes.count)
		pair_find_shared_keys(&pair->classes.items[first], pair->classes.count - first,
				      binder->catalog, &binder->arena);
	pair->group_count++;
	span->hash = hash_u64(span->hash, object->hash);
	return NULL;
}

/* Counters */

static struct error *find_value(struct catalog *catalog, struct table *table, const char *name,
				size_t *ret)
{
	TRY(find_column(catalog, table, name, ret));
	if (*ret == STREAM_COLUMN ||
	    catalog_columns(catalog, table)->items[*ret].type > COLUMN_DOUBLE)
		return error_create(EINVAL, "`%s` of %s is not a number", name, table->name);
	return NULL;
}

static void add_counters(struct rule_tables *tables, struct rule_binder *binder,
			 const struct rule *object)
{
	const struct rule *unit = rule_member(object, "unit");
	bool has_several = rule_from(rule_member(object, "value")->next, "value");
	AUTO(picks) picks = rule_binder_pick(binder, object, "event");
	vector_for_each(events, &picks.list) {
		struct table *table = (*events)->table;
		struct counter_rule counter = { *events, object->key, unit ? unit->text : NULL };
		if (!find_named_keys(binder, object, table, SIDE_BEGIN, &counter.key_columns,
				     &counter.key_count))
			continue;
		rule_for_each(value, object, "value") {
			if (has_several)
				counter.name = arena_printf(&binder->arena, "%s %s", object->key,
							    value->text);
			if (rule_binder_check(binder, value,
					      find_value(binder->catalog, table, value->text,
							 &counter.value_column)))
				vector_push(&tables->counters, counter);
		}
	}
	tables->counters_hash = hash_u64(tables->counters_hash, object->hash);
}

/* Linux tells a CPU's frequency from any CPU, so the one that is meant is in the payload. */
static void add_frequency(struct rule_tables *tables, struct rule_binder *binder, const char *name)
{
	struct table *table = catalog_find_table(binder->catalog, name);
	if (!table)
		return;
	struct picked_events *events = ARENA_NEW(&binder->arena, struct picked_events, 1);
	size_t *cpu = ARENA_NEW(&binder->arena, size_t, 1);
	events->table = table;
	struct counter_rule counter = { events, "Frequency of CPU", "kHz", .key_columns = cpu, 1 };
	struct error *err = find_value(binder->catalog, table, "state", &counter.value_column);
	if (!err && !(err = find_value(binder->catalog, table, "cpu_id", cpu)))
		vector_push(&tables->counters, counter);
	error_destroy(err);
}

void rule_tables_init(struct rule_tables *tables, struct rule_binder *binder)
{
	*tables = (struct rule_tables){ 0 };
	add_frequency(tables, binder, "power_cpu_frequency");
	add_frequency(tables, binder, "power:cpu_frequency");
	if (!binder->rules)
		return;
	rule_for_each(spans, &binder->rules->top, "spans") {
		for (const struct rule *named = spans->members; named; named = named->next)
			rule_binder_check(binder, named, add_spans(tables, binder, named));
	}
	rule_for_each(counters, &binder->rules->top, "counters") {
		for (const struct rule *named = counters->members; named; named = named->next)
			add_counters(tables, binder, named);
	}
}

void rule_tables_deinit(struct rule_tables *tables)
{
	vector_for_each(span, &tables->spans)
		free(span->pair.classes.items);
	free(tables->spans.items);
	free(tables->counters.items);
}
