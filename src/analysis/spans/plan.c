#include "spans/plan.h"

static struct span_table copy_table(struct arena *arena, struct span_table table)
{
	table.path = arena_strdup(arena, table.path);
	table.row_name = table.row_name ? arena_strdup(arena, table.row_name) : NULL;
	for (enum span_side side = 0; table.key_column_count && side < SIDE_COUNT; side++)
		table.key_columns[side] = arena_memdup(arena, table.key_columns[side],
						       table.key_column_count * sizeof(size_t));
	return table;
}

static bool is_at(const struct span_plan *plan, size_t table, enum span_side side, uint32_t class)
{
	return span_table_has(&plan->tables[table].table, side, span_plan_trace_set(plan)->catalog,
			      plan->schedule->meanings, class);
}

/* An event that ends one span and begins the next does it in that order. */
static void add_steps(struct span_plan *plan, uint32_t class)
{
	enum event_action action = plan->schedule->meanings->classes[class].action;
	for (uint32_t i = 0; i < plan->table_count; i++) {
		enum span_match match = plan->tables[i].rule->match;
		if (is_at(plan, i, SIDE_END, class))
			vector_push(&plan->steps, (struct plan_step){ i, STEP_END });
		if ((action == EVENT_FORK || action == EVENT_THREAD_GONE) &&
		    (match == MATCH_THREAD || match == MATCH_WOKEN))
			vector_push(&plan->steps, (struct plan_step){ i, STEP_FORGET_THREAD });
		if (is_at(plan, i, SIDE_BEGIN, class))
			vector_push(&plan->steps, (struct plan_step){ i, STEP_BEGIN });
	}
}

static void map_gaps(struct span_plan *plan, size_t table)
{
	const struct schedule *schedule = plan->schedule;
	AUTO_POINTER(bool) classes = meanings_switches(schedule->meanings);
	for (uint32_t i = 0; i < schedule->meanings->class_count; i++)
		classes[i] |= is_at(plan, table, SIDE_BEGIN, i) || is_at(plan, table, SIDE_END, i);
	gap_map_init(&plan->tables[table].gaps, &schedule->gaps, span_plan_trace_set(plan),
		     classes);
}

void span_plan_init(struct span_plan *plan, const struct schedule *schedule,
		    const struct symbols *symbols, const struct span_table *tables, size_t count)
{
	*plan = (struct span_plan){ schedule, xcalloc(count, sizeof(*plan->tables)), count, symbols,
				    record_hash(RECORD_OPEN_SPANS, 0) };
	/* What was mapped where follows from the whole trace. */
	if (symbols)
		plan->own_key =
			hash_u64(hash_u64(plan->own_key, schedule->key), symbols_key(symbols));
	for (size_t i = 0; i < count; i++) {
		plan->tables[i].table = copy_table(&plan->arena, tables[i]);
		plan->tables[i].rule = &span_rules[tables[i].kind];
		plan->own_key = hash_string(plan->own_key, tables[i].path);
		map_gaps(plan, i);
	}
	const struct catalog *catalog = span_plan_trace_set(plan)->catalog;
	plan->wanted = xcalloc(catalog->class_count, sizeof(*plan->wanted));
	plan->first_steps = xcalloc(catalog->class_count + 1, sizeof(*plan->first_steps));
	for (uint32_t i = 0; i < catalog->class_count; i++) {
		add_steps(plan, i);
		plan->first_steps[i + 1] = (uint32_t)plan->steps.count;
		plan->wanted[i] = plan->first_steps[i] < plan->steps.count;
	}
	plan->readers_by_table = xcalloc(catalog->tables.count, sizeof(*plan->readers_by_table));
	plan->readers_by_class = xcalloc(catalog->class_count, sizeof(*plan->readers_by_class));
}

void span_plan_deinit(struct span_plan *plan)
{
	for (size_t i = 0; i < span_plan_trace_set(plan)->catalog->tables.count; i++)
		table_reader_destroy(plan->readers_by_table[i]);
	for (size_t i = 0; i < plan->table_count; i++)
		gap_map_deinit(&plan->tables[i].gaps);
	free(plan->readers_by_table);
	free(plan->readers_by_class);
	free(plan->tables);
	free(plan->wanted);
	free(plan->first_steps);
	free(plan->steps.items);
	arena_deinit(&plan->arena);
}

const struct table_reader *span_plan_make_reader(const struct span_plan *plan, uint32_t class)
{
	struct catalog *catalog = plan->schedule->selection->trace_index->trace_set->catalog;
	struct table *table = catalog->classes[class].table;
	_Atomic(struct table_reader *) *shared = &plan->readers_by_table[table->index];
	if (!*shared) {
		struct table_reader *none = NULL, *made = table_reader_create(catalog, table);
		if (!atomic_compare_exchange_strong(shared, &none, made))
			table_reader_destroy(made);
	}
	struct table_reader *made = *shared;
	plan->readers_by_class[class] = made;
	return made;
}
