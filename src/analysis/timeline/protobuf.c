#include "timeline/protobuf.h"

#include "base/utf8.h"

char *proto_fixed64(char *at, unsigned int field, uint64_t value)
{
	value = htole64(value);
	return mempcpy(proto_tag(at, field, WIRE_FIXED64), &value, sizeof(value));
}

char *proto_double(char *at, unsigned int field, double value)
{
	uint64_t word;
	memcpy(&word, &value, sizeof(word));
	return proto_fixed64(at, field, word);
}

char *proto_repaired_text(char *at, unsigned int field, struct text text)
{
	const uint8_t *bytes = (const uint8_t *)text.bytes;
	char *start = proto_open(at, field);
	size_t done = 0, most = MIN(text.length, PROTO_MOST_TEXT);
	for (at = start; done < most;) {
		if (likely(bytes[done] < 0x80)) {
			*at++ = (char)bytes[done++];
			continue;
		}
		size_t length = utf8_length(bytes + done, text.length - done);
		at = length ? mempcpy(at, bytes + done, length) : stpcpy(at, UTF8_REPLACEMENT);
		done += MAX(length, 1);
	}
	return proto_close(start, done < text.length ? stpcpy(at, "...") : at);
}

char *proto_close_long(char *fields, const char *end)
{
	char prefix[PROTO_NUMBER_ROOM];
	size_t length = (size_t)(end - fields);
	size_t prefix_length = (size_t)(proto_varint(prefix, length) - prefix);
	memmove(fields - 1 + prefix_length, fields, length);
	return (char *)mempcpy(fields - 1, prefix, prefix_length) + length;
}
