/*
 * Perfetto wants each switch to name the thread that the one before brought in, and shows nothing
 * before the first or after the last. So the switches here are the edges of the chapter's
 * turns, real or implied, and two more that cut a CPU's turns to the window and its own reach.
 */
#include "timeline/ftrace.h"

#include "timeline/compact_wakes.h"
#include "timeline/perfetto.h"

#define BUNDLE_BYTES (16 * KIB)

#define EVENT_ROOM (PACKET_ROOM + 2 * PROTO_TEXT_ROOM)

/* Linux's, for a thread that is not nice. */
#define USUAL_PRIORITY 120
#define TOP_PRIORITY_OFFSET 100

#define LINUX_CLONE_THREAD 0x10000

#define LINUX_VERSION(major, minor) (1000 * (major) + (minor))

/* What Perfetto takes a kernel to be unless it is told. */
#define DEFAULT_VERSION LINUX_VERSION(4, 4)

/* The viewer draws nothing for a sleeping thread, so that also stands for a state not known. */
enum {
	STATE_SLEEPING = 0x1,
	STATE_DEAD = 0x10,
	STATE_UNCHANGED_BITS = 0x3f,
	/* From Linux 4.14 on. */
	STATE_PARKED = 0x40,
	STATE_IDLE = 0x80,
	STATE_PREEMPTED = 0x100,
	/* Before that, and from LTTng for some time after. Any higher bit alone is preemption. */
	OLD_STATE_PARKED = 0x200,
	OLD_STATE_IDLE = 0x402,
	OLD_STATE_PREEMPTED = 0x800,
	OLD_STATE_PREEMPTED_FROM_4_8 = 0x1000,
};

struct ftrace_cpu {
	uint32_t number; /* as it is shown */
	int64_t from, until; /* keys, both included */
	unsigned int version, shown_version; /* of its kernel, and of the one that Perfetto knows */
	struct buffer events;
	int64_t last_key; /* of those */
	struct compact_wakes wakes;
};

/* A thread as ftrace events name it. */
struct task_name {
	uint32_t tid;
	struct text comm;
};

static const struct task_name idle_task = { 0, { "swapper", sizeof("swapper") - 1 } };

static const struct schedule *schedule_of(const struct ftrace *ftrace)
{
	return ftrace->threads->numbering->schedule;
}

static unsigned int parse_version(const char *release)
{
	char *end = NULL;
	unsigned long major = release ? strtoul(release, &end, 10) : 0;
	if (!major || *end != '.')
		return DEFAULT_VERSION;
	return (unsigned int)LINUX_VERSION(major, strtoul(end + 1, NULL, 10));
}

/* Perfetto reads all states by one kernel's bits, and takes others for an error. */
static uint64_t convert_state(const struct ftrace_cpu *cpu, int64_t state)
{
	bool is_modern = cpu->shown_version >= LINUX_VERSION(4, 14);
	if (state < 0)
		return STATE_SLEEPING;
	if (state == STATE_IDLE || (state & OLD_STATE_IDLE) == OLD_STATE_IDLE)
		return is_modern ? STATE_IDLE : OLD_STATE_IDLE;
	if (state & STATE_UNCHANGED_BITS || !state)
		return state & STATE_UNCHANGED_BITS;
	if (state == STATE_PARKED ||
	    (state == OLD_STATE_PARKED && cpu->version >= LINUX_VERSION(3, 9)))
		return is_modern ? STATE_PARKED : OLD_STATE_PARKED;
	if (is_modern)
		return STATE_PREEMPTED;
	return cpu->shown_version >= LINUX_VERSION(4, 8) ? OLD_STATE_PREEMPTED_FROM_4_8
							 : OLD_STATE_PREEMPTED;
}

