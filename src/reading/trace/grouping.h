/* How directories make traces and files make streams, and what those are called. */
#ifndef CTFFS_TRACE_GROUPING_H
#define CTFFS_TRACE_GROUPING_H

#include "trace/trace_set.h"

/* Fills trace_set->traces from its chunks. */
void group_chunks(struct trace_set *trace_set, struct metadata_loader *loader);

/* Fills trace_set->streams from its files, whose first packets are known. */
void group_files(struct trace_set *trace_set);

/* @directory as streams/ has it: escaped, and without chunk directories. The caller frees it. */
char *directory_name_in_tree(const char *directory);

/* The length of @name without a last "_N". */
size_t file_stem_length(const char *name);

#endif
