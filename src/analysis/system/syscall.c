#include "system/syscall.h"

unsigned int syscall_width(const struct run *run)
{
	const struct numbered_calls *calls = &run->meanings->classes[run->event->class].calls;
	if (!calls->compat_names)
		return SHOWS_64_BITS;
	/* An exit has no registers, so it may be of either. */
	return run->event->action == EVENT_SYSCALL_EXIT ? SHOWS_32_BITS
							: registers_show(run->event, calls);
}

/* Empty if it is not known. It goes by this call alone. */
static struct text word_of(const struct run *run, struct syscall call)
{
	const struct class_meaning *meaning = &run->meanings->classes[call.class];
	struct text word = meaning->bound->word;
	return unlikely(!word.length) && meaning->calls.names && call.width != SHOWS_32_BITS
		       ? syscall_names_get(meaning->calls.names, call.number)
		       : word;
}

struct text syscall_name(struct run *run, struct syscall call, uint32_t thread, int64_t key)
{
	if (unlikely(call.width == SHOWS_NO_WIDTH) && runs_compat_program(run, thread, key))
		call.width = SHOWS_32_BITS;
	struct text word = word_of(run, call);
	return word.length ? word
			   : run_numbered(run, "syscall", call.number < 0 ? ID_NONE : call.number);
}

/* Only perf records a call both ways, and only that of a 64-bit program. */
bool syscall_may_repeat(const struct run *run, const char *name)
{
	if (run->meaning->word.length || !run->meaning->fields[ARG_NUMBER] ||
	    run->meanings->traces[run->trace].origin.is_lttng)
		return false;
	struct syscall call = { run->event->class, SHOWS_64_BITS,
				(int32_t)run_integer(run, ARG_NUMBER) };
	struct text word = word_of(run, call);
	return !word.length || skip_prefix(word.bytes, name);
}

bool syscall_returns_out_of_turn(struct run *run, struct syscall entry)
{
	struct syscall exit = syscall_at_hand(run);
	struct text entered = run->meanings->classes[entry.class].bound->word;
	struct text left = run->meaning->word;
	if (entered.length && text_equals(entered, left))
		return true;
	/* Old exits name no call, and perf's of rt_sigreturn has the number -1. */
	if (!left.length && exit.number < 0)
		return true;
	if (!entered.length && !left.length && entry.number == exit.number)
		return true;
	struct text name = word_of(run, entry);
	if (name.length && skip_prefix(name.bytes, "execve"))
		return true;
	/* perf may have the one by its name, and the other by its number. */
	return !entered.length != !left.length &&
	       !run->meanings->traces[run->trace].origin.is_lttng;
}
