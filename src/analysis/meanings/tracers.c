#include "meanings/tracers.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

#define ZEPHYR "thread_switched_in"

/* clang-format off */
static const struct meaning meanings[] = {
	/* LTTng */
	{ "sched_switch", EVENT_SWITCH,
	  { "!prev_tid", NULL, "prev_comm", "!next_tid", NULL, "next_comm", "prev_state",
	    [ARG_NEXT_TOP_PRIORITY] = "next_prio" } },
	{ "sched_waking", EVENT_WAKING, { "!tid", NULL, "comm", [ARG_NUMBER] = "target_cpu" } },
	{ "sched_wakeup", EVENT_WAKE, { "!tid", NULL, "comm", [ARG_NUMBER] = "target_cpu" } },
	{ "sched_wakeup_new", EVENT_WAKE_NEW, { "!tid", NULL, "comm", [ARG_NUMBER] = "target_cpu" } },
	{ "sched_process_fork", EVENT_FORK,
	  { "!parent_tid", "parent_pid", "parent_comm", "!child_tid", "child_pid", "child_comm",
	    [ARG_VTIDS] = "vtids", [ARG_NAMESPACE] = "child_ns_inum" } },
	/* Whichever thread calls exec() becomes the main one, so its tid is its pid. */
	{ "sched_process_exec", EVENT_EXEC, { "!tid", "tid", "filename", "old_tid" } },
	{ "sched_process_exit", EVENT_EXIT, { "!tid" } },
	{ "sched_process_free", EVENT_THREAD_GONE, { "!tid" } },
	/* Before 2.12 there is one for each namespace that the thread is in. */
	{ "lttng_statedump_process_state", EVENT_THREAD_INFO,
	  { "!tid", "pid", "name", [ARG_PARENT_PID] = "ppid", "vtid", "vpid",
	    [ARG_NAMESPACE] = "ns_inum", "ns_level" } },
	{ "lttng_statedump_process_pid_ns", EVENT_THREAD_INFO,
	  { "!tid", [ARG_VTID] = "vtid", "vpid", [ARG_NAMESPACE] = "ns_inum", "ns_level" } },
	{ "syscall_entry_unknown", EVENT_SYSCALL_ENTRY, { [ARG_NUMBER] = "id" } },
	{ "compat_syscall_entry_unknown", EVENT_SYSCALL_ENTRY, { [ARG_NUMBER] = "id" } },
	{ "syscall_exit_unknown", EVENT_SYSCALL_EXIT, { [ARG_NUMBER] = "id", "ret" } },
	{ "compat_syscall_exit_unknown", EVENT_SYSCALL_EXIT, { [ARG_NUMBER] = "id", "ret" } },
	{ "syscall_entry_*", EVENT_SYSCALL_ENTRY },
	{ "compat_syscall_entry_*", EVENT_SYSCALL_ENTRY },
	{ "syscall_exit_*", EVENT_SYSCALL_EXIT, { [ARG_RESULT] = "ret" } },
	{ "compat_syscall_exit_*", EVENT_SYSCALL_EXIT, { [ARG_RESULT] = "ret" } },
	{ "irq_handler_entry", EVENT_IRQ_ENTRY, { [ARG_NAME] = "name", [ARG_NUMBER] = "irq" } },
	{ "irq_handler_exit", EVENT_IRQ_EXIT, { [ARG_NUMBER] = "irq" } },
	{ "x86_irq_vectors_*_entry", EVENT_IRQ_ENTRY, { [ARG_NUMBER] = "vector" } },
	{ "x86_irq_vectors_*_exit", EVENT_IRQ_EXIT, { [ARG_NUMBER] = "vector" } },
	{ "irq_softirq_entry", EVENT_SOFTIRQ_ENTRY, { [ARG_NUMBER] = "vec" } },
	{ "irq_softirq_exit", EVENT_SOFTIRQ_EXIT, { [ARG_NUMBER] = "vec" } },
	{ "timer_hrtimer_expire_entry", EVENT_TIMER_ENTRY },
	{ "timer_hrtimer_expire_exit", EVENT_TIMER_EXIT },
	{ "block_rq_complete", EVENT_DISK_DONE },
	{ "net_if_receive_skb", EVENT_PACKET_RECEIVED },
	{ "lttng_ust_cyg_profile:func_entry", EVENT_CALL_ENTRY, { [ARG_NUMBER] = "addr" } },
	{ "lttng_ust_cyg_profile:func_exit", EVENT_CALL_EXIT, { [ARG_NUMBER] = "addr" } },
	{ "lttng_ust_cyg_profile_fast:func_entry", EVENT_CALL_ENTRY, { [ARG_NUMBER] = "addr" } },
	{ "lttng_ust_cyg_profile_fast:func_exit", EVENT_CALL_EXIT },
	{ "lttng_ust_statedump:start", EVENT_STATE_DUMP },
	{ "lttng_ust_statedump:procname", EVENT_PROCESS_NAME, { [ARG_NAME] = "!procname" } },

	/* LTTng up to 2.5 */
	{ "sched_process_exec", EVENT_EXEC, { "!pid", "pid", "filename", "old_pid" } },
	{ "exit_syscall", EVENT_SYSCALL_EXIT, { [ARG_RESULT] = "!ret" } },
	{ "sys_enter", EVENT_SYSCALL_ENTRY, { [ARG_NUMBER] = "id" } },
	/* Beside exit_syscall, this is the entry of the call `exit`, which has no result. */
	{ "sys_exit", EVENT_SYSCALL_EXIT, { [ARG_NUMBER] = "id", "!ret" } },
	{ "sys_unknown", EVENT_SYSCALL_ENTRY, { [ARG_NUMBER] = "id" }, "exit_syscall" },
	{ "compat_sys_unknown", EVENT_SYSCALL_ENTRY, { [ARG_NUMBER] = "id" }, "exit_syscall" },
	{ "sys_*", EVENT_SYSCALL_ENTRY, .companion = "exit_syscall" },
	{ "compat_sys_*", EVENT_SYSCALL_ENTRY, .companion = "exit_syscall" },
	{ "softirq_entry", EVENT_SOFTIRQ_ENTRY, { [ARG_NUMBER] = "vec" } },
	{ "softirq_exit", EVENT_SOFTIRQ_EXIT, { [ARG_NUMBER] = "vec" } },
	{ "hrtimer_expire_entry", EVENT_TIMER_ENTRY },
	{ "hrtimer_expire_exit", EVENT_TIMER_EXIT },
	{ "netif_receive_skb", EVENT_PACKET_RECEIVED },
	{ "inet_sock_local_in", EVENT_PACKET_RECEIVED },

	/* perf, which calls a thread's id its pid */
	{ "sched:sched_switch", EVENT_SWITCH,
	  { "!prev_pid", NULL, "prev_comm", "!next_pid", NULL, "next_comm", "prev_state",
	    [ARG_NEXT_PRIORITY] = "next_prio" } },
	{ "sched:sched_waking", EVENT_WAKING,
	  { "!pid", NULL, "comm", [ARG_CONTEXT_FLAGS] = "common_flags" } },
	{ "sched:sched_wakeup", EVENT_WAKE,
	  { "!pid", NULL, "comm", [ARG_CONTEXT_FLAGS] = "common_flags" } },
	{ "sched:sched_wakeup_new", EVENT_WAKE_NEW, { "!pid", NULL, "comm" } },
	{ "sched:sched_process_fork", EVENT_FORK,
	  { "!parent_pid", NULL, "parent_comm", "!child_pid", NULL, "child_comm" } },
	{ "sched:sched_process_exec", EVENT_EXEC, { "!pid", "pid", "filename", "old_pid" } },
	{ "sched:sched_process_exit", EVENT_EXIT, { "!pid" } },
	{ "sched:sched_process_free", EVENT_THREAD_GONE, { "!pid" } },
	{ "raw_syscalls:sys_enter", EVENT_SYSCALL_ENTRY, { [ARG_NUMBER] = "id" } },
	{ "raw_syscalls:sys_exit", EVENT_SYSCALL_EXIT, { [ARG_NUMBER] = "id", "!ret" } },
	{ "syscalls:sys_enter_*", EVENT_SYSCALL_ENTRY },
	{ "syscalls:sys_exit_*", EVENT_SYSCALL_EXIT, { [ARG_RESULT] = "ret" } },
	{ "irq:irq_handler_entry", EVENT_IRQ_ENTRY, { [ARG_NAME] = "name", [ARG_NUMBER] = "irq" } },
	{ "irq:irq_handler_exit", EVENT_IRQ_EXIT, { [ARG_NUMBER] = "irq" } },
	{ "irq_vectors:*_entry", EVENT_IRQ_ENTRY, { [ARG_NUMBER] = "vector" } },
	{ "irq_vectors:*_exit", EVENT_IRQ_EXIT, { [ARG_NUMBER] = "vector" } },
	{ "irq:softirq_entry", EVENT_SOFTIRQ_ENTRY, { [ARG_NUMBER] = "vec" } },
	{ "irq:softirq_exit", EVENT_SOFTIRQ_EXIT, { [ARG_NUMBER] = "vec" } },
	{ "timer:hrtimer_expire_entry", EVENT_TIMER_ENTRY },
	{ "timer:hrtimer_expire_exit", EVENT_TIMER_EXIT },
	{ "block:block_rq_complete", EVENT_DISK_DONE },
	{ "net:netif_receive_skb", EVENT_PACKET_RECEIVED },

	/* Zephyr */
	{ "thread_switched_out", EVENT_SWITCH_OUT, { "!thread_id", NULL, "name" } },
	{ "thread_switched_in", EVENT_SWITCH_IN,
	  { [ARG_NEXT_TID] = "!thread_id", [ARG_NEXT_NAME] = "name" } },
	{ "thread_ready", EVENT_WAKING, { "!thread_id", NULL, "name" }, ZEPHYR },
	{ "thread_sched_ready", EVENT_WAKING, { "!thread_id", NULL, "name" }, ZEPHYR },
	{ "thread_create", EVENT_THREAD_INFO, { "!thread_id", NULL, "name" }, ZEPHYR },
	{ "thread_name_set", EVENT_THREAD_INFO, { "!thread_id", NULL, "name" }, ZEPHYR },
	{ "thread_abort", EVENT_THREAD_GONE, { "!thread_id", NULL, "name" }, ZEPHYR },
	{ "thread_sched_abort", EVENT_THREAD_GONE, { "!thread_id", NULL, "name" }, ZEPHYR },
	{ "isr_enter", EVENT_IRQ_ENTRY },
	{ "isr_exit", EVENT_IRQ_EXIT },
	{ "isr_exit_to_scheduler", EVENT_IRQ_EXIT },
	{ NULL },
};
/* clang-format on */

