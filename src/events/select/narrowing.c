#include "select/narrowing.h"

#include "indexer/block_builder.h"
#include "select/filter_records.h"

static const struct packet_list *packets_of(const struct selected_run *selected)
{
	return &selected->unit->stream_index->list;
}

/* By the classes of the run's trace. */
static const bool *candidates_of(const struct narrowing *narrowing,
				 const struct selected_run *selected)
{
	return filter_candidates(narrowing->filter) + packets_of(selected)->first_class;
}

/* By the range of keys and the tests on time. */
static enum overlap time_overlap(const struct narrowing *narrowing,
				 const struct selected_run *source, const struct block *block)
{
	int64_t first = block->start.key, last = block->last_key;
	if (last < narrowing->from || first > narrowing->until)
		return OVERLAP_NONE;
	enum overlap overlap =
		first >= narrowing->from && last <= narrowing->until ? OVERLAP_ALL : OVERLAP_SOME;
	if (!narrowing->filter || !filter_tests_times(narrowing->filter))
		return overlap;
	/* A time that differs from its key is a problem, so in other units keys bound times. */
	if (source->unit_index->problems.list.count)
		return OVERLAP_SOME;
	return MIN(overlap, filter_overlap_times(narrowing->filter, narrowing->trace_index->origin,
						 first, last));
}

static enum overlap class_overlap(const struct narrowing *narrowing,
				  const struct selected_run *source, const struct block *block)
{
	if (!narrowing->filter)
		return OVERLAP_ALL;
	uint64_t count =
		encoded_totals_sum(block->encoded, LAYOUT_TXT, candidates_of(narrowing, source))
			.count;
	if (count == encoded_totals_sum(block->encoded, LAYOUT_TXT, NULL).count)
		return OVERLAP_ALL;
	return count ? OVERLAP_SOME : OVERLAP_NONE;
}

static bool tests_values(const struct narrowing *narrowing)
{
	return narrowing->filter && filter_tests_values(narrowing->filter);
}

enum overlap narrowing_overlap(const struct narrowing *narrowing, const struct selected_run *source)
{
	enum overlap overlap = time_overlap(narrowing, source, &source->outline);
	if (overlap != OVERLAP_NONE)
		overlap = MIN(overlap, class_overlap(narrowing, source, &source->outline));
	return tests_values(narrowing) ? MIN(overlap, OVERLAP_SOME) : overlap;
}

struct class_picker {
	const bool *candidates;
	struct class_totals_list picked;
	struct buffer encoded;
};

static void class_picker_deinit(struct class_picker *picker)
{
	free(picker->picked.list.items);
	buffer_deinit(&picker->encoded);
}

/* Leaves @block the totals of the candidates, until the next call. False if there are none. */
static bool pick_classes(struct class_picker *picker, struct block *block)
{
	picker->picked.list.count = picker->encoded.length = 0;
	struct class_totals totals;
	for (struct varint_reader in = encoded_totals_classes(block->encoded);
	     class_totals_next(&in, &totals);) {
		if (picker->candidates[totals.class])
			vector_push(&picker->picked.list, totals);
	}
	totals_encode(&picker->encoded, &picker->picked);
	block->encoded.bytes = varint_reader(picker->encoded.data, picker->encoded.length);
	return picker->picked.list.count;
}

static struct error *source_blocks(const struct narrowing *narrowing,
				   const struct selected_run *source, struct buffer *scratch,
				   struct varint_reader *ret)
{
	return trace_index_blocks(narrowing->trace_index, source->unit, source->unit_index,
				  source->run, scratch, ret);
}

struct error *narrowing_blocks(const struct narrowing *narrowing,
			       const struct selected_run *selected, struct buffer *scratch,
			       struct varint_reader *ret)
{
	if (!selected->narrowed)
		return source_blocks(narrowing, selected, scratch, ret);
	const struct buffer *blocks = &selected->narrowed->blocks;
	if (!blocks->length) {
		AUTO_BUFFER stored = { 0 };
		struct varint_reader in;
		TRY(source_blocks(narrowing, selected, &stored, &in));
		AUTO(class_picker) picker = { candidates_of(narrowing, selected) };
		scratch->length = 0;
		for (struct block block; block_next(&in, 0, &block);) {
			if (pick_classes(&picker, &block))
				block_encode(scratch, &block, 0);
		}
		blocks = scratch;
	}
	*ret = varint_reader(blocks->data, blocks->length);
	return NULL;
}

static struct error *narrow_blocks(const struct narrowing *narrowing,
				   const struct selected_run *source, struct block_builder *builder)
{
	AUTO_BUFFER scratch = { 0 };
	struct varint_reader in;
	TRY(source_blocks(narrowing, source, &scratch, &in));
	AUTO(class_picker) picker = { narrowing->filter ? candidates_of(narrowing, source) : NULL };
	for (struct block block; block_next(&in, source->unit->first_packet, &block);) {
		enum overlap overlap = time_overlap(narrowing, source, &block);
		if (overlap == OVERLAP_NONE ||
		    (narrowing->filter && !pick_classes(&picker, &block)))
			continue;
		if (overlap == OVERLAP_ALL && !tests_values(narrowing)) {
			run_builder_add(&builder->runs, &block);
			continue;
		}
		narrowing->trace_index->context->blocks_decoded++;
		walker_start(&builder->walker, packets_of(source), &block.start, block.end);
		TRY(block_builder_run(builder));
	}
	return NULL;
}

