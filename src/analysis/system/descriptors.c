/*
 * As in Linux, threads share *tables* of descriptors. A thread has the one that its fork or a state
 * dump gave it, or else that of its process. A table lasts while a thread or a process holds it.
 *
 * A *loose* table may really be another's: its thread's process is not known, or a clone that may
 * have shared it is missing. So a close of a number that the closer's table cannot vouch for is a
 * *stray* one: it may have been of that number in any loose table, or if the closer's is loose, in
 * any table at all.
 */
#include "system/descriptors.h"

#include <assert.h>

#include "meanings/file_calls.h"
#include "system/descriptor_tree.h"

/* Numbers that differ by this share their record of stray closes. */
#define STRAY_NUMBERS 1024

/* The record of requests to rings. To those, a table is loose only if its process is unknown. */
#define ANY_NUMBER STRAY_NUMBERS

enum {
	SCOPE_OF_TABLES = SCOPE_AFTER_TREES,
	SCOPE_OF_THREADS,
	SCOPE_OF_PROCESSES,
	SCOPE_OF_ADDRESSES, /* these hold no table, but go with it */
	SCOPE_OF_STRAYS,
};

enum { LOOSE_PROCESS = 1, LOOSE_CLONE = 2 };

struct file_table {
	struct descriptor_tree tree;
	uint32_t holders, execs;
	uint32_t trace;
	uint16_t looseness;
	uint16_t is_polled; /* a thread of the kernel takes requests from one of its rings */
	uint64_t address; /* in a state dump, or 0 */
	int64_t since, changed_at;
	/* Another thread opened files at these keys, before or after a fork made this copy. */
	int64_t raced_from, raced_until;
	/* A ring may have closed what was open by this key; INT64_MAX while one may be polled. */
	int64_t submitted_at;
};

static_assert(sizeof(struct file_table) <= TREE_VALUE_SIZE, "a table is a value");

struct holder {
	uint32_t table;
	uint32_t process; /* a thread's, when it got the table */
};

struct strays {
	int64_t last, last_loose;
};

/* Tables and their holders */

static ALWAYS_INLINE struct file_table *table_at(struct run *run, uint32_t id)
{
	return state_find(run->state, (struct state_key){ SCOPE_OF_TABLES, 0, id });
}

static struct state_key key_of_address(uint32_t trace, uint64_t address)
{
	return (struct state_key){ SCOPE_OF_ADDRESSES, trace, address };
}

/* By its pid, which is all that an old state dump has. */
static struct state_key key_of_pid(const struct run *run, int64_t pid)
{
	return (struct state_key){ SCOPE_OF_PROCESSES, run->trace, (uint64_t)pid };
}

static struct state_key key_of_process(const struct run *run, uint32_t process)
{
	const struct process *own = &run->threads->processes.items[process];
	return key_of_pid(run, own->is_virtual ? -(int64_t)process : own->pid);
}

static void forget_address(struct run *run, struct file_table *table)
{
	if (table->address)
		state_remove(run->state,
			     state_find(run->state, key_of_address(table->trace, table->address)));
	table->address = 0;
}

/* In place of the one that it has. @id may be 0. */
static void hold(struct run *run, struct holder *holder, uint32_t id)
{
	struct file_table *before = holder->table ? table_at(run, holder->table) : NULL;
	holder->table = id;
	if (id)
		table_at(run, id)->holders++;
	if (!before || --before->holders)
		return;
	forget_address(run, before);
	tree_release(run->state, before->tree);
	state_remove(run->state, before);
}

/* Gives @holder a copy of @model, or without one an empty table. */
static struct file_table *hold_new(struct run *run, struct holder *holder,
				   const struct file_table *model)
{
	uint32_t id;
	struct file_table *table = state_add_numbered(run->state, SCOPE_OF_TABLES, &id);
	*table = model ? *model
		       : (struct file_table){ .trace = run->trace,
					      .since = run->key,
					      .changed_at = INT64_MIN,
					      .raced_from = INT64_MAX,
					      .raced_until = INT64_MIN,
					      .submitted_at = INT64_MIN };
	/* A ring acts on the table of the thread that made it. */
	table->submitted_at = MIN(table->submitted_at, run->key);
	table->is_polled = false;
	table->tree = tree_copy(run->state, table->tree);
	table->holders = 0;
	table->address = 0;
	hold(run, holder, id);
	return table;
}

static uint32_t table_of_process(struct run *run, struct state_key key)
{
	struct holder *holder = state_obtain(run->state, key);
	if (!holder->table)
		hold_new(run, holder, NULL)->looseness =
			doubt_in_trace(run, run->trace, INT64_MIN) * LOOSE_CLONE;
	return holder->table;
}

