/*
 * spans/allocations: from getting a block of the heap to freeing or moving it, in one process.
 *
 * Ten million may be live, so a block is no span until it is reported. It takes 48 bytes, and some
 * 30 more in the state's table; what many blocks have in common is kept once, as their *source*.
 *
 * LTTng-UST records free() before it happens, and the others afterwards. So another thread can get
 * the address that a realloc() has left, and record that first. The old block is then *displaced*,
 * and waits for its realloc() under another key.
 */
#include "analyses/allocations.h"

#include <assert.h>
#include <inttypes.h>

#include "system/asker.h"

enum { EVENT_ALLOCATE = EVENT_FIRST_OWN, EVENT_REALLOCATE, EVENT_FREE };
enum { OWN_ADDRESS, OWN_SIZE, OWN_IP, OWN_COUNT, OWN_STATUS, OWN_OLD_ADDRESS };

#define LIBC "lttng_ust_libc:"
#define OLD_LIBC "ust_libc:" /* up to 2.6 */

/* clang-format off */
#define WRAPPER(provider) \
	{ provider "calloc", EVENT_ALLOCATE, { "!ptr", "!size", "ctx_ip", "!nmemb" } }, \
	{ provider "realloc", EVENT_REALLOCATE, \
	  { "!ptr", "!size", "ctx_ip", [OWN_OLD_ADDRESS] = "!in_ptr" } }, \
	{ provider "posix_memalign", EVENT_ALLOCATE, \
	  { "!out_ptr", "!size", "ctx_ip", [OWN_STATUS] = "result" } }, \
	{ provider "free", EVENT_FREE, { [OWN_OLD_ADDRESS] = "!ptr" } }, \
	{ provider "*", EVENT_ALLOCATE, { "!ptr", "!size", "ctx_ip" } }
/* clang-format on */

static const struct meaning meanings[] = { WRAPPER(LIBC), WRAPPER(OLD_LIBC), { NULL } };
static const struct vocabulary vocabulary = { meanings };

/* No thread is held up for longer between a realloc() and its event. */
#define MOST_DELAY_NS NS_PER_S

static struct error *load_symbols(struct engine *engine, void **facts, uint64_t *hash)
{
	static const struct address_use use = { "allocations",
						&vocabulary,
						BIT(EVENT_ALLOCATE) | BIT(EVENT_REALLOCATE),
						{ { OWN_IP, ADDRESS_OF_RETURN } } };
	return symbols_load(engine, &use, facts, hash);
}

static const struct prescan ip_symbols = SYMBOLS_PRESCAN(load_symbols);

/* The keys of all but calls and sources also have their session, above these. */
enum value_kind {
	SCOPE_SOURCE = SCOPE_CALLS + 1, /* by a hash of it */
	SCOPE_HEAP, /* by process */
	SCOPE_BLOCK, /* by process and address */
	SCOPE_DISPLACED, /* likewise */
	SCOPE_TOTAL, /* by process */
	SCOPES_PER_SESSION,
};

struct live_block {
	int64_t key;
	uint64_t bytes;
	uint64_t source;
	uint32_t packet, bit; /* they order the blocks of one time */
	/* Where processes can be seen to end, a heap's blocks are a list. Addresses, or 0. */
	uint64_t older, newer;
};

struct source {
	struct asker asker;
	int64_t lag;
	uint32_t thread, stream, class, is_doubtful;
	uint64_t block_count; /* last, and not in the hash */
};

struct process_heap {
	uint64_t newest;
	/* Where processes are unknown: the key of the last free() that found no block, plus one. */
	int64_t stray_until;
};

/* The bytes of a process's blocks, for heap_bytes_tracker. */
struct total {
	uint64_t bytes;
	/* Of its last sample. */
	uint64_t sampled_bytes;
	int64_t key;
	uint32_t stream, class, is_sampled, unused;
};

static_assert(sizeof(struct source) <= sizeof(struct live_block), "a value is as large as a block");

/* A block as it is reported. */
struct allocation {
	struct span span;
	struct asker asker;
	uint64_t address, bytes;
	uint32_t process;
};

/* Keys. Where processes are unknown, each trace stands for one. */

#define UNKNOWN_PROCESS ((uint32_t)1 << 31)

