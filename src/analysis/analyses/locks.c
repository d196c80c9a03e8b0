/*
 * spans/locks: from asking for a lock to having it.
 *
 * The holder is the first thread that releases the lock during the wait. That is surer than the
 * last one seen to take it: LTTng-UST records a taking only afterwards, and pthread_cond_wait()
 * releases and takes a mutex with no event at all.
 */
#include "system/asker.h"
#include "system/syscall.h"

enum {
	EVENT_ASK = EVENT_FIRST_OWN,
	EVENT_ANSWER,
	EVENT_TRY,
	EVENT_RELEASED, /* afterwards, so the next holder's events may come first */
	EVENT_RELEASING, /* beforehand, so it may yet be refused */
	EVENT_FUTEX,
	EVENT_FUTEX_EXIT,
	EVENT_ANY_CALL, /* its number tells whether it is futex() */
	EVENT_ANY_EXIT,
};

enum { OWN_ADDRESS, OWN_STATUS, OWN_IP, OWN_OPERATION, OWN_SECOND_ADDRESS, OWN_REGISTERS };

#define PTHREAD "*_pthread:pthread_mutex_" /* lttng_ust_pthread, and up to 2.6 ust_pthread */
#define FUTEX_FIELDS \
	{ \
		"!uaddr", [OWN_OPERATION] = "!op", "uaddr2" \
	}

/* clang-format off */
static const struct meaning meanings[] = {
	{ PTHREAD "lock_req", EVENT_ASK, { "!mutex", NULL, "ctx_ip" } },
	{ PTHREAD "lock_acq", EVENT_ANSWER, { "!mutex", "status" } },
	{ PTHREAD "trylock", EVENT_TRY, { "!mutex", "status" } },
	{ PTHREAD "unlock", EVENT_RELEASED, { "!mutex", "status" } },

	/* Zephyr */
	{ "mutex_lock_enter", EVENT_ASK, { "!id" } },
	{ "mutex_lock_exit", EVENT_ANSWER, { "!id", "ret" } },
	{ "mutex_unlock_enter", EVENT_RELEASING, { "!id" } },

	/* LTTng, also up to 2.5, and perf */
	{ "*_entry_futex", EVENT_FUTEX, FUTEX_FIELDS },
	{ "*_entry_futex_time64", EVENT_FUTEX, FUTEX_FIELDS },
	{ "*sys_futex", EVENT_FUTEX, FUTEX_FIELDS },
	{ "sys_futex", EVENT_FUTEX, FUTEX_FIELDS },
	{ "syscalls:sys_enter_futex", EVENT_FUTEX, FUTEX_FIELDS },
	{ "*_exit_futex", EVENT_FUTEX_EXIT, { NULL, "ret" } },
	{ "*_exit_futex_time64", EVENT_FUTEX_EXIT, { NULL, "ret" } },
	{ "exit_syscall", EVENT_FUTEX_EXIT, { NULL, "ret" } },
	{ "raw_syscalls:sys_enter", EVENT_ANY_CALL, { [OWN_REGISTERS] = "!args" } },
	{ "raw_syscalls:sys_exit", EVENT_ANY_EXIT, { NULL, "ret" } },
	{ NULL },
};
/* clang-format on */

static const struct vocabulary vocabulary = { meanings, .arrays = BIT(OWN_REGISTERS) };

/* perf's calls by number count where numbers have names, unless futex() has its own class too. */
static const struct bound_meaning *bind_class(const struct span_table *table,
					      const struct meanings *all, uint32_t index)
{
	const struct catalog_class *class = &all->catalog->classes[index];
	/* The table is still being made. */
	const struct bound_meaning *own =
		vocabulary_bind(&vocabulary, all->catalog, class, (struct arena *)&table->arena);
	bool is_ignored = own->action >= EVENT_ANY_CALL &&
			  (!all->classes[index].calls.names ||
			   trace_declares(all->catalog, class->trace, "syscalls:sys_enter_futex"));
	return is_ignored ? &no_meaning : own;
}

static uint64_t argument(const struct run *run, unsigned int which)
{
	static const uint8_t positions[] = { [OWN_OPERATION] = 1, [OWN_SECOND_ADDRESS] = 4 };
	const struct field_class *registers = run->own->fields[OWN_REGISTERS];
	return (uint64_t)(registers ? field_element(run->event, registers, positions[which])
				    : run_own_integer(run, which));
}