/* A loss can take a thread's process away, since its tid may be another's by then. */
static ALWAYS_INLINE struct holder *holder_at(struct run *run, struct state_key key,
					      uint32_t thread)
{
	struct holder *holder = state_obtain(run->state, key);
	uint32_t process = thread_process(run->threads, thread, run->key);
	if (likely(holder->table && holder->process == process))
		return holder;
	holder->process = process;
	if (process && thread_is_real(run->threads, thread))
		hold(run, holder, table_of_process(run, key_of_process(run, process)));
	else
		hold_new(run, holder, NULL)->looseness = LOOSE_PROCESS;
	return holder;
}

static struct state_key key_of_holder(const struct run *run, uint32_t thread)
{
	return key_of_thread(SCOPE_OF_THREADS, thread, run->meanings->traces[run->trace].session);
}

static struct holder *holder_at_hand(struct run *run)
{
	return holder_at(run, key_of_emitter(run, SCOPE_OF_THREADS), run->event->thread);
}

static struct file_table *table_at_hand(struct run *run)
{
	return table_at(run, holder_at_hand(run)->table);
}

static bool is_main_thread(const struct run *run, uint32_t thread)
{
	const struct thread_identity *identity = thread_identity(run->threads, thread, run->key);
	return identity_pid(run->threads, identity) == identity->tid;
}

/* A process has the table of its main thread. */
static void tell_process(struct run *run, const struct holder *holder, uint32_t thread)
{
	if (holder->process && is_main_thread(run, thread))
		hold(run, state_obtain(run->state, key_of_process(run, holder->process)),
		     holder->table);
}

void descriptors_fork(struct run *run, enum inheritance inheritance, int64_t entered)
{
	uint32_t child = run->event->other;
	if (!thread_is_real(run->threads, child))
		return;
	uint32_t process = thread_process(run->threads, child, run->key);
	bool is_lost = inheritance == INHERITANCE_IS_LOST;
	if (inheritance >= INHERITANCE_IS_UNTOLD && process)
		inheritance = is_main_thread(run, child) ? INHERITS_COPY : INHERITS_TABLE;
	/* A pid that is used again must not find the files of an earlier process. */
	bool is_parent_known = !doubt_of_emitter(run);
	if (inheritance >= INHERITANCE_IS_UNTOLD ||
	    (!is_parent_known && (!process || inheritance == INHERITS_TABLE)))
		return;
	uint32_t parents = is_parent_known ? holder_at_hand(run)->table : 0;
	struct holder *holder = state_obtain(run->state, key_of_holder(run, child));
	holder->process = process;
	if (inheritance == INHERITS_TABLE) {
		hold(run, holder, parents);
	} else {
		struct file_table *table =
			hold_new(run, holder, parents ? table_at(run, parents) : NULL);
		table->looseness |= is_lost * LOOSE_CLONE;
		if (table->changed_at > entered) {
			table->raced_from = MIN(table->raced_from, entered);
			table->raced_until = table->changed_at;
		}
	}
	tell_process(run, holder, child);
}

void descriptors_share_unseen(struct run *run)
{
	table_at_hand(run)->looseness |= LOOSE_CLONE;
}

void descriptors_unshare(struct run *run)
{
	struct holder *holder = holder_at_hand(run);
	hold_new(run, holder, table_at(run, holder->table));
	tell_process(run, holder, run->event->thread);
}

void descriptors_exec(struct run *run)
{
	descriptors_unshare(run);
	table_at_hand(run)->execs++;
}

static void remove_holder(struct run *run, struct state_key key)
{
	struct holder *holder = state_find(run->state, key);
	if (!holder)
		return;
	hold(run, holder, 0);
	state_remove(run->state, holder);
}

void descriptors_forget(struct run *run, const struct chapter_event *death)
{
	remove_holder(run, key_of_holder(run, death->thread));
	if (death->flags & EVENT_ENDS_PROCESS)
		remove_holder(run, key_of_process(run, thread_process(run->threads, death->thread,
								      run->key)));
}

/* Descriptors */

/* Even if it is hidden. */
static const struct descriptor *find_any(struct run *run, const struct file_table *table,
					 int32_t fd)
{
	return fd < 0 ? NULL : tree_find(run->state, table->tree, (uint32_t)fd);
}

static const struct descriptor *find(struct run *run, const struct file_table *table, int32_t fd)
{
	const struct descriptor *found = find_any(run, table, fd);
	return found && (!found->closing_exec || found->closing_exec > table->execs) &&
			       !(found->flags & FILE_IS_HIDDEN) &&
			       found->since > table->submitted_at
		       ? found
		       : NULL;
}

