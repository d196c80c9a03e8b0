/* Makes the mappings of a trace set from its loader notes. */
#include <assert.h>

#include "base/id_map.h"
#include "symbols/loader_events.h"
#include "symbols/mappings.h"

struct loader_process {
	VECTOR(uint32_t) mapped; /* since its last dump began; in mappings.list */
	int64_t dump_start;
	bool is_dumping;
	bool reports_loads; /* as they happen, and not only in dumps */
	bool has_unplaced; /* a library whose first address is unknown, and is taken for 0 */
	uint32_t last_dlopen; /* in mappings.dlopens, plus one; 0 once anything is closed */
};

/* Each map leads to an index plus one. */
struct replay {
	struct mappings *mappings;
	const uint64_t *first_addresses;
	VECTOR(uint32_t) dlopened; /* like mappings.dlopens; in mappings.list */
	VECTOR(struct loader_process) processes;
	struct id_map processes_by_pid, latest_by_base, binaries_by_key, dlopens_by_bias;
	struct map strings;
};

static void replay_deinit(struct replay *replay)
{
	vector_for_each(process, &replay->processes)
		free(process->mapped.items);
	free(replay->processes.items);
	free(replay->dlopened.items);
	id_map_deinit(&replay->dlopens_by_bias);
	id_map_deinit(&replay->processes_by_pid);
	id_map_deinit(&replay->latest_by_base);
	id_map_deinit(&replay->binaries_by_key);
	map_deinit(&replay->strings);
}

static const char *intern_text(struct replay *replay, struct text text)
{
	if (!text.length)
		return NULL;
	void **slot = map_slot(&replay->strings, text.bytes, text.length);
	if (!*slot)
		*slot = arena_strndup(&replay->mappings->arena, text.bytes, text.length);
	return *slot;
}

static uint32_t intern_binary(struct replay *replay, struct binary binary)
{
	const uint64_t numbers[] = { binary.debug_crc, binary.size, binary.size_is_of_file,
				     binary.size_is_exact, binary.lacks_build_id };
	const char *texts[] = { binary.path, binary.build_id, binary.debug_link };
	binary.key = hash_bytes(0, numbers, sizeof(numbers));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		binary.key = hash_string(binary.key, texts[i] ? texts[i] : "");
	struct id_map *known = &replay->binaries_by_key;
	struct id_entry *entry = id_map_entry(known, (struct id_key){ 0, binary.key });
	if (!entry->value) {
		vector_push(&replay->mappings->binaries, binary);
		id_map_set(known, entry, (uint32_t)replay->mappings->binaries.count);
	}
	return entry->value - 1;
}

static size_t obtain_process(struct replay *replay, const struct loader_note *note)
{
	struct id_map *known = &replay->processes_by_pid;
	struct id_entry *entry =
		id_map_entry(known, (struct id_key){ note->trace, (uint64_t)note->pid });
	if (!entry->value) {
		vector_push(&replay->processes, (struct loader_process){ 0 });
		id_map_set(known, entry, (uint32_t)replay->processes.count);
	}
	return entry->value - 1;
}

/* A dump follows an exec, so what it does not list again is gone. */
static void start_dump(struct mappings *mappings, struct loader_process *process,
		       const struct loader_note *note)
{
	vector_for_each(index, &process->mapped) {
		struct binary_mapping *mapping = &mappings->list.items[*index];
		if (mapping->until == INT64_MAX && mapping->sure_until == mapping->reported)
			mapping->sure_until = note->key;
		mapping->until = MIN(mapping->until, note->key);
	}
	process->mapped.count = 0;
	process->dump_start = note->key;
	process->is_dumping = true;
	process->last_dlopen = 0;
	mappings->traces[note->trace].dump_count++;
}

/* A load or unload within a dump was noticed only then, and may have been at any time before. */
static void end_mapping(const struct loader_process *process, struct binary_mapping *mapping,
			const struct loader_note *note)
{
	if (process->is_dumping && note->action != LOADER_DUMP_ENTRY) {
		if (mapping->sure_until == process->dump_start)
			mapping->sure_until = mapping->reported;
	} else if (mapping->until == INT64_MAX) {
		mapping->until = note->key;
		/* A load in its place shows that its unload is missing. */
		if (note->action != LOADER_LOAD)
			mapping->sure_until = note->key;
	}
}

/* lttng_ust_lib:load follows the dlopen event of a new library, and tells where that starts. */
static void note_load(struct replay *replay, struct loader_process *process,
		      const struct loader_note *note, const char *path)
{
	struct mappings *mappings = replay->mappings;
	if (note->flags & NOTE_BASE_IS_BIAS) {
		vector_push(&replay->dlopened, (uint32_t)mappings->list.count);
		vector_push(&mappings->dlopens, (struct dlopen_call){ 0, ADDRESS_UNKNOWN });
		process->last_dlopen = (uint32_t)mappings->dlopens.count;
		process->has_unplaced |=
			replay->first_addresses &&
			replay->first_addresses[mappings->dlopens.count - 1] == ADDRESS_UNKNOWN;
	} else if (process->last_dlopen) {
		size_t last = process->last_dlopen - 1;
		const struct binary_mapping *opened =
			&mappings->list.items[replay->dlopened.items[last]];
		if (streq(mappings->binaries.items[opened->binary].path, path))
			mappings->dlopens.items[last].first_address = note->base - opened->base;
	}
}