const struct vocabulary tracer_vocabulary = { meanings, BIT(ARG_NAME) | BIT(ARG_NEXT_NAME),
					      BIT(ARG_VTIDS) };

static const char *environment(const struct trace_class *trace, const char *name,
			       const char *name_in_perf)
{
	const char *text = trace_class_environment_text(trace, name);
	return text ? text : trace_class_environment_text(trace, name_in_perf);
}

static int64_t environment_number(const struct trace_class *trace, const char *name)
{
	const struct environment_entry *entry = trace_class_environment(trace, name);
	return entry && !entry->text ? (int64_t)entry->integer : ID_NONE;
}

/*
 * Linux's own mark of a dead thread is 64, and from 4.14 on 128. Since then its tracepoint reports
 * other bits, in which those two mean parked and idle; LTTng followed in 2.10.12.
 */
static int64_t find_dead_state(const struct origin *origin, const struct trace_class *trace)
{
	unsigned int major, minor;
	if (!origin->kernel_release ||
	    sscanf(origin->kernel_release, "%4u.%4u", &major, &minor) < 2)
		return 0;
	if (major < 4 || (major == 4 && minor < 14))
		return 64;
	int64_t series = environment_number(trace, "tracer_minor");
	bool is_raw = origin->is_lttng && environment_number(trace, "tracer_major") == 2 &&
		      series != ID_NONE &&
		      (series < 10 ||
		       (series == 10 && environment_number(trace, "tracer_patchlevel") < 12));
	return is_raw ? 128 : 0;
}