static struct state_key key_of_strays(const struct run *run, uint32_t number)
{
	return (struct state_key){ SCOPE_OF_STRAYS, run->trace, number };
}

static bool is_loose(const struct file_table *table, uint32_t number)
{
	return number == ANY_NUMBER ? table->looseness & LOOSE_PROCESS : table->looseness;
}

static bool may_have_strayed(struct run *run, const struct file_table *table, uint32_t number,
			     int64_t since)
{
	const struct strays *strays = state_find(run->state, key_of_strays(run, number));
	return strays && (is_loose(table, number) ? strays->last : strays->last_loose) > since;
}

static bool is_doubtful(struct run *run, const struct file_table *table, int32_t fd,
			const struct descriptor *descriptor)
{
	int64_t since = descriptor->since;
	return descriptor->flags & FILE_IS_DOUBTFUL || doubt_in_trace(run, run->trace, since) ||
	       (since >= table->raced_from && since <= table->raced_until) ||
	       may_have_strayed(run, table, (uint32_t)fd % STRAY_NUMBERS, since) ||
	       ((table->looseness || doubt_anywhere(run, INT64_MIN)) &&
		may_have_strayed(run, table, ANY_NUMBER, since));
}

struct open_file descriptor_find(struct run *run, int32_t fd)
{
	const struct file_table *table = table_at_hand(run);
	const struct descriptor *found = find(run, table, fd);
	bool is_unsure = found ? is_doubtful(run, table, fd, found)
			       : doubt_in_trace(run, run->trace, table->since);
	uint32_t flags = is_unsure * FILE_IS_DOUBTFUL |
			 (!found || found->closing_exec) * FILE_CLOSES_ON_EXEC;
	if (!found)
		return (struct open_file){ .flags = flags, .since = INT64_MIN };
	return (struct open_file){ text_in(state_bytes(run->state, found)), found->flags | flags,
				   found->since };
}

static void put(struct run *run, struct file_table *table, int32_t fd, struct open_file file)
{
	if (fd < 0)
		return;
	struct descriptor *descriptor = tree_obtain(run->state, &table->tree, (uint32_t)fd);
	descriptor->flags = file.flags & ~(uint32_t)FILE_CLOSES_ON_EXEC;
	descriptor->closing_exec = file.flags & FILE_CLOSES_ON_EXEC ? table->execs + 1 : 0;
	descriptor->since = table->changed_at = run->key;
	struct buffer *name = state_bytes(run->state, descriptor);
	name->length = 0;
	buffer_append(name, file.name.bytes, file.name.length);
}

void descriptor_open(struct run *run, int32_t fd, struct open_file file)
{
	put(run, table_at_hand(run), fd, file);
}

void descriptor_set_closes_on_exec(struct run *run, int32_t fd, bool closes)
{
	struct file_table *table = table_at_hand(run);
	if (find(run, table, fd))
		tree_obtain(run->state, &table->tree, (uint32_t)fd)->closing_exec =
			closes ? table->execs + 1 : 0;
}

static void note_stray(struct run *run, const struct file_table *table, uint32_t number)
{
	struct strays *strays = state_find(run->state, key_of_strays(run, number));
	if (!strays) {
		strays = state_add(run->state, key_of_strays(run, number));
		strays->last_loose = INT64_MIN;
	}
	strays->last = run->key;
	if (is_loose(table, number))
		strays->last_loose = run->key;
}

/* Returns whether it is known. */
static bool note_close(struct run *run, const struct file_table *table, int32_t fd)
{
	const struct descriptor *found = find(run, table, fd);
	if (fd >= 0 && (!found || is_doubtful(run, table, fd, found)))
		note_stray(run, table, (uint32_t)fd % STRAY_NUMBERS);
	return found;
}

void descriptor_close(struct run *run, int32_t fd)
{
	struct file_table *table = table_at_hand(run);
	const struct descriptor *found = find_any(run, table, fd);
	note_close(run, table, fd);
	if (found && found->flags & FILE_IS_RING && !table->is_polled)
		table->submitted_at = MIN(table->submitted_at, run->key);
	if (found)
		tree_close(run->state, &table->tree, (uint32_t)fd, (uint32_t)fd, 0);
}

bool descriptor_hide(struct run *run, int32_t fd)
{
	struct file_table *table = table_at_hand(run);
	if (!note_close(run, table, fd))
		return false;
	tree_obtain(run->state, &table->tree, (uint32_t)fd)->flags |= FILE_IS_HIDDEN;
	return true;
}