static void flush_cpu(struct ftrace *ftrace, struct ftrace_cpu *cpu)
{
	if (!cpu->events.length && !cpu->wakes.count)
		return;
	struct buffer *out = ftrace->threads->out;
	struct packet_frame frame;
	char *at = packet_open(&frame, out, 0, PACKET_FTRACE_EVENTS,
			       cpu->events.length + compact_wakes_room(&cpu->wakes));
	at = compact_wakes_take(&cpu->wakes, proto_number(at, BUNDLE_CPU, cpu->number));
	if (cpu->events.length)
		at = mempcpy(at, cpu->events.data, cpu->events.length);
	packet_close(&frame, out, at);
	cpu->events.length = 0;
}

/* An event without a pid is dropped silently, so even 0 is written. */
static ALWAYS_INLINE char *open_event(struct packet_frame *frame, struct ftrace *ftrace,
				      struct ftrace_cpu *cpu, int64_t key, uint32_t pid,
				      unsigned int field)
{
	if (cpu->events.length >= BUNDLE_BYTES)
		flush_cpu(ftrace, cpu);
	cpu->last_key = key;
	frame->packet = proto_open(buffer_reserve(&cpu->events, EVENT_ROOM), BUNDLE_EVENT);
	char *at = proto_number(frame->packet, FTRACE_TIMESTAMP,
				numbering_time(ftrace->threads->numbering, key));
	return frame->message = proto_open(proto_number(at, FTRACE_PID, pid), field);
}

/* Also describes it. A tid of 0 is for an idle thread, or one that cannot be shown. */
static ALWAYS_INLINE struct task_name name_thread(struct ftrace *ftrace, uint32_t thread,
						  int64_t key)
{
	const struct shown_thread *shown = shown_threads_use(ftrace->threads, thread, key);
	return (struct task_name){ shown->tid, shown->name };
}

/* Between the two halves of an RTOS's switch, no thread runs. On Linux one always does. */
static ALWAYS_INLINE struct task_name name_running(struct ftrace *ftrace, uint32_t cpu,
						   uint32_t thread, int64_t key)
{
	const struct schedule *schedule = schedule_of(ftrace);
	if (!scope_has_thread(ftrace->scope, thread, key))
		return idle_task;
	if (!thread && schedule->meanings->traces[schedule->cpus.items[cpu].trace].origin.is_linux)
		return (struct task_name){ numbering_unknown_tid(ftrace->cpus[cpu].number),
					   text_of("(unknown)") };
	struct task_name name = name_thread(ftrace, thread, key);
	return name.tid ? name : idle_task;
}

struct shown_switch {
	int64_t key;
	struct task_name previous, next;
	uint64_t state;
	int64_t priority;
};

static void put_switch(struct ftrace *ftrace, struct ftrace_cpu *cpu, struct shown_switch shown)
{
	/* Perfetto drops a compact wake on a CPU that has had no switch. */
	if (!shown.previous.tid && !shown.next.tid && shown.key != cpu->from)
		return;
	struct packet_frame frame;
	char *at =
		open_event(&frame, ftrace, cpu, shown.key, shown.previous.tid, FTRACE_SCHED_SWITCH);
	at = proto_text(at, SWITCH_PREV_COMM, shown.previous.comm);
	at = proto_number(at, SWITCH_PREV_PID, shown.previous.tid);
	at = proto_number(at, SWITCH_PREV_STATE, shown.state);
	at = proto_text(at, SWITCH_NEXT_COMM, shown.next.comm);
	at = proto_number(at, SWITCH_NEXT_PID, shown.next.tid);
	at = proto_number(at, SWITCH_NEXT_PRIO, (uint64_t)shown.priority);
	packet_close(&frame, &cpu->events, at);
}

static void put_made_up_switch(struct ftrace *ftrace, struct ftrace_cpu *cpu, int64_t key,
			       struct task_name previous, struct task_name next)
{
	put_switch(ftrace, cpu,
		   (struct shown_switch){ key, previous, next, STATE_SLEEPING, USUAL_PRIORITY });
}

