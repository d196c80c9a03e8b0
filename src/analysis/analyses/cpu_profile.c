/* profile/cpus: how much of the window each CPU was busy, in interrupts or idle. */
#include "analyses/cpu_profile.h"

#include "analyses/registry.h"
#include "rows/row_list.h"

struct load_sum {
	struct sum sum;
	struct load_cells cells;
	struct id_map indexes; /* plus one */
};

static struct load_sum *load_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct load_sum, sum);
}

static ALWAYS_INLINE void add_cell(struct load_sum *load, struct load_cell cell)
{
	struct id_entry *entry =
		id_map_entry(&load->indexes,
			     (struct id_key){ (uint64_t)cell.trace << 32 | cell.cpu,
					      (uint64_t)(cell.column * USE_COUNT + cell.use) << 32 |
						      cell.thread });
	if (likely(entry->value)) {
		load->cells.list.items[entry->value - 1].ns += cell.ns;
		return;
	}
	vector_push(&load->cells.list, cell);
	id_map_set(&load->indexes, entry, (uint32_t)load->cells.list.count);
}

static bool is_apart(const struct load_layout *layout, uint32_t thread)
{
	for (size_t i = 0; i < MOST_THREADS_APART && layout->threads[i]; i++) {
		if (layout->threads[i] == thread)
			return true;
	}
	return false;
}

static uint64_t offset_in(const struct load_layout *layout, int64_t key)
{
	return key < layout->from ? 0 : MIN((uint64_t)key - (uint64_t)layout->from, layout->length);
}

static void add_row(struct sum *sum, const struct span_row *row)
{
	const struct load_layout *layout = sum->reduction->settings;
	struct cpu_stretch stretch = cpu_stretch_of(sum_schedule(sum), row);
	struct load_cell cell = { stretch.trace, row->span->cpu, .use = stretch.use };
	if (stretch.use == USE_BUSY && is_apart(layout, row->span->thread))
		cell.thread = row->span->thread;
	uint64_t at = offset_in(layout, stretch.from), end = offset_in(layout, stretch.until);
	if (layout->columns == 1) {
		cell.ns = end > at ? end - at : 0;
		add_cell(load_of(sum), cell);
		return;
	}
	for (; at < end; at += cell.ns) {
		cell.column = (uint32_t)((wide_int)at * layout->columns / layout->length);
		cell.ns = MIN(end, load_column_start(layout, cell.column + 1)) - at;
		add_cell(load_of(sum), cell);
	}
}

static void save(struct sum *sum, struct buffer *out)
{
	vector_for_each(cell, &load_of(sum)->cells.list) {
		varint_put(out, cell->trace);
		varint_put(out, cell->cpu);
		varint_put(out, cell->column);
		varint_put(out, cell->use);
		varint_put(out, cell->thread);
		varint_put(out, cell->ns);
	}
}

static void merge(struct sum *sum, struct varint_reader in)
{
	while (varint_more(&in)) {
		struct load_cell cell = { (uint32_t)varint_get(&in) };
		cell.cpu = (uint32_t)varint_get(&in);
		cell.column = (uint32_t)varint_get(&in);
		cell.use = (uint32_t)varint_get(&in);
		cell.thread = (uint32_t)varint_get(&in);
		cell.ns = varint_get(&in);
		add_cell(load_of(sum), cell);
	}
}

static void deinit(struct sum *sum)
{
	load_cells_deinit(&load_of(sum)->cells);
	id_map_deinit(&load_of(sum)->indexes);
}

static int compare_cells(const void *left, const void *right)
{
	const struct load_cell *a = left, *b = right;
	return a->trace != b->trace ? COMPARE(a->trace, b->trace) : COMPARE(a->cpu, b->cpu);
}

struct error *cpu_load_find(struct engine *engine, const struct row_scope *scope,
			    const struct load_layout *layout, struct load_cells *ret)
{
	static const struct reducer reducer = {
		.name = "cpus",
		.version = 1,
		.size = sizeof(struct load_sum),
		.reach = ROWS_THAT_OVERLAP,
		.add_row = add_row,
		.save = save,
		.merge = merge,
		.deinit = deinit,
	};
	struct span_table *table = engine_table_of(engine, &cpu_time_tracker);
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, &table, 1));
	struct load_sum load = { 0 };
	/* One column needs no length, so a growing trace keeps its chapters' sums. */
	struct load_layout hashed = *layout;
	hashed.length *= layout->columns > 1;
	struct error *err = reduce(&(struct reduction){ &reducer, &plan, scope, layout,
							hash_bytes(0, &hashed, sizeof(hashed)) },
				   &load.sum);
	vector_for_each(cpu, &engine->schedule->cpus) {
		if (!scope->threads && scope_has_trace(scope, cpu->trace))
			add_cell(&load,
				 (struct load_cell){ cpu->trace,
						     cpu->number == ID_NONE ? CPU_NONE
									    : (uint32_t)cpu->number,
						     .use = USE_UNKNOWN });
	}
	id_map_deinit(&load.indexes);
	*ret = load.cells;
	vector_sort(&ret->list, compare_cells);
	return err;
}

