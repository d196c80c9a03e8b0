/* For the walker: brings packets into memory, a part at a time, and unpacks them. */
#ifndef CTFFS_TRACE_WALKER_LOAD_H
#define CTFFS_TRACE_WALKER_LOAD_H

#include "trace/walker_state.h"

/* Sets up the walk of resume.at.packet from @from. A packet that cannot be read has no events. */
void walker_enter_packet(struct walker *walker, const struct resume_point *from);

/* Brings the bytes from decoder.bit to bit @needed into memory. */
void walker_load(struct walker *walker, uint64_t needed);

/* Reports a problem at decoder.bit. */
void walker_report(struct walker *walker, const char *action, const char *format, ...) PRINTF(3, 4);

/* The same, but it gets its own line however many like it there are. It needs walker.problems. */
void walker_report_always(struct walker *walker, const char *action, const char *what);

#endif
