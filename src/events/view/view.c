#include "view/view.h"

#include "base/interrupt.h"
#include "format/printer.h"

uint64_t view_bytes(const struct view *view, const struct view_stream *stream,
		    struct encoded_totals encoded)
{
	/* The totals count only events that passed the filter, so only a table narrows them. */
	const bool *wanted =
		view->table ? view->wanted + stream->stream_index->list.first_class : NULL;
	struct totals totals = encoded_totals_sum(encoded, view->layout, wanted);
	return totals.bytes + totals.count * stream->mount_bytes;
}

/* Finds or adds the view's stream for @selected. Streams must come in order. */
static struct view_stream *stream_for(struct view *view, const struct selected_stream *selected)
{
	struct catalog *catalog = view->selection->trace_index->trace_set->catalog;
	if (!view->streams.count ||
	    vector_last(&view->streams)->stream_index != selected->stream_index)
		vector_push(&view->streams,
			    (struct view_stream){ selected->stream_index,
						  mount_bytes(catalog, view->table, view->layout,
							      selected->stream->name) });
	return vector_last(&view->streams);
}

static void add_run(struct view *view, const struct selected_stream *source,
		    const struct selected_run *selected, struct totals totals)
{
	struct view_stream *stream = stream_for(view, source);
	if (!stream->runs.count || vector_last(&stream->runs)->selected != selected)
		vector_push(&stream->runs, (struct view_run){ selected, stream->size });
	uint64_t bytes = totals.bytes + totals.count * stream->mount_bytes;
	stream->size += bytes;
	view->size += bytes;
}

static void add_all(struct view *view)
{
	for (size_t i = 0; i < view->selection->stream_count; i++) {
		const struct selected_stream *stream = &view->selection->streams[i];
		vector_for_each(selected, &stream->measured_runs)
			add_run(view, stream, selected,
				encoded_totals_sum(selected->outline.encoded, view->layout, NULL));
	}
}

static void add_table(struct view *view)
{
	struct selection *selection = view->selection;
	selection_chain_table_runs(selection);
	for (uint32_t next = selection->first_table_runs[view->table->index]; next;) {
		const struct table_run *table_run = &selection->table_runs.items[next - 1];
		struct varint_reader in = table_run->selected->outline.encoded.bytes;
		in.at = table_run->class_totals;
		struct class_totals class_totals;
		class_totals_next(&in, &class_totals);
		add_run(view, &selection->streams[table_run->stream], table_run->selected,
			(struct totals){ class_totals.count, class_totals.bytes[view->layout] });
		next = table_run->next;
	}
}

struct error *view_create(struct selection *selection, struct table *table, enum layout layout,
			  struct view **ret)
{
	TRY(selection_measure(selection));
	struct view *view = *ret = xcalloc(1, sizeof(*view));
	view->selection = selection_get(selection);
	view->table = table;
	view->layout = layout;
	put_header_line(selection->trace_index->trace_set->catalog, table, layout, &view->header);
	view->size = view->header.length;
	if (table)
		add_table(view);
	else
		add_all(view);
	return NULL;
}

void view_destroy(struct view *view)
{
	if (!view)
		return;
	vector_for_each(stream, &view->streams)
		free(stream->runs.items);
	free(view->streams.items);
	free(view->seek_points.items);
	free(view->wanted);
	buffer_deinit(&view->header);
	selection_put(view->selection);
	free(view);
}

static int compare_seek_points(const void *a, const void *b)
{
	return merge_pos_compare(&((const struct seek_point *)a)->pos,
				 &((const struct seek_point *)b)->pos);
}

size_t view_memory(const struct view *view)
{
	size_t bytes = view->streams.capacity * sizeof(struct view_stream) +
		       view->seek_points.capacity * sizeof(struct seek_point);
	vector_for_each(stream, &view->streams)
		bytes += stream->runs.capacity * sizeof(struct view_run);
	return bytes;
}

bool view_take_note(const struct view *view, uint64_t part, struct buffer *ret)
{
	struct index_context *context = view->selection->trace_index->context;
	SCOPED_LOCK(&context->mutex);
	return buffer_cache_take(&context->seek_notes, hash_u64(view->hash, part), ret);
}

void view_put_note(const struct view *view, uint64_t part, struct buffer *note)
{
	struct index_context *context = view->selection->trace_index->context;
	uint64_t hash = hash_u64(view->hash, part);
	SCOPED_LOCK(&context->mutex);
	/* Each is a batch of its own, so the one that was used longest ago makes room. */
	buffer_cache_put(&context->seek_notes, hash, hash, note);
}

void view_prepare_reads(struct view *view)
{
	const struct selection *selection = view->selection;
	const uint64_t parts[] = { selection->filter ? filter_key(selection->filter) : 0,
				   (uint64_t)selection->from,
				   (uint64_t)selection->until,
				   stream_set_hash(&selection->set),
				   view->table ? view->table->index + 1 : 0,
				   view->layout };
	view->hash = hash_bytes(selection->trace_index->fingerprint, parts, sizeof(parts));
	view->wanted = selection_wanted(view->selection, view->table);
	for (size_t i = 0; i < view->streams.count; i++) {
		const struct view_stream *stream = &view->streams.items[i];
		vector_for_each(run, &stream->runs) {
			uint64_t after =
				run == vector_last(&stream->runs) ? stream->size : run[1].before;
			const struct resume_point *start = &run->selected->outline.start;
			vector_push(&view->seek_points,
				    (struct seek_point){ { start->key, i, start->at },
							 after - run->before });
		}
	}
	vector_sort(&view->seek_points, compare_seek_points);
	uint64_t sum = 0;
	vector_for_each(seek_point, &view->seek_points) {
		uint64_t own = seek_point->bound;
		seek_point->bound = sum;
		sum += own;
	}
}
