/*
 * A synthetic trace with known events, for the rooms that read whole traces.
 *
 * Event number n is at sample_time(n), has class n % SAMPLE_CLASSES, and starts its payload with n.
 * The classes are `tick`, `note` with a string, and `bits`, which ends inside a byte.
 */
#ifndef CTFFS_TESTS_SAMPLE_H
#define CTFFS_TESTS_SAMPLE_H

#include "paths/volume_private.h"
#include "tests/fuzz/scratch.h"
#include "tests/unit/unit.h"

#define SAMPLE_CLASSES 3
#define SAMPLE_STEP 1000 /* ns; 16-bit timestamps wrap every 66 events */
#define SAMPLE_EPOCH (INT64_C(1700000000) * NS_PER_S) /* 2023-11-14 22:13:20 */

#ifdef HAVE_ZLIB
#define SAMPLE_CAN_GZIP 1
#else
#define SAMPLE_CAN_GZIP 0
#endif

static inline int64_t sample_time(uint32_t n)
{
	return SAMPLE_EPOCH + (int64_t)n * SAMPLE_STEP;
}

/* Streams cpu0, cpu1... take turns at the events from 0 on. */
struct sample_shape {
	uint32_t streams, packets, events; /* packets a stream, and events a packet */
	bool gzip;
	unsigned int threads; /* 0 for 1 */
};

struct sample {
	struct volume *volume;
	struct snapshot *snapshot;
	struct trace_index *trace_index; /* scanned */
};

#define AUTO_SAMPLE CLEANUP(sample_deinit) struct sample

struct sample sample_create(struct sample_shape shape);
void sample_deinit(struct sample *sample);

/* To put a trace together: its metadata, its packets for scratch_write(), and opening it. */
void sample_begin(bool gzip);
void sample_put_packet(struct buffer *file, uint32_t first, uint32_t count, uint32_t stride,
		       bool gzip);
struct sample sample_open(unsigned int threads);

/* A file from its start, as a string that the caller frees. */
char *sample_cat(const struct sample *sample, const char *path);

#endif
