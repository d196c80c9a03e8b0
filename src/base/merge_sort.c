#include "base/merge_sort.h"

/* From both ends at once, since each step must wait for the one before at its own end. */
static void merge_two(const struct sort_item *a, const struct sort_item *b,
		      const struct sort_item *b_end, struct sort_item *out)
{
	const struct sort_item *a_end = b;
	struct sort_item *out_end = out + (b_end - a);
	/* Neither run can give out within as many steps as the shorter has items. */
	for (ptrdiff_t steps; (steps = MIN(a_end - a, b_end - b)) > 0;) {
		while (steps--) {
			bool b_is_first = b->key < a->key;
			*out++ = a[(b - a) & -(ptrdiff_t)b_is_first];
			a += !b_is_first;
			b += b_is_first;

			bool a_is_last = b_end[-1].key < a_end[-1].key;
			*--out_end = b_end[((a_end - b_end) & -(ptrdiff_t)a_is_last) - 1];
			a_end -= a_is_last;
			b_end -= !a_is_last;
		}
	}
	memcpy(out, a < a_end ? a : b, (size_t)(out_end - out) * sizeof(*out));
}

struct sort_item *merge_runs(struct sort_item *items, struct sort_item *spare, uint32_t *ends,
			     size_t run_count)
{
	for (; run_count > 1; run_count = (run_count + 1) / 2) {
		uint32_t first = 0;
		for (size_t run = 0; run < run_count; run += 2) {
			uint32_t end = ends[MIN(run + 1, run_count - 1)];
			merge_two(items + first, items + ends[run], items + end, spare + first);
			first = ends[run / 2] = end;
		}
		struct sort_item *merged = spare;
		spare = items;
		items = merged;
	}
	return items;
}
