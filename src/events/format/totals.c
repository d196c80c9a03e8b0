#include "format/totals.h"

void totals_by_class_init(struct totals_by_class *totals, size_t class_count)
{
	*totals = (struct totals_by_class){ .index_of = xcalloc(class_count,
								sizeof(*totals->index_of)) };
}

void totals_by_class_deinit(struct totals_by_class *totals)
{
	free(totals->classes.list.items);
	free(totals->index_of);
}

void totals_by_class_add(struct totals_by_class *totals, const struct class_totals *class_totals)
{
	uint32_t *index = &totals->index_of[class_totals->class];
	if (!*index) {
		vector_push(&totals->classes.list, *class_totals);
		*index = (uint32_t)totals->classes.list.count;
		return;
	}
	struct class_totals *sum = &totals->classes.list.items[*index - 1];
	sum->count += class_totals->count;
	for (int layout = 0; layout < LAYOUT_COUNT; layout++)
		sum->bytes[layout] += class_totals->bytes[layout];
}

void totals_by_class_clear(struct totals_by_class *totals)
{
	vector_for_each(class_totals, &totals->classes.list)
		totals->index_of[class_totals->class] = 0;
	totals->classes.list.count = 0;
}
