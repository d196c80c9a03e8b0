#include "select/selection.h"

#include "base/interrupt.h"

struct error *selection_create(struct trace_index *trace_index, const struct criteria *criteria,
			       struct selection **ret)
{
	const struct trace_set *trace_set = trace_index->trace_set;
	struct filter *filter = NULL;
	if (criteria->test_count || criteria->event_test)
		TRY(filter_create(trace_index->formats, criteria->tests, criteria->test_count,
				  &filter));
	if (criteria->event_test)
		filter_set_event_test(filter, criteria->event_test);
	struct selection *selection = *ret = xcalloc(1, sizeof(*selection));
	selection->references = 1;
	selection->trace_index = trace_index;
	selection->from = criteria->from;
	selection->until = criteria->until;
	selection->filter = filter;
	pthread_mutex_init(&selection->mutex, NULL);

	selection->set = criteria->streams ? *criteria->streams : stream_set_of_all(trace_set);
	selection->stream_count = selection->set.stream_count;
	selection->streams = xcalloc(selection->stream_count, sizeof(*selection->streams));
	for (size_t i = 0; i < selection->stream_count; i++) {
		const struct stream *stream = selection->set.streams[i];
		selection->streams[i] =
			(struct selected_stream){ &trace_index->stream_indexes[stream->rank],
						  stream };
	}
	return NULL;
}

struct selection *selection_get(struct selection *selection)
{
	selection->references++;
	return selection;
}

static void free_narrowed(struct selection *selection, size_t kept)
{
	while (selection->narrowed.count > kept)
		block_runs_deinit(&selection->narrowed.items[--selection->narrowed.count]);
}

static void free_runs(struct selection *selection)
{
	for (size_t i = 0; i < selection->stream_count; i++) {
		struct selected_stream *stream = &selection->streams[i];
		if (stream->measured_runs.items != stream->runs.items)
			free(stream->measured_runs.items);
		free(stream->runs.items);
		memset(&stream->runs, 0, sizeof(stream->runs));
		stream->measured_runs = stream->runs;
	}
}

void selection_put(struct selection *selection)
{
	if (!selection || --selection->references)
		return;
	selection->trace_index->context->selection_bytes -= selection->memory;
	free_runs(selection);
	free_narrowed(selection, 0);
	free(selection->narrowed.items);
	free(selection->streams);
	free(selection->table_counts);
	free(selection->first_table_runs);
	free(selection->table_runs.items);
	if (selection->chapters)
		selection->destroy_chapters(selection->chapters);
	filter_destroy(selection->filter);
	pthread_mutex_destroy(&selection->mutex);
	free(selection);
}

static struct narrowing narrowing_of(const struct selection *selection)
{
	return (struct narrowing){ selection->trace_index, selection->from, selection->until,
				   selection->filter };
}

struct error *selection_blocks(const struct selection *selection,
			       const struct selected_run *selected, struct buffer *scratch,
			       struct varint_reader *ret)
{
	struct narrowing narrowing = narrowing_of(selection);
	return narrowing_blocks(&narrowing, selected, scratch, ret);
}

bool *selection_wanted(const struct selection *selection, const struct table *table)
{
	const struct catalog *catalog = selection->trace_index->trace_set->catalog;
	const bool *candidates = selection->filter ? filter_candidates(selection->filter) : NULL;
	if (!table)
		return candidates ? xmemdup(candidates, catalog->class_count) : NULL;
	bool *wanted = xcalloc(catalog->class_count, sizeof(*wanted));
	for (const struct catalog_class *catalog_class = table->first; catalog_class;
	     catalog_class = catalog_class->next) {
		size_t class = (size_t)(catalog_class - catalog->classes);
		wanted[class] = !candidates || candidates[class];
	}
	return wanted;
}

struct error *selection_overlaps(const struct selection *selection,
				 const struct selected_stream *stream, struct packet_reader *reader,
				 uint32_t packet, bool *ret)
{
	const struct packet_list *list = &stream->stream_index->list;
	const struct packet *own = packet_reader_get(reader, packet);
	int64_t from = selection->from, until = selection->until;
	bool ranged = own->begin != TIME_NONE && own->end >= own->begin;
	*ret = from <= until && ((ranged && own->begin <= until && own->end >= from) ||
				 (own->has_events ? own->min_key >= from && own->min_key <= until
						  : from == INT64_MIN && until == INT64_MAX));
	if (*ret || !own->has_events || own->min_key > until ||
	    (packet + 1 < list->packet_count &&
	     packet_reader_get(reader, packet + 1)->min_key < from))
		return NULL;
	AUTO(walker) walker;
	walker_init(&walker);
	walker.from_key = from;
	walker.until_key = until;
	walker_start_packets(&walker, list, packet, packet + 1);
	*ret = walker_next(&walker);
	return walker_finish(&walker);
}

