/*
 * The keys and lengths of a block's lines, for a seek.
 *
 * A block is measured from its start, only as far as a seek needs. What that finds stays in the
 * mount's cache, at about four bytes a line. A later seek there reads no input, except to render
 * the few streams that have its lines, each from the last *mark* before them: one line in 64 keeps
 * where decoding resumes.
 */
#ifndef CTFFS_VIEW_MEASURED_BLOCK_H
#define CTFFS_VIEW_MEASURED_BLOCK_H

#include "format/printer.h"
#include "select/stream_cursor.h"
#include "view/block_merger.h"
#include "view/view.h"

struct mark {
	struct resume_point resume;
	uint64_t before; /* the bytes of its block's earlier lines */
	size_t first_step; /* see struct line_table */
};

/* The lines that have one key and follow one mark. No cut is known to fall between them. */
struct line_group {
	int64_t key;
	uint64_t before;
	const struct mark *mark; /* they end before mark[1] */
};

struct measured_block {
	const struct view_block *block;
	struct buffer table;
	/*
	 * After measured_block_measure(): those of its range, and then one with a later key unless
	 * the block has no more lines. That one's key may be too early.
	 */
	VECTOR(struct line_group) groups;
};

/* Takes what the cache knows of the block, and puts that back with what is new. */
void measured_block_init(struct measured_block *measured, const struct view *view,
			 const struct view_block *block);
void measured_block_deinit(struct measured_block *measured, const struct view *view);

/* About how many bytes have keys below @key. The guess is between marks that are @gap apart. */
double measured_block_guess(const struct measured_block *measured, int64_t key, double *gap);

/* What it takes to measure blocks of one view. */
struct line_measurer {
	struct stream_cursor cursor;
	struct printer printer;
	VECTOR(struct mark) marks;
	struct buffer steps;
};

void line_measurer_init(struct line_measurer *measurer, const struct view *view);
void line_measurer_deinit(struct line_measurer *measurer);

/* Finds the lines with keys from @from to @until, both included. */
struct error *measured_block_measure(struct measured_block *measured,
				     struct line_measurer *measurer, int64_t from, int64_t until);

/* The bytes before group @index, which may be their count. */
static inline uint64_t measured_bytes_before(const struct measured_block *measured, size_t index)
{
	return index < measured->groups.count ? measured->groups.items[index].before
					      : measured->block->size;
}

#endif
