#include "base/map.h"

#include "base/ascii.h"

struct map_entry {
	struct map_entry *next;
	void *value;
	uint64_t hash;
	size_t size;
	_Alignas(max_align_t) char key[];
};

void map_deinit(struct map *map)
{
	for (size_t i = 0; i < map->bucket_count; i++) {
		for (struct map_entry *entry = map->buckets[i], *next; entry; entry = next) {
			next = entry->next;
			free(entry);
		}
	}
	free(map->buckets);
	*map = (struct map){ 0 };
}

static struct map_entry **find_link(const struct map *map, uint64_t hash, const void *key,
				    size_t size)
{
	struct map_entry **link = &map->buckets[hash & (map->bucket_count - 1)];
	while (*link && ((*link)->hash != hash || (*link)->size != size ||
			 memcmp((*link)->key, key, size) != 0))
		link = &(*link)->next;
	return link;
}

void *map_find(const struct map *map, const void *key, size_t size)
{
	if (!map->count)
		return NULL;
	struct map_entry *entry = *find_link(map, hash_bytes(0, key, size), key, size);
	return entry ? entry->value : NULL;
}

static void grow(struct map *map)
{
	size_t count = map->bucket_count ? map->bucket_count * 4 : 16;
	struct map_entry **buckets = xcalloc(count, sizeof(struct map_entry *));
	for (size_t i = 0; i < map->bucket_count; i++) {
		for (struct map_entry *entry = map->buckets[i], *next; entry; entry = next) {
			next = entry->next;
			entry->next = buckets[entry->hash & (count - 1)];
			buckets[entry->hash & (count - 1)] = entry;
		}
	}
	free(map->buckets);
	map->buckets = buckets;
	map->bucket_count = count;
}

void **map_slot(struct map *map, const void *key, size_t size)
{
	if (map->count >= map->bucket_count)
		grow(map);
	uint64_t hash = hash_bytes(0, key, size);
	struct map_entry **link = find_link(map, hash, key, size);
	if (!*link) {
		*link = xmalloc(sizeof(**link) + size);
		**link = (struct map_entry){ .hash = hash, .size = size };
		memcpy((*link)->key, key, size);
		map->count++;
	}
	return &(*link)->value;
}

bool map_add(struct map *map, const void *key, size_t size)
{
	size_t count = map->count;
	map_slot(map, key, size);
	return map->count > count;
}

void *map_intern(struct map *map, const void *key, size_t size)
{
	return CONTAINER_OF(map_slot(map, key, size), struct map_entry, value)->key;
}

void map_remove(struct map *map, const void *key, size_t size)
{
	if (!map->count)
		return;
	struct map_entry **link = find_link(map, hash_bytes(0, key, size), key, size);
	struct map_entry *entry = *link;
	if (entry) {
		*link = entry->next;
		map->count--;
		free(entry);
	}
}

static char *fold_case(const char *name)
{
	char *folded = xstrdup(name);
	for (char *at = folded; *at; at++)
		*at = ascii_to_lower(*at);
	return folded;
}

char *map_claim_path(struct map *map, const char *name)
{
	/* A name's value is the last number tried for it, so that n repeats take n steps. */
	void **last = map_slot(map, name, strlen(name));
	if (!*last) {
		*last = (void *)(uintptr_t)1;
		return xstrdup(name);
	}
	for (;;) {
		*last = (void *)((uintptr_t)*last + 1);
		char *numbered = xasprintf("%s_%zu", name, (size_t)(uintptr_t)*last);
		if (!map_get(map, numbered)) {
			map_put(map, numbered, (void *)(uintptr_t)1);
			return numbered;
		}
		free(numbered);
	}
}

char *map_claim_name(struct map *map, const char *name)
{
	AUTO_FREE char *folded = fold_case(name);
	char *unique = map_claim_path(map, folded);
	for (size_t i = 0; name[i]; i++)
		unique[i] = name[i];
	return unique;
}

bool map_has_name(const struct map *map, const char *name)
{
	AUTO_FREE char *folded = fold_case(name);
	return map_get(map, folded);
}
