/* ctf2/'s metadata file. All chunks of a trace have the same, so it is written once for them. */
#ifndef CTFFS_CONTENT_CTF2_METADATA_H
#define CTFFS_CONTENT_CTF2_METADATA_H

#include "content/content.h"
#include "convert/conversion.h"
#include "snapshot/snapshot.h"

struct error *ctf2_metadata_open(struct snapshot *snapshot, const struct trace *trace,
				 struct conversion conversion, struct content **ret);

#endif
