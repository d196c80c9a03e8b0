/* The events of one name as typed values: the columns of events/CLASS.csv after the fixed ones. */
#ifndef CTFFS_ROWS_TABLE_READER_H
#define CTFFS_ROWS_TABLE_READER_H

#include "event/event.h"
#include "rows/rows.h"

/* Immutable, so threads may share one. */
struct table_reader;

/* Needs only metadata. @catalog must outlive it. */
struct table_reader *table_reader_create(struct catalog *catalog, struct table *table);
void table_reader_destroy(struct table_reader *reader);

/* One for each of catalog_columns(), which says where each section starts. */
const struct row_column *table_reader_columns(const struct table_reader *reader);

/*
 * Sets @ret to the values that @event, of any of the table's classes, has in columns @first to
 * before @end. They point into the event or into @scratch, whose contents they replace.
 */
void table_reader_read(const struct table_reader *reader, struct event *event, size_t first,
		       size_t end, struct buffer *scratch, struct datum *ret);

/* The same for all columns, but only those for which row_column_varies() need be set. */
void table_reader_read_varying(const struct table_reader *reader, struct event *event,
			       struct buffer *scratch, struct datum *ret);

/* How the bytes of an event of @class are laid out, where it comes with any. */
const struct field_run *table_reader_plain_run(const struct table_reader *reader, uint32_t class);

/* For payload_put(). */
const struct template *table_reader_payload(const struct table_reader *reader, uint32_t class);

/* Appends the "payload" object of @event's line in jsonl: the bytes of a DATUM_JSON. */
void payload_put(const struct template *payload, const struct event *event, struct buffer *out);

#endif
