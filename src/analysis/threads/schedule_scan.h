/* The pass that makes a schedule. It decodes only the events that tell of threads. */
#ifndef CTFFS_THREADS_SCHEDULE_SCAN_H
#define CTFFS_THREADS_SCHEDULE_SCAN_H

#include "threads/schedule.h"

/* Fills an empty schedule that has its chapters, all but switch_gaps. It can be interrupted. */
struct error *schedule_scan(struct schedule *schedule);

#endif