/* The window, whose open sides end with the trace. */
static struct load_layout layout_of_window(const struct selection *all,
					   const struct row_scope *scope)
{
	int64_t from = scope->from > TIME_FIRST ? scope->from : all->first_key;
	int64_t until = scope->until < TIME_LAST ? scope->until + 1 : all->last_key;
	return (struct load_layout){ from, until > from ? (uint64_t)until - (uint64_t)from : 0, 1 };
}

static const struct row_column columns[] = {
	{ "trace", ROW_TEXT, .required = true },
	{ "cpu", ROW_INT64 },
	{ "busy_ns", ROW_INT64, .required = true },
	{ "interrupt_ns", ROW_INT64, .required = true },
	{ "idle_ns", ROW_INT64 },
	{ "unknown_ns", ROW_INT64 },
	{ NULL },
};

static struct error *make_rows(struct engine *engine, const struct row_scope *scope,
			       struct row_source **ret)
{
	struct load_layout layout = layout_of_window(engine->schedule->selection, scope);
	AUTO(load_cells) cells = { 0 };
	TRY(cpu_load_find(engine, scope, &layout, &cells));
	*ret = row_list_create(schedule_index(engine->schedule), columns);
	uint64_t ns[USE_COUNT] = { 0 };
	vector_for_each(cell, &cells.list) {
		ns[cell->use] += cell->ns;
		if (cell != vector_last(&cells.list) && is_same_cpu(cell, cell + 1))
			continue;
		/* The rest of the time is not that of the chosen threads. */
		bool is_whole = !scope->threads;
		uint64_t unknown = layout.length - ns[USE_BUSY] - ns[USE_INTERRUPT] - ns[USE_IDLE];
		const struct datum row[] = {
			datum_string(trace_label(engine->meanings->traces[cell->trace].trace)),
			datum_id(cpu_number(cell->cpu)),
			datum_total(ns[USE_BUSY]),
			datum_total(ns[USE_INTERRUPT]),
			is_whole ? datum_total(ns[USE_IDLE]) : DATUM_NONE,
			is_whole ? datum_total(unknown) : DATUM_NONE,
		};
		row_list_add(*ret, row);
		memset(ns, 0, sizeof(ns));
	}
	return NULL;
}

const struct summary cpus_summary = { "cpus", make_rows, .needs = &cpu_time_tracker };

/* The busiest threads */

struct busy_times {
	struct sum sum;
	struct buffer stretches; /* of a chapter: a thread and a time each */
	uint64_t *ns; /* of the whole, by thread */
};

static struct busy_times *times_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct busy_times, sum);
}

static void add_busy_row(struct sum *sum, const struct span_row *row)
{
	struct cpu_stretch stretch = cpu_stretch_of(sum_schedule(sum), row);
	if (stretch.use != USE_BUSY)
		return;
	varint_put(&times_of(sum)->stretches, row->span->thread);
	varint_put(&times_of(sum)->stretches, (uint64_t)sum_clip(sum, stretch.from, stretch.until));
}

static void save_times(struct sum *sum, struct buffer *out)
{
	const struct busy_times *times = times_of(sum);
	buffer_append(out, times->stretches.data, times->stretches.length);
	for (size_t i = 0; times->ns && i < sum_schedule(sum)->threads.threads.count; i++) {
		varint_put(out, i);
		varint_put(out, times->ns[i]);
	}
}

static void merge_times(struct sum *sum, struct varint_reader in)
{
	while (varint_more(&in)) {
		uint64_t *ns = &times_of(sum)->ns[varint_get(&in)];
		*ns += varint_get(&in);
	}
}

static void deinit_times(struct sum *sum)
{
	buffer_deinit(&times_of(sum)->stretches);
}

struct error *cpu_load_choose_threads(struct engine *engine, const struct row_scope *scope,
				      struct load_layout *layout)
{
	static const struct reducer reducer = {
		.name = "busy times",
		.version = 1,
		.size = sizeof(struct busy_times),
		.reach = ROWS_THAT_OVERLAP,
		.add_row = add_busy_row,
		.save = save_times,
		.merge = merge_times,
		.deinit = deinit_times,
	};
	struct span_table *table = engine_table_of(engine, &cpu_time_tracker);
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, &table, 1));
	size_t count = engine->schedule->threads.threads.count;
	AUTO_POINTER(uint64_t) ns = xcalloc(count, sizeof(*ns));
	struct busy_times times = { .ns = ns };
	TRY(reduce(&(struct reduction){ &reducer, &plan, scope }, &times.sum));
	for (size_t rank = 0; rank < MOST_THREADS_APART; rank++) {
		uint32_t busiest = THREAD_NONE;
		ns[THREAD_NONE] = 0;
		for (uint32_t i = 0; i < count; i++)
			busiest = ns[i] > ns[busiest] ? i : busiest;
		layout->threads[rank] = busiest;
		ns[busiest] = 0;
	}
	return NULL;
}
