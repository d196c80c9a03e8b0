#include "model/loss.h"

#include <errno.h>

#include "base/limits.h"

struct error *trace_class_count_fault(struct trace_class *trace)
{
	if (++trace->fault_count <= LIMIT_METADATA_FAULTS)
		return NULL;
	return error_create(EFBIG, "the metadata has more than the limit of %u faults",
			    LIMIT_METADATA_FAULTS);
}

struct error *trace_class_lose(struct trace_class *trace, size_t offset, const char *cost,
			       struct error *cause)
{
	if (!cause || cause->code == EFBIG || trace->name_steps > LIMIT_NAME_STEPS)
		return cause;
	/* A cause may quote a long name, which many classes can share. */
	vector_push(&trace->losses,
		    (struct lost_declaration){
			    offset, arena_printf(&trace->arena, "%.1000s", cause->message), cost });
	error_destroy(cause);
	return trace_class_count_fault(trace);
}

struct error *trace_class_blame(const struct trace_class *trace, struct error *err)
{
	if (!err || !trace->losses.count || strstr(err->message, trace->losses.items[0].cause))
		return err;
	return error_prefix(err, "%s; after that", trace->losses.items[0].cause);
}

/* Where no id tells classes apart, those that are left would be given the data of the others. */
static void spread_losses(struct trace_class *trace)
{
	bool has_stream_id = field_find_role(trace->packet_header, ROLE_STREAM_CLASS_ID);
	bool lost_stream = trace->lost_unknown_stream;
	vector_for_each(stream, &trace->streams)
		lost_stream |= (*stream)->unreadable;
	vector_for_each(event, &trace->events)
		(*event)->stream->lost_event |= (*event)->unreadable;
	vector_for_each(each, &trace->streams) {
		struct stream_class *stream = *each;
		if (stream->unreadable)
			continue;
		stream->unreadable = lost_stream && !has_stream_id;
		if ((stream->lost_event || trace->lost_unknown_event) && stream->event_count &&
		    !field_find_role(stream->event_header, ROLE_EVENT_CLASS_ID)) {
			stream->unreadable = true;
			vector_push(&trace->losses,
				    (struct lost_declaration){
					    stream->place.offset,
					    "an event class may be lost from a stream class "
					    "whose events have no id",
					    COST_STREAM });
		}
	}
}

static void drop_events(struct trace_class *trace)
{
	uint32_t kept = 0;
	vector_for_each(each, &trace->events) {
		struct event_class *event = *each;
		if (!event->unreadable && !event->stream->unreadable)
			trace->events.items[event->index = kept++] = event;
	}
	trace->events.count = kept;
}

static void drop_streams(struct trace_class *trace)
{
	uint32_t kept = 0;
	vector_for_each(each, &trace->streams) {
		struct stream_class *stream = *each;
		size_t count = stream->event_count;
		stream->event_count = 0;
		for (size_t i = 0; i < count; i++) {
			if (!stream->events[i]->unreadable)
				stream->events[stream->event_count++] = stream->events[i];
		}
		if (!stream->unreadable)
			trace->streams.items[stream->index = kept++] = stream;
	}
	trace->streams.count = kept;
}

struct error *trace_class_drop_unreadable(struct trace_class *trace)
{
	if (!trace->losses.count)
		return NULL;
	spread_losses(trace);
	drop_events(trace);
	drop_streams(trace);
	if (trace->events.count)
		return NULL;
	return error_create(EINVAL, "%s", trace->losses.items[0].cause);
}