/* Linux's FUTEX_WAIT, _LOCK_PI, _WAIT_BITSET, _WAIT_REQUEUE_PI and _LOCK_PI2. */
#define FUTEX_WAITS (BIT(0) | BIT(6) | BIT(9) | BIT(11) | BIT(13))
/* FUTEX_WAKE, _REQUEUE, _CMP_REQUEUE, _WAKE_OP, _UNLOCK_PI, _WAKE_BITSET and _CMP_REQUEUE_PI. */
#define FUTEX_WAKES (BIT(1) | BIT(3) | BIT(4) | BIT(5) | BIT(7) | BIT(10) | BIT(12))
#define FUTEX_WAKE_OP 5 /* which also wakes its second address */
#define FUTEX_COMMAND_BITS 6

/* The status with which a robust mutex is taken from a dead holder: Linux's EOWNERDEAD. */
#define STATUS_OWNER_DEAD 130

/* No thread sleeps and is woken in less. */
#define LEAST_BLOCKED_NS 2000

static struct error *load_symbols(struct engine *engine, void **facts, uint64_t *hash)
{
	static const struct address_use use = {
		"locks",
		&vocabulary,
		BIT(EVENT_ASK) | BIT(EVENT_FUTEX),
		{ { OWN_ADDRESS, ADDRESS_IN_DATA }, { OWN_IP, ADDRESS_OF_RETURN } },
	};
	return symbols_load(engine, &use, facts, hash);
}

static const struct prescan lock_symbols = SYMBOLS_PRESCAN(load_symbols);

/* The key of a lock also has its session, above these. */
enum value_kind {
	SCOPE_MUTEX_WAIT = SCOPE_CALLS + 1,
	SCOPE_FUTEX_WAIT,
	SCOPE_MUTEX,
	SCOPE_FUTEX,
	SCOPE_OVERTAKEN, /* by thread and address: another took the mutex that it held */
	SCOPES_PER_SESSION,
};

struct wait {
	struct span span;
	struct asker asker;
	uint64_t address;
	int64_t held_since; /* of a holder that was only seen to take the lock */
	uint32_t process;
	uint32_t holder;
	uint32_t has_released; /* the holder, during the wait */
	uint32_t is_futex;
	struct syscall call; /* of a futex wait */
};

/* Its bytes are the key.id of each wait that has seen no release yet. */
struct lock {
	int64_t held_since;
	uint32_t holder;
	uint32_t count; /* of a recursive one */
};

/* Locks */

/* Where processes are unknown, each trace stands for one. */
static struct state_key key_of_lock(const struct run *run, uint32_t trace, uint32_t process,
				    enum value_kind scope, uint64_t address)
{
	return (struct state_key){ run->meanings->traces[trace].session * SCOPES_PER_SESSION +
					   scope,
				   process ? process : ~trace, address };
}

static struct state_key key_at_hand(const struct run *run, enum value_kind scope,
				    unsigned int which)
{
	return key_of_lock(run, run->trace, process_at_hand(run), scope, argument(run, which));
}

static struct state_key key_of_awaited(const struct run *run, const struct wait *wait)
{
	return key_of_lock(run, span_trace(run, &wait->span), wait->process,
			   wait->is_futex ? SCOPE_FUTEX : SCOPE_MUTEX, wait->address);
}

static void remove_if_unused(struct run *run, struct lock *lock)
{
	if (!lock->holder && !state_bytes(run->state, lock)->length)
		state_remove(run->state, lock);
}

/* THREAD_NONE unless it is sure. */
static uint32_t thread_at_hand(const struct run *run)
{
	bool is_sure = thread_is_known(run->threads, run->event->thread) && !doubt_of_emitter(run);
	return is_sure ? run->event->thread : THREAD_NONE;
}

static void take(struct run *run)
{
	int64_t status = run_own_integer(run, OWN_STATUS);
	if (status && status != ID_NONE && status != STATUS_OWNER_DEAD)
		return;
	struct state_key key = key_at_hand(run, SCOPE_MUTEX, OWN_ADDRESS);
	struct lock *lock = state_obtain(run->state, key);
	uint32_t thread = thread_at_hand(run);
	if (thread && lock->holder == thread &&
	    !doubt_in_trace(run, run->trace, lock->held_since)) {
		lock->count++;
		return;
	}
	struct state_key overtaken = { key.scope - SCOPE_MUTEX + SCOPE_OVERTAKEN, lock->holder,
				       key.id };
	if (lock->holder && lock->holder != thread)
		state_obtain(run->state, overtaken);
	overtaken.index = thread;
	void *own = state_find(run->state, overtaken);
	if (own)
		state_remove(run->state, own);
	*lock = (struct lock){ run->key, thread, 1 };
	remove_if_unused(run, lock);
}

