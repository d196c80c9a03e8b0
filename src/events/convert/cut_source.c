#include "convert/cut_source.h"

#include <assert.h>

#define NOT_LOADED UINT32_MAX

void cut_source_init(struct cut_source *source, const struct selection *whole,
		     enum packet_form form)
{
	const struct stream_index *stream_index = whole->streams->stream_index;
	*source = (struct cut_source){
		stream_index, form, { stream_index->list.encoded }, .index = NOT_LOADED
	};
	stream_cursor_init(&source->cursor, whole, NULL);
	decoder_prepare(&source->decoder, stream_index->list.schema);
}

void cut_source_deinit(struct cut_source *source)
{
	stream_cursor_deinit(&source->cursor);
	buffer_deinit(&source->encoder.bytes);
	cut_layout_deinit(&source->layout);
	buffer_deinit(&source->head_bytes);
	free(source->decoder.registers);
	free(source->header.slots.items);
	free(source->context.slots.items);
	free(source->event_header.slots.items);
}

/* Walks only skip headers, so their values are decoded here. */
static enum fault decode_header(struct decoder *decoder, const struct program *program,
				const struct field_class *header, struct values *values)
{
	decoder->values = values;
	decoder->weight = decoder->empty_elements = decoder->roles_seen = 0;
	decoder->any_byte_order = true;
	return decoder_decode(decoder, program, header ? header->slot_count : 0);
}

static bool decode_head(struct cut_source *source)
{
	const struct schema *schema = source->stream_index->list.schema;
	const uint8_t *bytes = (const uint8_t *)source->head_bytes.data;
	struct decoder *decoder = &source->decoder;
	decoder->origin = (uintptr_t)bytes;
	decoder->bit = 0;
	decoder->end = (uint64_t)source->packet.head_size * 8;
	if (decode_header(decoder, trace_code_packet_header(schema->code),
			  schema->class->packet_header, &source->header))
		return false;
	decoder->values = &source->context;
	decoder->clock = source->packet.clock;
	if (head_decode(decoder, schema, bytes, source->packet.head_size, &source->head, NULL) !=
	    HEAD_GOOD)
		return false;
	if (source->packet.has_damaged_begin)
		head_replace_begin(&source->head, decoder, source->packet.clock);
	for (enum role role = 0; role < ROLE_COUNT; role++)
		source->roles[role] = decoder_saw(decoder, role) ? decoder->roles[role]
								 : (struct role_field){ 0 };
	return source->head.code->class == source->packet.class;
}

struct error *cut_source_load(struct cut_source *source, uint32_t index)
{
	if (source->index == index)
		return NULL;
	source->index = NOT_LOADED;
	const struct packet *packet = &source->packet;
	source->packet = *packet_reader_get(&source->packets, index);
	TRY(file_read(packet->file, packet->offset, packet->head_size,
		      buffer_reserve(&source->head_bytes, packet->head_size)));
	if (!decode_head(source))
		return stream_index_mismatch(source->stream_index);
	if (source->layout.class != packet->class) {
		cut_layout_deinit(&source->layout);
		cut_layout_init(&source->layout, source->stream_index->list.schema->class,
				packet->class, source->form);
	}
	source->index = index;
	return NULL;
}

void cut_source_put_head(struct cut_source *source, const struct replacements *replacements,
			 uint64_t clock)
{
	struct encoder *encoder = &source->encoder;
	encoder_seek(encoder, 0, 0);
	encoder->clock = source->layout.carries_clock ? clock : 0;
	encoder_put(encoder, source->stream_index->list.schema->class->packet_header,
		    source->header.slots.items, NULL);
	encoder_put(encoder, source->layout.context, source->context.slots.items, replacements);
	if (source->form == PACKETS_AS_STORED && source->head.storage.compression)
		encoder_align(encoder, 8);
}

struct reading cut_source_read_header(struct cut_source *source, uint64_t clock)
{
	const struct stream_class *class = source->packet.class;
	struct decoder *decoder = &source->decoder;
	stream_cursor_aim_decoder(&source->cursor, decoder);
	decoder->clock = clock;
	enum fault fault = decode_header(decoder, &source->head.code->event_header,
					 class->event_header, &source->event_header);
	assert(!fault); /* the cursor has just got past these very bytes */
	(void)fault;
	struct reading reading = { decoder->clock };
	reading.is_right =
		time_of(class->clock, decoder->clock) == stream_cursor_event(&source->cursor)->time;
	reading.is_slight_fall =
		decoder_saw(decoder, ROLE_CLOCK) &&
		stamp_slight_fall(decoder->roles[ROLE_CLOCK].class, clock, decoder->clock);
	return reading;
}

void cut_source_put_event(struct cut_source *source)
{
	struct encoder *encoder = &source->encoder;
	struct event *event = stream_cursor_event(&source->cursor);
	const struct packet_list *list = &source->stream_index->list;
	struct scopes scopes = event_class_scopes(
		list->schema->class->events.items[event->class - list->first_class]);
	encoder_put(encoder, scopes.of[SCOPE_EVENT_HEADER], source->event_header.slots.items, NULL);
	uint64_t clock = encoder->clock;
	for (enum scope scope = SCOPE_BODY_FIRST; scope < SCOPE_COUNT; scope++)
		encoder_put(encoder, scopes.of[scope], event_slots(event), NULL);
	/* In CTF 2, only a header moves the clock. */
	if (source->form != PACKETS_AS_STORED)
		encoder->clock = clock;
}

uint64_t cut_source_cycles(const struct cut_source *source, wide_int time)
{
	const struct clock_class *clock = source->packet.class->clock;
	if (!clock || time <= time_of(clock, 0))
		return 0;
	wide_int cycles = time > TIME_LAST ? UINT64_MAX : clock_class_cycles(clock, (int64_t)time);
	return (uint64_t)MIN(cycles, UINT64_MAX);
}
