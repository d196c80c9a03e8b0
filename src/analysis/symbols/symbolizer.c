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

	pthread_mutex_t mutex; /* over the rest */
	VECTOR(const struct symbol *) symbols;
	struct id_map indexes; /* by a binary's key and an offset, plus one */
	struct map first_addresses; /* by a binary's key; ADDRESS_UNKNOWN where no file tells it */
	struct map complaints; /* a set */
	struct arena arena;
};

struct error *symbolizer_create(const struct symbolizer_options *options, struct symbolizer **ret)
{
	struct symbolizer *symbolizer = xmalloc(sizeof(*symbolizer));
	*symbolizer = (struct symbolizer){ .complain = options->complain, options->arg };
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

static void complain_once(struct symbolizer *symbolizer, const struct binary *binary,
			  const struct error *err)
{
	AUTO_FREE char *message = xasprintf("function names of %s%s: %s", symbolizer->sysroot.path,
					    binary->path, err->message);
	if (!map_add(&symbolizer->complaints, message, strlen(message)))
		return;
	AUTO_BUFFER line = { 0 };
	buffer_put_printable(&line, message);
	symbolizer->complain(symbolizer->arg, buffer_string(&line));
}

static void add_symbol(struct symbolizer *symbolizer, const struct binary *binary, const char *path,
		       const struct elf_question *answer)
{
	const char *name = answer->name ? answer->name
					: arena_printf(&symbolizer->arena, "%s+0x%" PRIx64,
						       basename(path), answer->offset);
	struct symbol *symbol = ARENA_NEW(&symbolizer->arena, struct symbol, 1);
	*symbol = (struct symbol){ text_of(name), text_of(path), text_of(answer->source) };
	vector_push(&symbolizer->symbols, symbol);
	struct id_map *indexes = &symbolizer->indexes;
	id_map_set(indexes, id_map_entry(indexes, (struct id_key){ binary->key, answer->offset }),
		   (uint32_t)symbolizer->symbols.count);
}

static void answer(struct symbolizer *symbolizer, const struct binary *binary,
		   struct elf_question *questions, size_t count)
{
	struct error *err =
		elf_look_up(&symbolizer->sysroot, binary, questions, count, &symbolizer->arena);
	if (err)
		complain_once(symbolizer, binary, err);
	error_destroy(err);
	const char *path = arena_strdup(&symbolizer->arena, binary->path);
	for (size_t i = 0; i < count; i++)
		add_symbol(symbolizer, binary, path, &questions[i]);
}

struct error *symbolizer_resolve(struct symbolizer *symbolizer, const struct binary *binary,
				 const uint64_t *offsets, size_t count, const struct symbol **ret)
{
	SCOPED_LONG_LOCK(&symbolizer->mutex);
	AUTO_VECTOR(struct elf_question) questions = { 0 };
	for (size_t i = 0; i < count; i++) {
		if (!id_map_get(&symbolizer->indexes, (struct id_key){ binary->key, offsets[i] }))
			vector_push(&questions, (struct elf_question){ offsets[i] });
	}
	if (questions.count)
		answer(symbolizer, binary, questions.items, questions.count);
	for (size_t i = 0; i < count; i++) {
		struct id_key key = { binary->key, offsets[i] };
		ret[i] = symbolizer->symbols.items[id_map_get(&symbolizer->indexes, key) - 1];
	}
	return NULL;
}
