/* A schedule between memory and the index. */
#ifndef CTFFS_THREADS_SCHEDULE_LOAD_H
#define CTFFS_THREADS_SCHEDULE_LOAD_H

#include "threads/schedule.h"

/* Takes it from the index or makes it, unless that is done. It can be interrupted. */
struct error *schedule_load(struct schedule *schedule);

#endif
