/*
 * A cut is written in pieces, each from a small state that is saved when the file is opened. A
 * piece may end inside a packet, so a stream without packets takes no more memory than another.
 */
#include "convert/cut.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "convert/cut_plan.h"
#include "convert/repack.h"

/* A saved state takes some 200 bytes: 1/5,000 of the file. */
#define PIECE_BYTES MIB

/* The kernel reads ahead from several threads, so reads near a piece's end come out of order. */
#define KEPT_PIECES 2

/* Where writing goes on. */
struct position {
	uint64_t offset; /* in the file */
	bool has_packet; /* false at the end */
	struct cut_packet packet; /* with .first at the next event */
	bool has_head; /* that is written */
	uint64_t bit; /* in the packet */
	uint8_t partial; /* see encoder_partial() */
};

struct cut {
	struct cut_plan plan;
	struct cut_flaws flaws;
	VECTOR(struct position) starts; /* of each piece, and then the end */

	pthread_mutex_t mutex; /* over the rest */
	struct piece {
		const struct position *start; /* NULL if it holds none */
		struct buffer bytes;
	} kept[KEPT_PIECES];
};

struct piece_writer {
	const struct cut_plan *plan;
	struct cut_source source;
	struct position at;
	struct cut_flaws flaws;
	struct buffer *out;
	bool only_measures; /* copied bytes are then not read */
};

static void piece_writer_init(struct piece_writer *writer, const struct cut_plan *plan)
{
	*writer = (struct piece_writer){ plan };
	cut_source_init(&writer->source, plan->whole, plan->form);
}

static void piece_writer_deinit(struct piece_writer *writer)
{
	cut_source_deinit(&writer->source);
}

static struct error *next_packet(struct piece_writer *writer)
{
	struct position *at = &writer->at;
	at->has_head = false;
	return cut_plan_next(writer->plan, &writer->source, &at->packet, &writer->flaws,
			     &at->has_packet);
}

static struct error *copy_events(struct piece_writer *writer, bool *done)
{
	const struct packet *packet = &writer->source.packet;
	struct encoder *encoder = &writer->source.encoder;
	encoder_drain(encoder, writer->out);
	uint64_t first = encoder->bit / 8, left = packet->content_bits / 8 - first;
	size_t size = MIN(left, PIECE_BYTES - MIN(writer->out->length, PIECE_BYTES));
	char *room = buffer_reserve(writer->out, size);
	if (!writer->only_measures)
		TRY(file_read(packet->file, packet->offset + first, size, room));
	writer->out->length += size;
	encoder_seek(encoder, (first + size) * 8, 0);
	*done = size == left;
	return NULL;
}

/* Stops early, once the encoder holds @room bytes. It always writes one event. */
static struct error *encode_events(struct piece_writer *writer, size_t room, bool *done)
{
	struct cut_source *source = &writer->source;
	struct cut_packet *packet = &writer->at.packet;
	*done = true;
	if (!packet->has_events)
		return NULL;
	cut_plan_start_events(writer->plan, source, &packet->first, packet->stop, INT64_MAX);
	for (bool is_first = true; cut_plan_next_event(writer->plan, source); is_first = false) {
		if (!is_first && source->encoder.bytes.length >= room) {
			packet->first = *stream_cursor_resume_point(&source->cursor);
			*done = false;
			return NULL;
		}
		cut_source_read_header(source, 0);
		cut_source_put_event(source);
	}
	return stream_cursor_finish(&source->cursor);
}

static struct error *check_length(const struct cut_source *source, uint64_t bytes)
{
	if (bytes * 8 / source->layout.length_unit <= source->layout.length_mask)
		return NULL;
	return error_create(EFBIG,
			    "%s: offset %" PRIu64 ": cut, this packet has %" PRIu64
			    " bytes, which is too many for its length field",
			    source->packet.file->name, source->packet.offset, bytes);
}

/* Writes the packet, or as much of it as the piece has room for. */
static struct error *write_some(struct piece_writer *writer)
{
	struct position *at = &writer->at;
	struct cut_source *source = &writer->source;
	struct encoder *encoder = &source->encoder;
	TRY(cut_source_load(source, at->packet.index));
	if (at->has_head)
		encoder_seek(encoder, at->bit, at->partial);
	else
		cut_plan_put_head(writer->plan, source, &at->packet);
	at->has_head = true;

	bool packs = source->packet.packed && source->form == PACKETS_AS_STORED, done;
	if (at->packet.is_copied)
		TRY(copy_events(writer, &done));
	else
		TRY(encode_events(writer, packs ? SIZE_MAX : PIECE_BYTES - writer->out->length,
				  &done));
	if (done && encoder->bit != at->packet.content_bits)
		return stream_index_mismatch(source->stream_index);
	if (packs && !at->packet.is_copied)
		TRY(repack(source));
	if (done)
		encoder_align(encoder, 8);
	encoder_drain(encoder, writer->out);
	at->bit = encoder->bit;
	at->partial = encoder_partial(encoder);
	if (!done)
		return NULL;
	TRY(check_length(source, at->bit / 8));
	return next_packet(writer);
}

