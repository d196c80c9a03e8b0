#include "threads/tracers.h"

/* clang-format off */
const struct tracer_event tracer_events[] = {
	/* LTTng */
	{ "sched_switch", EVENT_SWITCH,
	  { "prev_tid", NULL, "prev_comm", "next_tid", NULL, "next_comm", "prev_state",
	    [ARG_NEXT_TOP_PRIORITY] = "next_prio" } },
	{ "sched_waking", EVENT_WAKE, { "tid", [ARG_NUMBER] = "target_cpu" } },
	{ "sched_wakeup", EVENT_WAKE, { "tid", [ARG_NUMBER] = "target_cpu" } },
	{ "sched_wakeup_new", EVENT_WAKE, { "tid", [ARG_NUMBER] = "target_cpu" } },
	{ "sched_process_fork", EVENT_FORK,
	  { "parent_tid", "parent_pid", "parent_comm", "child_tid", "child_pid", "child_comm" } },
	/* Whichever thread calls exec() becomes the main one, so its tid is its pid. */
	{ "sched_process_exec", EVENT_EXEC, { "tid", "tid", "filename" } },
	{ "sched_process_free", EVENT_THREAD_GONE, { "tid" } },
	{ "lttng_statedump_process_state", EVENT_THREAD_INFO, { "tid", "pid", "name" } },
	{ "syscall_entry_unknown", EVENT_SYSCALL_ENTRY, { [ARG_NUMBER] = "id" } },
	{ "compat_syscall_entry_unknown", EVENT_SYSCALL_ENTRY, { [ARG_NUMBER] = "id" } },
	{ "syscall_entry_*", EVENT_SYSCALL_ENTRY },
	{ "compat_syscall_entry_*", EVENT_SYSCALL_ENTRY },
	{ "syscall_exit_*", EVENT_SYSCALL_EXIT, { [ARG_RESULT] = "ret" } },
	{ "compat_syscall_exit_*", EVENT_SYSCALL_EXIT, { [ARG_RESULT] = "ret" } },
	{ "irq_handler_entry", EVENT_IRQ_ENTRY, { [ARG_NAME] = "name", [ARG_NUMBER] = "irq" } },
	{ "irq_handler_exit", EVENT_IRQ_EXIT, { [ARG_NUMBER] = "irq" } },
	{ "irq_softirq_entry", EVENT_SOFTIRQ_ENTRY, { [ARG_NUMBER] = "vec" } },
	{ "irq_softirq_exit", EVENT_SOFTIRQ_EXIT, { [ARG_NUMBER] = "vec" } },
	{ "lttng_ust_cyg_profile:func_entry", EVENT_CALL_ENTRY, { [ARG_NUMBER] = "addr" } },
	{ "lttng_ust_cyg_profile:func_exit", EVENT_CALL_EXIT, { [ARG_NUMBER] = "addr" } },
	{ "lttng_ust_cyg_profile_fast:func_entry", EVENT_CALL_ENTRY, { [ARG_NUMBER] = "addr" } },
	{ "lttng_ust_cyg_profile_fast:func_exit", EVENT_CALL_EXIT },

	/* LTTng up to 2.5 */
	{ "sched_process_exec", EVENT_EXEC, { "pid", "pid", "filename" } },
	{ "exit_syscall", EVENT_SYSCALL_EXIT, { [ARG_RESULT] = "ret" } },
	{ "sys_enter", EVENT_SYSCALL_ENTRY, { [ARG_NUMBER] = "id" } },
	/* Beside exit_syscall, this is the entry of the call `exit`, which has no result. */
	{ "sys_exit", EVENT_SYSCALL_EXIT, { [ARG_NUMBER] = "id", [ARG_RESULT] = "ret" } },
	{ "sys_unknown", EVENT_SYSCALL_ENTRY, { [ARG_NUMBER] = "id" }, "exit_syscall" },
	{ "compat_sys_unknown", EVENT_SYSCALL_ENTRY, { [ARG_NUMBER] = "id" }, "exit_syscall" },
	{ "sys_*", EVENT_SYSCALL_ENTRY, .companion = "exit_syscall" },
	{ "compat_sys_*", EVENT_SYSCALL_ENTRY, .companion = "exit_syscall" },
	{ "softirq_entry", EVENT_SOFTIRQ_ENTRY, { [ARG_NUMBER] = "vec" } },
	{ "softirq_exit", EVENT_SOFTIRQ_EXIT, { [ARG_NUMBER] = "vec" } },

	/* perf, which calls a thread's id its pid */
	{ "sched:sched_switch", EVENT_SWITCH,
	  { "prev_pid", NULL, "prev_comm", "next_pid", NULL, "next_comm", "prev_state",
	    [ARG_NEXT_PRIORITY] = "next_prio" } },
	{ "sched:sched_waking", EVENT_WAKE, { "pid" } },
	{ "sched:sched_wakeup", EVENT_WAKE, { "pid" } },
	{ "sched:sched_wakeup_new", EVENT_WAKE, { "pid" } },
	{ "sched:sched_process_fork", EVENT_FORK,
	  { "parent_pid", NULL, "parent_comm", "child_pid", NULL, "child_comm" } },
	{ "sched:sched_process_exec", EVENT_EXEC, { "pid", "pid", "filename" } },
	{ "sched:sched_process_free", EVENT_THREAD_GONE, { "pid" } },
	{ "raw_syscalls:sys_enter", EVENT_SYSCALL_ENTRY, { [ARG_NUMBER] = "id" } },
	{ "raw_syscalls:sys_exit", EVENT_SYSCALL_EXIT,
	  { [ARG_NUMBER] = "id", [ARG_RESULT] = "ret" } },
	{ "syscalls:sys_enter_*", EVENT_SYSCALL_ENTRY },
	{ "syscalls:sys_exit_*", EVENT_SYSCALL_EXIT, { [ARG_RESULT] = "ret" } },
	{ "irq:irq_handler_entry", EVENT_IRQ_ENTRY, { [ARG_NAME] = "name", [ARG_NUMBER] = "irq" } },
	{ "irq:irq_handler_exit", EVENT_IRQ_EXIT, { [ARG_NUMBER] = "irq" } },
	{ "irq:softirq_entry", EVENT_SOFTIRQ_ENTRY, { [ARG_NUMBER] = "vec" } },
	{ "irq:softirq_exit", EVENT_SOFTIRQ_EXIT, { [ARG_NUMBER] = "vec" } },

	/* Zephyr */
	{ "thread_switched_out", EVENT_SWITCH_OUT, { "thread_id", NULL, "name" } },
	{ "thread_switched_in", EVENT_SWITCH_IN,
	  { [ARG_NEXT_TID] = "thread_id", [ARG_NEXT_NAME] = "name" } },
	{ "thread_create", EVENT_THREAD_INFO, { "thread_id", NULL, "name" }, "thread_switched_in" },
	{ "thread_name_set", EVENT_THREAD_INFO, { "thread_id", NULL, "name" },
	  "thread_switched_in" },
	{ "isr_enter", EVENT_IRQ_ENTRY },
	{ "isr_exit", EVENT_IRQ_EXIT },
	{ "isr_exit_to_scheduler", EVENT_IRQ_EXIT },
};
/* clang-format on */

const size_t tracer_event_count = ARRAY_SIZE(tracer_events);

const char *softirq_name(uint64_t number)
{
	static const char *const names[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };
	return number < ARRAY_SIZE(names) ? names[number] : NULL;
}
