/*
 * While following: a hash, for each chapter, of all that the events up to its end and their threads
 * depend on. Later events change it only if they tell of those, as by naming a thread's process.
 */
#ifndef CTFFS_THREADS_SCHEDULE_KEYS_H
#define CTFFS_THREADS_SCHEDULE_KEYS_H

#include "threads/schedule.h"

/* Of the traces, classes and streams, which a schedule and its users know by number. */
uint64_t schedule_declarations_key(const struct schedule *schedule);

/* Of all of @gap but its end. */
uint64_t gap_key(const struct gap *gap);

/*
 * Fills schedule->chapter_keys, once the rest is finished. @first_chapters gives, by trace and tid,
 * the chapter plus one in which a thread was first named.
 */
void schedule_find_chapter_keys(struct schedule *schedule, const struct id_map *first_chapters);

/*
 * By chapter: a hash of which threads up to its end are chosen, which a later name can change.
 * @is_chosen is by thread record. NULL unless following; the caller frees it.
 */
uint64_t *schedule_chosen_keys(const struct schedule *schedule, const bool *is_chosen);

#endif
