/*
 * The empty file NAME.incomplete says that the data file NAME lacks events, or is gone. ctf/ and
 * ctf2/ have one where no packet can say so. Other readers skip empty files.
 */
#ifndef CTFFS_TRACE_INCOMPLETE_H
#define CTFFS_TRACE_INCOMPLETE_H

#include <string.h>

#define INCOMPLETE_SUFFIX ".incomplete"

/* Of @name without the suffix; 0 if it does not end so. */
static inline size_t incomplete_stem_length(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot && strcmp(dot, INCOMPLETE_SUFFIX) == 0 ? (size_t)(dot - name) : 0;
}

#endif