static struct state_key key_of_heap(uint32_t session, uint32_t process)
{
	return (struct state_key){ session * SCOPES_PER_SESSION + SCOPE_HEAP, process };
}

static struct state_key key_in(struct state_key heap, enum value_kind scope, uint64_t address)
{
	return (struct state_key){ heap.scope / SCOPES_PER_SESSION * SCOPES_PER_SESSION + scope,
				   heap.index, address };
}

static struct state_key key_of_unknown_heap(const struct run *run, uint32_t trace)
{
	return key_of_heap(run->meanings->traces[trace].session, UNKNOWN_PROCESS | trace);
}

static struct state_key heap_at_hand(const struct run *run)
{
	uint32_t process = process_at_hand(run);
	return process ? key_of_heap(run->meanings->traces[run->trace].session, process)
		       : key_of_unknown_heap(run, run->trace);
}

static struct source *source_of(struct run *run, const struct live_block *block)
{
	return state_find(run->state, (struct state_key){ SCOPE_SOURCE, 0, block->source });
}

/* Reporting */

static struct allocation allocation_of(const struct live_block *block, const struct source *source)
{
	struct state_key key = state_key_of(block);
	return (struct allocation){
		{ { block->key, block->bit, 0, block->packet, source->stream, source->class },
		  source->lag,
		  .thread = source->thread,
		  .cpu = CPU_NONE,
		  .flags = source->is_doubtful ? SPAN_IS_DOUBTFUL : 0 },
		source->asker,
		key.id,
		block->bytes,
		key.index & UNKNOWN_PROCESS ? PROCESS_NONE : key.index,
	};
}

/* Whether its free() may be lost, or may have been taken for another process's. */
static bool may_be_freed(struct run *run, const struct allocation *allocation)
{
	uint32_t trace = span_trace(run, &allocation->span);
	int64_t since = allocation->span.begin.key;
	const struct process_heap *unknown =
		state_find(run->state, key_of_unknown_heap(run, trace));
	return doubt_in_trace(run, trace, since) ||
	       (unknown && unknown->stray_until && unknown->stray_until > since);
}

/* Lists and totals */

static bool counts_bytes(const struct run *run)
{
	return run->table->tracker == &heap_bytes_tracker;
}

static struct total *total_of(struct run *run, const struct live_block *block)
{
	return state_obtain(run->state, key_in(state_key_of(block), SCOPE_TOTAL, 0));
}

static struct live_block *find_block(struct run *run, struct state_key heap, uint64_t address)
{
	return address ? state_find(run->state, key_in(heap, SCOPE_BLOCK, address)) : NULL;
}

static void link_block(struct run *run, struct live_block *block)
{
	struct state_key key = state_key_of(block);
	if (counts_bytes(run))
		total_of(run, block)->bytes += block->bytes;
	if (key.index & UNKNOWN_PROCESS || run->meanings->traces[run->trace].host == run->trace)
		return;
	struct process_heap *heap = state_obtain(run->state, key_in(key, SCOPE_HEAP, 0));
	if ((block->older = heap->newest))
		find_block(run, key, block->older)->newer = key.id;
	heap->newest = key.id;
}

static void unlink_block(struct run *run, const struct live_block *block)
{
	struct state_key key = state_key_of(block);
	if (key.scope % SCOPES_PER_SESSION != SCOPE_BLOCK)
		return;
	if (counts_bytes(run))
		total_of(run, block)->bytes -= block->bytes;
	if (block->older)
		find_block(run, key, block->older)->newer = block->newer;
	if (block->newer) {
		find_block(run, key, block->newer)->older = block->older;
		return;
	}
	struct process_heap *heap = state_find(run->state, key_in(key, SCOPE_HEAP, 0));
	if (!heap || heap->newest != key.id)
		return;
	heap->newest = block->older;
	if (!heap->newest)
		state_remove(run->state, heap);
}

/* Blocks */

static void remove_block(struct run *run, struct live_block *block, struct source *source)
{
	unlink_block(run, block);
	state_remove(run->state, block);
	if (!--source->block_count)
		state_remove(run->state, source);
}

