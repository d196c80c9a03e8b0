/*
 * What each process had mapped, and when. A `pid` here is an index into the thread table's
 * processes, since two PID namespaces may have the same number. Immutable.
 */
#ifndef CTFFS_SYMBOLS_MAPPINGS_H
#define CTFFS_SYMBOLS_MAPPINGS_H

#include "base/varint.h"
#include "symbols/binary.h"
#include "threads/schedule.h"

/* One time that a binary was reported at an address. All times are keys. */
struct binary_mapping {
	uint32_t trace; /* in meanings.traces */
	uint32_t binary; /* in mappings.binaries */
	int64_t pid; /* or ID_NONE */
	uint64_t base;
	int64_t reported;
	int64_t sure_until; /* it was still there before this */
	int64_t until; /* it was gone by then */
	bool may_be_unloaded; /* by events that a loss could hide */
	/* It was loaded after a library whose place is unknown, and may have been this one. */
	bool follows_unplaced;

	/* For searching. */
	uint32_t first; /* of those of this binary at this address in this process */
	uint64_t reach; /* the highest end among the process's mappings up to this one */
};

/* A fork or an exec in a kernel trace: nothing that was reported for @pid holds across it. */
struct address_space {
	uint32_t trace;
	int64_t pid, since;
	int64_t parent; /* that it is a copy of, or ID_NONE */
};

/* How far one trace tells its processes apart. */
struct trace_processes {
	size_t dump_count;
	bool has_known, has_unknown; /* mappings with a pid, and without */
};

/*
 * Its event gives the load bias, and the library starts @first_address above that. This is 0 unless
 * it was prelinked, or linked for an address.
 */
struct dlopen_call {
	uint32_t binary;
	uint64_t first_address; /* or ADDRESS_UNKNOWN */
};

struct mappings {
	const struct meanings *meanings;
	VECTOR(struct binary) binaries;
	/*
	 * By trace, pid, base, binary and time. Where calls may lack a pid, those of all processes
	 * are there a second time, under ID_NONE.
	 */
	VECTOR(struct binary_mapping) list;
	VECTOR(struct address_space) spaces; /* by trace, pid and time */
	/* In order. The trace tells a first address only if another event reports the same load. */
	VECTOR(struct dlopen_call) dlopens;
	struct trace_processes *traces; /* like meanings.traces */
	struct id_map traces_by_process; /* the last that tells of each, plus one */
	struct gap_map gaps; /* in which loader events may be lost */
	struct arena arena;
};

/*
 * From encoded loader notes, in the order of their keys. @first_addresses is like the dlopens of an
 * earlier call with those notes; NULL takes them all for 0. In mappings_replay.c.
 */
void mappings_init(struct mappings *mappings, const struct schedule *schedule,
		   const struct gaps *gaps, struct varint_reader notes,
		   const uint64_t *first_addresses);
void mappings_deinit(struct mappings *mappings);

/* An address in one process at one time. The trace may be the kernel's. */
struct code_address {
	uint32_t trace;
	int64_t pid; /* or ID_NONE */
	uint64_t address;
	int64_t key;
};

/* NULL unless the trace leaves only one answer. That holds for keys from @from to @until. */
const struct binary_mapping *mappings_find(const struct mappings *mappings,
					   const struct code_address *at, int64_t *from,
					   int64_t *until);

static inline uint64_t mapping_end(const struct mappings *mappings,
				   const struct binary_mapping *mapping)
{
	return mapping->base +
	       MIN(mappings->binaries.items[mapping->binary].size, UINT64_MAX - mapping->base);
}

static inline bool mappings_agree(const struct binary_mapping *a, const struct binary_mapping *b)
{
	return a->binary == b->binary && a->base == b->base;
}

#endif
