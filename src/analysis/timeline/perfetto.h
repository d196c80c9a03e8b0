/* The numbers of the fields that we write, by message, from Perfetto's protos/perfetto/trace/. */
#ifndef CTFFS_TIMELINE_PERFETTO_H
#define CTFFS_TIMELINE_PERFETTO_H

#include "timeline/protobuf.h"

enum { TRACE_PACKET = 1 };

enum {
	PACKET_FTRACE_EVENTS = 1,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_SYSTEM_INFO = 45,
	PACKET_TRACK_DESCRIPTOR = 60,
	PACKET_SERVICE_EVENT = 69,
};

/* A value of PACKET_SEQUENCE_FLAGS. */
#define INCREMENTAL_STATE_CLEARED 1

enum { SYSTEM_INFO_UTSNAME = 1 };
enum { UTSNAME_SYSNAME = 1, UTSNAME_RELEASE = 3 };
enum { SERVICE_TRACING_STARTED = 2, SERVICE_TRACING_DISABLED = 5 };

enum {
	TRACK_UUID = 1,
	TRACK_NAME,
	TRACK_PROCESS,
	TRACK_THREAD,
	TRACK_PARENT_UUID,
	TRACK_COUNTER = 8
};
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum { THREAD_PID = 1, THREAD_TID, THREAD_NAME = 5 };

enum {
	TRACK_EVENT_CATEGORY_IID = 3,
	TRACK_EVENT_ANNOTATION = 4,
	TRACK_EVENT_TYPE = 9,
	TRACK_EVENT_NAME_IID = 10,
	TRACK_EVENT_TRACK_UUID = 11,
	TRACK_EVENT_DOUBLE_COUNTER_VALUE = 44,
	TRACK_EVENT_FLOW_ID = 47,
	TRACK_EVENT_TERMINATING_FLOW_ID = 48,
};

enum track_event_type { SLICE_BEGIN = 1, SLICE_END, INSTANT, COUNTER };

enum {
	ANNOTATION_NAME_IID = 1,
	ANNOTATION_BOOL,
	ANNOTATION_UINT,
	ANNOTATION_INT,
	ANNOTATION_DOUBLE,
	ANNOTATION_STRING,
	ANNOTATION_POINTER,
};

/* InternedData, and each of its entries. */
enum interned_field { INTERNED_CATEGORY = 1, INTERNED_EVENT_NAME, INTERNED_ANNOTATION_NAME };
enum { INTERNED_IID = 1, INTERNED_TEXT };

enum { BUNDLE_CPU = 1, BUNDLE_EVENT, BUNDLE_COMPACT_SCHED = 4 };

/* The names are strings, and each of the rest is a packed list with a number for each wake. */
enum {
	COMPACT_NAMES = 5,
	COMPACT_WAKING_TIMESTAMP = 7, /* from the one before */
	COMPACT_WAKING_PID,
	COMPACT_WAKING_TARGET_CPU,
	COMPACT_WAKING_PRIO,
	COMPACT_WAKING_NAME_INDEX,
	COMPACT_WAKING_COMMON_FLAGS,
};

enum {
	FTRACE_TIMESTAMP = 1,
	FTRACE_PID = 2,
	FTRACE_SCHED_SWITCH = 4,
	FTRACE_SCHED_WAKING = 20,
	FTRACE_TASK_NEWTASK = 235,
};

enum {
	SWITCH_PREV_COMM = 1,
	SWITCH_PREV_PID,
	SWITCH_PREV_STATE = 4,
	SWITCH_NEXT_COMM,
	SWITCH_NEXT_PID,
	SWITCH_NEXT_PRIO,
};

enum { WAKING_COMM = 1, WAKING_PID };
enum { NEWTASK_PID = 1, NEWTASK_COMM, NEWTASK_CLONE_FLAGS };

/* A packet that is being written, around the one message that it has. */
struct packet_frame {
	char *packet, *message;
};

/* Room for the frame, and for a dozen numbers in the message. */
#define PACKET_ROOM (16 * PROTO_NUMBER_ROOM)

/* Returns where the fields of the message in @field go, with @room more for them. */
static ALWAYS_INLINE char *packet_open(struct packet_frame *frame, struct buffer *out,
				       uint64_t timestamp, unsigned int field, size_t room)
{
	frame->packet = proto_open(buffer_reserve(out, PACKET_ROOM + room), TRACE_PACKET);
	char *at = proto_number(frame->packet, PACKET_TIMESTAMP, timestamp);
	/* Track events without a sequence are dropped silently. */
	if (field == PACKET_TRACK_EVENT || field == PACKET_INTERNED_DATA)
		at = proto_number(at, PACKET_SEQUENCE_ID, 1);
	return frame->message = proto_open(at, field);
}

static ALWAYS_INLINE void packet_close(const struct packet_frame *frame, struct buffer *out,
				       char *end)
{
	buffer_end_at(out, proto_close(frame->packet, proto_close(frame->message, end)));
}

/* Of a track, with room for its name. */
static inline char *descriptor_open(struct packet_frame *frame, struct buffer *out,
				    uint64_t timestamp, uint64_t uuid)
{
	char *at = packet_open(frame, out, timestamp, PACKET_TRACK_DESCRIPTOR, PROTO_TEXT_ROOM);
	return proto_number(at, TRACK_UUID, uuid);
}

#endif
