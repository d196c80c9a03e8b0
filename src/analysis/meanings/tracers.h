/* What known tracers say of threads, CPUs and calls, which all analyses share. */
#ifndef CTFFS_MEANINGS_TRACERS_H
#define CTFFS_MEANINGS_TRACERS_H

#include "meanings/architectures.h"
#include "meanings/vocabulary.h"

/* For a tid, a pid, a CPU or any other number that is not known. */
#define ID_NONE INT64_MIN

/* Linux cuts a thread's name to this. */
#define COMM_LENGTH 15

/* Linux's first PID namespace, in which ids are the host's. */
#define HOST_PID_NAMESPACE 0xeffffffcu

enum event_action {
	EVENT_OTHER,
	/* From ARG_TID to ARG_NEXT_TID. Zephyr gives each half an event of its own. */
	EVENT_SWITCH,
	EVENT_SWITCH_OUT,
	EVENT_SWITCH_IN,
	EVENT_WAKING, /* of ARG_TID, in the waker */
	EVENT_WAKE, /* perhaps on another CPU than the waker's */
	EVENT_WAKE_NEW,
	EVENT_FORK, /* ARG_TID makes ARG_NEXT_TID */
	EVENT_EXEC,
	EVENT_EXIT, /* ARG_TID will die with one of its next switches */
	EVENT_THREAD_GONE, /* in Zephyr, it may yet have to leave its CPU */
	EVENT_THREAD_INFO,
	EVENT_PROCESS_NAME, /* of whoever emits it */
	EVENT_STATE_DUMP, /* likewise: it begins to list what it has mapped */
	EVENT_SYSCALL_ENTRY,
	EVENT_SYSCALL_EXIT,
	EVENT_IRQ_ENTRY,
	EVENT_IRQ_EXIT,
	EVENT_SOFTIRQ_ENTRY,
	EVENT_SOFTIRQ_EXIT,
	EVENT_TIMER_ENTRY, /* of a timer's handler */
	EVENT_TIMER_EXIT,
	EVENT_DISK_DONE,
	EVENT_PACKET_RECEIVED,
	EVENT_CALL_ENTRY,
	EVENT_CALL_EXIT,
	/* The actions of an analysis's own vocabulary count from here, up to 63. */
	EVENT_FIRST_OWN = 32,
};

#define SWITCHES (BIT(EVENT_SWITCH) | BIT(EVENT_SWITCH_OUT) | BIT(EVENT_SWITCH_IN))
#define WAKES (BIT(EVENT_WAKING) | BIT(EVENT_WAKE) | BIT(EVENT_WAKE_NEW))

enum argument {
	ARG_TID,
	ARG_PID,
	ARG_NAME, /* of a thread or an interrupt handler; EVENT_EXEC: a path */
	ARG_NEXT_TID, /* EVENT_EXEC: the one that it had before */
	ARG_NEXT_PID,
	ARG_NEXT_NAME,
	/* A switch's state; a wake's CPU; a system call's, interrupt's or function's number. */
	ARG_NUMBER,
	ARG_RESULT,
	ARG_NEXT_PRIORITY, /* as Linux has it */
	ARG_NEXT_TOP_PRIORITY, /* as top(1) shows it, 100 lower */
	ARG_PARENT_PID,
	/* The ids of ARG_TID in one PID namespace, or those of a fork's child in each of its. */
	ARG_VTID,
	ARG_VPID,
	ARG_VTIDS,
	ARG_NAMESPACE,
	ARG_LEVEL, /* of the namespace; the host's is 0 */
	ARG_CONTEXT_FLAGS = ARG_RESULT, /* of a wake */
};

/* Those of Linux's flags which say that an event is in an interrupt; an NMI counts as hard. */
enum { CONTEXT_IS_HARD = 0x08 | 0x40, CONTEXT_IS_SOFT = 0x10 };

extern const struct vocabulary tracer_vocabulary;

