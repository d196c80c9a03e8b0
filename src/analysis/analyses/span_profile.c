/* profile/spans: how long the spans of each name took, the largest total first. */
#include "analyses/registry.h"
#include "base/histogram.h"
#include "engine/reducer.h"
#include "engine/usable_tables.h"
#include "rows/row_list.h"

/* Of the spans with one name in one table. Doubtful ones are only counted. */
struct figures {
	size_t table;
	struct text name;
	uint64_t doubtful, unfinished;
	wide_int all_ns, recursive_ns, nested_ns;
	int64_t max_time; /* of the first of the longest */
	struct histogram durations;
};

struct span_profile {
	struct sum sum;
	VECTOR(struct figures) list;
	struct id_map indexes; /* by table and a hash of the name, plus one */
	struct arena names;
};

static struct span_profile *profile_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct span_profile, sum);
}

static ALWAYS_INLINE struct figures *figures_for(struct span_profile *profile, size_t table,
						 struct text name)
{
	struct id_entry *entry =
		id_map_entry(&profile->indexes, (struct id_key){ table, text_hash(name) });
	if (likely(entry->value))
		return &profile->list.items[entry->value - 1];
	name = text_copy(&profile->names, name);
	vector_push(&profile->list, (struct figures){ table, name, .max_time = INT64_MAX });
	id_map_set(&profile->indexes, entry, (uint32_t)profile->list.count);
	return vector_last(&profile->list);
}

/* Before the histogram has it. The result does not depend on the order of the calls. */
static void note_longest(struct figures *figures, int64_t duration, int64_t time)
{
	if (duration > figures->durations.max ||
	    (duration == figures->durations.max && time < figures->max_time))
		figures->max_time = time;
}

static void add_row(struct sum *sum, const struct span_row *row)
{
	if (unlikely(row->span->flags & SPAN_IS_RETRIED))
		return;
	struct figures *figures = figures_for(profile_of(sum), row->table, span_row_name(row));
	if (row->outcome != SPAN_ENDED) {
		figures->unfinished++;
	} else if (row->is_doubtful) {
		figures->doubtful++;
	} else {
		figures->all_ns += row->duration;
		figures->recursive_ns += row->span->flags & SPAN_IS_RECURSIVE ? row->duration : 0;
		figures->nested_ns += row->span->nested_ns;
		note_longest(figures, row->duration, span_time(row->span));
		histogram_add(&figures->durations, row->duration);
	}
}

static void put_wide(struct buffer *out, wide_int value)
{
	varint_put(out, (uint64_t)(value >> 64));
	varint_put(out, (uint64_t)value);
}

static wide_int get_wide(struct varint_reader *in)
{
	wide_int high = (int64_t)varint_get(in);
	return high * ((wide_int)1 << 64) + varint_get(in);
}

static void save(struct sum *sum, struct buffer *out)
{
	vector_for_each(figures, &profile_of(sum)->list) {
		varint_put(out, figures->table);
		text_put(out, figures->name);
		varint_put(out, figures->doubtful);
		varint_put(out, figures->unfinished);
		put_wide(out, figures->all_ns);
		put_wide(out, figures->recursive_ns);
		put_wide(out, figures->nested_ns);
		varint_put(out, (uint64_t)figures->durations.max);
		varint_put(out, (uint64_t)figures->max_time);
		histogram_save(&figures->durations, out);
	}
}

static void merge(struct sum *sum, struct varint_reader in)
{
	while (varint_more(&in)) {
		size_t table = varint_get(&in);
		struct figures *figures = figures_for(profile_of(sum), table, text_get(&in));
		figures->doubtful += varint_get(&in);
		figures->unfinished += varint_get(&in);
		figures->all_ns += get_wide(&in);
		figures->recursive_ns += get_wide(&in);
		figures->nested_ns += get_wide(&in);
		int64_t longest = (int64_t)varint_get(&in);
		note_longest(figures, longest, (int64_t)varint_get(&in));
		histogram_merge(&figures->durations, &in);
	}
}

