/*
 * perf does not mark the calls of a 32-bit program, whose numbers mean other calls. Only registers
 * tell: none has more than 32 bits, and nearly always one holds an address, whether or not the call
 * takes one. What one call shows holds for its process, from one exec to the next.
 */
#ifndef CTFFS_SYSTEM_COMPAT_PROGRAMS_H
#define CTFFS_SYSTEM_COMPAT_PROGRAMS_H

#include "engine/run.h"

enum { SHOWS_NO_WIDTH, SHOWS_32_BITS = 1, SHOWS_64_BITS = 2 };

/* Of the entry of a numbered call. */
unsigned int registers_show(const struct chapter_event *event, const struct numbered_calls *calls);

/* It decodes nothing unless a trace has such calls. */
extern const struct prescan compat_programs_prescan;

/* Whether the program of @thread shows 32 bits and never 64. The tracker needs the prescan. */
bool runs_compat_program(struct run *run, uint32_t thread, int64_t key);

#endif
