#include "trace/packet.h"

#include <inttypes.h>

void decoder_prepare(struct decoder *decoder, const struct schema *schema)
{
	free(decoder->registers);
	decoder->registers = xcalloc(schema->class->register_count, sizeof(*decoder->registers));
}

uint64_t header_skip_stamp(struct decoder *decoder, const struct stream_code *stream)
{
	decoder->weight = decoder->empty_elements = decoder->roles_seen = 0;
	if (decoder_skip(decoder, &stream->event_header) || !decoder_saw(decoder, ROLE_CLOCK))
		return 0;
	return stamp_mask(decoder->roles[ROLE_CLOCK].class);
}

enum fault event_skip(struct decoder *decoder, const struct stream_code *stream)
{
	uint64_t start = decoder->bit;
	decoder->weight = decoder->empty_elements = decoder->roles_seen = 0;
	enum fault fault = decoder_skip(decoder, &stream->event_header);
	if (fault)
		return fault;
	const struct event_code *code = stream_code_event(
		stream, decoder_role(decoder, ROLE_EVENT_CLASS_ID, stream->default_id));
	fault = code ? decoder_skip(decoder, &code->body) : FAULT_NO_OPTION;
	return fault || decoder->bit > start ? fault : FAULT_NO_OPTION;
}

int64_t time_of(const struct clock_class *clock, uint64_t cycles)
{
	if (!clock)
		return TIME_NONE;
	wide_int time = clock_class_ns(clock, cycles);
	return (int64_t)MIN(MAX(time, TIME_FIRST), TIME_LAST);
}

struct signature signature_declared(const struct schema *schema)
{
	struct signature signature = { PACKET_MAGIC, schema->class->has_uuid };
	memcpy(signature.uuid, schema->class->uuid, UUID_SIZE);
	return signature;
}

bool signature_matches(const struct signature *found, const struct signature *expected)
{
	return found->magic == expected->magic &&
	       (!found->has_uuid || !expected->has_uuid ||
		memcmp(found->uuid, expected->uuid, UUID_SIZE) == 0);
}

void signature_explain(const struct signature *found, const struct signature *expected,
		       struct buffer *out)
{
	if (found->magic != expected->magic) {
		buffer_printf(out, "its magic number is 0x%" PRIx64, found->magic);
		if (found->magic == __builtin_bswap32(PACKET_MAGIC))
			buffer_puts(out, ", as if the metadata declared the wrong byte order");
		return;
	}
	char text[UUID_TEXT_SIZE];
	uuid_to_text(found->uuid, text);
	buffer_printf(out, "its UUID, %s, is another trace's", text);
}

uint64_t signature_hash(const struct signature *signature)
{
	return hash_bytes(signature->magic, signature->uuid, signature->has_uuid ? UUID_SIZE : 0);
}

static void read_signature(const struct decoder *decoder, struct head *head)
{
	const struct value *uuid = &decoder->roles[ROLE_METADATA_UUID].value;
	struct signature *signature = &head->signature;
	head->has_signature = true;
	signature->magic = decoder_role(decoder, ROLE_MAGIC, PACKET_MAGIC);
	signature->has_uuid = decoder_saw(decoder, ROLE_METADATA_UUID) && uuid->size == UUID_SIZE;
	if (signature->has_uuid)
		memcpy(signature->uuid, value_bytes(uuid), UUID_SIZE);
}

PRINTF(2, 3) static enum head_status bad(struct buffer *why, const char *format, ...)
{
	if (why) {
		va_list args;
		va_start(args, format);
		AUTO_FREE char *text = xvasprintf(format, args);
		va_end(args);
		buffer_puts(why, text);
	}
	return HEAD_BAD;
}

static enum head_status status_of(const struct decoder *decoder, enum fault fault,
				  struct buffer *why)
{
	if (fault != FAULT_SHORT && why)
		decoder_describe(decoder, fault, why);
	return fault == FAULT_SHORT ? HEAD_SHORT : HEAD_BAD;
}

static enum head_status check_header(const struct decoder *decoder, const struct schema *schema,
				     struct head *head, struct buffer *why)
{
	const struct trace_class *trace = schema->class;
	uint64_t only_id = trace->streams.count == 1 ? trace->streams.items[0]->id : 0;
	uint64_t id = decoder_role(decoder, ROLE_STREAM_CLASS_ID, only_id);
	const struct stream_class *class = trace_class_stream(trace, id);
	if (!class)
		return bad(why, "stream class %" PRIu64 " is not declared", id);
	head->code = trace_code_stream(schema->code, class);
	head->has_stream_id = decoder_saw(decoder, ROLE_STREAM_ID);
	head->stream_id = decoder_role(decoder, ROLE_STREAM_ID, 0);
	return HEAD_GOOD;
}