/* @block may be NULL. */
static void abandon(struct run *run, struct live_block *block, bool is_doubtful)
{
	if (!block)
		return;
	struct source *source = source_of(run, block);
	struct allocation allocation = allocation_of(block, source);
	run_abandon(run, &allocation.span, may_be_freed(run, &allocation) || is_doubtful);
	remove_block(run, block, source);
}

/* Whether the thread at hand got it. Where threads are unknown, its stream stands for it. */
static bool is_own(const struct run *run, const struct source *source)
{
	return source->thread == run->event->thread &&
	       (thread_is_known(run->threads, source->thread) ||
		source->stream == run->event->packet->stream);
}

static void end(struct run *run, struct live_block *block, bool is_doubtful)
{
	struct source *source = source_of(run, block);
	struct allocation allocation = allocation_of(block, source);
	/* One thread is of one process, even if nothing says which. */
	if (!allocation.process)
		is_doubtful |= doubt_of_emitter(run) || !is_own(run, source);
	else
		is_doubtful |= run->event->flags & EVENT_THREAD_IS_UNSURE &&
			       !thread_process(run->threads, run->event->other, run->key);
	run_end(run, &allocation.span, may_be_freed(run, &allocation) || is_doubtful);
	remove_block(run, block, source);
}

static void displace(struct run *run, struct live_block *block)
{
	struct state_key key = state_key_of(block);
	key = key_in(key, SCOPE_DISPLACED, key.id);
	abandon(run, state_find(run->state, key), true);
	if (doubt_in_trace(run, run->trace, block->key)) {
		abandon(run, block, true);
		return;
	}
	unlink_block(run, block);
	*(struct live_block *)state_add(run->state, key) = *block;
	state_remove(run->state, block);
}

static struct source *obtain_source(struct run *run, const struct span *span, uint64_t *hash)
{
	bool is_doubtful = run->event->flags & EVENT_THREAD_IS_UNSURE;
	struct asker asker = { ID_NONE, ID_NONE };
	if (!counts_bytes(run))
		asker = asker_at_hand(run, &ip_symbols, run_own_integer(run, OWN_IP), &is_doubtful);
	struct source wanted = {
		asker, span->lag, span->thread, span->begin.stream, span->begin.class, is_doubtful
	};
	*hash = hash_bytes(0, &wanted, offsetof(struct source, block_count));
	struct source *source =
		state_obtain(run->state, (struct state_key){ SCOPE_SOURCE, 0, *hash });
	if (!source->block_count)
		*source = wanted;
	source->block_count++;
	return source;
}

static void begin(struct run *run, struct state_key heap, uint64_t address)
{
	struct live_block *block = find_block(run, heap, address);
	if (block)
		displace(run, block);
	struct span span = { 0 };
	span_start(run, &span);
	block = state_add(run->state, key_in(heap, SCOPE_BLOCK, address));
	*block =
		(struct live_block){ run->key, (uint64_t)run_own_integer(run, OWN_SIZE),
				     .packet = span.begin.packet, .bit = (uint32_t)span.begin.bit };
	if (run->own->fields[OWN_COUNT])
		block->bytes *= (uint64_t)run_own_integer(run, OWN_COUNT);
	struct allocation allocation =
		allocation_of(block, obtain_source(run, &span, &block->source));
	link_block(run, block);
	run_begin(run, &allocation.span);
}

/* It was got before the trace began, by a parent, or in a loss. */
static void end_unknown(struct run *run, struct state_key heap)
{
	if (heap.index & UNKNOWN_PROCESS && run->meanings->traces[run->trace].host != run->trace)
		((struct process_heap *)state_obtain(run->state, heap))->stray_until =
			saturating_add(run->key, 1);
	struct allocation stray = { .asker = { ID_NONE, ID_NONE } };
	span_start(run, &stray.span);
	run_stray_end(run, &stray.span);
}

