/* The fields in which some classes have addresses that are to be named. Immutable. */
#ifndef CTFFS_SYMBOLS_ADDRESS_FIELDS_H
#define CTFFS_SYMBOLS_ADDRESS_FIELDS_H

#include "meanings/meanings.h"
#include "symbols/binary.h"

#define MOST_ADDRESS_FIELDS 2

/* Some arguments of a vocabulary. */
struct address_use {
	const char *name; /* in the hash of what is found */
	const struct vocabulary *vocabulary;
	uint64_t actions; /* the BIT() of each whose classes count */
	struct {
		unsigned int argument;
		enum address_kind kind; /* ADDRESS_NONE if there are fewer */
	} fields[MOST_ADDRESS_FIELDS];
	bool is_in_user_space_only;
};

struct address_fields {
	const struct address_use *use;
	const struct field_class *(*by_class)[MOST_ADDRESS_FIELDS]; /* each may be NULL */
	bool *wanted; /* by catalog class: whether it has any */
	bool has_any;
};

void address_fields_init(struct address_fields *fields, const struct address_use *use,
			 const struct meanings *meanings);
void address_fields_deinit(struct address_fields *fields);

#endif
