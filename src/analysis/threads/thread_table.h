/*
 * The threads and processes of a trace set, each known by its index. A thread is one life: a tid
 * that is used again is another thread, and so is the same number in another PID namespace.
 *
 * User space calls its threads by their numbers in its own namespace. Those are *virtual* threads,
 * and each stands for a thread of the kernel's trace wherever that is known.
 */
#ifndef CTFFS_THREADS_THREAD_TABLE_H
#define CTFFS_THREADS_THREAD_TABLE_H

#include "base/id_map.h"
#include "base/varint.h"
#include "meanings/meanings.h"

/* The first of each list is blank. */
enum { THREAD_NONE = 0, PROCESS_NONE = 0, NAME_NONE = 0 };

/* What a thread is called for some time. */
struct thread_identity {
	int64_t tid;
	uint32_t process;
	uint32_t name;
};

enum {
	THREAD_IS_IDLE = 1, /* Linux's or the rules', of all CPUs */
	THREAD_IS_UNKNOWN =
		2, /* it stands for any thread of its process, and has the pid as its tid */
	THREAD_IS_VIRTUAL = 4,
	THREAD_IS_SHARED = 8, /* several threads have shown this virtual one's number at once */
	THREAD_IS_FORKED = 16, /* within the trace */
	THREAD_HAS_DIED = 32,
	/* Another container may have this virtual one's number. Only marked if events are lost. */
	THREAD_IS_AMBIGUOUS = 64,
};

struct thread {
	/* A pid or a first name holds from the thread's start, however late the trace tells it. */
	struct thread_identity first;
	uint32_t trace : 24; /* in meanings.traces */
	uint32_t flags : 8;
	uint32_t last_change; /* or 0 */
	uint32_t host_thread; /* that a virtual one stands for */
	uint32_t vtid, pid_namespace; /* in its innermost namespace; 0 if not told */
	uint32_t former_vtid; /* before an exec gave it that of its main thread; or 0 */
};

/* A new name, or the tid that an exec gives. After a loss, it may have no name and no process. */
struct thread_change {
	struct thread_identity identity;
	int64_t key;
	uint32_t thread;
	/* Its thread's changes are a list with jumps, which finds any of them in a few steps. */
	uint32_t earlier, jump, depth;
};

struct process {
	int64_t pid;
	uint32_t trace;
	uint32_t main_thread;
	uint32_t name; /* for want of a main thread that has one */
	uint32_t host_process; /* that a virtual one stands for */
	uint32_t vpid, parent_pid; /* 0 if not told */
	uint16_t is_virtual;
	uint8_t name_is_told;
	uint8_t is_shared; /* this virtual one has stood for several, and so tells nothing */
	uint32_t living_threads;
};

/* Immutable once its schedule is loaded. */
struct thread_table {
	VECTOR(struct thread) threads; /* in the order in which the trace first tells of them */
	VECTOR(struct thread_change) changes;
	VECTOR(struct process) processes;
	VECTOR(struct text) names; /* each ends with a NUL */
	struct arena arena;
};

void thread_table_deinit(struct thread_table *table);

/* It is no earlier than those that the thread has. */
void thread_table_add_change(struct thread_table *table, uint32_t thread, int64_t key,
			     struct thread_identity identity);

void thread_table_encode(const struct thread_table *table, struct buffer *out);
void thread_table_decode(struct thread_table *table, struct varint_reader *in);

/* Each trace has one from the start: Linux's idle thread, or any thread of its only process. */
static inline uint32_t thread_of_trace(uint32_t trace)
{
	return 1 + trace;
}

/* For the maps that find a thread by the number that an event has. */
static inline struct id_key thread_id(uint32_t trace, uint32_t flags, uint32_t pid_namespace,
				      int64_t tid)
{
	uint64_t kind = flags & (THREAD_IS_UNKNOWN | THREAD_IS_VIRTUAL);
	return (struct id_key){ (uint64_t)trace << 35 | kind << 32 | (kind ? pid_namespace : 0),
				(uint64_t)tid };
}

static inline const struct thread *thread_at(const struct thread_table *table, uint32_t thread)
{
	return &table->threads.items[thread];
}

static inline bool thread_is_known(const struct thread_table *table, uint32_t thread)
{
	return thread && !(thread_at(table, thread)->flags & THREAD_IS_UNKNOWN);
}

/* Idle threads are the first few, so this needs no look at the others. */
static inline bool thread_is_idle(const struct thread_table *table, uint32_t thread, uint32_t trace)
{
	return thread == thread_of_trace(trace) && thread_at(table, thread)->flags & THREAD_IS_IDLE;
}

/* Whether it is one thread that does work: not unknown, and not idle. */
static inline bool thread_is_real(const struct thread_table *table, uint32_t thread)
{
	return thread && !(thread_at(table, thread)->flags & (THREAD_IS_UNKNOWN | THREAD_IS_IDLE));
}

static inline int64_t thread_vtid(const struct thread *thread)
{
	return thread->vtid ? thread->vtid : thread->first.tid;
}

/* Whether events that say they are of @virtual can be those of the kernel's thread @host. */
static inline bool thread_answers_to(const struct thread *host, const struct thread *virtual)
{
	return (thread_vtid(host) == virtual->first.tid ||
		host->former_vtid == virtual->first.tid) &&
	       (!host->pid_namespace || !virtual->pid_namespace ||
		host->pid_namespace == virtual->pid_namespace);
}

/* The last change of @thread up to @key, or 0. */
static inline uint32_t thread_change_at(const struct thread_table *table, uint32_t thread,
					int64_t key)
{
	const struct thread_change *changes = table->changes.items;
	uint32_t at = thread_at(table, thread)->last_change;
	while (at && changes[at].key > key) {
		uint32_t jump = changes[at].jump;
		at = jump && changes[jump].key > key ? jump : changes[at].earlier;
	}
	return at;
}

static inline const struct thread_identity *thread_identity(const struct thread_table *table,
							    uint32_t thread, int64_t key)
{
	uint32_t change = thread_change_at(table, thread, key);
	return change ? &table->changes.items[change].identity : &thread_at(table, thread)->first;
}

/* The last tid, the last process and the last name that it is known to have had. */
struct thread_identity thread_last_identity(const struct thread_table *table, uint32_t thread);

/* A virtual process and the kernel's have one index here. */
static inline uint32_t identity_process(const struct thread_table *table,
					const struct thread_identity *identity)
{
	const struct process *process = &table->processes.items[identity->process];
	if (unlikely(process->is_shared))
		return PROCESS_NONE;
	return process->host_process ? process->host_process : identity->process;
}

static inline uint32_t thread_process(const struct thread_table *table, uint32_t thread,
				      int64_t key)
{
	return identity_process(table, thread_identity(table, thread, key));
}

/* The host's where the trace tells it; ID_NONE without a process. */
static inline int64_t identity_pid(const struct thread_table *table,
				   const struct thread_identity *identity)
{
	return table->processes.items[identity_process(table, identity)].pid;
}

static inline struct text identity_name(const struct thread_table *table,
					const struct thread_identity *identity)
{
	const struct process *process = &table->processes.items[identity->process];
	/* A name that user space only lent to the kernel's process may be any thread's. */
	bool is_main = !identity->name && process->pid == identity->tid &&
		       (process->name_is_told || process->is_virtual);
	return table->names.items[is_main ? process->name : identity->name];
}

/* The last name of its main thread, or the nearest thing that the trace has. */
struct text process_name(const struct thread_table *table, uint32_t process);

#endif