static struct error *write_piece(struct piece_writer *writer, struct buffer *out)
{
	writer->out = out;
	for (out->length = 0; writer->at.has_packet && out->length < PIECE_BYTES;) {
		TRY(interrupt_check());
		TRY(write_some(writer));
	}
	writer->at.offset += out->length;
	return NULL;
}

static struct error *find_pieces(struct cut *cut)
{
	AUTO_BUFFER scratch = { 0 };
	AUTO(piece_writer) writer;
	piece_writer_init(&writer, &cut->plan);
	writer.only_measures = true;
	writer.at.packet = cut_plan_start(&cut->plan);
	TRY(next_packet(&writer));
	vector_push(&cut->starts, writer.at);
	while (writer.at.has_packet) {
		TRY(write_piece(&writer, &scratch));
		vector_push(&cut->starts, writer.at);
	}
	cut->flaws = writer.flaws;
	return NULL;
}

struct error *cut_create(const struct selection *selection, const struct data_file *original,
			 enum packet_form form, struct cut **ret)
{
	struct cut *cut = xcalloc(1, sizeof(*cut));
	pthread_mutex_init(&cut->mutex, NULL);
	struct error *err = cut_plan_init(&cut->plan, selection, original, form);
	if (!err)
		err = find_pieces(cut);
	if (err)
		cut_destroy(cut);
	else
		*ret = cut;
	return err;
}

void cut_destroy(struct cut *cut)
{
	if (!cut)
		return;
	cut_plan_deinit(&cut->plan);
	free(cut->starts.items);
	for (size_t i = 0; i < KEPT_PIECES; i++)
		buffer_deinit(&cut->kept[i].bytes);
	pthread_mutex_destroy(&cut->mutex);
	free(cut);
}

uint64_t cut_size(const struct cut *cut)
{
	return vector_last(&cut->starts)->offset;
}

static struct error *fill_piece(const struct cut *cut, const struct position *start,
				struct piece *piece)
{
	AUTO(piece_writer) writer;
	piece_writer_init(&writer, &cut->plan);
	writer.at = *start;
	piece->start = NULL;
	TRY(write_piece(&writer, &piece->bytes));
	if (writer.at.offset != start[1].offset)
		return stream_index_mismatch(writer.source.stream_index);
	piece->start = start;
	return NULL;
}

struct error *cut_read(struct cut *cut, uint64_t offset, size_t size, char *out)
{
	const struct position *starts = cut->starts.items;
	size_t index = PARTITION_POINT(i, 1, cut->starts.count, starts[i].offset <= offset) - 1;
	SCOPED_LONG_LOCK(&cut->mutex);
	for (uint64_t end = offset + size; offset < end; index++) {
		struct piece *piece = &cut->kept[index % KEPT_PIECES];
		if (piece->start != &starts[index])
			TRY(fill_piece(cut, &starts[index], piece));
		size_t length = MIN(starts[index + 1].offset, end) - offset;
		memcpy(out, piece->bytes.data + (offset - starts[index].offset), length);
		out += length;
		offset += length;
	}
	return NULL;
}

static bool is_always_exact(const struct stream *stream)
{
	if (!stream->class || !stream->class->clock)
		return true;
	AUTO(cut_layout) layout;
	cut_layout_init(&layout, stream->trace->schema->class, stream->class, PACKETS_AS_STORED);
	return layout.has_fixed_length ||
	       (layout.begin_mask == UINT64_MAX && cut_layout_ends_anywhere(&layout));
}

struct error *cut_problems(const struct selection *selection, const struct data_file *original,
			   struct problems *ret)
{
	const char *name = original->file.name;
	if (!cut_gaps_can_be_told(original->stream, PACKETS_AS_STORED)) {
		AUTO(cut_range) range;
		TRY(cut_range_find(selection, original, PACKETS_AS_STORED, &range));
		if (range.gaps.are_untold && range.in_file.first < range.in_file.end)
			problems_add(ret, name, 0, "ctf2/ tells where",
				     "in ctf/, only the empty file %s" INCOMPLETE_SUFFIX
				     " tells that events are missing, since no packet can",
				     data_file_base_name(original));
	}
	if (is_always_exact(original->stream))
		return NULL;
	struct cut *cut;
	struct error *err = cut_create(selection, original, PACKETS_AS_STORED, &cut);
	if (err && err->code == EFBIG) {
		problems_add(ret, name, 0, "ctf/ refuses the file", "%s", err->message);
		error_destroy(err);
		return NULL;
	}
	TRY(err);
	struct cut_flaws flaws = cut->flaws;
	cut_destroy(cut);
	if (flaws.events_before)
		problems_add(ret, name, 0, "ctf2/ has the window alone",
			     "ctf/ keeps %" PRIu64 " of the events before the window, since no "
			     "whole timestamp tells the time there",
			     flaws.events_before);
	if (flaws.events_after)
		problems_add(ret, name, 0, "ctf2/ has the window alone",
			     "ctf/ keeps %" PRIu64 " of the events after the window, since no "
			     "content length can end it inside a byte",
			     flaws.events_after);
	if (flaws.has_wrong_times)
		problems_add(ret, name, 0, "ctf2/ has them right",
			     "some times in ctf/ are wrong, since no whole timestamp can set them");
	return NULL;
}