static void tell_waiters(struct run *run, struct lock *lock, enum value_kind scope)
{
	struct buffer *waiters = state_bytes(run->state, lock);
	for (size_t at = 0; at < waiters->length; at += sizeof(uint64_t)) {
		struct state_key key = { scope };
		memcpy(&key.id, waiters->data + at, sizeof(key.id));
		struct wait *wait = state_find(run->state, key);
		wait->holder = thread_at_hand(run);
		wait->has_released = true;
	}
	waiters->length = 0;
	lock->holder = THREAD_NONE;
	remove_if_unused(run, lock);
}

static void release(struct run *run)
{
	int64_t status = run_own_integer(run, OWN_STATUS);
	if (status && status != ID_NONE)
		return;
	struct state_key key = key_at_hand(run, SCOPE_MUTEX, OWN_ADDRESS);
	uint32_t thread = thread_at_hand(run);
	void *overtaken = state_find(
		run->state,
		(struct state_key){ key.scope - SCOPE_MUTEX + SCOPE_OVERTAKEN, thread, key.id });
	if (overtaken) {
		state_remove(run->state, overtaken);
		return;
	}
	struct lock *lock = state_find(run->state, key);
	if (!lock)
		return;
	bool is_held = lock->holder && !doubt_in_trace(run, run->trace, lock->held_since);
	if (is_held && thread &&
	    (lock->holder == thread ? --lock->count > 0 : run->own->action == EVENT_RELEASING))
		return;
	tell_waiters(run, lock, SCOPE_MUTEX_WAIT);
}

static void wake(struct run *run, unsigned int which)
{
	struct lock *lock = state_find(run->state, key_at_hand(run, SCOPE_FUTEX, which));
	if (lock)
		tell_waiters(run, lock, SCOPE_FUTEX_WAIT);
}

/* Waits */

static void describe(struct run *run, struct wait *wait, bool is_futex)
{
	*wait = (struct wait){ .asker = { ID_NONE, ID_NONE },
			       .address = argument(run, OWN_ADDRESS),
			       .process = process_at_hand(run),
			       .is_futex = is_futex,
			       .call = is_futex ? syscall_at_hand(run) : (struct syscall){ 0 } };
	span_start(run, &wait->span);
	span_doubt_emitter(run, &wait->span);
}

/* Takes the holder that the lock has now, if that is another thread. */
static void note_holder(struct wait *wait, const struct lock *lock)
{
	wait->holder = lock && lock->holder != wait->span.thread ? lock->holder : THREAD_NONE;
	wait->held_since = lock ? lock->held_since : 0;
}

static void remove_wait(struct run *run, struct wait *wait)
{
	struct lock *lock =
		wait->has_released ? NULL : state_find(run->state, key_of_awaited(run, wait));
	if (lock) {
		struct buffer *waiters = state_bytes(run->state, lock);
		uint64_t *ids = (void *)waiters->data, *own = ids;
		while (*own != state_key_of(wait).id)
			own++;
		waiters->length -= sizeof(*ids);
		*own = ids[waiters->length / sizeof(*ids)];
		remove_if_unused(run, lock);
	}
	state_remove(run->state, wait);
}

/* Drops a holder that cannot be vouched for. Returns whether the row is doubtful. */
static bool check_holder(struct run *run, struct wait *wait)
{
	uint32_t trace = span_trace(run, &wait->span);
	/* Two of a kernel's processes may well have a futex at one address. */
	if (wait->holder == wait->span.thread || (wait->is_futex && !wait->process) ||
	    doubt_in_trace(run, trace,
			   wait->has_released ? wait->span.begin.key : wait->held_since))
		wait->holder = THREAD_NONE;
	return doubt_in_thread(run, &wait->span) ||
	       (wait->holder && !wait->process &&
		trace_is_user_space(&run->meanings->traces[trace]));
}