static int64_t next_priority(const struct chapter_event *event, const struct bound_meaning *meaning)
{
	int64_t priority = field_integer(event, meaning->fields[ARG_NEXT_TOP_PRIORITY]);
	if (priority != ID_NONE)
		return saturating_add(priority, TOP_PRIORITY_OFFSET);
	priority = field_integer(event, meaning->fields[ARG_NEXT_PRIORITY]);
	return priority == ID_NONE ? USUAL_PRIORITY : priority;
}

static void put_real_switch(struct ftrace *ftrace, const struct attribution *chapter,
			    const struct turn *turn)
{
	const struct chapter_event *list = chapter->events.list.items;
	const struct chapter_event *event = &list[chapter->order.items[turn->position]];
	const struct bound_meaning *meaning =
		schedule_of(ftrace)->meanings->classes[event->class].bound;
	struct ftrace_cpu *cpu = &ftrace->cpus[turn->cpu];
	struct shown_switch shown = { event->key,
				      name_running(ftrace, turn->cpu, turn->thread, event->key) };
	shown.next = name_running(ftrace, turn->cpu, turn->next_thread, event->key);
	shown.state =
		turn_ends_in_death(chapter, turn)
			? STATE_DEAD
			: convert_state(cpu, field_integer(event, meaning->fields[ARG_NUMBER]));
	shown.priority = next_priority(event, meaning);
	put_switch(ftrace, cpu, shown);
}

/* Each chapter has its own piece of a turn, so any one moment is in one piece. */
bool ftrace_put_turn(struct ftrace *ftrace, const struct attribution *chapter)
{
	const struct turn *turn = &chapter->turns.items[ftrace->next_turn++];
	struct ftrace_cpu *cpu = &ftrace->cpus[turn->cpu];
	int64_t end = turn->until;
	if (cpu->from > cpu->until || end < cpu->from || turn->from > cpu->until)
		return false;
	if (turn->from < cpu->from)
		put_made_up_switch(ftrace, cpu, cpu->from, idle_task,
				   name_running(ftrace, turn->cpu, turn->thread, cpu->from));
	if (end > cpu->until)
		put_made_up_switch(
			ftrace, cpu,
			MIN(cpu->until + 1, schedule_of(ftrace)->cpus.items[turn->cpu].until),
			name_running(ftrace, turn->cpu, turn->thread, cpu->until), idle_task);
	else if (turn->ending == TURN_ENDS_WITH_SWITCH)
		put_real_switch(ftrace, chapter, turn);
	else if (turn->next_thread != turn->thread)
		put_made_up_switch(ftrace, cpu, end,
				   name_running(ftrace, turn->cpu, turn->thread, end),
				   name_running(ftrace, turn->cpu, turn->next_thread, end));
	return end <= cpu->until && turn->ending == TURN_ENDS_WITH_SWITCH;
}

void ftrace_init(struct ftrace *ftrace, struct shown_threads *threads,
		 const struct row_scope *scope)
{
	const struct numbering *numbering = threads->numbering;
	const struct schedule *schedule = numbering->schedule;
	*ftrace = (struct ftrace){ threads, scope,
				   xcalloc(schedule->cpus.count, sizeof(*ftrace->cpus)) };
	for (size_t i = 0; i < schedule->cpus.count; i++) {
		const struct cpu *cpu = &schedule->cpus.items[i];
		uint32_t number = numbering_cpu(numbering, i);
		bool is_shown = number != CPU_NOT_SHOWN && cpu->from != INT64_MIN &&
				scope_has_trace(scope, cpu->trace);
		ftrace->cpus[i] = (struct ftrace_cpu){
			.number = number,
			.from = is_shown ? MAX(scope->from, cpu->from) : INT64_MAX,
			.until = is_shown ? MIN(scope->until, cpu->until) : INT64_MIN,
			.version = parse_version(
				schedule->meanings->traces[cpu->trace].origin.kernel_release),
			.shown_version = parse_version(numbering->kernel_release),
		};
	}
}

void ftrace_deinit(struct ftrace *ftrace)
{
	for (size_t i = 0; i < schedule_of(ftrace)->cpus.count; i++) {
		buffer_deinit(&ftrace->cpus[i].events);
		compact_wakes_deinit(&ftrace->cpus[i].wakes);
	}
	free(ftrace->cpus);
}

