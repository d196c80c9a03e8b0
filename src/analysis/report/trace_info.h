/* What several reports tell about a trace. */
#ifndef CTFFS_REPORT_TRACE_INFO_H
#define CTFFS_REPORT_TRACE_INFO_H

#include "format/escape.h"
#include "trace/trace_set.h"

/* "CTF 1.8" */
const char *trace_format(const struct trace *trace);

/* Its UUID, or else its CTF 2 UID, or NULL. It may be put in @text. */
const char *trace_uuid(const struct trace *trace, char text[UUID_TEXT_SIZE]);

/* Appends an entry's value: an integer in decimal, or a string in @style. */
void environment_put(struct buffer *out, enum style style, const struct environment_entry *entry);

#endif