static void deinit(struct sum *sum)
{
	struct span_profile *profile = profile_of(sum);
	vector_for_each(figures, &profile->list)
		histogram_deinit(&figures->durations);
	free(profile->list.items);
	id_map_deinit(&profile->indexes);
	arena_deinit(&profile->names);
}

static int compare_figures(const void *left, const void *right)
{
	const struct figures *a = left, *b = right;
	int order = COMPARE(b->all_ns - b->recursive_ns, a->all_ns - a->recursive_ns);
	order = order ? order : COMPARE(a->table, b->table);
	return order ? order : strcmp(a->name.bytes, b->name.bytes);
}

static const struct row_column columns[] = {
	{ "table", ROW_TEXT, .required = true },
	{ "name", ROW_TEXT },
	{ "count", ROW_INT64, .required = true },
	{ "total_ns", ROW_INT64, .required = true },
	{ "min_ns", ROW_INT64 },
	{ "mean_ns", ROW_INT64 },
	{ "max_ns", ROW_INT64 },
	{ "max_time_ns", ROW_INT64 },
	{ "doubtful", ROW_INT64, .required = true },
	{ "unfinished", ROW_INT64, .required = true },
	{ "self_ns", ROW_INT64, .required = true },
	{ "p50_ns", ROW_INT64 },
	{ "p90_ns", ROW_INT64 },
	{ "p99_ns", ROW_INT64 },
	{ NULL },
};

static struct datum datum_wide(wide_int value)
{
	return datum_signed((int64_t)MIN(MAX(value, INT64_MIN), INT64_MAX));
}

static void list_figures(struct row_source *rows, const char *table, struct figures *figures)
{
	struct histogram *durations = &figures->durations;
	bool any = durations->count;
	const struct datum row[] = {
		datum_string(table),
		datum_text(figures->name),
		datum_unsigned(durations->count),
		datum_wide(figures->all_ns - figures->recursive_ns),
		any ? datum_signed(durations->min) : DATUM_NONE,
		any ? datum_wide(figures->all_ns / durations->count) : DATUM_NONE,
		any ? datum_signed(durations->max) : DATUM_NONE,
		any ? datum_signed(figures->max_time) : DATUM_NONE,
		datum_unsigned(figures->doubtful),
		datum_unsigned(figures->unfinished),
		datum_wide(figures->all_ns - figures->nested_ns),
		any ? datum_signed(histogram_percentile(durations, 50)) : DATUM_NONE,
		any ? datum_signed(histogram_percentile(durations, 90)) : DATUM_NONE,
		any ? datum_signed(histogram_percentile(durations, 99)) : DATUM_NONE,
	};
	row_list_add(rows, row);
}

struct request {
	const struct row_scope *scope;
	struct row_source **ret;
};

static struct error *add_up(const struct plan *plan, void *arg)
{
	static const struct reducer reducer = {
		.name = "spans",
		.version = 1,
		.size = sizeof(struct span_profile),
		.reach = ROWS_THAT_END,
		.add_row = add_row,
		.save = save,
		.merge = merge,
		.deinit = deinit,
	};
	const struct request *request = arg;
	struct span_profile profile = { 0 };
	struct error *err = plan->table_count
				    ? reduce(&(struct reduction){ &reducer, plan, request->scope },
					     &profile.sum)
				    : NULL;
	if (!err) {
		*request->ret = row_list_create(schedule_index(plan->engine->schedule), columns);
		vector_sort(&profile.list, compare_figures);
		vector_for_each(figures, &profile.list)
			list_figures(*request->ret, plan->tables[figures->table]->path, figures);
	}
	deinit(&profile.sum);
	return err;
}

static struct error *make_rows(struct engine *engine, const struct row_scope *scope,
			       struct row_source **ret)
{
	AUTO(span_tables) tables = { 0 };
	span_tables_find(&tables, engine, engine->schedule->selection->table_counts);
	return span_tables_run_usable(&tables, engine, add_up, &(struct request){ scope, ret });
}

const struct summary spans_summary = { "spans", make_rows };