/* A run that may have selected events. */
struct candidate {
	struct selected_stream *stream;
	struct selected_run selected;
	size_t narrowed; /* an index into selection.narrowed plus one, or 0 */
};

/* The state of find_runs(). */
struct run_search {
	struct selection *selection;
	struct narrowing narrowing;
	size_t first_narrowed; /* those before are of an earlier count */
	VECTOR(struct candidate) candidates;
	VECTOR(size_t) to_narrow; /* indexes of candidates, like selection.narrowed from there */
};

static struct error *narrow(void *arg, size_t index)
{
	struct run_search *search = arg;
	return narrowing_run(&search->narrowing,
			     &search->candidates.items[search->to_narrow.items[index]].selected,
			     &search->selection->narrowed.items[search->first_narrowed + index]);
}

static struct error *narrow_all(struct run_search *search)
{
	struct selection *selection = search->selection;
	struct index_context *context = selection->trace_index->context;
	bool uses_records = selection->filter && filter_tests_values(selection->filter);
	/* Each record is read and added to, so what the last filter has added must be in it. */
	if (uses_records)
		store_flush(context->store);
	uint64_t decoded_before = context->blocks_decoded;
	struct error *err = pool_for(context->pool, search->to_narrow.count, narrow, search);
	if (uses_records && context->blocks_decoded != decoded_before)
		trace_index_save_soon(selection->trace_index);
	return err;
}

static void add_candidates(struct run_search *search, struct selected_stream *stream,
			   const struct packet_unit *unit)
{
	const struct unit_index *unit_index = packet_unit_index(unit);
	for (size_t run = 0; run < unit_index->runs.list.count; run++) {
		struct block outline =
			block_run_outline(&unit_index->runs.list.items[run], unit->first_packet);
		struct candidate candidate = { stream, { outline, unit, unit_index, run } };
		enum overlap overlap = narrowing_overlap(&search->narrowing, &candidate.selected);
		if (overlap == OVERLAP_NONE)
			continue;
		if (overlap == OVERLAP_SOME) {
			vector_push(&search->to_narrow, search->candidates.count);
			vector_push(&search->selection->narrowed, (struct block_runs){ 0 });
			candidate.narrowed = search->selection->narrowed.count;
		}
		vector_push(&search->candidates, candidate);
	}
}

static struct error *list_units(const struct selection *selection, bool ignores_tests,
				struct unit_list *ret)
{
	*ret = (struct unit_list){ 0 };
	TRY(trace_index_find_packets(selection->trace_index));
	for (size_t i = 0; i < selection->stream_count; i++) {
		const struct stream_index *stream_index = selection->streams[i].stream_index;
		if (!ignores_tests && !selection_has_stream(selection, stream_index->stream))
			continue;
		uint32_t first, end;
		stream_index_find_packets(stream_index, selection->from, selection->until, &first,
					  &end);
		trace_index_list_units(selection->trace_index, stream_index, first, end, ret);
	}
	return NULL;
}

struct error *selection_count_units(const struct selection *selection, struct unit_list *ret)
{
	TRY(list_units(selection, true, ret));
	return trace_index_count(selection->trace_index, ret->list.items, ret->list.count);
}

/* If all units have lengths anyway, a count measures too, which spares narrowing twice. */
static struct error *index_units(struct run_search *search, struct unit_list *ret)
{
	const struct selection *selection = search->selection;
	bool *measures = &search->narrowing.measures;
	TRY(list_units(selection, false, ret));
	if (*measures)
		return trace_index_measure(selection->trace_index, ret->list.items,
					   ret->list.count);
	TRY(trace_index_count(selection->trace_index, ret->list.items, ret->list.count));
	*measures = true;
	vector_for_each(unit, &ret->list)
		*measures &= (*unit)->lengths != NULL;
	return NULL;
}

static struct error *find_candidates(struct run_search *search)
{
	AUTO(unit_list) units;
	TRY(index_units(search, &units));
	struct selected_stream *stream = search->selection->streams;
	vector_for_each(unit, &units.list) {
		while (stream->stream_index != (*unit)->stream_index)
			stream++;
		add_candidates(search, stream, *unit);
	}
	return NULL;
}

static void count_run(struct selection *selection, struct selected_stream *stream,
		      const struct selected_run *selected)
{
	const struct catalog_class *classes = selection->trace_index->trace_set->catalog->classes;
	struct class_totals class_totals;
	for (struct varint_reader in = encoded_totals_classes(selected->outline.encoded);
	     class_totals_next(&in, &class_totals);) {
		const struct catalog_class *catalog_class =
			&classes[stream->stream_index->list.first_class + class_totals.class];
		selection->table_counts[catalog_class->table->index] += class_totals.count;
		selection->event_count += class_totals.count;
		stream->event_count += class_totals.count;
	}
}

