#include "rows/table_order.h"

/* Locales sort names a little differently, and a pattern may leave some out. */
#define MOST_STEP 4
#define STEPS_IN_ORDER 2

/* What a saved event takes, roughly. */
#define BYTES_PER_EVENT 12
#define BYTES_PER_COLUMN 6

/* Each needs its reader compiled and a buffer for each chapter. */
#define MOST_BUNDLED_TABLES 256

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(struct table *const *)a)->file_name,
		      (*(struct table *const *)b)->file_name);
}

static bool goes_in_order(struct selection *selection, unsigned int rank)
{
	unsigned int step = rank - atomic_exchange(&selection->last_table_read, rank);
	if (step && step <= MOST_STEP)
		return ++selection->tables_read_in_order >= STEPS_IN_ORDER;
	selection->tables_read_in_order = 0;
	return false;
}

struct table_bundle table_order_note(struct selection *selection, const struct table *table,
				     size_t bytes)
{
	struct catalog *catalog = selection->trace_index->trace_set->catalog;
	AUTO_VECTOR(struct table *) tables = { 0 };
	unsigned int rank = 0;
	vector_for_each(other, &catalog->tables) {
		if (selection->table_counts[(*other)->index]) {
			vector_push(&tables, *other);
			rank += strcmp((*other)->file_name, table->file_name) < 0;
		}
	}
	struct table_bundle bundle = { 0 };
	if (!goes_in_order(selection, rank))
		return bundle;
	vector_sort(&tables, compare_names);
	uint64_t sum = 0;
	for (size_t i = 0, first = 0; i < tables.count; i++) {
		struct table *next = tables.items[i];
		uint64_t own = selection->table_counts[next->index] *
			       (BYTES_PER_EVENT +
				BYTES_PER_COLUMN * catalog_columns(catalog, next)->count);
		/* A bundle's first table is never saved, since it is the one that is walked for. */
		if (!i || (sum += own) > bytes || i - first == MOST_BUNDLED_TABLES) {
			if (i > rank)
				break;
			first = i;
			sum = 0;
			bundle.first = next;
		} else if (i > rank) {
			vector_push(&bundle.later, next);
		}
	}
	return bundle;
}
