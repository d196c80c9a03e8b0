/* The two sources of blocks for a block merger: the index, and the table of packets. */
#ifndef CTFFS_VIEW_BLOCK_SOURCES_H
#define CTFFS_VIEW_BLOCK_SOURCES_H

#include "view/block_merger.h"
#include "view/view.h"

/*
 * Starts @merger on the blocks of @view. Opens them for as long as their bytes add up to at most
 * @offset, and closes those that end before the next one starts. So the line at @offset is in no
 * closed block.
 */
struct error *merge_view_blocks(struct block_merger *merger, const struct view *view,
				uint64_t offset);

/*
 * Starts @merger on the packets of @selection, which must have been found. Its streams are those of
 * the selection, and sizes are those of the input.
 */
struct error *merge_packet_blocks(struct block_merger *merger, const struct selection *selection);

#endif
