/*
 * Reads a view at any offset. Thread-safe.
 *
 * It keeps a few cursors. A read that no cursor is near starts one with a seek, which renders only
 * the lines asked for. A cursor that is read on from renders ever larger segments, and then
 * several ahead, on all workers. Reading backwards renders a good way back with each seek. All of
 * that shrinks with the cursor's share of the cache.
 */
#ifndef CTFFS_VIEW_READER_H
#define CTFFS_VIEW_READER_H

#include "view/read_cache.h"
#include "view/view.h"

/* Takes over @view. */
struct reader *reader_create(struct view *view, struct read_cache *cache);
void reader_destroy(struct reader *reader);

/* All @size bytes, which lie within the view, or an error. */
struct error *reader_read(struct reader *reader, uint64_t offset, size_t size, char *out);

#endif