static struct error *narrow_by_block(const struct narrowing *narrowing,
				     const struct selected_run *source, struct block_runs *ret)
{
	const struct trace_index *trace_index = narrowing->trace_index;
	AUTO(block_builder) builder;
	block_builder_init(&builder, trace_index->trace_set->catalog, packets_of(source),
			   source->unit->first_packet, ret);
	builder.runs.most_blocks *= BLOCK_INPUT_BYTES / source->unit->block_bytes;
	if (narrowing->measures)
		block_builder_measure(&builder, trace_index->formats, trace_index->origin);
	builder.walker.from_key = narrowing->from;
	builder.walker.until_key = narrowing->until;
	struct filter_state state = { narrowing->filter, source->unit->stream_index->stream,
				      trace_index->origin, &builder.walker.resume };
	if (narrowing->filter) {
		builder.walker.wanted = filter_candidates(narrowing->filter);
		builder.accept = filter_accepts;
		builder.arg = &state;
	}
	struct error *err = narrow_blocks(narrowing, source, &builder);
	buffer_deinit(&state.scratch);
	return err;
}

static void narrow_by_class(const struct narrowing *narrowing, const struct selected_run *source,
			    struct block_runs *ret)
{
	AUTO(class_picker) picker = { candidates_of(narrowing, source) };
	struct block outline = source->outline;
	pick_classes(&picker, &outline);
	AUTO_BUFFER encoded = { 0 };
	block_encode(&encoded, &outline, source->unit->first_packet);
	vector_push(&ret->list, (struct block_run){ 0 });
	buffer_append(&vector_last(&ret->list)->outline, encoded.data, encoded.length);
}

/* Only the run's own classes count, so it outlasts additions to the metadata. */
static uint64_t values_hash(const struct narrowing *narrowing, const struct selected_run *source)
{
	const struct event_test *test = filter_event_test(narrowing->filter);
	const struct unit_index *unit_index = source->unit_index;
	uint64_t hash = hash_u64(test ? test->answer_key : 0,
				 unit_index->problems.list.count ? unit_index->schema_hash : 0);
	struct class_totals totals;
	for (struct varint_reader in = encoded_totals_classes(source->outline.encoded);
	     class_totals_next(&in, &totals);)
		hash += hash_u64(filter_class_key(narrowing->filter,
						  packets_of(source)->first_class + totals.class),
				 totals.class);
	return hash;
}

struct error *narrowing_run(const struct narrowing *narrowing, const struct selected_run *source,
			    struct block_runs *ret)
{
	/* Such a test's answers are of one snapshot, and would only push others out. */
	bool is_transient =
		filter_event_test(narrowing->filter) && narrowing->trace_index->trace_set->growing;
	if (is_transient || time_overlap(narrowing, source, &source->outline) != OVERLAP_ALL)
		return narrow_by_block(narrowing, source, ret);
	if (!tests_values(narrowing)) {
		narrow_by_class(narrowing, source, ret);
		return NULL;
	}
	AUTO(filter_record) record;
	filter_record_init(&record, narrowing->trace_index, source->unit, source->unit_index,
			   source->run);
	uint64_t hash = values_hash(narrowing, source);
	if (filter_record_find(&record, hash, narrowing->measures, ret))
		return NULL;
	TRY(narrow_by_block(narrowing, source, ret));
	filter_record_add(&record, hash, narrowing->measures, ret);
	return NULL;
}

static struct error *find_key(const struct narrowing *narrowing,
			      const struct selected_run *selected, bool last, int64_t *ret)
{
	*ret = last ? selected->outline.last_key : selected->outline.start.key;
	if (!selected->narrowed || !narrowing->filter || tests_values(narrowing))
		return NULL;
	AUTO_BUFFER scratch = { 0 };
	struct varint_reader in;
	TRY(narrowing_blocks(narrowing, selected, &scratch, &in));
	struct block block = { 0 };
	while (block_next(&in, selected->unit->first_packet, &block) && last)
		;
	/* Either it was decoded and ends at selected events, or it has all of its candidates. */
	AUTO(walker) walker;
	walker_init(&walker);
	walker.wanted = filter_candidates(narrowing->filter);
	walker_start(&walker, packets_of(selected), &block.start, block.end);
	narrowing->trace_index->context->blocks_decoded++;
	for (bool more = true; more && walker_next(&walker); more = last)
		*ret = walker.resume.key;
	return walker_finish(&walker);
}

struct error *narrowing_first_key(const struct narrowing *narrowing,
				  const struct selected_run *selected, int64_t *ret)
{
	return find_key(narrowing, selected, false, ret);
}

struct error *narrowing_last_key(const struct narrowing *narrowing,
				 const struct selected_run *selected, int64_t *ret)
{
	return find_key(narrowing, selected, true, ret);
}
