/*
 * Percentiles of any number of values, within 1% and in at most 30 KiB. The answers do not depend
 * on the order of the values, nor on how they were split and merged. A zeroed one is empty.
 */
#ifndef CTFFS_BASE_HISTOGRAM_H
#define CTFFS_BASE_HISTOGRAM_H

#include "base/varint.h"
#include "base/vector.h"

/* Each power of two has 64 buckets, so a bucket's middle is within 1/128 of all its values. */
#define HISTOGRAM_BITS 6
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_BITS) << HISTOGRAM_BITS)

struct histogram {
	uint64_t count;
	int64_t min, max; /* if there are any */
	/* Most have few values. They list them, each as a count above its bucket, in no order. */
	VECTOR(uint64_t) list;
	uint64_t *counts; /* by bucket, in place of a list that would be long */
};

void histogram_deinit(struct histogram *histogram);

/* For histogram_add(). */
void histogram_add_to_list(struct histogram *histogram, size_t bucket, uint64_t count);

/* @value is not negative. */
static inline void histogram_add(struct histogram *histogram, int64_t value)
{
	int shift = 63 - HISTOGRAM_BITS - __builtin_clzll((uint64_t)value | 1 << HISTOGRAM_BITS);
	size_t bucket = ((size_t)shift << HISTOGRAM_BITS) + (size_t)(value >> shift);
	histogram->min = histogram->count++ ? MIN(histogram->min, value) : value;
	histogram->max = MAX(histogram->max, value);
	if (likely(histogram->counts))
		histogram->counts[bucket]++;
	else
		histogram_add_to_list(histogram, bucket, 1);
}

/* By nearest rank, of one that is not empty. */
int64_t histogram_percentile(struct histogram *histogram, unsigned int percent);

void histogram_save(struct histogram *histogram, struct buffer *out);

/* Adds the values of one that was saved. */
void histogram_merge(struct histogram *histogram, struct varint_reader *in);

#endif
