/*
 * What a metadata stream says, in CTF 2's terms, whichever dialect it was written in.
 *
 * A parser fills a trace class and calls trace_class_finish(); from then on it is immutable and
 * threads share it freely. Everything it points to lives in its arena, unless it is shared
 * (share.h). Strings are NULL when the metadata does not give them.
 *
 * A new member of a trace class, and a new pointer in any class, must be copied in share.c.
 */
#ifndef CTFFS_MODEL_MODEL_H
#define CTFFS_MODEL_MODEL_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"
#include "model/correction.h"
#include "model/field.h"

#define PACKET_MAGIC UINT32_C(0xc1fc1fc1)
#define UUID_SIZE 16
#define UUID_TEXT_SIZE 37

enum dialect { DIALECT_CTF_1_6, DIALECT_CTF_1_8, DIALECT_CTF_2_PROPOSAL, DIALECT_CTF_2 };

struct identity {
	const char *namespace, *name, *uid;
};

enum clock_origin { CLOCK_ORIGIN_UNKNOWN, CLOCK_ORIGIN_UNIX_EPOCH, CLOCK_ORIGIN_NAMED };

struct clock_class {
	const char *id;
	struct identity identity;
	const char *description;
	uint64_t frequency; /* not 0 */
	int64_t offset_seconds;
	uint64_t offset_cycles; /* below the frequency */
	bool has_precision, has_accuracy;
	uint64_t precision, accuracy;
	enum clock_origin origin;
	struct identity named_origin;
	const char *attributes;

	/* Set by trace_class_finish(). An offset beyond 64-bit nanoseconds counts as 0. */
	bool offset_overflows;
	/* What the user does to every time; see trace_class_correct(). */
	struct correction correction;
};

/* Where a class is declared. The line is 0 if it is not known. */
struct place {
	size_t offset, line;
};

/* A declaration that cannot be read, and what was left out for it. See loss.h. */
struct lost_declaration {
	size_t offset;
	const char *cause, *cost;
};

struct event_class {
	uint64_t id;
	struct identity identity;
	struct field_class *specific_context, *payload; /* structures, or NULL */
	const char *attributes;
	/* TSDL has these two apart. CTF 2 has them among its attributes, where they also stay. */
	bool has_log_level, log_level_in_attributes;
	int64_t log_level;
	const char *emf_uri;
	struct place place;
	bool unreadable; /* never in a finished trace class */

	struct stream_class *stream;
	uint32_t index; /* in trace_class.events */
	uint32_t slot_count; /* set by trace_class_finish() */
};

struct stream_class {
	uint64_t id;
	struct identity identity;
	const struct clock_class *clock; /* NULL if its events have no time */
	struct field_class *packet_context, *event_header, *common_context; /* or NULL */
	const char *attributes;
	struct place place;
	bool unreadable; /* never in a finished trace class */
	bool lost_event; /* one of its event classes cannot be read */

	/* Set by trace_class_finish(). */
	const struct trace_class *trace;
	uint32_t index; /* in trace_class.streams */
	struct event_class **events; /* by id */
	size_t event_count;
};

struct environment_entry {
	const char *name;
	const char *text; /* NULL for an integer */
	wide_int integer;
};

struct text_piece {
	const char *text;
	size_t length;
};

struct trace_class {
	struct arena arena;
	enum dialect dialect;
	/* Directories whose traces have a uid and the same identity are chunks of one trace. */
	struct identity identity;
	bool has_uuid;
	uint8_t uuid[UUID_SIZE];
	/* Packet lengths count bytes, not bits. */
	bool lengths_in_bytes;
	struct field_class *packet_header; /* or NULL */
	const char *attributes, *preamble_attributes;

	VECTOR(struct environment_entry) environment;
	VECTOR(struct clock_class *) clocks;
	VECTOR(struct stream_class *) streams; /* by id once finished */
	/* In declaration order, so that metadata that grows keeps its indexes. */
	VECTOR(struct event_class *) events;

	/* The metadata as plain text, for people. A shared class has it in pieces instead. */
	const char *text;
	size_t text_length;
	VECTOR(struct text_piece) text_pieces;

	VECTOR(struct lost_declaration) losses;
	/* A class was lost, and it is not known which; for an event class, not even its stream. */
	bool lost_unknown_stream, lost_unknown_event;

	size_t fault_count; /* for LIMIT_METADATA_FAULTS */
	size_t field_class_count; /* for LIMIT_FIELD_CLASSES */
	uint64_t name_steps; /* for LIMIT_NAME_STEPS */
	uint32_t register_count; /* set by trace_class_finish() */
};

struct trace_class *trace_class_create(enum dialect dialect);
void trace_class_destroy(struct trace_class *trace);

