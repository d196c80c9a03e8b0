/* Shared by table_rows.c, which describes a table's rows, and table_walk.c, which makes them. */
#ifndef CTFFS_ROWS_TABLE_ROWS_PRIVATE_H
#define CTFFS_ROWS_TABLE_ROWS_PRIVATE_H

#include "rows/table_reader.h"
#include "rows/table_rows.h"

struct table_rows {
	struct row_source source;
	struct selection *selection;
	const struct chapters *chapters;
	struct table *table;
	struct table_reader *reader;
	size_t packet_columns; /* the first of the reader's */
	struct arena arena;

	/* Set when its rows are first read, as opposed to measured. */
	pthread_mutex_t mutex;
	bool is_read;
	const struct table *bundle;
	VECTOR(struct row_source *) next_tables;
	VECTOR(struct shared_part *) shared_parts; /* those in use; under @mutex too */
};

static inline struct table_rows *table_rows_of(const struct row_source *source)
{
	return CONTAINER_OF(source, struct table_rows, source);
}

struct row_source *table_rows_of_chapters(struct selection *selection,
					  const struct chapters *chapters, struct table *table);

struct error *table_rows_produce(const struct row_source *source, size_t part,
				 struct row_sink *sink);

#endif
