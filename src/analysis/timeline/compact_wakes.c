#include "timeline/compact_wakes.h"

#include "base/varint.h"

/* Linux's TRACE_FLAG_HARDIRQ. Perfetto treats a soft interrupt's flag alike. */
#define FLAG_OF_INTERRUPT 0x08

void compact_wakes_deinit(struct compact_wakes *wakes)
{
	buffer_deinit(&wakes->names);
	for (size_t i = 0; i < COMPACT_COLUMN_COUNT; i++)
		buffer_deinit(&wakes->columns[i]);
}

void compact_wakes_add(struct compact_wakes *wakes, uint64_t timestamp, uint32_t tid,
		       struct text name, bool is_in_handler)
{
	/* The target CPU and the priority are 0, as in an ordinary wake that leaves them out. */
	const uint64_t values[COMPACT_COLUMN_COUNT] = {
		timestamp - wakes->last_timestamp,    tid, 0, 0, wakes->count++,
		is_in_handler ? FLAG_OF_INTERRUPT : 0
	};
	for (size_t i = 0; i < COMPACT_COLUMN_COUNT; i++)
		varint_put(&wakes->columns[i], values[i]);
	wakes->last_timestamp = timestamp;
	buffer_end_at(&wakes->names, proto_text(buffer_reserve(&wakes->names, PROTO_TEXT_ROOM),
						COMPACT_NAMES, name));
}

size_t compact_wakes_room(const struct compact_wakes *wakes)
{
	size_t room = PROTO_NUMBER_ROOM + wakes->names.length;
	for (size_t i = 0; i < COMPACT_COLUMN_COUNT; i++)
		room += PROTO_NUMBER_ROOM + wakes->columns[i].length;
	return room;
}

static char *take_bytes(struct buffer *bytes, char *at)
{
	at = mempcpy(at, bytes->data, bytes->length);
	bytes->length = 0;
	return at;
}

char *compact_wakes_take(struct compact_wakes *wakes, char *at)
{
	if (!wakes->count)
		return at;
	char *fields = proto_open(at, BUNDLE_COMPACT_SCHED);
	at = take_bytes(&wakes->names, fields);
	for (unsigned int i = 0; i < COMPACT_COLUMN_COUNT; i++) {
		at = proto_tag(at, COMPACT_WAKING_TIMESTAMP + i, WIRE_BYTES);
		at = take_bytes(&wakes->columns[i], proto_varint(at, wakes->columns[i].length));
	}
	wakes->count = wakes->last_timestamp = 0;
	return proto_close(fields, at);
}
