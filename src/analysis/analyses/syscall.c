#include "analyses/syscall.h"

struct text syscall_name(struct run *run, struct syscall call)
{
	struct text word = run->meanings->classes[call.class].bound->word;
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
