/* A thread's innermost call has the index 0, and each other its depth. Depths start at 1. */
#include "system/asker.h"

#include <assert.h>

struct open_call {
	int64_t address, key;
	uint64_t depth;
};

static_assert(sizeof(struct open_call) == ASKER_VALUE_SIZE, "trackers go by that size");

static struct state_key key_at(const struct open_call *call, uint64_t depth)
{
	struct state_key key = state_key_of(call);
	key.index = (uint32_t)depth;
	return key;
}

static struct open_call *caller_of(struct run *run, const struct open_call *call)
{
	return call->depth > 1 ? state_find(run->state, key_at(call, call->depth - 1)) : NULL;
}

/* Ends the calls from @depth on. */
static void unwind(struct run *run, struct open_call *top, uint64_t depth)
{
	while (top && top->depth >= depth) {
		struct open_call *caller = caller_of(run, top);
		if (caller)
			*top = *caller;
		state_remove(run->state, caller ? caller : top);
		top = caller ? top : NULL;
	}
}

void asker_forget(struct run *run, uint32_t thread)
{
	for (uint32_t session = 0; session < run->meanings->session_count; session++)
		unwind(run, state_find(run->state, key_of_thread(SCOPE_CALLS, thread, session)), 1);
}

void asker_step(struct run *run)
{
	if (run->event->action == EVENT_EXEC) {
		if (!doubt_of_emitter(run))
			asker_forget(run, run->event->thread);
		return;
	}
	struct state_key key = key_of_emitter(run, SCOPE_CALLS);
	int64_t address = run_integer(run, ARG_NUMBER);
	if (run->event->action == EVENT_CALL_ENTRY) {
		struct open_call *top = state_obtain(run->state, key);
		if (top->depth)
			*(struct open_call *)state_add(run->state, key_at(top, top->depth)) = *top;
		*top = (struct open_call){ address, run->key, top->depth + 1 };
		return;
	}
	struct open_call *top = state_find(run->state, key), *own = top;
	while (own && address != ID_NONE && own->address != address)
		own = top->depth - own->depth < MOST_UNWOUND_CALLS ? caller_of(run, own) : NULL;
	if (own)
		unwind(run, top, own->depth);
}

static const struct symbol *symbol_at(struct run *run, const struct prescan *prescan,
				      int64_t address, struct code_address where)
{
	static const struct symbol none;
	where.address = (uint64_t)address;
	enum address_kind kind =
		prescan == &symbols_prescan ? ADDRESS_OF_FUNCTION : ADDRESS_OF_RETURN;
	return address == ID_NONE ? &none : run_symbol_of(run, prescan, kind, &where);
}

static bool is_operator_new(const struct symbol *symbol)
{
	return symbol->name.length && skip_prefix(symbol->name.bytes, "operator new");
}

struct asker asker_at_hand(struct run *run, const struct prescan *ips, int64_t ip,
			   bool *is_doubtful)
{
	const struct open_call *top = state_find(run->state, key_of_emitter(run, SCOPE_CALLS));
	if (!top)
		return (struct asker){ ID_NONE, ip };
	struct code_address where = address_in(run->trace, process_at_hand(run), 0, run->key);
	const struct open_call *call = top;
	const struct symbol *symbol = symbol_at(run, &symbols_prescan, call->address, where);
	/* The form for arrays may call the plain one, and the one that throws nothing either. */
	for (int i = 0; i < 3 && call->depth > 1 && is_operator_new(symbol); i++) {
		call = caller_of(run, call);
		symbol = symbol_at(run, &symbols_prescan, call->address, where);
	}
	if ((doubt_of_emitter(run) || doubt_in_trace(run, run->trace, call->key)) &&
	    !text_equals(symbol->name, symbol_at(run, ips, ip, where)->name))
		*is_doubtful = true;
	return (struct asker){ call->address, ip };
}

const struct symbol *asker_symbol(struct run *run, const struct prescan *ips, struct asker asker,
				  struct code_address where)
{
	const struct symbol *line = symbol_at(run, ips, asker.ip, where);
	if (asker.function == ID_NONE)
		return line;
	const struct symbol *function = symbol_at(run, &symbols_prescan, asker.function, where);
	return text_equals(line->name, function->name) ? line : function;
}