/* A wait that never ends is for whoever has the lock at last, as in a deadlock. */
static void abandon(struct run *run, const struct wait *wait)
{
	struct wait last = *wait;
	note_holder(&last, state_find(run->state, key_of_awaited(run, wait)));
	last.has_released = false;
	run_abandon(run, &last.span, check_holder(run, &last));
}

static void give_up(struct run *run, struct state_key key)
{
	struct wait *wait = state_find(run->state, key);
	if (wait) {
		abandon(run, wait);
		remove_wait(run, wait);
	}
}

static void begin_wait(struct run *run, enum value_kind scope)
{
	struct state_key key = key_of_emitter(run, scope);
	struct wait *wait = state_add(run->state, key);
	describe(run, wait, scope == SCOPE_FUTEX_WAIT);
	int64_t ip = run_own_integer(run, OWN_IP);
	bool is_doubtful = false;
	wait->asker = asker_at_hand(run, &lock_symbols, ip, &is_doubtful);
	if (is_doubtful)
		wait->asker.function = ID_NONE;
	struct lock *lock = state_obtain(run->state, key_of_awaited(run, wait));
	note_holder(wait, lock);
	buffer_append(state_bytes(run->state, lock), &key.id, sizeof(key.id));
	run_begin(run, &wait->span);
}

static void end_wait(struct run *run, struct wait *wait)
{
	span_doubt_emitter(run, &wait->span);
	run_end(run, &wait->span, check_holder(run, wait));
	remove_wait(run, wait);
}

static void take_answer(struct run *run)
{
	struct state_key key = key_of_emitter(run, SCOPE_MUTEX_WAIT);
	struct wait *wait = state_find(run->state, key);
	if (wait && wait->address == argument(run, OWN_ADDRESS)) {
		/* With no release, it may have waited on a condition, and held nothing. */
		if (!wait->has_released && run_duration(run, &wait->span) < LEAST_BLOCKED_NS &&
		    trace_is_user_space(&run->meanings->traces[run->trace]))
			wait->holder = THREAD_NONE;
		end_wait(run, wait);
	} else {
		give_up(run, key);
		struct wait stray;
		describe(run, &stray, false);
		run_stray_end(run, &stray.span);
	}
	take(run);
}

/* Whether the thread at hand is in pthread_mutex_lock(), whose row then has this time. */
static bool waits_for_mutex(struct run *run)
{
	for (uint32_t session = 0; session < run->meanings->session_count; session++) {
		const struct wait *wait = state_find(
			run->state, key_of_thread(SCOPE_MUTEX_WAIT, run->event->thread, session));
		if (wait && wait->address == argument(run, OWN_ADDRESS))
			return true;
	}
	return false;
}

/* Its thread is in another call, so its exit is missing, and nothing tells when that was. */
static void give_up_futex(struct run *run)
{
	struct wait *wait = state_find(run->state, key_of_emitter(run, SCOPE_FUTEX_WAIT));
	if (unlikely(wait)) {
		wait->holder = THREAD_NONE;
		syscall_abandon(run, &wait->span);
		remove_wait(run, wait);
	}
}

static void notice_call(struct run *run, const struct chapter_event *event)
{
	(void)event;
	if (unlikely(state_find(run->state, key_of_emitter(run, SCOPE_FUTEX_WAIT))) &&
	    !syscall_may_repeat(run, "futex"))
		give_up_futex(run);
}

static bool is_futex_call(struct run *run)
{
	struct text name = syscall_name(run, syscall_at_hand(run), run->event->thread, run->key);
	return text_equals(name, text_of("futex")) || text_equals(name, text_of("futex_time64"));
}

static void take_futex(struct run *run)
{
	give_up_futex(run);
	if (run->own->action == EVENT_ANY_CALL && !is_futex_call(run))
		return;
	uint64_t command = argument(run, OWN_OPERATION) & low_mask(FUTEX_COMMAND_BITS);
	if (BIT(command) & FUTEX_WAITS && !waits_for_mutex(run))
		begin_wait(run, SCOPE_FUTEX_WAIT);
	if (BIT(command) & FUTEX_WAKES)
		wake(run, OWN_ADDRESS);
	if (command == FUTEX_WAKE_OP)
		wake(run, OWN_SECOND_ADDRESS);
}

