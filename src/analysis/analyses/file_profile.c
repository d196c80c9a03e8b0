/* profile/files: the rows of spans/io by name, the longest total first. */
#include "analyses/io.h"
#include "analyses/registry.h"
#include "engine/reducer.h"
#include "rows/row_list.h"

enum { READS, READ_BYTES, WRITES, WRITTEN_BYTES, TOTAL_NS, MAX_NS, FIGURE_COUNT };

struct file_figures {
	struct text name;
	int64_t figures[FIGURE_COUNT];
};

struct file_profile {
	struct sum sum;
	VECTOR(struct file_figures) list;
	struct id_map indexes; /* by the length and a hash of the name, plus one */
	struct arena names;
};

static struct file_profile *profile_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct file_profile, sum);
}

static void add(struct file_profile *profile, struct text name, const int64_t *figures)
{
	struct id_entry *entry =
		id_map_entry(&profile->indexes, (struct id_key){ name.length, text_hash(name) });
	if (!entry->value) {
		name = text_copy(&profile->names, name);
		vector_push(&profile->list, (struct file_figures){ name });
		id_map_set(&profile->indexes, entry, (uint32_t)profile->list.count);
	}
	int64_t *sums = profile->list.items[entry->value - 1].figures;
	for (size_t i = 0; i < MAX_NS; i++)
		sums[i] = saturating_add(sums[i], figures[i]);
	sums[MAX_NS] = MAX(sums[MAX_NS], figures[MAX_NS]);
}

static void add_row(struct sum *sum, const struct span_row *row)
{
	if (row->outcome != SPAN_ENDED)
		return;
	struct transfer transfer = io_row_transfer(row);
	int64_t bytes = MAX(transfer.bytes, 0), ns = MAX(row->duration, 0);
	add(profile_of(sum), row->is_doubtful ? text_of("[doubtful]") : span_row_name(row),
	    (const int64_t[]){ transfer.is_read, transfer.is_read * bytes, transfer.is_write,
			       transfer.is_write * bytes, ns, ns });
}

static void save(struct sum *sum, struct buffer *out)
{
	vector_for_each(file, &profile_of(sum)->list) {
		text_put(out, file->name);
		for (size_t i = 0; i < FIGURE_COUNT; i++)
			varint_put(out, (uint64_t)file->figures[i]);
	}
}

static void merge(struct sum *sum, struct varint_reader in)
{
	while (varint_more(&in)) {
		struct text name = text_get(&in);
		int64_t figures[FIGURE_COUNT];
		for (size_t i = 0; i < FIGURE_COUNT; i++)
			figures[i] = (int64_t)varint_get(&in);
		add(profile_of(sum), name, figures);
	}
}

static void deinit(struct sum *sum)
{
	struct file_profile *profile = profile_of(sum);
	free(profile->list.items);
	id_map_deinit(&profile->indexes);
	arena_deinit(&profile->names);
}

static int compare_files(const void *left, const void *right)
{
	const struct file_figures *a = left, *b = right;
	int order = COMPARE(b->figures[TOTAL_NS], a->figures[TOTAL_NS]);
	return order ? order : strcmp(a->name.bytes, b->name.bytes);
}

static const struct row_column columns[] = {
	{ "name", ROW_TEXT },
	{ "reads", ROW_INT64, .required = true },
	{ "read_bytes", ROW_INT64, .required = true },
	{ "writes", ROW_INT64, .required = true },
	{ "written_bytes", ROW_INT64, .required = true },
	{ "total_ns", ROW_INT64, .required = true },
	{ "max_ns", ROW_INT64, .required = true },
	{ NULL },
};

static struct error *make_rows(struct engine *engine, const struct row_scope *scope,
			       struct row_source **ret)
{
	static const struct reducer reducer = {
		.name = "files",
		.version = 1,
		.size = sizeof(struct file_profile),
		.reach = ROWS_THAT_END,
		.add_row = add_row,
		.save = save,
		.merge = merge,
		.deinit = deinit,
	};
	struct span_table *table = engine_table_of(engine, &io_tracker);
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, &table, 1));
	struct file_profile profile = { 0 };
	struct error *err = reduce(&(struct reduction){ &reducer, &plan, scope }, &profile.sum);
	if (!err) {
		*ret = row_list_create(schedule_index(engine->schedule), columns);
		vector_sort(&profile.list, compare_files);
		vector_for_each(file, &profile.list) {
			struct datum row[1 + FIGURE_COUNT] = { datum_text(file->name) };
			for (size_t i = 0; i < FIGURE_COUNT; i++)
				row[1 + i] = datum_signed(file->figures[i]);
			row_list_add(*ret, row);
		}
	}
	deinit(&profile.sum);
	return err;
}

const struct summary files_summary = { "files", make_rows, .needs = &io_tracker };