static enum head_status check_lengths(const struct decoder *decoder, const struct schema *schema,
				      struct head *head, struct buffer *why)
{
	head->has_total = decoder_saw(decoder, ROLE_TOTAL_LENGTH);
	head->has_content = decoder_saw(decoder, ROLE_CONTENT_LENGTH);
	if (!head->has_total && !head->has_content)
		return HEAD_GOOD;
	uint64_t total = decoder_role(decoder, ROLE_TOTAL_LENGTH, 0);
	uint64_t content = decoder_role(decoder, ROLE_CONTENT_LENGTH, total);
	if (MAX(total, content) >> 60)
		return bad(why, "its length, %" PRIu64 ", is absurd", MAX(total, content));
	unsigned int unit = schema->class->lengths_in_bytes ? 8 : 1;
	head->content_bits = content *= unit;
	head->total_bits = total = head->has_total ? total * unit : align_up(content, 8);
	if (total % 8)
		return bad(why, "its size, %" PRIu64 " bits, is not whole bytes", total);
	if (content > total)
		return bad(why, "its content, %" PRIu64 " bits, exceeds its size, %" PRIu64,
			   content, total);
	if (content < head->bits)
		return bad(why, "its content, %" PRIu64 " bits, is shorter than its header",
			   content);
	return HEAD_GOOD;
}

static void read_range(const struct decoder *decoder, struct head *head)
{
	const struct clock_class *clock = head->code->class->clock;
	head->begin = decoder_saw(decoder, ROLE_CLOCK) ? time_of(clock, decoder->clock) : TIME_NONE;
	head->has_wide_begin = decoder_saw(decoder, ROLE_CLOCK) &&
			       stamp_mask(decoder->roles[ROLE_CLOCK].class) == UINT64_MAX;
	head->begin_clock = decoder->clock;
	head->end = TIME_NONE;
	if (decoder_saw(decoder, ROLE_END_CLOCK)) {
		const struct role_field *end = &decoder->roles[ROLE_END_CLOCK];
		uint64_t mask = stamp_mask(end->class);
		head->has_wide_end = mask == UINT64_MAX;
		head->end_clock = clock_advance(decoder->clock, end->value.number, mask);
		head->end = time_of(clock, head->end_clock);
	}
}

void head_replace_begin(struct head *head, struct decoder *decoder, uint64_t clock)
{
	decoder->clock = clock;
	read_range(decoder, head);
}

static struct storage read_storage(const struct decoder *decoder)
{
	struct storage storage = { .compression = decoder_role(decoder, ROLE_COMPRESSION, 0),
				   .encryption = decoder_role(decoder, ROLE_ENCRYPTION, 0),
				   .checksum_scheme =
					   decoder_role(decoder, ROLE_CHECKSUM_SCHEME, 0) };
	if (!decoder_saw(decoder, ROLE_CHECKSUM))
		return storage;
	const struct role_field *field = &decoder->roles[ROLE_CHECKSUM];
	if (field_is_integer(field->class)) {
		storage.checksum = field->value.number;
		storage.checksum_bits = field_is_fixed(field->class) ? field->class->bits : 64;
	} else {
		storage.checksum_bytes = value_bytes(&field->value);
		storage.checksum_bits = (unsigned int)field->value.size * 8;
	}
	return storage;
}

enum head_status head_decode(struct decoder *decoder, const struct schema *schema,
			     const uint8_t *bytes, size_t size, struct head *ret,
			     struct buffer *why)
{
	*ret = (struct head){ 0 };
	decoder->origin = (uintptr_t)bytes;
	decoder->end = size * 8;
	decoder->any_byte_order = false;
	decoder->bit = decoder->weight = decoder->empty_elements = decoder->roles_seen = 0;
	enum fault fault = decoder_skip(decoder, trace_code_packet_header(schema->code));
	if (fault)
		return status_of(decoder, fault, why);
	read_signature(decoder, ret);
	if (check_header(decoder, schema, ret, why) != HEAD_GOOD)
		return HEAD_BAD;

	const struct field_class *context = ret->code->class->packet_context;
	fault = decoder_decode(decoder, &ret->code->packet_context,
			       context ? context->slot_count : 0);
	if (fault)
		return status_of(decoder, fault, why);
	ret->bits = decoder->bit;
	uint64_t least_bits = trace_code_packet_header(schema->code)->least_bits +
			      ret->code->packet_context.least_bits;
	ret->variable_weight = decoder->weight + (ret->bits - MIN(least_bits, ret->bits)) / 8;
	read_range(decoder, ret);
	ret->storage = read_storage(decoder);
	return check_lengths(decoder, schema, ret, why);
}

uint64_t head_weight(const struct head *head)
{
	const struct field_class *context = head->code->class->packet_context;
	uint64_t weight = head->variable_weight;
	for (size_t i = 0; context && i < context->member_count; i++) {
		const struct member *member = &context->members[i];
		if (field_is_shown(member->class))
			weight += member->class->weight + strlen(member->name);
	}
	return weight;
}