void trace_class_put_text(const struct trace_class *trace, struct buffer *out);

/* Each adds a zeroed class. */
struct clock_class *trace_class_add_clock(struct trace_class *trace);
struct stream_class *trace_class_add_stream(struct trace_class *trace, uint64_t id);
struct event_class *trace_class_add_event(struct trace_class *trace, struct stream_class *stream,
					  uint64_t id);

/* A class of @type with base 10 and UTF-8, otherwise zeroed. Fails past LIMIT_FIELD_CLASSES. */
struct error *field_class_create(struct trace_class *trace, enum field_type type,
				 struct field_class **ret);

/* Counts work towards LIMIT_NAME_STEPS, and returns whether the total is within it. */
bool trace_class_count_steps(struct trace_class *trace, size_t options, size_t name_bytes);

/* Fails if that total is past the limit. */
struct error *trace_class_check_steps(const struct trace_class *trace);

/* The error for types that go past LIMIT_NESTING. */
struct error *field_class_too_deep(void) __attribute__((returns_nonnull));
#ifdef __clang_analyzer__
#define field_class_too_deep() ALWAYS_FAILS(field_class_too_deep())
#endif

/* A deep copy, for another use of an alias. Fails past LIMIT_FIELD_CLASSES or LIMIT_NESTING. */
struct error *field_class_copy(struct trace_class *trace, const struct field_class *class,
			       struct field_class **ret);

/*
 * Settles alignments, slots and weights, and resolves locations. A class is lost (see loss.h) for
 * a repeated id, or a location that does not lead to an earlier field of the right type. Fails past
 * the limits, and if no event class is left after a loss.
 */
struct error *trace_class_finish(struct trace_class *trace);

/* Moves the times of a finished, unshared @trace. Fails if a clock's zero overflows. */
struct error *trace_class_correct(struct trace_class *trace, const struct correction *correction);

/* These return NULL if there is no such thing. */
const struct stream_class *trace_class_stream(const struct trace_class *trace, uint64_t id);
const struct event_class *stream_class_event(const struct stream_class *stream, uint64_t id);
const struct environment_entry *trace_class_environment(const struct trace_class *trace,
							const char *name);
const char *trace_class_environment_text(const struct trace_class *trace, const char *name);
bool trace_class_is_from_lttng(const struct trace_class *trace);
bool trace_class_is_from_perf(const struct trace_class *trace);

/* Before CTF 2, a packet's clock goes on from the packet before it instead of from 0. */
static inline bool trace_class_carries_clock(const struct trace_class *trace)
{
	return trace->dialect != DIALECT_CTF_2;
}

/* Whether it does so in @stream, since no whole timestamp begins a packet there. */
bool stream_class_carries_clock(const struct trace_class *trace, const struct stream_class *stream);

/* The structure of each scope, or NULL, in decoding order. */
struct scopes {
	const struct field_class *of[SCOPE_COUNT];
};

/* @stream and @event may be NULL, and then so are their scopes. */
struct scopes trace_class_scopes(const struct trace_class *trace, const struct stream_class *stream,
				 const struct event_class *event);

/* These need a finished trace class. */
struct scopes event_class_scopes(const struct event_class *event);
const struct field_class *event_class_scope(const struct event_class *event, enum scope scope);

/* What LTTng and Babeltrace call a level, from 0 for "emergency" on; NULL past their range. */
const char *log_level_name(int64_t level);

/* The name that users see. */
static inline const char *event_class_name(const struct event_class *event)
{
	return event->identity.name ? event->identity.name : "<unknown>";
}

/*
 * Moves whole seconds out of @cycles, which may be negative. The frequency must be set. Returns
 * true if the offset fits 64-bit nanoseconds only as a negative number that was printed as
 * unsigned, and has been read so.
 */
bool clock_class_set_offset(struct clock_class *clock, wide_int seconds, wide_int cycles);

/* Nanoseconds from the clock's origin, rounded down; may lie outside 64 bits. */
wide_int clock_class_ns(const struct clock_class *clock, uint64_t cycles);

/* The fewest cycles that make at least @ns, which is not before the clock's offset. */
wide_int clock_class_cycles(const struct clock_class *clock, int64_t ns);

/*
 * Makes the correction part of the offset, to the nearest cycle, and a drift part of the frequency,
 * to the nearest Hz. Returns whether all times stay exactly as they were.
 */
bool clock_class_fold_correction(struct clock_class *clock);

void uuid_to_text(const uint8_t uuid[UUID_SIZE], char text[UUID_TEXT_SIZE]);
const char *uuid_to_arena(const uint8_t uuid[UUID_SIZE], struct arena *arena);
bool uuid_from_text(const char *text, uint8_t uuid[UUID_SIZE]);

#endif