/* Makes the base of @note, which is a load bias, the address of the first segment. */
static void add_first_address(struct replay *replay, size_t process, struct loader_note *note)
{
	struct id_map *known = &replay->dlopens_by_bias;
	struct id_entry *entry = id_map_entry(known, (struct id_key){ process, note->base });
	if (note->action == LOADER_LOAD && note->text.length)
		id_map_set(known, entry, (uint32_t)replay->mappings->dlopens.count + 1);
	if (entry->value && replay->first_addresses[entry->value - 1] != ADDRESS_UNKNOWN)
		note->base += replay->first_addresses[entry->value - 1];
}

static void add_mapping(struct replay *replay, struct loader_process *process,
			struct id_entry *latest, const struct loader_note *note)
{
	struct mappings *mappings = replay->mappings;
	struct binary binary = { .first_reported = note->key,
				 .path = intern_text(replay, note->text),
				 .size = note->number,
				 .size_is_of_file = note->flags & NOTE_SIZE_IS_OF_FILE,
				 .size_is_exact = note->flags & NOTE_SIZE_IS_EXACT,
				 .lacks_build_id = note->flags & NOTE_LACKS_BUILD_ID };
	if (!binary.path)
		return;
	bool is_load = note->action == LOADER_LOAD;
	bool follows_unplaced = is_load && process->has_unplaced;
	if (is_load)
		note_load(replay, process, note, binary.path);
	process->reports_loads |= !!skip_prefix(basename(binary.path), "liblttng-ust-dl.");
	bool may_be_unloaded =
		(is_load && !process->is_dumping) ||
		(latest->value && mappings->list.items[latest->value - 1].may_be_unloaded);
	vector_push(&process->mapped, (uint32_t)mappings->list.count);
	vector_push(&mappings->list,
		    (struct binary_mapping){ note->trace, intern_binary(replay, binary), note->pid,
					     note->base, note->key, note->key, INT64_MAX,
					     may_be_unloaded, follows_unplaced });
	id_map_set(&replay->latest_by_base, latest, (uint32_t)mappings->list.count);
	struct id_map *traces = &mappings->traces_by_process;
	if (note->pid != ID_NONE)
		id_map_set(traces, id_map_entry(traces, (struct id_key){ 0, (uint64_t)note->pid }),
			   note->trace + 1);
	mappings->traces[note->trace].has_known |= note->pid != ID_NONE;
	mappings->traces[note->trace].has_unknown |= note->pid == ID_NONE;
}

static void describe_binary(struct replay *replay, struct binary_mapping *mapping,
			    const struct loader_note *note)
{
	struct binary binary = replay->mappings->binaries.items[mapping->binary];
	/* Otherwise it is about another binary, whose own event was lost. */
	if (note->action == LOADER_BUILD_ID && !binary.build_id) {
		binary.build_id = intern_text(replay, note->text);
	} else if (note->action == LOADER_DEBUG_LINK && !binary.debug_link) {
		binary.debug_link = intern_text(replay, note->text);
		binary.debug_crc = (uint32_t)note->number;
	}
	mapping->binary = intern_binary(replay, binary);
}

static void take_note(struct replay *replay, struct loader_note *note)
{
	struct mappings *mappings = replay->mappings;
	enum loader_action action = note->action;
	if (action == LOADER_FORK || action == LOADER_EXEC) {
		int64_t parent = action == LOADER_FORK ? (int64_t)note->number : ID_NONE;
		vector_push(&mappings->spaces,
			    (struct address_space){ note->trace, note->pid, note->key, parent });
		return;
	}
	size_t index = obtain_process(replay, note);
	struct loader_process *process = &replay->processes.items[index];
	if (replay->first_addresses && note->flags & NOTE_BASE_IS_BIAS)
		add_first_address(replay, index, note);
	struct id_entry *entry =
		id_map_entry(&replay->latest_by_base, (struct id_key){ index, note->base });
	struct binary_mapping *latest =
		entry->value ? &mappings->list.items[entry->value - 1] : NULL;
	bool maps = action == LOADER_DUMP_ENTRY || action == LOADER_LOAD;
	bool closes = action == LOADER_UNLOAD || action == LOADER_DLCLOSE;
	process->reports_loads |= !process->is_dumping && (closes || action == LOADER_LOAD);
	if (closes)
		process->last_dlopen = 0;
	if (closes && latest)
		latest->may_be_unloaded = true;
	if (latest && (maps || action == LOADER_UNLOAD))
		end_mapping(process, latest, note);
	if (maps)
		add_mapping(replay, process, entry, note);
	else if (action == LOADER_DUMP_START)
		start_dump(mappings, process, note);
	else if (action == LOADER_DUMP_END)
		process->is_dumping = false;
	else if (!latest || latest->until != INT64_MAX)
		return;
	else if (action == LOADER_DLCLOSE)
		latest->sure_until = note->key;
	else if (action != LOADER_UNLOAD)
		describe_binary(replay, latest, note);
}

