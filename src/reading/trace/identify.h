/* A first look at the files of a chunk: which are streams, and of what class and id. */
#ifndef CTFFS_TRACE_IDENTIFY_H
#define CTFFS_TRACE_IDENTIFY_H

#include "trace/framer.h"
#include "trace/trace_set.h"

/* Sets the signature of @chunk, which is in its trace already, and describes its files. */
void identify_chunk(struct trace_set *trace_set, struct chunk *chunk,
		    const struct trace_set *earlier);

/* framer_init(), for the packets that belong in the chunk of @data_file. */
void identify_start_framer(struct framer *framer, struct data_file *data_file, bool growing,
			   struct problems *problems);

#endif
