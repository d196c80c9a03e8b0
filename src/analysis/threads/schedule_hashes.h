/*
 * While following: a hash, for each chapter, of all that the events up to its end and their threads
 * depend on. Later events change it only if they tell of those, as by naming a thread's process.
 */
#ifndef CTFFS_THREADS_SCHEDULE_HASHES_H
#define CTFFS_THREADS_SCHEDULE_HASHES_H

#include "threads/schedule.h"

/* Of the traces, classes and streams, which a schedule and its users know by number. */
uint64_t schedule_declarations_hash(const struct schedule *schedule);

/* Of all of @gap but its end. */
uint64_t gap_hash(const struct gap *gap);

/* The first chapter that can have @key, or else the last. There is one at least. */
size_t schedule_chapter_at(const struct schedule *schedule, int64_t key);

/* Fills schedule->chapter_hashes, once the rest is finished. */
void schedule_find_chapter_hashes(struct schedule *schedule);

#endif
