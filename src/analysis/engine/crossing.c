#include "engine/crossing.h"

struct gathered {
	struct sum sum;
	struct row_writer writer;
	struct crossing whole;
};

static struct gathered *gathered_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct gathered, sum);
}

static void add_row(struct sum *sum, const struct span_row *row)
{
	const struct reduction *reduction = sum->reduction;
	if (row->end_key > reduction->scope->until || row->outcome == SPAN_STILL_OPEN)
		row_writer_put(&gathered_of(sum)->writer, row,
			       reduction->plan->tables[row->table]->columns.list.count);
}

static void save(struct sum *sum, struct buffer *out)
{
	const struct gathered *gathered = gathered_of(sum);
	varint_put_bytes(out, gathered->writer.out.data, gathered->writer.out.length);
	vector_for_each(bytes, &gathered->whole.bytes)
		varint_put_bytes(out, bytes->data, bytes->length);
}

static void merge(struct sum *sum, struct varint_reader in)
{
	struct crossing *whole = &gathered_of(sum)->whole;
	while (varint_more(&in)) {
		struct varint_reader rows = varint_get_bytes(&in);
		struct buffer copy = { 0 };
		buffer_append(&copy, rows.at, (size_t)(rows.end - rows.at));
		vector_push(&whole->bytes, copy);
	}
}

/* A whole is handed on. */
static void deinit(struct sum *sum)
{
	row_writer_deinit(&gathered_of(sum)->writer);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row_head *a = &((const struct crossing_row *)left)->head;
	const struct row_head *b = &((const struct crossing_row *)right)->head;
	int order = span_compare(&a->span, &b->span);
	if (!order)
		order = a->table != b->table ? COMPARE(a->table, b->table)
					     : COMPARE(a->span.thread, b->span.thread);
	return order ? order : COMPARE(a->span.lane, b->span.lane);
}

struct error *crossing_find(const struct plan *plan, const struct row_scope *scope, int64_t last,
			    struct crossing *ret)
{
	static const struct reducer reducer = {
		.name = "crossing",
		.version = 1,
		.size = sizeof(struct gathered),
		.reach = ROWS_THAT_OVERLAP,
		.add_row = add_row,
		.save = save,
		.merge = merge,
		.deinit = deinit,
	};
	struct row_scope moment = *scope;
	moment.from = moment.until = MIN(last, plan->engine->schedule->selection->last_key);
	struct gathered gathered = { 0 };
	struct error *err = reduce(&(struct reduction){ &reducer, plan, &moment }, &gathered.sum);
	*ret = gathered.whole;
	/* Only now, when the state that they came from is freed. */
	vector_for_each(bytes, &ret->bytes) {
		struct row_reader reader = { varint_reader(bytes->data, bytes->length) };
		for (struct span_row row; row_reader_next(&reader, &row);)
			vector_push(&ret->rows,
				    (struct crossing_row){ reader.last, row.stored_values });
	}
	vector_sort(&ret->rows, compare_rows);
	return err;
}

void crossing_deinit(struct crossing *crossing)
{
	vector_for_each(bytes, &crossing->bytes)
		buffer_deinit(bytes);
	free(crossing->bytes.items);
	free(crossing->rows.items);
}
