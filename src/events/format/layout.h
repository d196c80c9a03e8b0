/* The shapes that an event's line can have. */
#ifndef CTFFS_FORMAT_LAYOUT_H
#define CTFFS_FORMAT_LAYOUT_H

#include <stdbool.h>

/*
 * Raise this when any byte of any line changes: stored lengths are then wrong. The hash is of the
 * lines that tests/unit/test_format_version.c prints, and that test gives the new one.
 */
#define FORMAT_VERSION 3
#define FORMAT_LINES_HASH 0x3fd36bb89f39299bu

enum layout {
	LAYOUT_TXT,
	LAYOUT_JSONL,
	/* For files of several classes: three cells of JSON. */
	LAYOUT_MIXED_CSV,
	LAYOUT_MIXED_TSV,
	/* For files of one name: a column a field. */
	LAYOUT_TABLE_CSV,
	LAYOUT_TABLE_TSV,
	LAYOUT_COUNT,
};

static inline bool layout_is_table(enum layout layout)
{
	return layout >= LAYOUT_TABLE_CSV;
}

static inline bool layout_has_header(enum layout layout)
{
	return layout >= LAYOUT_MIXED_CSV;
}

static inline bool layout_is_tsv(enum layout layout)
{
	return layout == LAYOUT_MIXED_TSV || layout == LAYOUT_TABLE_TSV;
}

static inline char layout_separator(enum layout layout)
{
	return layout_is_tsv(layout) ? '\t' : ',';
}

#endif
