/* A hash table from bytes to a pointer. It copies its keys. A zeroed map is empty. */
#ifndef CTFFS_BASE_MAP_H
#define CTFFS_BASE_MAP_H

#include "base/util.h"

struct map {
	struct map_entry **buckets;
	size_t bucket_count;
	size_t count;
};

#define AUTO_MAP CLEANUP(map_deinit) struct map

void map_deinit(struct map *map);

/* NULL if @key is absent. */
void *map_find(const struct map *map, const void *key, size_t size);

/* Where @key's value is kept until it is removed; the value of a new key is NULL. */
void **map_slot(struct map *map, const void *key, size_t size);

/* Treats @map as a set, and adds @key. Returns false if it was there already. */
bool map_add(struct map *map, const void *key, size_t size);

/* Treats @map as a set, and returns its read-only copy of @key, aligned for any type. */
void *map_intern(struct map *map, const void *key, size_t size) __attribute__((returns_nonnull));

void map_remove(struct map *map, const void *key, size_t size);

static inline void *map_get(const struct map *map, const char *key)
{
	return map_find(map, key, strlen(key));
}

static inline void map_put(struct map *map, const char *key, const void *value)
{
	*map_slot(map, key, strlen(key)) = (void *)value;
}

/*
 * Treats @map as a set of names, and adds the first of @name, @name_2, @name_3... that is not in
 * it. The caller frees the result.
 */
char *map_claim_path(struct map *map, const char *name);

/* The same for columns, whose names are equal if they differ only in ASCII case, as in SQL. */
char *map_claim_name(struct map *map, const char *name);
bool map_has_name(const struct map *map, const char *name);

#endif
