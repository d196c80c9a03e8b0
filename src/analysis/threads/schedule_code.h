/* A schedule as bytes, whether it is whole or a scan has yet to finish it. */
#ifndef CTFFS_THREADS_SCHEDULE_CODE_H
#define CTFFS_THREADS_SCHEDULE_CODE_H

#include "threads/schedule.h"

/* All but its threads, and the gaps before @first_gap. */
void schedule_encode(const struct schedule *schedule, size_t first_gap, struct buffer *out);

/* Into a schedule that has no CPUs. It had the CPU states of @chapter_count chapters. */
void schedule_decode(struct schedule *schedule, size_t chapter_count, struct varint_reader *in);

#endif
