/*
 * Field classes, in CTF 2's terms.
 *
 * They form a tree: every use of an alias is a copy of its own, because a field's location, slot
 * and roles depend on where it stands. Names, ranges, mappings and paths may be shared. All of it
 * lives in the trace class's arena, or is shared with other traces (share.h).
 */
#ifndef CTFFS_MODEL_FIELD_H
#define CTFFS_MODEL_FIELD_H

#include "base/util.h"

enum field_type {
	/* Fixed-length, 1 to 64 bits. */
	FIELD_BIT_ARRAY,
	FIELD_BIT_MAP,
	FIELD_BOOL,
	FIELD_FLOAT, /* 16, 32 or 64 bits */
	FIELD_INTEGER,

	FIELD_VARINT,
	FIELD_STRING,
	FIELD_BLOB,
	FIELD_STRUCT,
	FIELD_ARRAY,
	FIELD_OPTIONAL,
	FIELD_VARIANT,
};

/* How a string, BLOB or array knows its length. */
enum extent { EXTENT_STATIC, EXTENT_DYNAMIC, EXTENT_TERMINATED };

/* In decoding order. */
enum scope {
	SCOPE_PACKET_HEADER,
	SCOPE_PACKET_CONTEXT,
	SCOPE_EVENT_HEADER,
	SCOPE_COMMON_CONTEXT,
	SCOPE_SPECIFIC_CONTEXT,
	SCOPE_PAYLOAD,
	SCOPE_COUNT,
};

/* An event's body is all that follows its header: the two contexts and the payload. */
#define SCOPE_BODY_FIRST SCOPE_COMMON_CONTEXT
#define SCOPE_BODY_COUNT (SCOPE_COUNT - SCOPE_BODY_FIRST)

enum role {
	ROLE_MAGIC,
	ROLE_METADATA_UUID, /* a static BLOB of 16 bytes */
	ROLE_STREAM_CLASS_ID,
	ROLE_STREAM_ID,
	ROLE_TOTAL_LENGTH,
	ROLE_CONTENT_LENGTH,
	ROLE_CLOCK, /* in CTF 1, also in event contexts and payloads */
	ROLE_END_CLOCK,
	ROLE_DISCARDED,
	ROLE_SEQUENCE_NUMBER,
	ROLE_EVENT_CLASS_ID,

	/* CTF 1's packet storage fields. CTF 2 has no such roles, and they stay visible. */
	ROLE_COMPRESSION,
	ROLE_ENCRYPTION,
	ROLE_CHECKSUM_SCHEME,
	ROLE_CHECKSUM, /* an integer, or a static array of byte-aligned bytes */
	ROLE_COUNT,
};

#define ROLE_BIT(role) (1u << (role))
#define CLOCK_ROLES (ROLE_BIT(ROLE_CLOCK) | ROLE_BIT(ROLE_END_CLOCK))
#define CTF2_ROLES (ROLE_BIT(ROLE_COMPRESSION) - 1)

/* Both ends are included. */
struct range {
	wide_int low, high;
};

struct range_set {
	const struct range *ranges;
	size_t count;
};

/* An integer's label, or a bit map's flag, whose ranges are then bit indexes. */
struct mapping {
	const char *label;
	struct range_set set;
};

/* Where a length or selector is. Variant options, optionals and array elements add no step. */
struct location {
	/* From the root of @origin; else from the structure around the field that asks. */
	bool absolute;
	enum scope origin;
	/* A NULL step goes up to the enclosing structure. */
	const char *const *path;
	size_t length;
};

/* A structure's member or a variant's option. */
struct member {
	const char *name; /* an option's may be NULL */
	struct field_class *class;
	struct range_set selected_by; /* options only */
	size_t namesake; /* the position of the next member declared with this name, or 0 */
	const char *attributes;
};