/* The fields in which an event says who emitted it, and where. Each may be NULL. */
struct emitter {
	const struct field_class *tid, *pid; /* the host's */
	const struct field_class *vtid, *vpid, *pid_namespace;
	const struct field_class *name;
	const struct field_class *cpu;
	const struct field_class *packet_cpu; /* among the packet's values */
	bool stream_is_cpu; /* by the rules; its rank is the CPU's number */
};

enum tracer {
	TRACER_OTHER,
	TRACER_LTTNG_KERNEL,
	TRACER_LTTNG_UST,
	TRACER_PERF,
	TRACER_ZEPHYR,
	TRACER_COUNT,
};

/* By tracer: what to enable for switches. */
#define SWITCH_EVENTS \
	{ \
		[TRACER_LTTNG_KERNEL] = "sched_switch", [TRACER_PERF] = "sched:sched_switch", \
		[TRACER_ZEPHYR] = "thread_switched_in and thread_switched_out" \
	}

/* What a trace's metadata says of where it comes from. Text is NULL if it does not say. */
struct origin {
	enum tracer tracer;
	bool is_lttng;
	bool is_linux; /* a kernel's trace; each CPU's idle thread is 0 */
	const char *hostname, *boot_id, *kernel_release;
	const struct architecture *architecture; /* of a kernel; NULL if it is not known */
	/* For a trace of one process. */
	int64_t pid;
	const char *process_name;
	/* The state of a switch's leaving thread that means dead, besides 16 and 32; or 0. */
	int64_t dead_state;
	/* The threads that rules call idle. All are taken for the first. */
	const int64_t *idle_tids;
	size_t idle_count;
};

static inline bool tid_is_idle(const struct origin *origin, int64_t tid)
{
	for (size_t i = 0; unlikely(i < origin->idle_count); i++) {
		if (origin->idle_tids[i] == tid)
			return true;
	}
	return !tid && origin->is_linux;
}

struct origin origin_of(const struct catalog *catalog, const struct trace_class *trace);
bool origin_is_same_boot(const struct origin *a, const struct origin *b);
struct emitter emitter_of(const struct origin *origin, const struct catalog *catalog,
			  const struct catalog_class *class);

/* For a class of system calls that have only a number. */
struct numbered_calls {
	const struct syscall_names *names; /* NULL for any other class, or if they are not known */
	/* Those of 32-bit programs, if it has their calls too and does not mark them; else NULL. */
	const struct syscall_names *compat_names;
	const struct field_class *registers; /* an entry's array of arguments, or NULL */
};

struct numbered_calls numbered_calls_of(const struct origin *origin,
					const struct catalog_class *class,
					const struct bound_meaning *meaning);

/* Whether a thread that leaves a CPU in @state has died. It @is_exiting after an EVENT_EXIT. */
bool state_is_dead(const struct origin *origin, int64_t state, bool is_exiting);

/* Whether it could have run on. Linux marks that with a high bit, which depends on its version. */
static inline bool state_is_runnable(int64_t state)
{
	return !(state & 0xff);
}

/* Whether a thread of this name belongs to the tracer, and says nothing of its program's name. */
bool is_tracer_thread(struct text name);

/* Zephyr gives each CPU an ordinary thread for idling, named "idle" or like "idle 01". */
bool is_zephyr_idle_thread(struct text name);

/* Of the error that a system call's @result is, such as "ENOENT"; or NULL. */
const char *error_name(const struct origin *origin, int64_t result);

/* Whether the interrupt vector of this name is one that CPUs send each other. */
bool vector_is_from_cpu(struct text name);

/* The same of a handler. ARM, RISC-V, PowerPC and MIPS have those in place of vectors. */
bool handler_is_from_cpu(struct text name);

/* Linux's name for a soft interrupt, such as "NET_RX"; or NULL. */
const char *softirq_name(uint64_t number);

#endif
