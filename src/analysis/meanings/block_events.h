/* What LTTng and perf say of requests to disks. */
#ifndef CTFFS_MEANINGS_BLOCK_EVENTS_H
#define CTFFS_MEANINGS_BLOCK_EVENTS_H

#include "meanings/meanings.h"

#define SECTOR_BYTES 512

enum block_action {
	BLOCK_INSERT = EVENT_FIRST_OWN,
	BLOCK_ISSUE,
	BLOCK_REQUEUE,
	BLOCK_COMPLETE,
	BLOCK_DISK_NAME,
};

enum block_argument {
	BLOCK_DEVICE,
	BLOCK_SECTOR,
	BLOCK_SECTOR_COUNT,
	BLOCK_FLAGS, /* LTTng's */
	BLOCK_LETTERS, /* perf's, which are blktrace's */
	BLOCK_BYTES,
	BLOCK_ERROR,
	BLOCK_OLD_ERROR, /* before Linux 4.12 */
	BLOCK_NAME,
};

extern const struct vocabulary block_vocabulary;

enum block_operation { BLOCK_OTHER, BLOCK_READ, BLOCK_WRITE, BLOCK_DISCARD, BLOCK_FLUSH };

struct request_kind {
	enum block_operation operation;
	/* It needs the disk's cache flushed first, which Linux does with another request. */
	bool needs_flush;
};

struct request_kind request_kind_of_flags(const struct trace_meaning *trace, uint64_t flags);
struct request_kind request_kind_of_letters(struct text letters);

const char *block_operation_name(enum block_operation operation);

/* Whether a thread of this name issues requests that others have queued. */
bool is_block_worker(struct text name);

/* Of a device's number within Linux. */
static inline uint32_t device_major(uint32_t device)
{
	return device >> 20;
}

static inline uint32_t device_minor(uint32_t device)
{
	return device & 0xfffff;
}

#endif