static void take_futex_exit(struct run *run)
{
	struct wait *wait = state_find(run->state, key_of_emitter(run, SCOPE_FUTEX_WAIT));
	if (!wait)
		return;
	if (run->own->action == EVENT_ANY_EXIT && !syscall_returns(run, wait->call)) {
		give_up_futex(run);
		return;
	}
	/* It timed out, was interrupted or never slept. */
	if (run_own_integer(run, OWN_STATUS) != 0)
		wait->holder = THREAD_NONE;
	end_wait(run, wait);
}

static void forget(struct run *run, const struct chapter_event *event)
{
	asker_forget(run, event->thread);
	for (uint32_t session = 0; session < run->meanings->session_count; session++) {
		give_up(run, key_of_thread(SCOPE_FUTEX_WAIT, event->thread, session));
		give_up(run, key_of_thread(SCOPE_MUTEX_WAIT, event->thread, session));
	}
}

static void step(struct run *run, const struct chapter_event *event)
{
	(void)event;
	switch (run->own->action) {
	case EVENT_ASK:
		give_up(run, key_of_emitter(run, SCOPE_MUTEX_WAIT));
		begin_wait(run, SCOPE_MUTEX_WAIT);
		break;
	case EVENT_ANSWER:
		take_answer(run);
		break;
	case EVENT_TRY:
		take(run);
		break;
	case EVENT_RELEASED:
	case EVENT_RELEASING:
		release(run);
		break;
	case EVENT_FUTEX:
	case EVENT_ANY_CALL:
		take_futex(run);
		break;
	case EVENT_FUTEX_EXIT:
	case EVENT_ANY_EXIT:
		take_futex_exit(run);
		break;
	default:
		asker_step(run);
	}
}

static void finish(struct run *run, void *value)
{
	uint32_t scope = state_key_of(value).scope;
	if (scope == SCOPE_MUTEX_WAIT || scope == SCOPE_FUTEX_WAIT)
		abandon(run, value);
}

/* Rows */

static const struct wait *wait_of(const struct span_row *row)
{
	return CONTAINER_OF(row->span, const struct wait, span);
}

static struct code_address place_of(const struct span_row *row)
{
	return address_in(span_trace(row->run, row->span), wait_of(row)->process,
			  wait_of(row)->address, row->span->begin.key);
}

static struct text name_row(const struct span_row *row)
{
	struct code_address at = place_of(row);
	return run_symbol_of(row->run, &lock_symbols, ADDRESS_IN_DATA, &at)->name;
}

static const struct span_column columns[] = {
	{ { "kind", ROW_TEXT, .required = true } },
	{ { "holder_tid", ROW_INT64 } },
	{ { "site", ROW_TEXT } },
	{ { NULL } },
};

static void fill_row(const struct span_row *row, struct datum *own)
{
	const struct wait *wait = wait_of(row);
	own[0] = datum_string(wait->is_futex ? "futex" : "mutex");
	own[1] = datum_tid(row->run->threads, wait->holder, row->end_key);
	own[2] =
		datum_text(asker_symbol(row->run, &lock_symbols, wait->asker, place_of(row))->name);
}

const struct tracker locks_tracker = {
	.name = "locks",
	.version = 5,
	.columns = columns,
	.shown = SHOWN_ON_THREADS,
	.begins = BIT(EVENT_ASK) | BIT(EVENT_FUTEX) | BIT(EVENT_ANY_CALL),
	.ends = BIT(EVENT_ANSWER) | BIT(EVENT_FUTEX_EXIT) | BIT(EVENT_ANY_EXIT),
	.others = BIT(EVENT_TRY) | BIT(EVENT_RELEASED) | BIT(EVENT_RELEASING) | CALL_ACTIONS |
		  BIT(EVENT_EXEC),
	.events = { [TRACER_LTTNG_KERNEL] = "the system call futex, and sched_switch",
		    [TRACER_LTTNG_UST] =
			    "lttng_ust_pthread:*, with liblttng-ust-pthread-wrapper.so",
		    [TRACER_PERF] = "syscalls:sys_enter_futex and syscalls:sys_exit_futex",
		    [TRACER_ZEPHYR] = "mutex_*, with CONFIG_TRACING_MUTEX" },
	.prescans = { &symbols_prescan, &lock_symbols, &compat_programs_prescan },
	.value_size = sizeof(struct wait),
	.has_bytes = true,
	.step = step,
	.notice_call = notice_call,
	.forget = forget,
	.finish = finish,
	.name_row = name_row,
	.fill_row = fill_row,
	.bind = bind_class,
};
