#include "content/ctf2_metadata.h"

#include "base/interrupt.h"
#include "convert/ctf2.h"

struct shared_text {
	atomic_uint references;
	pthread_mutex_t mutex; /* held while it is written */
	struct buffer text;
	atomic_size_t size; /* 0 until then */
};

static struct error *create(const void *arg, void **ret)
{
	(void)arg;
	struct shared_text *shared = *ret = xcalloc(1, sizeof(*shared));
	shared->references = 1;
	pthread_mutex_init(&shared->mutex, NULL);
	return NULL;
}

static void get(void *object)
{
	struct shared_text *shared = object;
	shared->references++;
}

static void put(void *object)
{
	struct shared_text *shared = object;
	if (--shared->references)
		return;
	pthread_mutex_destroy(&shared->mutex);
	buffer_deinit(&shared->text);
	free(shared);
}

static size_t memory(const void *object)
{
	const struct shared_text *shared = object;
	return shared->size;
}

static uint64_t text_size(const void *file)
{
	return memory(file);
}

static struct error *text_read(void *file, uint64_t offset, size_t size, char *out)
{
	const struct shared_text *shared = file;
	memcpy(out, shared->text.data + offset, size);
	return NULL;
}

static void write_once(struct shared_text *shared, const struct trace *trace,
		       struct conversion conversion)
{
	SCOPED_LOCK(&shared->mutex);
	if (!shared->size)
		ctf2_metadata(trace, conversion, &shared->text);
	shared->size = shared->text.length;
}

struct error *ctf2_metadata_open(struct snapshot *snapshot, const struct trace *trace,
				 struct conversion conversion, struct content **ret)
{
	static const struct lru_ops sharing = { create, get, put, memory };
	static const struct content_ops ops = { text_size, text_read, put };
	AUTO_BUFFER key = { 0 };
	buffer_putc(&key, (char)conversion.is_cut);
	buffer_putc(&key, (char)conversion.form);
	buffer_puts(&key, trace->name);
	void *shared;
	TRY(snapshot_share(snapshot, &sharing, &key, NULL, &shared));
	write_once(shared, trace, conversion);
	*ret = content_create(snapshot, &ops, shared);
	return NULL;
}