static void add_selected(struct run_search *search, struct selected_stream *stream,
			 const struct selected_run *selected)
{
	selection_add_memory(search->selection, sizeof(*selected));
	vector_push(search->narrowing.measures ? &stream->measured_runs : &stream->runs, *selected);
}

static void add_table_runs(struct selection *selection, uint32_t stream,
			   const struct selected_run *selected)
{
	const struct catalog_class *classes =
		selection->trace_index->trace_set->catalog->classes +
		selection->streams[stream].stream_index->list.first_class;
	struct varint_reader in = encoded_totals_classes(selected->outline.encoded);
	struct class_totals class_totals;
	for (const uint8_t *at = in.at; class_totals_next(&in, &class_totals); at = in.at) {
		uint32_t *first =
			&selection->first_table_runs[classes[class_totals.class].table->index];
		vector_push(&selection->table_runs,
			    (struct table_run){ at, selected, stream, *first });
		*first = (uint32_t)selection->table_runs.count;
	}
}

void selection_chain_table_runs(struct selection *selection)
{
	SCOPED_LOCK(&selection->mutex);
	if (selection->first_table_runs)
		return;
	size_t table_count = selection->trace_index->trace_set->catalog->tables.count;
	selection->first_table_runs = xcalloc(table_count, sizeof(*selection->first_table_runs));
	for (uint32_t stream = (uint32_t)selection->stream_count; stream--;) {
		for (size_t i = selection->streams[stream].measured_runs.count; i--;)
			add_table_runs(selection, stream,
				       &selection->streams[stream].measured_runs.items[i]);
	}
	selection_add_memory(selection, selection->table_runs.count * sizeof(struct table_run));
}

static void add_runs(struct run_search *search)
{
	struct selection *selection = search->selection;
	vector_for_each(candidate, &search->candidates) {
		struct selected_run *selected = &candidate->selected;
		if (!candidate->narrowed) {
			add_selected(search, candidate->stream, selected);
			continue;
		}
		vector_for_each(run, &selection->narrowed.items[candidate->narrowed - 1].list) {
			selected->narrowed = run;
			selected->outline = block_run_outline(run, selected->unit->first_packet);
			selection_add_memory(selection, run->outline.length + run->blocks.length);
			add_selected(search, candidate->stream, selected);
		}
	}
}

static struct error *find_keys(const struct run_search *search, struct selected_stream *stream)
{
	if (search->narrowing.measures)
		stream->runs = stream->measured_runs;
	if (!stream->runs.count)
		return NULL;
	TRY(narrowing_first_key(&search->narrowing, stream->runs.items, &stream->first_key));
	return narrowing_last_key(&search->narrowing, vector_last(&stream->runs),
				  &stream->last_key);
}

static struct error *count_runs(struct run_search *search)
{
	struct selection *selection = search->selection;
	for (size_t i = 0; i < selection->stream_count; i++) {
		struct error *err = find_keys(search, &selection->streams[i]);
		if (err) {
			free_runs(selection);
			return err;
		}
	}
	size_t table_count = selection->trace_index->trace_set->catalog->tables.count;
	selection->table_counts = xcalloc(table_count, sizeof(*selection->table_counts));
	selection->first_key = INT64_MAX;
	selection->last_key = INT64_MIN;
	for (size_t i = 0; i < selection->stream_count; i++) {
		struct selected_stream *stream = &selection->streams[i];
		if (!stream->runs.count)
			continue;
		vector_for_each(selected, &stream->runs)
			count_run(selection, stream, selected);
		selection->first_key = MIN(selection->first_key, stream->first_key);
		selection->last_key = MAX(selection->last_key, stream->last_key);
	}
	selection->counted = true;
	return NULL;
}

/* Others may be reading what an earlier count found, so measuring leaves that as it is. */
static struct error *find_runs(struct selection *selection, bool measures)
{
	SCOPED_LONG_LOCK(&selection->mutex);
	if (measures ? selection->measured : selection->counted)
		return NULL;
	struct run_search search = { selection, narrowing_of(selection),
				     selection->narrowed.count };
	search.narrowing.measures = measures;
	struct error *err = find_candidates(&search);
	if (!err && !(err = narrow_all(&search)))
		add_runs(&search);
	if (!err && !selection->counted)
		err = count_runs(&search);
	if (err)
		free_narrowed(selection, search.first_narrowed);
	free(search.candidates.items);
	free(search.to_narrow.items);
	selection->measured = !err && search.narrowing.measures;
	return err;
}

struct error *selection_count(struct selection *selection)
{
	return selection->counted ? NULL : find_runs(selection, false);
}

struct error *selection_measure(struct selection *selection)
{
	return selection->measured ? NULL : find_runs(selection, true);
}