void descriptor_unhide(struct run *run, int32_t fd)
{
	struct file_table *table = fd < 0 ? NULL : table_at_hand(run);
	if (find_any(run, table, fd))
		tree_obtain(run->state, &table->tree, (uint32_t)fd)->flags &=
			~(uint32_t)FILE_IS_HIDDEN;
}

/* Whether it is polled is not recorded, so it may be until a call submits requests. */
void descriptors_add_ring(struct run *run, int32_t fd)
{
	struct file_table *table = table_at_hand(run);
	put(run, table, fd, (struct open_file){ .flags = FILE_IS_RING | FILE_CLOSES_ON_EXEC });
	table->submitted_at = INT64_MAX;
}

void descriptors_submit(struct run *run, bool has_requests, bool shows_polling)
{
	struct file_table *table = table_at_hand(run);
	table->is_polled |= shows_polling;
	if (!has_requests && !shows_polling)
		return;
	table->submitted_at = table->is_polled ? INT64_MAX : run->key;
	note_stray(run, table, ANY_NUMBER);
}

void descriptors_close_range(struct run *run, uint32_t first, uint32_t last, bool only_on_exec)
{
	struct file_table *table = table_at_hand(run);
	tree_close(run->state, &table->tree, first, last, only_on_exec ? table->execs + 1 : 0);
	for (uint64_t fd = first;
	     table->looseness && !only_on_exec && fd <= last && fd - first < STRAY_NUMBERS; fd++)
		note_stray(run, table, (uint32_t)(fd % STRAY_NUMBERS));
}

void descriptor_has_closed(struct run *run, int32_t fd, int64_t entered)
{
	struct file_table *table = table_at_hand(run);
	if (likely(table->changed_at < entered))
		return;
	const struct descriptor *found = find(run, table, fd);
	if (found && found->flags & FILE_IS_DUMPED && found->since >= entered)
		tree_close(run->state, &table->tree, (uint32_t)fd, (uint32_t)fd, 0);
}

/* State dumps */

static void take_dumped_table(struct run *run, uint32_t thread, uint64_t address)
{
	struct holder *holder = holder_at(run, key_of_holder(run, thread), thread);
	struct state_key key = key_of_address(run->trace, address);
	struct holder *known = state_find(run->state, key);
	/* After a loss, its holders may have died unseen and left their address to another. */
	if (known && doubt_in_trace(run, run->trace, table_at(run, known->table)->since) &&
	    is_main_thread(run, thread) && known->table != holder->table) {
		forget_address(run, table_at(run, known->table));
		known = NULL;
	}
	if (known) {
		hold(run, holder, known->table);
	} else {
		struct file_table *table = table_at(run, holder->table);
		if (table->address)
			table = hold_new(run, holder, NULL);
		table->address = address;
		/* The dump says who shares it. Stray closes that its files have met still count. */
		if (!table->tree.root)
			table->looseness &= LOOSE_PROCESS;
		((struct holder *)state_add(run->state, key))->table = holder->table;
	}
	tell_process(run, holder, thread);
}

static struct file_table *find_dumped_table(struct run *run, int64_t address)
{
	int64_t pid = run_own_integer(run, FILE_PID);
	if (pid > 0)
		return table_at(run, table_of_process(run, key_of_pid(run, pid)));
	struct holder *known =
		state_find(run->state, key_of_address(run->trace, (uint64_t)address));
	return known ? table_at(run, known->table) : NULL;
}

void descriptors_take_dump(struct run *run)
{
	int64_t address = run_own_integer(run, FILE_TABLE);
	if (run->own->action == FILE_TABLE_DUMPED) {
		if (address && thread_is_real(run->threads, run->event->other))
			take_dumped_table(run, run->event->other, (uint64_t)address);
		return;
	}
	struct file_table *table = find_dumped_table(run, address);
	int32_t fd = (int32_t)run_own_integer(run, FILE_FD);
	const struct descriptor *known = table ? find(run, table, fd) : NULL;
	/* A dump has no peers, and a file keeps one name. */
	if (!table || (known && state_bytes(run->state, known)->length &&
		       !is_doubtful(run, table, fd, known)))
		return;
	int64_t flags = run_own_integer(run, FILE_FLAGS);
	bool may_close = flags == ID_NONE || flags & LINUX_O_CLOEXEC;
	put(run, table, fd,
	    (struct open_file){ dumped_file_name(run_own_text(run, FILE_PATH)),
				FILE_IS_DUMPED | may_close * FILE_CLOSES_ON_EXEC });
}
