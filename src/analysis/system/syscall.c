#include "system/syscall.h"

#define REGISTER_COUNT 6

/* Linux maps nothing below the first. From the second on are small negative numbers. */
#define FIRST_ADDRESS 0x10000u
#define END_OF_32_BIT_ADDRESSES 0xfffff000u

/*
 * Only its registers tell the call of a 32-bit program. None of those has more than 32 bits, and
 * nearly always one holds an address, whether or not the call takes one. An exit has no registers.
 */
bool syscall_may_be_compat(const struct run *run)
{
	const struct numbered_calls *calls = &run->meanings->classes[run->event->class].calls;
	if (!calls->has_compat || run->event->action == EVENT_SYSCALL_EXIT)
		return calls->has_compat;
	bool has_address = false;
	for (int i = 0; calls->registers && i < REGISTER_COUNT; i++) {
		int64_t value = field_element(run->event, calls->registers, i);
		if (value != ID_NONE && (uint64_t)value > UINT32_MAX)
			return false;
		has_address |= value >= FIRST_ADDRESS && value < END_OF_32_BIT_ADDRESSES;
	}
	return has_address;
}

struct text syscall_name(struct run *run, struct syscall call)
{
	const struct class_meaning *meaning = &run->meanings->classes[call.class];
	struct text word = meaning->bound->word;
	if (unlikely(!word.length) && meaning->calls.names && !call.may_be_compat)
		word = syscall_names_get(meaning->calls.names, call.number);
	return word.length ? word
			   : run_numbered(run, "syscall", call.number < 0 ? ID_NONE : call.number);
}

bool syscall_returns(struct run *run, struct syscall entry)
{
	struct syscall exit = syscall_at_hand(run);
	struct text entered = run->meanings->classes[entry.class].bound->word;
	struct text left = run->meaning->word;
	if (likely(entered.length && text_equals(entered, left)))
		return true;
	/* Old exits name no call, and perf's of rt_sigreturn has the number -1. */
	if (!left.length && exit.number < 0)
		return true;
	if (!entered.length && !left.length && entry.number == exit.number)
		return true;
	if (skip_prefix(syscall_name(run, entry).bytes, "execve"))
		return true;
	/* perf may have the one by its name, and the other by its number. */
	return !entered.length != !left.length &&
	       !run->meanings->traces[run->trace].origin.is_lttng;
}