static enum tracer find_tracer(const struct catalog *catalog, const struct trace_class *trace)
{
	const char *domain = trace_class_environment_text(trace, "domain");
	if (streq_or_null(trace_class_environment_text(trace, "tracer_name"), "perf") ||
	    trace_declares(catalog, trace, "sched:sched_switch"))
		return TRACER_PERF;
	if (streq_or_null(domain, "ust"))
		return TRACER_LTTNG_UST;
	if (streq_or_null(domain, "kernel") || trace_declares(catalog, trace, "sched_switch"))
		return TRACER_LTTNG_KERNEL;
	return trace_declares(catalog, trace, ZEPHYR) ? TRACER_ZEPHYR : TRACER_OTHER;
}

struct origin origin_of(const struct catalog *catalog, const struct trace_class *trace)
{
	struct origin origin = {
		.tracer = find_tracer(catalog, trace),
		.is_lttng = trace_class_is_from_lttng(trace),
		.hostname = environment(trace, "hostname", "host"),
		/* LTTng gives its clock the id of the boot. */
		.boot_id = trace->clocks.count ? trace->clocks.items[0]->identity.uid : NULL,
		.kernel_release = environment(trace, "kernel_release", "release"),
		.pid = environment_number(trace, "vpid"),
		.process_name = trace_class_environment_text(trace, "procname"),
	};
	origin.is_linux = origin.tracer == TRACER_LTTNG_KERNEL || origin.tracer == TRACER_PERF;
	if (origin.is_linux)
		origin.architecture = architecture_of(catalog, trace, origin.kernel_release);
	origin.dead_state = find_dead_state(&origin, trace);
	return origin;
}

