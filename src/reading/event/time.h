/* Times are nanoseconds from the origin of a clock. */
#ifndef CTFFS_EVENT_TIME_H
#define CTFFS_EVENT_TIME_H

#include <stdint.h>

/* The time of an event without a clock. No real time has it, and it sorts first. */
#define TIME_NONE INT64_MIN

/* Times that 64 bits cannot hold stop here, which leaves both extremes free as bounds. */
#define TIME_FIRST (INT64_MIN + 1)
#define TIME_LAST (INT64_MAX - 1)

#endif
