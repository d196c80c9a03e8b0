/*
 * The events of one chapter, decoded and held in memory, so that any number of passes can step
 * through them cheaply. Streams are decoded one after another, and then merged. Not thread-safe.
 */
#ifndef CTFFS_THREADS_CHAPTER_EVENTS_H
#define CTFFS_THREADS_CHAPTER_EVENTS_H

#include "meanings/meanings.h"
#include "select/chapters.h"

#define CPU_NONE UINT32_MAX

/* What neighbouring events of a stream have in common. */
struct event_packet {
	uint32_t stream; /* its rank */
	uint32_t number;
	uint64_t first_bit;
	bool is_trusted; /* as a resume point's */
	const struct value *slots;
};

/* How to read a plain body. */
struct plain_layout {
	const struct field_run *run;
	size_t slot_count;
	const struct load *by_slot[];
};

struct event_body {
	const struct plain_layout *layout; /* if it is NULL, the bytes are slots */
	uint8_t bytes[];
};

enum {
	/* It changes nothing: another channel has it too, or it tells of a switch that was none. */
	EVENT_IS_VOID = 1,
	EVENT_THREAD_IS_INFERRED = 2, /* from its CPU */
	EVENT_THREAD_IS_UNSURE = 4,
	/* No event, and without a body: its thread has just died, and perhaps its process. */
	EVENT_IS_DEATH = 8,
	EVENT_ENDS_PROCESS = 16,
	EVENT_THREAD_IS_REAL = 32, /* see thread_is_real() */
	EVENT_THREAD_IS_RUNNING = 64, /* by the switches of its CPU */
	EVENT_ENDS_THREAD = 128, /* a switch that its death follows */
	/* On most entries that follow their thread's exit, and most exits after their entry. */
	EVENT_IS_IN_TURN = 256,
};

/* One cache line. */
struct chapter_event {
	int64_t key, time;
	const struct event_body *body;
	const struct event_packet *packet;
	uint64_t clock; /* as a resume point's */
	uint32_t bit; /* from packet->first_bit */
	uint32_t class; /* in the catalog */
	uint32_t cpu; /* its number, or CPU_NONE */
	uint16_t action; /* in the tracers' vocabulary */

	/* See attribution.h. */
	uint16_t flags;
	uint32_t thread;
	/*
	 * The thread that a switch brings in, or that is woken, forked or described. For other
	 * events, the one that their own vtid or vpid stands for.
	 */
	uint32_t other;
};

struct chapter_events {
	VECTOR(struct chapter_event) list; /* by stream */
	VECTOR(uint32_t) order; /* indexes, in merged order */

	const struct meanings *meanings;
	struct index_context *context;
	struct buffer memory; /* of @list */
	struct plain_layout **layouts; /* by catalog class */
	VECTOR(struct buffer) blocks; /* of bodies and packets */
	char *room, *room_end;
	struct sort_item *keys; /* like @list, and then as many to merge them in */
	VECTOR(uint32_t) stream_ends; /* in @list */
};

void chapter_events_init(struct chapter_events *events, const struct meanings *meanings,
			 struct index_context *context);
void chapter_events_deinit(struct chapter_events *events);

/* Empties it, and leaves most of its memory to other passes. */
void chapter_events_clear(struct chapter_events *events);

/* Replaces them with those of chapter @index up to key @until that are @wanted, by class. */
struct error *chapter_events_load(struct chapter_events *events, const struct chapters *chapters,
				  size_t index, int64_t until, const bool *wanted);

/* Makes room in events->list for @more. */
void chapter_events_reserve(struct chapter_events *events, size_t more);

/* How many events ahead of a pass their bodies are fetched; and the events, twice as many. */
#define PREFETCH_DISTANCE 12

/*
 * A chapter is far larger than the CPU's cache, and its streams lie apart. A pass over @count
 * @indexes of the list, which are @stride apart, calls this as it comes to the one @at.
 */
static ALWAYS_INLINE void chapter_events_prefetch(const struct chapter_events *events,
						  const uint32_t *indexes, size_t stride, size_t at,
						  size_t count)
{
	if (unlikely(at + 2 * PREFETCH_DISTANCE >= count))
		return;
	const struct chapter_event *list = events->list.items;
	__builtin_prefetch(&list[indexes[(at + 2 * PREFETCH_DISTANCE) * stride]]);
	const char *body = (const char *)list[indexes[(at + PREFETCH_DISTANCE) * stride]].body;
	__builtin_prefetch(body);
	__builtin_prefetch((const void *)((uintptr_t)body + BUFFER_SLACK - 1));
}

static inline int64_t cpu_number(uint32_t cpu)
{
	return cpu == CPU_NONE ? ID_NONE : (int64_t)cpu;
}

static inline int64_t event_cpu(const struct chapter_event *event)
{
	return cpu_number(event->cpu);
}

static inline struct resume_point event_resume_point(const struct chapter_event *event)
{
	const struct event_packet *packet = event->packet;
	return (struct resume_point){ .at = { packet->number, packet->first_bit + event->bit },
				      .clock = event->clock,
				      .key = event->key,
				      .trusted = packet->is_trusted };
}

static inline const struct value *body_slots(const struct event_body *body)
{
	return (const struct value *)(const void *)body->bytes;
}

/* These three take a field of the event's contexts or payload, or NULL. */

/* ID_NONE without a field. */
static ALWAYS_INLINE int64_t field_integer(const struct chapter_event *event,
					   const struct field_class *field)
{
	if (!field)
		return ID_NONE;
	const struct event_body *body = event->body;
	return (int64_t)(body->layout ? load_number(body->layout->by_slot[field->slot], body->bytes)
				      : body_slots(body)[field->slot].number);
}

/* Of a string, or the label of an enumeration. */
static ALWAYS_INLINE struct text field_text(const struct chapter_event *event,
					    const struct field_class *field)
{
	if (!field)
		return (struct text){ 0 };
	if (unlikely(field->type != FIELD_STRING))
		return first_label(field, (uint64_t)field_integer(event, field));
	const struct event_body *body = event->body;
	struct value value = body->layout
				     ? load_slice(body->layout->by_slot[field->slot], body->bytes)
				     : body_slots(body)[field->slot];
	const char *bytes = (const char *)value_bytes(&value);
	return (struct text){ bytes, strnlen(bytes, value.size) };
}

/* Of an array of integers; a negative @index counts from its end. ID_NONE if there is none. */
int64_t field_element(const struct chapter_event *event, const struct field_class *field,
		      int64_t index);

/*
 * For the readers of tables. @slots must have room for those of its class. Here and in other hot
 * places members are set one by one: GCC copies a whole struct by the stack, which stalls.
 */
static ALWAYS_INLINE void event_set_decoded(struct event *ret, const struct chapter_event *event,
					    struct value *slots)
{
	const struct event_body *body = event->body;
	ret->class = event->class;
	ret->time = event->time;
	ret->bytes = body->layout ? body->bytes : NULL;
	ret->unloaded = body->layout ? body->layout->run : NULL;
	ret->slots = body->layout ? slots : (struct value *)body_slots(body);
	ret->packet_slots = event->packet->slots;
}

#endif