static void leave(struct run *run, struct state_key heap, uint64_t address, bool may_be_late)
{
	struct live_block *block = find_block(run, heap, address);
	struct live_block *displaced =
		may_be_late ? state_find(run->state, key_in(heap, SCOPE_DISPLACED, address)) : NULL;
	if (displaced && block && saturating_add(block->key, MOST_DELAY_NS) < run->key) {
		abandon(run, displaced, true);
		displaced = NULL;
	}
	/* Both are there, and only their threads tell them apart. */
	bool is_guess = displaced && block && doubt_of_emitter(run);
	if (displaced && !(block && is_own(run, source_of(run, block))))
		block = displaced;
	if (is_guess)
		source_of(run, block == displaced ? find_block(run, heap, address) : displaced)
			->is_doubtful = true;
	if (block)
		end(run, block, is_guess);
	else
		end_unknown(run, heap);
}

static void end_process(struct run *run, uint32_t process)
{
	for (uint32_t session = 0; process && session < run->meanings->session_count; session++) {
		struct state_key key = key_of_heap(session, process);
		for (const struct process_heap *heap; (heap = state_find(run->state, key));) {
			abandon(run,
				state_find(run->state, key_in(key, SCOPE_DISPLACED, heap->newest)),
				true);
			abandon(run, find_block(run, key, heap->newest), false);
		}
	}
}

static void step(struct run *run, const struct chapter_event *event)
{
	unsigned int action = run->own->action;
	if (!action) {
		asker_step(run);
		if (event->action == EVENT_EXEC && !doubt_of_emitter(run))
			end_process(run, thread_process(run->threads, event->thread, run->key));
		return;
	}
	struct state_key heap = heap_at_hand(run);
	uint64_t address = action == EVENT_FREE ? 0 : (uint64_t)run_own_integer(run, OWN_ADDRESS);
	uint64_t old =
		action == EVENT_ALLOCATE ? 0 : (uint64_t)run_own_integer(run, OWN_OLD_ADDRESS);
	bool has_failed =
		(run->own->fields[OWN_STATUS] && run_own_integer(run, OWN_STATUS)) ||
		(action == EVENT_REALLOCATE && !address && run_own_integer(run, OWN_SIZE));
	if (old && !has_failed)
		leave(run, heap, old, action == EVENT_REALLOCATE && address != old);
	if (address && !has_failed)
		begin(run, heap, address);
}

static void forget(struct run *run, const struct chapter_event *death)
{
	asker_forget(run, death->thread);
	if (death->flags & EVENT_ENDS_PROCESS)
		end_process(run, thread_process(run->threads, death->thread, run->key));
}

static void finish(struct run *run, void *value)
{
	enum value_kind scope = state_key_of(value).scope % SCOPES_PER_SESSION;
	if (scope != SCOPE_BLOCK && scope != SCOPE_DISPLACED)
		return;
	struct allocation allocation = allocation_of(value, source_of(run, value));
	if (scope == SCOPE_BLOCK)
		run_abandon(run, &allocation.span,
			    !allocation.process || may_be_freed(run, &allocation));
	else if (run->sink && run->sink->takes_halves)
		run_report(run, &allocation.span, SPAN_ABANDONED, true); /* so it is no leak */
}

/* Rows */

static const struct symbol *symbol_of(const struct span_row *row)
{
	const struct allocation *own = CONTAINER_OF(row->span, const struct allocation, span);
	return asker_symbol(
		row->run, &ip_symbols, own->asker,
		address_in(span_trace(row->run, row->span), own->process, 0, row->span->begin.key));
}

static struct text name_row(const struct span_row *row)
{
	return symbol_of(row)->name;
}

static const struct span_column columns[] = {
	[ALLOCATION_ADDRESS] = { { "address", ROW_UINT64, .required = true } },
	[ALLOCATION_BYTES] = { { "bytes", ROW_UINT64, .required = true } },
	[ALLOCATION_SOURCE] = { { "source", ROW_TEXT } },
	{ { NULL } },
};

static void fill_row(const struct span_row *row, struct datum *own)
{
	const struct allocation *allocation =
		CONTAINER_OF(row->span, const struct allocation, span);
	own[ALLOCATION_ADDRESS] = datum_unsigned(allocation->address);
	own[ALLOCATION_BYTES] = datum_unsigned(allocation->bytes);
	own[ALLOCATION_SOURCE] = datum_text(symbol_of(row)->source);
}

