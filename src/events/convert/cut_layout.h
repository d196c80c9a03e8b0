/*
 * What the packets of a stream class allow a cut to say.
 *
 * A packet can start at any event only if its context has a whole timestamp, and end at any event
 * only if it has a content length. ctf/ has to make do with the trace's own context. The metadata
 * of ctf2/ is ours, so there a context that falls short gets those fields, with 64 bits each.
 */
#ifndef CTFFS_CONVERT_CUT_LAYOUT_H
#define CTFFS_CONVERT_CUT_LAYOUT_H

#include "model/model.h"

enum packet_form {
	PACKETS_AS_STORED, /* for the trace's own metadata */
	PACKETS_FOR_CTF2, /* rewritten where CTF 2 cannot describe them */
	PACKETS_FOR_DAMAGED_CTF2, /* likewise, in a cut whose contexts must tell of gaps */
};

struct cut_layout {
	const struct stream_class *class;
	const struct field_class *context; /* in the cut; may be NULL */
	unsigned int roles; /* of the fields in it that a cut can set */
	uint64_t begin_mask; /* of its beginning timestamp; 0 if that cannot be set */
	uint64_t length_mask; /* of the narrower of its lengths */
	unsigned int length_unit; /* in bits */
	bool carries_clock; /* a packet's clock goes on from the packet before */
	bool keeps_head_size;
	bool has_wide_end; /* a whole end timestamp */
	bool has_fixed_length; /* some field depends on a length, which therefore cannot change */
	struct arena arena;
};

void cut_layout_init(struct cut_layout *layout, const struct trace_class *trace,
		     const struct stream_class *class, enum packet_form form);
void cut_layout_deinit(struct cut_layout *layout);

static inline bool cut_layout_sets(const struct cut_layout *layout, enum role role)
{
	return layout->roles & ROLE_BIT(role);
}

/* Without a length, a file has one packet. */
static inline bool cut_layout_has_length(const struct cut_layout *layout)
{
	return cut_layout_sets(layout, ROLE_TOTAL_LENGTH) ||
	       cut_layout_sets(layout, ROLE_CONTENT_LENGTH);
}

/* Whether empty packets can bring a reader's clock to any later time. */
static inline bool cut_layout_can_wind(const struct cut_layout *layout)
{
	return layout->begin_mask && layout->carries_clock && cut_layout_has_length(layout);
}

static inline bool cut_layout_starts_anywhere(const struct cut_layout *layout)
{
	return layout->begin_mask == UINT64_MAX || cut_layout_can_wind(layout);
}

static inline bool cut_layout_ends_anywhere(const struct cut_layout *layout)
{
	return cut_layout_sets(layout, ROLE_CONTENT_LENGTH) && layout->length_unit == 1;
}

/* Whether packets can end and begin at the edges of a gap, and have a counter to tell of it. */
bool cut_layout_tells_gaps(const struct cut_layout *layout);

/* Whether a whole byte of padding can lie inside or between the events of @class. */
bool stream_class_pads_events(const struct stream_class *class);

/* @trace with the packet contexts of a cut in ctf2/, for ctf2_write(). It lives in @arena. */
const struct trace_class *cut_layout_trace_class(const struct trace_class *trace,
						 enum packet_form form, struct arena *arena);

#endif
