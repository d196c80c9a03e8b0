/* Linux's system calls that use or change file descriptors, and LTTng's dump of those. */
#ifndef CTFFS_MEANINGS_FILE_CALLS_H
#define CTFFS_MEANINGS_FILE_CALLS_H

#include "meanings/meanings.h"

/* The traced machine's, which need not be this one's. */
enum {
	LINUX_O_CLOEXEC = 02000000,
	LINUX_F_DUPFD = 0,
	LINUX_F_SETFD = 2,
	LINUX_F_DUPFD_CLOEXEC = 1030,
	LINUX_FD_CLOEXEC = 1,
	LINUX_FIONCLEX = 0x5450,
	LINUX_FIOCLEX = 0x5451,
	LINUX_CLONE_FILES = 0x400,
	LINUX_CLONE_THREAD = 0x10000,
	LINUX_CLOSE_RANGE_UNSHARE = 2,
	LINUX_CLOSE_RANGE_CLOEXEC = 4,
	LINUX_IORING_ENTER_SQ_WAKEUP = 2,
	LINUX_IORING_ENTER_SQ_WAIT = 4,
	LINUX_EINTR = 4,
	LINUX_EINPROGRESS = 115,
	LINUX_ERESTARTSYS = 512,
};

enum file_action {
	FILE_TRANSFER_ENTRY = EVENT_FIRST_OWN,
	FILE_TRANSFER_EXIT,
	FILE_OTHER_CALL, /* an entry or an exit */
	FILE_DUMPED, /* FILE_FD of the process FILE_PID, or of the table at FILE_TABLE */
	FILE_TABLE_DUMPED, /* a thread has the one at FILE_TABLE */
};

enum file_argument {
	FILE_FD,
	FILE_OTHER, /* a splice's source, dup2()'s target, a range's end, a command, or a count */
	FILE_FLAGS, /* or a command's argument, or sendto()'s address */
	FILE_ARGUMENTS, /* all in an array, of a call that has only a number */
	FILE_PATH,
	FILE_PAIR, /* the two descriptors that a call has made */
	FILE_PORT,
	FILE_IPV4,
	FILE_IPV6,
	FILE_PID,
	FILE_TABLE,
};

enum call_effect {
	CALL_CHANGES_NOTHING,
	/* The transfers. */
	CALL_READS,
	CALL_WRITES,
	CALL_SPLICES,
	CALL_SYNCS,

	CALL_OPENS,
	CALL_OPENS_PAIR,
	CALL_CONNECTS,
	CALL_DUPLICATES,
	CALL_CONTROLS, /* fcntl() */
	CALL_CONTROLS_DEVICE, /* ioctl() */
	CALL_SETS_FLAGS,
	CALL_CLOSES,
	CALL_CLOSES_RANGE,
	CALL_CLONES,
	CALL_UNSHARES,
	CALL_EXECUTES,
	CALL_OPENS_RING, /* of io_uring */
	CALL_SUBMITS, /* to a ring */
};

static inline bool effect_is_transfer(enum call_effect effect)
{
	return effect >= CALL_READS && effect <= CALL_SYNCS;
}

struct file_call {
	const char *name;
	enum call_effect effect;
	struct call_parameter {
		const char *field; /* NULL if the call has none */
		unsigned int position;
	} parameters[FILE_ARGUMENTS];
	const char *kind; /* of what it opens, unless that has a path */
	bool counts_messages; /* in its result, and not bytes */
};

/* The first has no name, and stands for all other calls. */
extern const struct file_call file_calls[];

/* These two return an index in file_calls. Every architecture gives new calls the same number. */
uint32_t file_call_named(struct text name);
uint32_t file_call_numbered(int64_t number);

struct file_meaning {
	struct bound_meaning bound;
	uint32_t call; /* 0 unless the class is of one call */
};

/* Part of a struct file_meaning in @arena, or else no_meaning. */
const struct bound_meaning *file_meaning_bind(const struct meanings *meanings, uint32_t class,
					      struct arena *arena);

/* A path as it is; of the kernel's names for other things, the kind: "pipe" for "pipe:[123]". */
struct text dumped_file_name(struct text name);

#endif
