/* Limits on input, which bound time and memory. ctffs(7) lists the same numbers. */
#ifndef CTFFS_BASE_LIMITS_H
#define CTFFS_BASE_LIMITS_H

/* Of text, after decompression. A kernel trace with every event enabled has about 1 MiB. */
#define LIMIT_METADATA_BYTES (128u << 20)

/* Of ctf2/metadata, which repeats the names and attributes that aliases share. */
#define LIMIT_WRITTEN_METADATA_BYTES (4 * LIMIT_METADATA_BYTES)

/* Field classes inside one another. Everything that walks them recurses. */
#define LIMIT_NESTING 100

/* Field classes of one trace once aliases are expanded: 100,000 classes of 20 fields. */
#define LIMIT_FIELD_CLASSES (2u << 20)

/*
 * Work on one trace's names and locations, which aliases can multiply without adding fields: a step
 * for each option that a location leads through, and for each 64 bytes of a name at each use.
 */
#define LIMIT_NAME_STEPS (8 * LIMIT_FIELD_CLASSES)

/* Slips and unreadable declarations in one metadata file: one in each of 100,000 classes. */
#define LIMIT_METADATA_FAULTS (1u << 18)

/* Brackets inside one another. A field class takes up to five; jansson itself stops at 2,048. */
#define LIMIT_JSON_DEPTH 1024

/* Opening brackets and commas in one fragment, for each of which jansson allocates: 8 a field. */
#define LIMIT_JSON_ITEMS (8 * LIMIT_FIELD_CLASSES)

/* In bits. A page of 2 MiB is the most that anything asks for. */
#define LIMIT_ALIGNMENT (1u << 24)

/* One encoded event, or one packet's header and context. */
#define LIMIT_EVENT_BYTES (64u << 20)

/*
 * The weight of one event, which bounds the length of its line: 16 a field or array element, plus
 * its names and labels. That allows an array of four million integers.
 */
#define LIMIT_EVENT_WEIGHT (64u << 20)

/* Array elements of one event that take no room in the packet. */
#define LIMIT_EMPTY_ELEMENTS (1u << 16)

/* One compressed packet, expanded. */
#define LIMIT_EXPANDED_BYTES (64u << 20)

/* Before a cut of ctf/, each costing a packet or an event: 32 bits at 1 GHz for 50 days. */
#define LIMIT_CUT_WRAPS (1u << 20)

/* The text of one chapter's rows, which is held whole. It is usually a few MiB. */
#define LIMIT_PART_BYTES (1024u << 20)

/* It takes some 50 bytes for each column of each row group: 12 columns allow 3 billion rows. */
#define LIMIT_PARQUET_FOOTER_BYTES (64u << 20)

/* Entries of one archive. A day of rotation by the minute, on 256 processors, has 740,000. */
#define LIMIT_ARCHIVE_MEMBERS (1u << 20)

/* Of one archive's files, unpacked. */
#define LIMIT_ARCHIVE_BYTES (UINT64_C(1) << 40)

/* Of a member's path, which must fit in PATH_MAX along with that of the cache. */
#define LIMIT_ARCHIVE_PATH_BYTES 2048

/* CPUs that switches name, in all traces. Linux has at most 8,192. */
#define LIMIT_CPUS (1u << 16)

/* Starts and renamings of threads, at 32 bytes each: ten days of 20 forks a second. */
#define LIMIT_THREAD_NAMES (1u << 24)

/* Spans of one table that have begun and not ended, at any one time: the blocks of a large heap. */
#define LIMIT_OPEN_SPANS 12000000u

/* Events that send or receive packets, where hosts are compared: 20 minutes of 100,000 a second. */
#define LIMIT_SEGMENT_EVENTS (1u << 27)

/* Matched TCP segments whose senders are looked up, at 24 bytes each. */
#define LIMIT_SENDERS (1u << 22)

/* Of the events that tell what is mapped, at about 150 bytes a library: 100,000 processes of 30. */
#define LIMIT_LOADER_BYTES (512u << 20)

/* Definitions of ROS 2 handles, at 80 bytes and a name each: a day of 20 new timers a second. */
#define LIMIT_ROS_HANDLES (1u << 23)

/* Of a ROS 2 queue that keeps all, or nearly: how many messages it is followed for. */
#define LIMIT_ROS_QUEUE (1u << 16)

/* Different ones that are called, in all binaries. A web browser has about one million. */
#define LIMIT_FUNCTIONS (1u << 22)

/* Of a demangled name. A template can repeat its arguments, and so double with every few bytes. */
#define LIMIT_FUNCTION_NAME (64u << 10)

/* A binary's .gnu_debugdata, unpacked: a million symbols with names of 200 bytes fit. */
#define LIMIT_MINI_DEBUG (256u << 20)

/* Frames in a line of stacks.folded. A recursion has a line for each depth: its text is square. */
#define LIMIT_STACK_DEPTH 1024u

/* Of stacks.folded, which is held whole: its different stacks, at 130 bytes each, and its text. */
#define LIMIT_STACKS (1u << 21)
#define LIMIT_STACKS_BYTES (512u << 20)

/* The streams that share one file. Finding the packets of each reads the heads of all. */
#define LIMIT_FILE_STREAMS 256

/* Of the file of -o rules: some 3,000 rules. Each is tried on every class. */
#define LIMIT_RULES_BYTES (256u << 10)

#endif
