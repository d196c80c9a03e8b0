#include "timeline/arrows.h"

#include "engine/stored_rows.h"

/* At the beginning of @row. */
static void put_mark(struct sequence *sequence, struct tracks *tracks, const struct span_row *row,
		     struct track_event mark, unsigned int field, uint64_t flow)
{
	mark.type = SLICE_BEGIN;
	mark.timestamp = numbering_time(tracks->numbering, row->span->begin.key);
	mark.track = tracks_of_span(tracks, row);
	struct packet_frame frame;
	char *at = sequence_open(&frame, sequence, &mark, PROTO_NUMBER_ROOM);
	sequence_close(&frame, sequence, &mark, proto_fixed64(at, field, flow));
	sequence_put(sequence, &(struct track_event){ SLICE_END, mark.timestamp, mark.track });
}

void arrow_put(struct sequence *sequence, struct tracks *tracks, const struct span_row *row,
	       struct track_event mark)
{
	struct span tail = { row->span->begin, .thread = row->span->waker, row->span->cpu };
	struct span head = { span_row_end(row), .thread = row->span->thread, CPU_NONE };
	/* An event ends at most one row. */
	const uint64_t place[] = { row->table, head.begin.stream, head.begin.packet,
				   head.begin.bit };
	uint64_t flow = hash_bytes(0, place, sizeof(place));
	/* On the track of the callbacks, so that each mark lies under its own. */
	bool has_slices = row->table &&
			  tracks->plan->tables[row->table - 1]->tracker->shown == SHOWN_ON_THREADS;
	put_mark(sequence, tracks, &(struct span_row){ &tail, row->table - has_slices }, mark,
		 TRACK_EVENT_FLOW_ID, flow);
	put_mark(sequence, tracks, &(struct span_row){ &head, row->table - has_slices }, mark,
		 TRACK_EVENT_TERMINATING_FLOW_ID, flow);
}
