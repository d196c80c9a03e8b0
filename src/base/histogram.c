#include "base/histogram.h"

#include <assert.h>

/* So the counts by bucket take at most 64 bytes for each value. */
#define MOST_LISTED 512

#define BUCKET_BITS 12
#define BUCKET_OF(entry) ((entry)&low_mask(BUCKET_BITS))

void histogram_deinit(struct histogram *histogram)
{
	free(histogram->list.items);
	free(histogram->counts);
}

void histogram_add_to_list(struct histogram *histogram, size_t bucket, uint64_t count)
{
	vector_push(&histogram->list, count << BUCKET_BITS | bucket);
	if (histogram->list.count < MOST_LISTED)
		return;
	if (!histogram->counts)
		histogram->counts = xcalloc(HISTOGRAM_BUCKETS, sizeof(*histogram->counts));
	vector_for_each(entry, &histogram->list)
		histogram->counts[BUCKET_OF(*entry)] += *entry >> BUCKET_BITS;
	histogram->list.count = 0;
}

static int compare_buckets(const void *a, const void *b)
{
	return COMPARE(BUCKET_OF(*(const uint64_t *)a), BUCKET_OF(*(const uint64_t *)b));
}

/* Leaves all values in the list. */
static void list_all(struct histogram *histogram)
{
	for (size_t i = 0; histogram->counts && i < HISTOGRAM_BUCKETS; i++) {
		if (histogram->counts[i])
			vector_push(&histogram->list, histogram->counts[i] << BUCKET_BITS | i);
	}
	free(histogram->counts);
	histogram->counts = NULL;
}

static int64_t middle_of(uint64_t bucket)
{
	uint64_t shift = MAX(bucket >> HISTOGRAM_BITS, 1) - 1;
	return (int64_t)(((bucket - (shift << HISTOGRAM_BITS)) << shift) +
			 (UINT64_C(1) << shift >> 1));
}

int64_t histogram_percentile(struct histogram *histogram, unsigned int percent)
{
	assert(histogram->count && percent <= 100);
	uint64_t rank = (uint64_t)(((wide_int)histogram->count * percent + 99) / 100);
	if (rank <= 1 || rank == histogram->count)
		return rank <= 1 ? histogram->min : histogram->max;
	list_all(histogram);
	vector_sort(&histogram->list, compare_buckets);
	int64_t value = 0;
	uint64_t passed = 0;
	vector_for_each(entry, &histogram->list) {
		if (passed < rank)
			value = middle_of(BUCKET_OF(*entry));
		passed += *entry >> BUCKET_BITS;
	}
	return MIN(MAX(value, histogram->min), histogram->max);
}

void histogram_save(struct histogram *histogram, struct buffer *out)
{
	list_all(histogram);
	varint_put(out, (uint64_t)histogram->min);
	varint_put(out, (uint64_t)histogram->max);
	varint_put(out, histogram->list.count);
	vector_for_each(entry, &histogram->list)
		varint_put(out, *entry);
}

void histogram_merge(struct histogram *histogram, struct varint_reader *in)
{
	int64_t min = (int64_t)varint_get(in), max = (int64_t)varint_get(in);
	for (uint64_t left = varint_get(in); left; left--) {
		uint64_t entry = varint_get(in);
		histogram->min = histogram->count ? MIN(histogram->min, min) : min;
		histogram->max = MAX(histogram->max, max);
		histogram->count += entry >> BUCKET_BITS;
		histogram_add_to_list(histogram, BUCKET_OF(entry), entry >> BUCKET_BITS);
	}
}
