#include "system/compat_programs.h"

#include "engine/reducer.h"

#define REGISTER_COUNT 6

/* Linux maps nothing below the first. From the second on are small negative numbers. */
#define FIRST_ADDRESS 0x10000u
#define END_OF_32_BIT_ADDRESSES 0xfffff000u

unsigned int registers_show(const struct chapter_event *event, const struct numbered_calls *calls)
{
	bool has_address = false;
	for (int i = 0; calls->registers && i < REGISTER_COUNT; i++) {
		int64_t value = field_element(event, calls->registers, i);
		if (value != ID_NONE && (uint64_t)value > UINT32_MAX)
			return SHOWS_64_BITS;
		has_address |= value >= FIRST_ADDRESS && value < END_OF_32_BIT_ADDRESSES;
	}
	return has_address ? SHOWS_32_BITS : SHOWS_NO_WIDTH;
}

/* What one process runs after the key @from, up to and including @until. */
struct executed {
	uint64_t owner;
	int64_t from, until; /* the second is INT64_MAX until an exec ends it */
	uint64_t shown;
};

struct programs {
	struct sum sum;
	VECTOR(struct executed) list;
	struct id_map latest; /* by owner: an index plus one */
};

static struct programs *programs_of(struct sum *sum)
{
	return CONTAINER_OF(sum, struct programs, sum);
}

/* A thread stands for a process that is not known. */
static uint64_t owner_of(const struct thread_table *threads, uint32_t thread, int64_t key)
{
	uint32_t process = thread_process(threads, thread, key);
	return process ? process : BIT(32) | thread;
}

static void add_evidence(struct programs *programs, uint64_t owner, uint64_t shown, int64_t until)
{
	struct id_entry *entry = id_map_entry(&programs->latest, (struct id_key){ 0, owner });
	struct executed next = { owner, INT64_MIN, until, shown };
	if (entry->value) {
		struct executed *last = &programs->list.items[entry->value - 1];
		if (last->until == INT64_MAX) {
			last->shown |= shown;
			last->until = until;
			return;
		}
		next.from = last->until;
	}
	vector_push(&programs->list, next);
	id_map_set(&programs->latest, entry, (uint32_t)programs->list.count);
}

static bool tells_width(const struct class_meaning *meaning)
{
	return meaning->calls.compat_names && meaning->calls.registers;
}

static bool is_exec(const struct syscall_names *names, int64_t number)
{
	struct text name = names ? syscall_names_get(names, (int32_t)number) : (struct text){ 0 };
	return name.length && *name.bytes == 'e' && skip_prefix(name.bytes, "execve");
}

static void add_chapter(struct sum *sum, const struct attribution *chapter)
{
	const struct schedule *schedule = chapter->schedule;
	vector_for_each(index, &chapter->order) {
		const struct chapter_event *event = &chapter->events.list.items[*index];
		const struct class_meaning *meaning = &schedule->meanings->classes[event->class];
		const struct numbered_calls *calls = &meaning->calls;
		unsigned int shown = SHOWS_NO_WIDTH;
		bool ends = event->action == EVENT_EXEC;
		if (event->action == EVENT_SYSCALL_ENTRY && tells_width(meaning)) {
			int64_t number = field_integer(event, meaning->bound->fields[ARG_NUMBER]);
			shown = registers_show(event, calls);
			/* An exec takes addresses, so it shows which number it has. */
			ends = shown &&
			       is_exec(shown == SHOWS_64_BITS ? calls->names : calls->compat_names,
				       number);
		}
		if (shown || ends)
			add_evidence(programs_of(sum),
				     owner_of(&schedule->threads, event->thread, event->key), shown,
				     ends ? event->key : INT64_MAX);
	}
}

static void save(struct sum *sum, struct buffer *out)
{
	vector_for_each(program, &programs_of(sum)->list) {
		varint_put(out, program->owner);
		varint_put(out, program->shown);
		varint_put(out, (uint64_t)program->until);
	}
}

static void merge(struct sum *sum, struct varint_reader in)
{
	while (varint_more(&in)) {
		uint64_t owner = varint_get(&in), shown = varint_get(&in);
		add_evidence(programs_of(sum), owner, shown, (int64_t)varint_get(&in));
	}
}

static void deinit(struct sum *sum)
{
	free(programs_of(sum)->list.items);
	id_map_deinit(&programs_of(sum)->latest);
}

static void destroy(void *facts)
{
	deinit(facts);
	free(facts);
}

static int compare_programs(const void *left, const void *right)
{
	const struct executed *a = left, *b = right;
	return a->owner != b->owner ? COMPARE(a->owner, b->owner)
	       : a->from != b->from ? COMPARE(a->from, b->from)
				    : COMPARE(a->until, b->until);
}

static struct error *scan(struct engine *engine, struct programs *programs)
{
	static const struct reducer reducer = {
		.name = "32-bit programs",
		.version = 1,
		.size = sizeof(struct programs),
		.add_chapter = add_chapter,
		.save = save,
		.merge = merge,
		.deinit = deinit,
	};
	const struct meanings *meanings = engine->meanings;
	AUTO_POINTER(bool) wanted = meanings_classes(meanings, BIT(EVENT_EXEC));
	bool has_any = false;
	for (size_t i = 0; i < meanings->class_count; i++) {
		if (tells_width(&meanings->classes[i]))
			has_any = wanted[i] = true;
	}
	if (!has_any)
		return NULL;
	AUTO(plan) plan;
	TRY(plan_init(&plan, engine, NULL, 0));
	plan_want(&plan, wanted);
	return reduce(&(struct reduction){ &reducer, &plan, &SCOPE_ALL }, &programs->sum);
}

/* The facts have only the 32-bit ones, so a trace may grow by others and keep its hash. */
static struct error *load(struct engine *engine, void **facts, uint64_t *hash)
{
	struct programs *programs = *facts = xcalloc(1, sizeof(*programs));
	struct error *err = scan(engine, programs);
	if (err) {
		destroy(programs);
		return err;
	}
	size_t count = 0;
	vector_for_each(program, &programs->list) {
		if (program->shown == SHOWS_32_BITS)
			programs->list.items[count++] = *program;
	}
	programs->list.count = count;
	vector_sort(&programs->list, compare_programs);
	*hash = 0;
	vector_for_each(program, &programs->list)
		*hash = hash_bytes(*hash, program, sizeof(*program));
	return NULL;
}

const struct prescan compat_programs_prescan = { load, destroy };

bool runs_compat_program(struct run *run, uint32_t thread, int64_t key)
{
	const struct programs *programs = run_facts(run, &compat_programs_prescan, NULL);
	const struct executed *list = programs->list.items;
	uint64_t owner = owner_of(run->threads, thread, key);
	size_t at = PARTITION_POINT(i, 0, programs->list.count,
				    list[i].owner < owner ||
					    (list[i].owner == owner && list[i].until < key));
	return at < programs->list.count && list[at].owner == owner && list[at].from < key;
}
