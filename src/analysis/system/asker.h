/*
 * The function that asks for a lock or for memory: the innermost open call of its thread, or else
 * the one that has the event's `ip`. Calls are kept as small values without bytes, since a tracker
 * may have millions of others of the same size. It needs symbols_prescan.
 */
#ifndef CTFFS_SYSTEM_ASKER_H
#define CTFFS_SYSTEM_ASKER_H

#include "system/call_stack.h"

/* The scope of the calls in the tracker's state. */
#define SCOPE_CALLS 0

/* The least value_size of the tracker. */
#define ASKER_VALUE_SIZE 24

/* Each may be ID_NONE. */
struct asker {
	int64_t function, ip;
};

/* Takes an entry, an exit or an exec. */
void asker_step(struct run *run);
void asker_forget(struct run *run, uint32_t thread);

/* The process of the event at hand, or PROCESS_NONE. */
static inline uint32_t process_at_hand(const struct run *run)
{
	return callee_at_hand(run).process;
}

/*
 * Of the event at hand. @ips is the prescan that has @ip as an ADDRESS_OF_RETURN. It sets
 * @is_doubtful if the calls may not be the thread's true ones.
 */
struct asker asker_at_hand(struct run *run, const struct prescan *ips, int64_t ip,
			   bool *is_doubtful);

/*
 * Its name, and the line that asked if that is known, or else the function's first. They are empty
 * without either address. @where has all but the address.
 */
const struct symbol *asker_symbol(struct run *run, const struct prescan *ips, struct asker asker,
				  struct code_address where);

static inline struct code_address address_in(uint32_t trace, uint32_t process, uint64_t address,
					     int64_t key)
{
	return (struct code_address){ trace, process ? process : ID_NONE, address, key };
}

#endif