/* Of an event of catalog class @class; NULL unless it has a track. */
static ALWAYS_INLINE struct ftrace_cpu *find_cpu(const struct ftrace *ftrace, uint32_t class,
						 uint32_t number)
{
	const struct schedule *schedule = schedule_of(ftrace);
	uint32_t found = schedule_find_cpu(schedule, schedule->meanings->classes[class].trace,
					   cpu_number(number));
	struct ftrace_cpu *cpu = found ? &ftrace->cpus[found - 1] : NULL;
	return cpu && cpu->number != CPU_NOT_SHOWN ? cpu : NULL;
}

bool ftrace_shows_cpu(const struct ftrace *ftrace, const struct span *span)
{
	return ftrace->threads->numbering->cpus_per_host ||
	       find_cpu(ftrace, span->begin.class, span->cpu);
}

/* Perfetto takes the waker of a compact wake from the CPU's switches, so those must show it. */
static bool can_be_compact(const struct ftrace *ftrace, const struct ftrace_cpu *cpu,
			   const struct span *span)
{
	return span->begin.key > cpu->from && span->begin.key <= cpu->until &&
	       (span->flags & SPAN_IS_IN_HANDLER || (span->waker && !ftrace->scope->threads));
}

bool ftrace_put_wake(struct ftrace *ftrace, const struct span *span)
{
	int64_t key = MAX(span->begin.key, ftrace->scope->from);
	struct ftrace_cpu *cpu = find_cpu(ftrace, span->begin.class, span->cpu);
	struct task_name woken = name_thread(ftrace, span->thread, key);
	if (!cpu || !woken.tid)
		return false;
	if (can_be_compact(ftrace, cpu, span)) {
		/* Of one time, a bundle's compact wakes come before its other events. */
		if (key == cpu->last_key || compact_wakes_room(&cpu->wakes) >= BUNDLE_BYTES)
			flush_cpu(ftrace, cpu);
		compact_wakes_add(&cpu->wakes, numbering_time(ftrace->threads->numbering, key),
				  woken.tid, woken.comm, span->flags & SPAN_IS_IN_HANDLER);
		return true;
	}
	uint32_t waker = name_thread(ftrace, span->waker, key).tid;
	struct packet_frame frame;
	char *at = open_event(&frame, ftrace, cpu, key, waker, FTRACE_SCHED_WAKING);
	at = proto_text(at, WAKING_COMM, woken.comm);
	packet_close(&frame, &cpu->events, proto_number(at, WAKING_PID, woken.tid));
	return true;
}

void ftrace_put_fork(struct ftrace *ftrace, const struct chapter_event *event)
{
	struct ftrace_cpu *cpu = find_cpu(ftrace, event->class, event->cpu);
	uint32_t parent = name_thread(ftrace, event->thread, event->key).tid;
	/* So that it is described after its fork. */
	int64_t later = saturating_add(event->key, 1);
	struct shown_thread child = *shown_threads_use(ftrace->threads, event->other, later);
	if (!cpu || !child.tid || !parent)
		return;
	bool is_thread = child.pid != child.tid;
	/* A new process keeps this name, whatever it is called later. */
	struct text comm =
		is_thread ? child.name
			  : shown_threads_process_name(ftrace->threads, event->other, later);
	struct packet_frame frame;
	char *at = open_event(&frame, ftrace, cpu, event->key, parent, FTRACE_TASK_NEWTASK);
	at = proto_text(proto_number(at, NEWTASK_PID, child.tid), NEWTASK_COMM, comm);
	at = proto_number(at, NEWTASK_CLONE_FLAGS, is_thread ? LINUX_CLONE_THREAD : 0);
	packet_close(&frame, &cpu->events, at);
}

void ftrace_flush(struct ftrace *ftrace)
{
	for (size_t i = 0; i < schedule_of(ftrace)->cpus.count; i++)
		flush_cpu(ftrace, &ftrace->cpus[i]);
}
