#include "symbols/symbolizer.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/id_map.h"
#include "base/interrupt.h"
#include "symbols/elf_lookup.h"

struct symbolizer {
	struct sysroot sysroot;
	void (*complain)(void *arg, const char *message);
	void *arg;

	pthread_mutex_t complaints_mutex;
	struct map complaints; /* a set */

	pthread_mutex_t mutex; /* over the rest */
	VECTOR(const struct symbol *) symbols;
	struct id_map indexes; /* by key_of(), plus one */
	struct map first_addresses; /* by a binary's key; ADDRESS_UNKNOWN where no file tells it */
	struct arena arena;
};

struct error *symbolizer_create(const struct symbolizer_options *options, struct symbolizer **ret)
{
	struct symbolizer *symbolizer = xmalloc(sizeof(*symbolizer));
	*symbolizer = (struct symbolizer){ .complain = options->complain, options->arg };
	pthread_mutex_init(&symbolizer->complaints_mutex, NULL);
	pthread_mutex_init(&symbolizer->mutex, NULL);
	struct error *err =
		sysroot_init(&symbolizer->sysroot, options->sysroot, options->mount_point);
	if (err)
		symbolizer_destroy(symbolizer);
	else
		*ret = symbolizer;
	return err;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	sysroot_deinit(&symbolizer->sysroot);
	pthread_mutex_destroy(&symbolizer->complaints_mutex);
	pthread_mutex_destroy(&symbolizer->mutex);
	free(symbolizer->symbols.items);
	id_map_deinit(&symbolizer->indexes);
	map_deinit(&symbolizer->first_addresses);
	map_deinit(&symbolizer->complaints);
	arena_deinit(&symbolizer->arena);
	free(symbolizer);
}

struct error *symbolizer_first_address(struct symbolizer *symbolizer, const struct binary *binary,
				       uint64_t *ret)
{
	SCOPED_LONG_LOCK(&symbolizer->mutex);
	void **slot = map_slot(&symbolizer->first_addresses, &binary->key, sizeof(binary->key));
	uint64_t *address = *slot;
	if (!address) {
		*slot = address = ARENA_NEW(&symbolizer->arena, uint64_t, 1);
		*address = elf_first_address(&symbolizer->sysroot, binary);
	}
	if (*address != ADDRESS_UNKNOWN)
		*ret = *address;
	return NULL;
}

void symbolizer_complain(struct symbolizer *symbolizer, const char *message)
{
	SCOPED_LOCK(&symbolizer->complaints_mutex);
	if (!map_add(&symbolizer->complaints, message, strlen(message)))
		return;
	AUTO_BUFFER line = { 0 };
	buffer_put_printable(&line, message);
	symbolizer->complain(symbolizer->arg, buffer_string(&line));
}

static struct id_key key_of(const struct binary *binary, enum address_kind kind, uint64_t offset)
{
	return (struct id_key){ binary->key + kind, offset };
}

static struct symbol make_symbol(struct arena *arena, const char *path, enum address_kind kind,
				 const struct elf_question *answer)
{
	const char *name = answer->name;
	uint64_t offset = answer->offset - answer->start;
	if (kind != ADDRESS_IN_DATA && !name)
		name = arena_printf(arena, "%s+0x%" PRIx64, basename(path), answer->offset);
	else if (kind == ADDRESS_IN_DATA && name && offset)
		name = arena_printf(arena, "%s+0x%" PRIx64, name, offset);
	return (struct symbol){ text_of(name), text_of(path), text_of(answer->source), answer->name,
				offset };
}

static void answer(struct symbolizer *symbolizer, const struct binary *binary,
		   enum address_kind kind, struct elf_question *questions, size_t count)
{
	struct arena *arena = &symbolizer->arena;
	struct error *err =
		elf_look_up(&symbolizer->sysroot, binary, kind, questions, count, arena);
	if (err) {
		AUTO_FREE char *message = xasprintf(
			"%s names of %s%s: %s", kind == ADDRESS_IN_DATA ? "variable" : "function",
			symbolizer->sysroot.path, binary->path, err->message);
		symbolizer_complain(symbolizer, message);
	}
	error_destroy(err);
	const char *path = arena_strdup(arena, binary->path);
	struct id_map *indexes = &symbolizer->indexes;
	for (size_t i = 0; i < count; i++) {
		struct symbol *symbol = ARENA_NEW(arena, struct symbol, 1);
		*symbol = make_symbol(arena, path, kind, &questions[i]);
		vector_push(&symbolizer->symbols, symbol);
		id_map_set(indexes,
			   id_map_entry(indexes, key_of(binary, kind, questions[i].offset)),
			   (uint32_t)symbolizer->symbols.count);
	}
}

struct error *symbolizer_resolve(struct symbolizer *symbolizer, const struct binary *binary,
				 enum address_kind kind, const uint64_t *offsets, size_t count,
				 const struct symbol **ret)
{
	SCOPED_LONG_LOCK(&symbolizer->mutex);
	AUTO_VECTOR(struct elf_question) questions = { 0 };
	for (size_t i = 0; i < count; i++) {
		if (!id_map_get(&symbolizer->indexes, key_of(binary, kind, offsets[i])))
			vector_push(&questions, (struct elf_question){ offsets[i] });
	}
	if (questions.count)
		answer(symbolizer, binary, kind, questions.items, questions.count);
	for (size_t i = 0; i < count; i++) {
		uint32_t index = id_map_get(&symbolizer->indexes, key_of(binary, kind, offsets[i]));
		ret[i] = symbolizer->symbols.items[index - 1];
	}
	return NULL;
}
