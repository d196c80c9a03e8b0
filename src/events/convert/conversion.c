/*
 * Bytes that are copied keep their damage, for the next reader to find. A cut tells of it with its
 * counters. That leaves files that are put together from packets, which would drop it silently: if
 * they are damaged, they are written as cuts.
 */
#include "convert/conversion.h"

#include "base/interrupt.h"
#include "convert/cut.h"
#include "convert/cut_range.h"
#include "convert/rewrite.h"
#include "parser/json/ctf2.h"
#include "select/damage.h"

static bool needs_earlier_packet(const struct trace_class *trace, const struct stream_class *stream)
{
	const struct field_class *stamp = field_find_role(stream->event_header, ROLE_CLOCK);
	return stream_class_carries_clock(trace, stream) && (!stamp || stamp->bits < 64) &&
	       (field_find_role(stream->packet_context, ROLE_TOTAL_LENGTH) ||
		field_find_role(stream->packet_context, ROLE_CONTENT_LENGTH));
}

/* CTF 2 carries no clock from one packet to the next, but a cut gives each a whole timestamp. */
static bool ctf2_is_always_cut(const struct selection *selection, const struct trace *trace)
{
	vector_for_each(stream, &trace->schema->class->streams) {
		if (needs_earlier_packet(trace->schema->class, *stream))
			return true;
	}
	return selection_is_window(selection);
}

static bool ctf2_can_be_cut(const struct trace_class *trace)
{
	vector_for_each(class, &trace->streams) {
		AUTO(cut_layout) layout;
		cut_layout_init(&layout, trace, *class, PACKETS_FOR_CTF2);
		if (layout.has_fixed_length)
			return false;
	}
	return true;
}

static struct error *is_damaged(const struct selection *selection, size_t stream, bool *ret)
{
	AUTO(key_ranges) damage = { 0 };
	TRY(selection_find_damage_in_range(selection, stream, &damage));
	*ret = damage.list.count;
	return NULL;
}

/* Adds the packets that are too long for their length fields, once rewritten. */
static struct error *find_long_packets(const struct stream_index *stream_index,
				       struct problems *ret)
{
	const struct packet_list *list = &stream_index->list;
	AUTO_BUFFER scratch = { 0 };
	struct packet_reader reader = { list->encoded };
	for (uint32_t i = 0; i < list->packet_count; i++) {
		if (rewrite_is_needed(list->schema, packet_reader_get(&reader, i))) {
			TRY(interrupt_check());
			TRY(rewrite_packet(list, i, &scratch, ret));
		}
	}
	return NULL;
}

static struct error *rewriting_hides_gap(const struct selection *selection, size_t index, bool *ret)
{
	TRY(is_damaged(selection, index, ret));
	const struct selected_stream *selected = &selection->streams[index];
	AUTO(cut_layout) layout;
	cut_layout_init(&layout, selected->stream->trace->schema->class, selected->stream->class,
			PACKETS_AS_STORED);
	if (*ret || layout.length_mask >= UINT32_MAX)
		return NULL;
	AUTO_PROBLEMS left_out = { 0 };
	TRY(find_long_packets(selected->stream_index, &left_out));
	*ret = left_out.list.count;
	return NULL;
}

/* Of a file that has several streams, each gets its packets and nothing between them. */
static struct error *parting_hides_gap(const struct selection *selection, size_t index, bool *ret)
{
	const struct selected_stream *selected = &selection->streams[index];
	struct trace_index *trace_index = selection->trace_index;
	*ret = false;
	vector_for_each(file, &selected->stream->files) {
		if ((*file)->claims.list.count == 1)
			continue;
		TRY(trace_index_find_packets(trace_index));
		*ret |= trace_index->packets_by_file[(*file)->index].ends_in_gap;
		struct packet_range range = trace_index->ranges_by_file[(*file)->index];
		struct packet_reader reader = { selected->stream_index->list.encoded };
		for (uint32_t i = range.first; i < range.end && !*ret; i++)
			*ret = packet_reader_get(&reader, i)->gap_before;
	}
	return NULL;
}

