/* What the numbers of Linux's system calls and errors mean on the machine that was traced. */
#ifndef CTFFS_MEANINGS_ARCHITECTURES_H
#define CTFFS_MEANINGS_ARCHITECTURES_H

#include "base/text.h"
#include "event/catalog.h"

/* Linux has used some 550 numbers on each. */
#define SYSCALL_NUMBER_COUNT 1024

struct architecture {
	const char *pattern; /* of what uname(2) calls it; for fnmatch() with FNM_EXTMATCH */
	/* libseccomp's names for its calls and for those of its 32-bit programs; or NULL. */
	const char *native, *compat;
	int32_t first_number;
	bool has_own_errors; /* it numbers them otherwise than most */
};

/* Of a kernel's trace. NULL if that does not tell, or if nothing is known of it. */
const struct architecture *architecture_of(const struct catalog *catalog,
					   const struct trace_class *trace, const char *release);

struct syscall_names {
	int32_t first_number;
	uint64_t hash; /* a later libseccomp knows more names */
	struct text list[SYSCALL_NUMBER_COUNT]; /* each is empty, or ends with a NUL */
};

/* NULL if there are none. They are made once, and last as long as the program. Thread-safe. */
const struct syscall_names *architecture_syscalls(const struct architecture *architecture,
						  bool of_compat);

static inline struct text syscall_names_get(const struct syscall_names *names, int32_t number)
{
	uint32_t index = (uint32_t)number - (uint32_t)names->first_number;
	return index < SYSCALL_NUMBER_COUNT ? names->list[index] : (struct text){ 0 };
}

#endif
