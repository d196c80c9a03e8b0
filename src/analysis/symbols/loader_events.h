/* The events that tell what a process has mapped, as notes. Immutable. */
#ifndef CTFFS_SYMBOLS_LOADER_EVENTS_H
#define CTFFS_SYMBOLS_LOADER_EVENTS_H

#include "base/varint.h"
#include "meanings/loader.h"
#include "threads/attribution.h"

/* What one such event says. */
struct loader_note {
	enum loader_action action;
	uint32_t trace; /* in meanings.traces */
	int64_t key;
	int64_t pid; /* as in mappings.h; or ID_NONE */
	uint64_t base;
	uint64_t number; /* a binary's size, a debug file's CRC, or the pid of a parent */
	struct text text; /* a path, a build id in hexadecimal, or a debug file's name */
	enum {
		NOTE_SIZE_IS_OF_FILE = 1,
		NOTE_SIZE_IS_EXACT = 2, /* from the first segment's start to the last one's end */
		NOTE_LACKS_BUILD_ID = 4,
		NOTE_BASE_IS_BIAS = 8, /* rather than the address of the first segment */
	} flags;
};

struct loader_classes {
	const struct meanings *meanings;
	struct loader_class *classes; /* by catalog class */
	bool *wanted; /* likewise: whether its events have notes */
	bool has_any;
};

void loader_classes_init(struct loader_classes *classes, const struct meanings *meanings,
			 const struct catalog *catalog);
void loader_classes_deinit(struct loader_classes *classes);

/* The process in whose address space @event is, as a note has it. */
static inline int64_t loader_process_of(const struct thread_table *threads,
					const struct chapter_event *event)
{
	uint32_t process = event->flags & EVENT_THREAD_IS_UNSURE
				   ? thread_process(threads, event->other, event->key)
				   : event_process(threads, event);
	return process ? process : ID_NONE;
}

/* Appends the note of @event, which is of a wanted class, and whose values are @decoded. */
void loader_note_encode(const struct loader_classes *classes, const struct thread_table *threads,
			const struct chapter_event *event, struct event *decoded,
			struct buffer *out);

void loader_note_put(const struct loader_note *note, struct buffer *out);

/* Its text points into the input. */
struct loader_note loader_note_decode(struct varint_reader *in);

#endif