bool origin_is_same_boot(const struct origin *a, const struct origin *b)
{
	return streq_or_null(a->hostname, b->hostname) &&
	       (!a->boot_id || !b->boot_id || streq(a->boot_id, b->boot_id));
}

/* The first of two names that it has; the second may be NULL. */
static const struct field_class *find_id(const struct event_class *event, const char *name,
					 const char *other)
{
	const struct field_class *found = find_field(event, name, KIND_INTEGER);
	return found || !other ? found : find_field(event, other, KIND_INTEGER);
}

struct emitter emitter_of(const struct origin *origin, const struct catalog *catalog,
			  const struct catalog_class *class)
{
	const struct event_class *event = class->event;
	struct emitter emitter = {
		.tid = find_id(event, "ctx_tid", "perf_tid"),
		.pid = find_id(event, "ctx_pid", "perf_pid"),
		.vtid = find_id(event, "ctx_vtid", NULL),
		.vpid = find_id(event, "ctx_vpid", NULL),
		.pid_namespace = find_id(event, "ctx_pid_ns", NULL),
		.name = find_field(event, "ctx_procname", KIND_TEXT),
		/* Linux's events may have a cpu_id in their payload too, of some other CPU. */
		.cpu = find_id(event, "ctx_cpu_id",
			       origin->tracer == TRACER_ZEPHYR ? "cpu_id" : "perf_cpu"),
	};
	/* A trace of only the disks has its threads in the payloads of requests. */
	if (origin->tracer == TRACER_LTTNG_KERNEL && !emitter.tid && !emitter.vtid &&
	    skip_prefix(event_class_name(event), "block_rq_") &&
	    !trace_declares(catalog, class->trace, "sched_switch") &&
	    (emitter.tid = find_id(event, "tid", NULL)))
		emitter.name = find_field(event, "comm", KIND_TEXT);
	if (!emitter.cpu)
		emitter.packet_cpu =
			find_member(event->stream->packet_context, "cpu_id", KIND_INTEGER);
	return emitter;
}

struct numbered_calls numbered_calls_of(const struct origin *origin,
					const struct catalog_class *class,
					const struct bound_meaning *meaning)
{
	if (!origin->architecture || !meaning->fields[ARG_NUMBER] ||
	    (meaning->action != EVENT_SYSCALL_ENTRY && meaning->action != EVENT_SYSCALL_EXIT))
		return (struct numbered_calls){ 0 };
	const char *name = event_class_name(class->event);
	/* LTTng's *_unknown have a twin for compat calls. Linux's own tracepoints do not. */
	return (struct numbered_calls){
		architecture_syscalls(origin->architecture, skip_prefix(name, "compat_")),
		strstr(name, "_unknown") ? NULL : architecture_syscalls(origin->architecture, true),
		find_field(class->event, "args", KIND_ARRAY),
	};
}

bool state_is_dead(const struct origin *origin, int64_t state, bool is_exiting)
{
	if (!origin->is_linux)
		return is_exiting;
	if (state <= 0)
		return false;
	return state == 16 || state == 32 || state == origin->dead_state ||
	       (is_exiting && (state == 64 || state == 128));
}

bool is_tracer_thread(struct text name)
{
	const size_t length = strlen("-ust");
	return name.length >= length &&
	       memcmp(name.bytes + name.length - length, "-ust", length) == 0;
}

bool is_zephyr_idle_thread(struct text name)
{
	const char *rest = name.length ? skip_prefix(name.bytes, "idle") : NULL;
	return rest && (!*rest || (*rest == ' ' && !rest[strspn(rest, " 0123456789")]));
}

const char *error_name(const struct origin *origin, int64_t result)
{
	/* No program sees these, so the C library has no names for them. */
	static const char *const internal[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						"ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };
	const int first_internal = 512, last_error = 4095;
	/* The names are the C library's, so this machine too must have the usual numbers. */
	const int usual_timeout = 110;
	if (result >= 0 || result < -last_error || ETIMEDOUT != usual_timeout ||
	    (origin->architecture && origin->architecture->has_own_errors))
		return NULL;
	size_t index = (size_t)(-result - first_internal);
	return index < ARRAY_SIZE(internal) ? internal[index] : strerrorname_np((int)-result);
}

bool vector_is_from_cpu(struct text name)
{
	return name.length &&
	       (streq(name.bytes, "reschedule") || skip_prefix(name.bytes, "call_function"));
}

bool handler_is_from_cpu(struct text name)
{
	const size_t length = strlen("IPI");
	return name.length >= length && strncasecmp(name.bytes, "IPI", length) == 0 &&
	       (name.length == length || name.bytes[length] == ' ');
}

const char *softirq_name(uint64_t number)
{
	static const char *const names[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };
	return number < ARRAY_SIZE(names) ? names[number] : NULL;
}
