/* profile/leaks: the allocations that are open as the window ends, summed by who asked. */
#include "analyses/allocations.h"
#include "analyses/registry.h"
#include "engine/reducer.h"
#include "rows/row_list.h"

struct leak {
	uint32_t process;
	bool is_doubtful;
	struct text name, source;
	uint64_t count, bytes;
};

struct leaks {
	struct sum sum;
	VECTOR(struct leak) list;
	struct id_map indexes; /* by process and doubt, and a hash of the texts; plus one */
	struct arena texts;
};

static struct leaks *leaks_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct leaks, sum);
}

static void add(struct leaks *leaks, struct leak leak)
{
	struct id_key key = { (uint64_t)leak.process << 1 | leak.is_doubtful,
			      hash_u64(text_hash(leak.name), text_hash(leak.source)) };
	struct id_entry *entry = id_map_entry(&leaks->indexes, key);
	if (likely(entry->value)) {
		struct leak *total = &leaks->list.items[entry->value - 1];
		total->count += leak.count;
		total->bytes += MIN(leak.bytes, UINT64_MAX - total->bytes);
		return;
	}
	leak.name = text_copy(&leaks->texts, leak.name);
	leak.source = text_copy(&leaks->texts, leak.source);
	vector_push(&leaks->list, leak);
	id_map_set(&leaks->indexes, entry, (uint32_t)leaks->list.count);
}

static void add_row(struct sum *sum, const struct span_row *row)
{
	if (row->end_key <= sum->reduction->scope->until && row->outcome != SPAN_STILL_OPEN)
		return;
	struct datum own[ALLOCATION_COLUMN_COUNT];
	span_row_columns(row, own, ARRAY_SIZE(own));
	const struct datum *source = &own[ALLOCATION_SOURCE];
	add(leaks_of(sum), (struct leak){ thread_process(&sum_schedule(sum)->threads,
							 row->span->thread, row->span->begin.key),
					  row->is_doubtful,
					  span_row_name(row),
					  { (const char *)source->bytes,
					    source->type == DATUM_ABSENT ? 0 : source->size },
					  1,
					  own[ALLOCATION_BYTES].number });
}

static void save(struct sum *sum, struct buffer *out)
{
	vector_for_each(leak, &leaks_of(sum)->list) {
		varint_put(out, leak->process);
		varint_put(out, leak->is_doubtful);
		text_put(out, leak->name);
		text_put(out, leak->source);
		varint_put(out, leak->count);
		varint_put(out, leak->bytes);
	}
}

static void merge(struct sum *sum, struct varint_reader in)
{
	while (varint_more(&in)) {
		struct leak leak = { (uint32_t)varint_get(&in) };
		leak.is_doubtful = varint_get(&in);
		leak.name = text_get(&in);
		leak.source = text_get(&in);
		leak.count = varint_get(&in);
		leak.bytes = varint_get(&in);
		add(leaks_of(sum), leak);
	}
}

static void deinit(struct sum *sum)
{
	struct leaks *leaks = leaks_of(sum);
	free(leaks->list.items);
	id_map_deinit(&leaks->indexes);
	arena_deinit(&leaks->texts);
}

static int compare_leaks(const void *left, const void *right)
{
	const struct leak *a = left, *b = right;
	int order = COMPARE(b->bytes, a->bytes);
	order = order ? order : COMPARE(a->process, b->process);
	order = order ? order : strcmp(a->name.bytes, b->name.bytes);
	order = order ? order : strcmp(a->source.bytes, b->source.bytes);
	return order ? order : COMPARE(a->is_doubtful, b->is_doubtful);
}

static const struct row_column columns[] = {
	{ "pid", ROW_INT64 },
	{ "process", ROW_TEXT },
	{ "name", ROW_TEXT },
	{ "source", ROW_TEXT },
	{ "count", ROW_INT64, .required = true },
	{ "bytes", ROW_UINT64, .required = true },
	{ "doubtful", ROW_BOOL, .required = true },
	{ NULL },
};

static void list_leak(struct row_source *rows, const struct thread_table *threads,
		      const struct leak *leak)
{
	const struct datum row[] = {
		datum_id(threads->processes.items[leak->process].pid),
		leak->process ? datum_text(process_name(threads, leak->process)) : DATUM_NONE,
		datum_text(leak->name),
		datum_text(leak->source),
		datum_unsigned(leak->count),
		datum_unsigned(leak->bytes),
		datum_bool(leak->is_doubtful),
	};
	row_list_add(rows, row);
}

static struct error *make_rows(struct engine *engine, const struct row_scope *scope,
			       struct row_source **ret)
{
	static const struct reducer reducer = {
		.name = "leaks",
		.version = 1,
		.size = sizeof(struct leaks),
		.reach = ROWS_THAT_OVERLAP,
		.add_row = add_row,
		.save = save,
		.merge = merge,
		.deinit = deinit,
	};
	struct span_table *table = engine_table_of(engine, &allocations_tracker);
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, &table, 1));
	struct row_scope moment = *scope;
	moment.from = moment.until = MIN(scope->until, engine->schedule->selection->last_key);
	struct leaks leaks = { 0 };
	struct error *err =
		scope->from <= scope->until
			? reduce(&(struct reduction){ &reducer, &plan, &moment }, &leaks.sum)
			: NULL;
	if (!err) {
		*ret = row_list_create(schedule_index(engine->schedule), columns);
		vector_sort(&leaks.list, compare_leaks);
		vector_for_each(leak, &leaks.list)
			list_leak(*ret, &engine->schedule->threads, leak);
	}
	deinit(&leaks.sum);
	return err;
}

const struct summary leaks_summary = { "leaks", make_rows, .needs = &allocations_tracker };
