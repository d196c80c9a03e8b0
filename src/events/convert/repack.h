/* Compresses and checksums a packet of a cut as its source was. */
#ifndef CTFFS_CONVERT_REPACK_H
#define CTFFS_CONVERT_REPACK_H

#include "convert/cut_source.h"

/* The source's encoder holds the whole packet, and afterwards holds it as it is to be stored. */
struct error *repack(struct cut_source *source);

#endif
