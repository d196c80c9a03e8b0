#include "symbols/symbols_scan.h"

#include <errno.h>

#include "base/interrupt.h"
#include "base/limits.h"
#include "symbols/address_cache.h"
#include "symbols/caller.h"
#include "symbols/loader_events.h"

struct note_scan {
	const struct schedule *schedule;
	struct loader_classes classes;
	struct buffer *notes; /* by chapter */
	atomic_size_t size;
};

struct call_scan {
	const struct schedule *schedule;
	const struct mappings *mappings;
	const bool *wanted;
	pthread_mutex_t mutex; /* over the rest */
	struct id_map offsets; /* a set, by binary and offset */
};

static struct error *note_chapter(void *arg, size_t chapter)
{
	struct note_scan *scan = arg;
	TRY(interrupt_check());
	AUTO(thread_cursor) cursor;
	thread_cursor_init(&cursor, scan->schedule, scan->classes.wanted);
	struct thread_cache threads = { 0 };
	for (thread_cursor_start(&cursor, chapter); thread_cursor_next(&cursor);) {
		if (!scan->classes.wanted[cursor.event->class])
			continue;
		int64_t pid = thread_cursor_is_unsure(&cursor)
				      ? event_pid(cursor.event, cursor.meaning, cursor.trace)
				      : process_at_hand(&cursor, &threads);
		loader_note_encode(&scan->classes, cursor.event, cursor.key, pid,
				   &scan->notes[chapter]);
	}
	scan->size += scan->notes[chapter].length;
	if (scan->size > LIMIT_LOADER_BYTES)
		return error_create(EFBIG,
				    "the events that tell what is mapped pass the limit of %u MiB",
				    LIMIT_LOADER_BYTES >> 20);
	return thread_cursor_finish(&cursor);
}

struct error *scan_loader_notes(const struct schedule *schedule, struct buffer *out)
{
	struct note_scan scan = { schedule };
	loader_classes_init(&scan.classes, schedule->meanings,
			    schedule->selection->trace_index->trace_set->catalog);
	size_t count = scan.classes.has_any ? schedule->chapters->list.count : 0;
	scan.notes = xcalloc(count, sizeof(*scan.notes));
	struct error *err = pool_for(schedule_pool(schedule), count, note_chapter, &scan);
	for (size_t i = 0; i < count; i++) {
		buffer_append(out, scan.notes[i].data, err ? 0 : scan.notes[i].length);
		buffer_deinit(&scan.notes[i]);
	}
	free(scan.notes);
	loader_classes_deinit(&scan.classes);
	return err;
}

static struct error *add_offset(struct call_scan *scan, struct id_key offset)
{
	SCOPED_LOCK(&scan->mutex);
	id_map_set(&scan->offsets, id_map_entry(&scan->offsets, offset), 1);
	if (scan->offsets.count <= LIMIT_FUNCTIONS)
		return NULL;
	return error_create(EFBIG, "more than the limit of %u functions are called",
			    LIMIT_FUNCTIONS);
}

static struct error *find_calls_in_chapter(void *arg, size_t chapter)
{
	static const struct symbol added;
	struct call_scan *scan = arg;
	TRY(interrupt_check());
	AUTO(thread_cursor) cursor;
	thread_cursor_init(&cursor, scan->schedule, scan->wanted);
	struct thread_cache threads = { 0 };
	AUTO(address_cache) cache = { 0 };
	for (thread_cursor_start(&cursor, chapter); thread_cursor_next(&cursor);) {
		if (!scan->wanted[cursor.event->class])
			continue;
		const struct code_address at = code_address_at_hand(&cursor, &threads);
		struct cached_address *cached = address_cache_find(&cache, scan->mappings, &at);
		if (likely(cached->symbol || !cached->mapping))
			continue;
		cached->symbol = &added;
		TRY(add_offset(scan, called_offset(cached)));
	}
	return thread_cursor_finish(&cursor);
}

static int compare_offsets(const void *left, const void *right)
{
	const struct id_key *a = left, *b = right;
	return a->scope != b->scope ? COMPARE(a->scope, b->scope) : COMPARE(a->id, b->id);
}

static void encode_offsets(const struct id_map *set, struct buffer *out)
{
	AUTO_VECTOR(struct id_key) all = { 0 };
	for (size_t i = 0; i < set->capacity; i++) {
		if (set->entries[i].value)
			vector_push(&all, set->entries[i].key);
	}
	vector_sort(&all, compare_offsets);
	for (size_t next = 0; next < all.count;) {
		uint64_t binary = all.items[next].scope;
		size_t end = PARTITION_POINT(i, next, all.count, all.items[i].scope == binary);
		varint_put(out, binary);
		varint_put(out, end - next);
		while (next < end)
			varint_put(out, all.items[next++].id);
	}
}

struct error *scan_called_offsets(const struct schedule *schedule, const struct mappings *mappings,
				  struct buffer *out)
{
	const struct meanings *meanings = schedule->meanings;
	AUTO_POINTER(bool) wanted = xcalloc(meanings->class_count, sizeof(*wanted));
	/* An exit without its entry is named too, as unfinished. */
	for (size_t i = 0; i < meanings->class_count; i++) {
		const struct class_meaning *meaning = &meanings->classes[i];
		wanted[i] = (meaning->action == EVENT_CALL_ENTRY ||
			     meaning->action == EVENT_CALL_EXIT) &&
			    meaning->arguments[ARG_NUMBER] != SLOT_NONE;
	}
	struct call_scan scan = { schedule, mappings, wanted, PTHREAD_MUTEX_INITIALIZER };
	struct error *err = pool_for(schedule_pool(schedule),
				     mappings->list.count ? schedule->chapters->list.count : 0,
				     find_calls_in_chapter, &scan);
	if (!err)
		encode_offsets(&scan.offsets, out);
	id_map_deinit(&scan.offsets);
	return err;
}