struct field_class {
	enum field_type type;
	enum extent extent;
	/*
	 * In bits, a power of two. A structure's or array's is a minimum, which
	 * trace_class_finish() raises to that of its contents. 0 stands for the type's default.
	 */
	uint32_t alignment;
	uint16_t roles;
	uint8_t bits; /* fixed-length classes */
	uint8_t base; /* integers: 2, 8, 10 or 16 */
	uint8_t unit; /* strings: 1, 2 or 4 for UTF-8, UTF-16 or UTF-32 */
	bool is_signed;
	bool big_endian; /* fixed-length classes and wide strings */
	bool bits_reversed; /* the bit order is not the byte order's usual one */
	/* A member that no format shows: padding, or a length that the metadata only implies. */
	bool hidden;
	/* A member that only txt hides, as Babeltrace does: a value that has a clock's type. */
	bool hidden_in_text;
	/* A structure whose members all start where it does, and must end together. */
	bool is_union;

	uint64_t length; /* EXTENT_STATIC: bytes, or an array's elements */
	struct location location; /* EXTENT_DYNAMIC, optionals and variants */
	union {
		struct { /* integers and bit maps, in declaration order; labels are unique */
			const struct mapping *mappings;
			size_t mapping_count;
		};
		struct { /* structures and variants */
			struct member *members;
			size_t member_count;
		};
		struct { /* arrays and optionals */
			struct field_class *element;
			struct range_set selected_by; /* empty if the selector is a boolean */
		};
		const char *media_type; /* BLOBs; may be NULL */
	};
	const char *attributes; /* a JSON object as text, or NULL; likewise elsewhere */

	/* The rest is set by trace_class_finish(). */

	/*
	 * Decoded values lie in a frame of slots: one for the packet context, one for the event's
	 * contexts and payload, and one for each array element. A structure has no slot of its own;
	 * an optional's or variant's contents follow its slot.
	 */
	uint32_t slot, slot_count;
	/*
	 * The decoder keeps each length and selector in a numbered register. These are the one that
	 * this field is saved in, and the one that @location is read from; 0 for none.
	 */
	uint32_t saved_in, located_in;
	bool located_signed;
	/* Position in a walk of the scope, and that of the last class inside this one. */
	uint32_t order, last_order;
	/* See LIMIT_EVENT_WEIGHT. Array elements are not included. */
	uint32_t weight;
};

static inline bool field_is_fixed(const struct field_class *class)
{
	return class->type <= FIELD_INTEGER;
}

static inline bool field_is_integer(const struct field_class *class)
{
	return class->type == FIELD_INTEGER || class->type == FIELD_VARINT;
}

static inline bool field_has_members(const struct field_class *class)
{
	return class->type == FIELD_STRUCT || class->type == FIELD_VARIANT;
}

static inline bool field_has_element(const struct field_class *class)
{
	return class->type == FIELD_ARRAY || class->type == FIELD_OPTIONAL;
}

static inline bool field_has_labels(const struct field_class *class)
{
	return (field_is_integer(class) || class->type == FIELD_BIT_MAP) && class->mapping_count;
}

static inline bool field_has_location(const struct field_class *class)
{
	return class->extent == EXTENT_DYNAMIC || class->type == FIELD_OPTIONAL ||
	       class->type == FIELD_VARIANT;
}

/* Whether tables show a structure's member of this class. */
static inline bool field_is_shown(const struct field_class *class)
{
	return !class->hidden && (class->hidden_in_text || !(class->roles & CTF2_ROLES));
}

static inline bool field_is_shown_in_text(const struct field_class *class)
{
	return field_is_shown(class) && !class->hidden_in_text;
}

static inline wide_int widen(uint64_t value, bool is_signed)
{
	return is_signed ? (wide_int)(int64_t)value : (wide_int)value;
}

bool range_set_contains(const struct range_set *set, wide_int value);

/* The first class at or inside @class, which may be NULL, that has @role. */
const struct field_class *field_find_role(const struct field_class *class, enum role role);

/* CTF 2's name for @scope, such as "event-record-payload". */
const char *scope_name(enum scope scope);

#endif