/* Whether events would be missing without a sign, if the stream were not cut. */
static struct error *whole_hides_gap(const struct selection *selection, size_t index,
				     enum packet_form form, bool *ret)
{
	const struct schema *schema = selection->streams[index].stream->trace->schema;
	if (form != PACKETS_AS_STORED && rewrite_may_be_needed(schema))
		return rewriting_hides_gap(selection, index, ret);
	return parting_hides_gap(selection, index, ret);
}

/* Likewise, if ctf2/ were written as for a healthy trace. */
static struct error *ctf2_hides_gap(const struct selection *selection, size_t index, bool *ret)
{
	const struct stream *stream = selection->streams[index].stream;
	if (!ctf2_is_always_cut(selection, stream->trace))
		return whole_hides_gap(selection, index, PACKETS_FOR_CTF2, ret);
	*ret = false;
	return cut_gaps_can_be_told(stream, PACKETS_FOR_CTF2) ? NULL
							      : is_damaged(selection, index, ret);
}

struct error *conversion_for_ctf2(struct selection *selection, const struct trace *trace,
				  struct conversion *ret)
{
	*ret = (struct conversion){ PACKETS_FOR_CTF2, ctf2_is_always_cut(selection, trace) };
	bool in_any = false, in_trace = false;
	for (size_t i = 0; !selection->ctf2_hides_no_gap && !in_trace; i++) {
		if (i == selection->stream_count) {
			selection->ctf2_hides_no_gap = !in_any;
			break;
		}
		bool is_own = selection->streams[i].stream->trace == trace, hides = false;
		if (is_own || !in_any)
			TRY(ctf2_hides_gap(selection, i, &hides));
		in_any |= hides;
		in_trace = hides && is_own;
	}
	if (in_trace && ctf2_can_be_cut(trace->schema->class))
		*ret = (struct conversion){ PACKETS_FOR_DAMAGED_CTF2, true };
	return NULL;
}

struct error *conversion_for_file(struct selection *selection, const struct data_file *file,
				  enum packet_form form, struct conversion *ret)
{
	if (form != PACKETS_AS_STORED)
		return conversion_for_ctf2(selection, file->stream->trace, ret);
	*ret = (struct conversion){ form, selection_is_window(selection) };
	if (ret->is_cut || !cut_gaps_can_be_told(file->stream, form))
		return NULL;
	return whole_hides_gap(selection, stream_set_index(&selection->set, file->stream), form,
			       &ret->is_cut);
}

struct error *conversion_describe(struct selection *selection, const struct data_file *file,
				  enum packet_form form, struct converted_file *ret)
{
	struct conversion conversion;
	TRY(conversion_for_file(selection, file, form, &conversion));
	*ret = (struct converted_file){ true };
	if (conversion.is_cut) {
		AUTO(cut_range) range;
		TRY(cut_range_find(selection, file, conversion.form, &range));
		ret->exists =
			range.in_file.first < range.in_file.end || !selection_is_window(selection);
		ret->is_incomplete = ret->exists && range.gaps.are_untold;
	} else if (form == PACKETS_AS_STORED || !selection->ctf2_hides_no_gap) {
		TRY(whole_hides_gap(selection, stream_set_index(&selection->set, file->stream),
				    form, &ret->is_incomplete));
	}
	ret->is_incomplete |= file->stream->is_incomplete;
	return NULL;
}

struct error *conversion_problems(const struct selection *selection, struct problems *ret)
{
	TRY(trace_index_find_packets(selection->trace_index));
	for (size_t i = 0; i < selection->stream_count; i++) {
		const struct selected_stream *selected = &selection->streams[i];
		const struct trace *trace = selected->stream->trace;
		if (!i || trace != selected[-1].stream->trace) {
			AUTO_BUFFER unused = { 0 };
			ctf2_write(trace->schema->class, &unused, trace->main_chunk->metadata_name,
				   ret);
		}
		if (selection_is_window(selection)) {
			vector_for_each(file, &selected->stream->files)
				TRY(cut_problems(selection, *file, ret));
		} else if (!ctf2_can_be_cut(trace->schema->class)) {
			TRY(find_long_packets(selected->stream_index, ret));
		}
	}
	return NULL;
}