const struct tracker allocations_tracker = {
	.name = "allocations",
	.version = 1,
	.columns = columns,
	.shown = NOT_SHOWN,
	.begins = BIT(EVENT_ALLOCATE) | BIT(EVENT_REALLOCATE),
	.ends = BIT(EVENT_FREE),
	.others = CALL_ACTIONS | BIT(EVENT_EXEC),
	.vocabulary = &vocabulary,
	.events = { [TRACER_LTTNG_UST] =
			    "lttng_ust_libc:*, with liblttng-ust-libc-wrapper.so preloaded" },
	.prescans = { &symbols_prescan, &ip_symbols },
	.value_size = sizeof(struct live_block),
	.step = step,
	.forget = forget,
	.finish = finish,
	.name_row = name_row,
	.fill_row = fill_row,
};

/* Live bytes. It follows the blocks with nobody listening, and then reports a changed total. */

static struct allocation sample_of(const struct total *total)
{
	uint32_t process = state_key_of(total).index;
	return (struct allocation){
		{ { total->key, .stream = total->stream, total->class },
		  .cpu = CPU_NONE,
		  .lane = process },
		.bytes = total->sampled_bytes,
		process & UNKNOWN_PROCESS ? PROCESS_NONE : process,
	};
}

static void end_sample(struct run *run, const struct total *total)
{
	struct allocation sample = sample_of(total);
	if (total->is_sampled)
		run_abandon(run, &sample.span, false);
}

static void sample_total(struct run *run, struct total *total)
{
	if (!total || total->bytes == total->sampled_bytes)
		return;
	end_sample(run, total);
	if (!total->is_sampled) {
		total->stream = run->event->packet->stream;
		total->class = run->event->class;
	}
	total->is_sampled = true;
	total->key = run->key;
	total->sampled_bytes = total->bytes;
	struct allocation sample = sample_of(total);
	run_begin(run, &sample.span);
}

static void count_event(struct run *run, const struct chapter_event *event)
{
	struct span_sink *sink = run->sink;
	run->sink = NULL;
	(event->flags & EVENT_IS_DEATH ? forget : step)(run, event);
	run->sink = sink;
	if (run->own->action) {
		sample_total(run,
			     state_find(run->state, key_in(heap_at_hand(run), SCOPE_TOTAL, 0)));
		return;
	}
	uint32_t process = thread_process(run->threads, event->thread, run->key);
	for (uint32_t session = 0; session < run->meanings->session_count; session++) {
		struct total *total = state_find(
			run->state, key_in(key_of_heap(session, process), SCOPE_TOTAL, 0));
		sample_total(run, total);
		if (total && !total->bytes) {
			end_sample(run, total);
			state_remove(run->state, total);
		}
	}
}

static void finish_total(struct run *run, void *value)
{
	if (state_key_of(value).scope % SCOPES_PER_SESSION == SCOPE_TOTAL)
		end_sample(run, value);
}

static struct text name_total(const struct span_row *row)
{
	struct run *run = row->run;
	uint32_t process = CONTAINER_OF(row->span, const struct allocation, span)->process;
	if (!process)
		return text_of("heap of unknown processes (bytes, doubtful)");
	struct text name = process_name(run->threads, process);
	bool has_losses =
		gap_in_trace(&run->table->gaps, span_trace(run, row->span), INT64_MIN, INT64_MAX);
	return run_printf(
		run, "heap of %s %" PRId64 " (bytes%s)", name.length ? name.bytes : "process",
		run->threads->processes.items[process].pid, has_losses ? ", doubtful" : "");
}

static void fill_total(const struct span_row *row, struct datum *own)
{
	*own = datum_unsigned(CONTAINER_OF(row->span, const struct allocation, span)->bytes);
}

const struct tracker heap_bytes_tracker = {
	.name = "heap bytes",
	.version = 1,
	.columns = (const struct span_column[]){ { { "value", ROW_UINT64 } }, { { NULL } } },
	.shown = SHOWN_AS_COUNTERS,
	.begins = BIT(EVENT_ALLOCATE) | BIT(EVENT_REALLOCATE),
	.ends = BIT(EVENT_FREE),
	.others = BIT(EVENT_EXEC),
	.vocabulary = &vocabulary,
	.value_size = sizeof(struct live_block),
	.step = count_event,
	.forget = count_event,
	.finish = finish_total,
	.name_row = name_total,
	.fill_row = fill_total,
};