/* A dump does not tell the libraries that were linked from those that dlopen() brought. */
static void mark_dumped_libraries(struct replay *replay)
{
	struct mappings *mappings = replay->mappings;
	vector_for_each(mapping, &mappings->list) {
		struct id_key pid = { mapping->trace, (uint64_t)mapping->pid };
		size_t process = id_map_get(&replay->processes_by_pid, pid) - 1;
		assert(process < replay->processes.count);
		if (replay->processes.items[process].reports_loads &&
		    strstr(basename(mappings->binaries.items[mapping->binary].path), ".so"))
			mapping->may_be_unloaded = true;
	}
}

static void repeat_without_pids(struct mappings *mappings)
{
	const struct meanings *meanings = mappings->meanings;
	AUTO_POINTER(bool) may_lack_pid = xcalloc(meanings->trace_count, sizeof(*may_lack_pid));
	for (size_t i = 0; i < meanings->class_count; i++) {
		const struct class_meaning *meaning = &meanings->classes[i];
		may_lack_pid[meaning->trace] |=
			!meaning->emitter.vpid &&
			meanings->traces[meaning->trace].origin.pid == ID_NONE;
	}
	for (size_t i = 0, count = mappings->list.count; i < count; i++) {
		struct binary_mapping copy = mappings->list.items[i];
		if (copy.pid != ID_NONE &&
		    (may_lack_pid[copy.trace] || mappings->traces[copy.trace].has_unknown)) {
			copy.pid = ID_NONE;
			vector_push(&mappings->list, copy);
		}
	}
}

static int compare_mappings(const void *left, const void *right)
{
	const struct binary_mapping *a = left, *b = right;
	int order = COMPARE(a->trace, b->trace);
	order = order ? order : COMPARE(a->pid, b->pid);
	order = order ? order : COMPARE(a->base, b->base);
	order = order ? order : COMPARE(a->binary, b->binary);
	order = order ? order : COMPARE(a->reported, b->reported);
	order = order ? order : COMPARE(a->until, b->until);
	return order ? order : COMPARE(a->sure_until, b->sure_until);
}

static int compare_spaces(const void *left, const void *right)
{
	const struct address_space *a = left, *b = right;
	if (a->trace != b->trace)
		return COMPARE(a->trace, b->trace);
	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	return a->since != b->since ? COMPARE(a->since, b->since) : COMPARE(b->parent, a->parent);
}

static void prepare_for_searching(struct mappings *mappings)
{
	vector_sort(&mappings->spaces, compare_spaces);
	vector_sort(&mappings->list, compare_mappings);
	for (size_t i = 0; i < mappings->list.count; i++) {
		struct binary_mapping *mapping = &mappings->list.items[i];
		bool continues =
			i && mapping[-1].trace == mapping->trace && mapping[-1].pid == mapping->pid;
		mapping->first = continues && mappings_agree(mapping - 1, mapping)
					 ? mapping[-1].first
					 : (uint32_t)i;
		mapping->reach =
			MAX(mapping_end(mappings, mapping), continues ? mapping[-1].reach : 0);
	}
}

static void map_gaps(struct mappings *mappings, const struct schedule *schedule,
		     const struct gaps *gaps)
{
	const struct trace_set *trace_set = schedule->selection->trace_index->trace_set;
	AUTO(loader_classes) classes;
	loader_classes_init(&classes, schedule->meanings, trace_set->catalog);
	gap_map_init(&mappings->gaps, gaps, trace_set, classes.wanted);
}

void mappings_init(struct mappings *mappings, const struct schedule *schedule,
		   const struct gaps *gaps, struct varint_reader notes,
		   const uint64_t *first_addresses)
{
	const struct meanings *meanings = schedule->meanings;
	*mappings = (struct mappings){ meanings, .traces = xcalloc(meanings->trace_count,
								   sizeof(*mappings->traces)) };
	AUTO(replay) replay = { mappings, first_addresses };
	while (varint_more(&notes)) {
		struct loader_note note = loader_note_decode(&notes);
		take_note(&replay, &note);
	}
	for (size_t i = 0; i < replay.dlopened.count; i++)
		mappings->dlopens.items[i].binary =
			mappings->list.items[replay.dlopened.items[i]].binary;
	mark_dumped_libraries(&replay);
	repeat_without_pids(mappings);
	prepare_for_searching(mappings);
	map_gaps(mappings, schedule, gaps);
}

void mappings_deinit(struct mappings *mappings)
{
	free(mappings->binaries.items);
	free(mappings->list.items);
	free(mappings->spaces.items);
	free(mappings->dlopens.items);
	free(mappings->traces);
	id_map_deinit(&mappings->traces_by_process);
	gap_map_deinit(&mappings->gaps);
	arena_deinit(&mappings->arena);
	*mappings = (struct mappings){ 0 };
}
