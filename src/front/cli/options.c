#include "cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <strings.h>
#include <unistd.h>

#include "base/ascii.h"
#include "event/time.h"
#include "window/time_window.h"

#define MOST_THREADS 1024

const char options_usage[] = "usage: ctffs [-f] [-o OPT,...] TRACE MOUNTPOINT\n"
			     "       ctffs cat [--offset N] [--length N] TRACE PATH...\n"
			     "       ctffs ls [-l] TRACE [PATH]\n"
			     "       ctffs index TRACE\n"
			     "       ctffs check TRACE\n"
			     "       ctffs diff [--format FORMAT] [--fail-over PERCENT] A B\n";

const char options_help[] =
	"\n"
	"Shows Common Trace Format traces as ordinary files. TRACE is a trace directory,\n"
	"any directory with traces below it, a tar or zip archive, or one data file.\n"
	"\n"
	"  (no command)   mount; unmount with `fusermount3 -u MOUNTPOINT`\n"
	"  cat, ls        the same bytes and listings, without mounting\n"
	"  index          index every event now\n"
	"  check          decode everything, and print each problem\n"
	"  diff           compare the spans of two traces, or directories of mounts\n"
	"\n"
	"  -f             stay in the foreground\n"
	"  --format FORMAT\n"
	"                 of diff: text (default), csv, jsonl, or folded for a flame graph\n"
	"  --fail-over PERCENT\n"
	"                 diff exits 3 if the median of a name has grown by more than that\n"
	"  -o index=FILE  keep the index there, not in ~/.cache/ctffs; `none` for no file\n"
	"  -o metadata=FILE\n"
	"                 read the data with that metadata, which may lie anywhere\n"
	"  -o rules=FILE  say what your own events mean; see ctffs-rules(5)\n"
	"  -o sysroot=DIR find the traced programs below DIR, for function names\n"
	"  -o maps=TRACE  name functions by the state dump of that trace, as for a snapshot\n"
	"  -o threads=N   decode on N threads (default: one a processor)\n"
	"  -o cache=SIZE  memory for read-ahead and filters, such as 256M (default: 64M)\n"
	"  -o follow      keep up with a trace that is still being written\n"
	"  -o direct_io   bypass the page cache: faster for large reads, slower for small\n"
	"  -o shift=[DIR:]+LENGTH\n"
	"                 move the times of the traces below DIR, as in shift=host:-80.5ms\n"
	"  -o drift=[DIR:]+PPB\n"
	"                 add PPB nanoseconds a second to them, from their first event on\n"
	"  -o sync        put all hosts on one clock, by the TCP segments between them\n"
	"  -o clock=STYLE times in txt: utc (default), local or seconds\n"
	"  -o umask=MASK  with uid=N and gid=N, who may read (default: as for the trace)\n"
	"  -o noauto_unmount\n"
	"                 do not unmount after a kill or a crash\n"
	"  -o ...         any option of libfuse, such as allow_other\n"
	"  -h, --help     print this\n"
	"  -V, --version  print the version\n"
	"\n"
	"Exit status: 0 fine; 1 refused; 2 usage; 3 damaged (check) or slower (diff).\n"
	"README.txt in the mount shows what is there. See also ctffs(1) and ctffs(7).\n";

static const struct {
	const char *name;
	const char *flags; /* beyond those that all take; @long_flags has the letters */
	size_t least, most; /* operands after TRACE */
	const char *missing;
} commands[] = {
	[COMMAND_MOUNT] = { "mount", "fd", 1, 1, "MOUNTPOINT" },
	[COMMAND_CAT] = { "cat", "OL", 1, SIZE_MAX, "PATH" },
	[COMMAND_LS] = { "ls", "l", 0, 1 },
	[COMMAND_INDEX] = { "index", "" },
	[COMMAND_CHECK] = { "check", "" },
	[COMMAND_DIFF] = { "diff", "FP", 1, 1, "B, the run to compare with," },
};

static const struct option long_flags[] = {
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ "offset", required_argument, NULL, 'O' },
	{ "length", required_argument, NULL, 'L' },
	{ "format", required_argument, NULL, 'F' },
	{ "fail-over", required_argument, NULL, 'P' },
	{ 0 },
};

/* K, M, G or T may follow, also as KB or KiB; all are powers of 1024. */
static struct error *parse_size(const char *what, const char *text, uint64_t *ret)
{
	static const char units[] = "KMGT";
	char *end;
	errno = 0;
	uint64_t number = strtoull(text, &end, 10);
	const char *unit = *end ? strchr(units, ascii_to_upper(*end)) : NULL;
	unsigned int shift = unit ? 10 * (unsigned int)(unit - units + 1) : 0;
	end += unit != NULL;
	if (!ascii_is_digit(*text) || errno || number > UINT64_MAX >> shift ||
	    (*end && !(unit && (streq(end, "B") || streq(end, "iB")))))
		return error_create(EINVAL, "%s: `%s` is not a number such as 4096 or 64M", what,
				    text);
	*ret = number << shift;
	return NULL;
}

static struct error *take_index(struct options *options, const char *value)
{
	if (!*value)
		return error_create(EINVAL, "index= needs a file, or `none`");
	options->volume.no_index = streq(value, "none");
	options->volume.index = value;
	return NULL;
}

static struct error *take_metadata(struct options *options, const char *value)
{
	options->volume.metadata = value;
	return *value ? NULL : error_create(EINVAL, "metadata= needs a file");
}

static struct error *take_rules(struct options *options, const char *value)
{
	if (options->volume.rules && !streq(options->volume.rules, value))
		return error_create(EINVAL, "rules= takes one file, which has all the rules");
	options->volume.rules = value;
	return *value ? NULL : error_create(EINVAL, "rules= needs a file");
}

static struct error *take_sysroot(struct options *options, const char *value)
{
	options->volume.sysroot = value;
	return *value ? NULL : error_create(EINVAL, "sysroot= needs a directory");
}

static struct error *take_maps(struct options *options, const char *value)
{
	options->volume.maps = value;
	return *value ? NULL : error_create(EINVAL, "maps= needs a trace");
}

static struct error *take_threads(struct options *options, const char *value)
{
	uint64_t number = 0;
	TRY(parse_size("threads", value, &number));
	if (number < 1 || number > MOST_THREADS)
		return error_create(EINVAL, "threads must be from 1 to %d", MOST_THREADS);
	options->volume.threads = (unsigned int)number;
	return NULL;
}

static struct error *take_cache(struct options *options, const char *value)
{
	uint64_t number = 0;
	TRY(parse_size("cache", value, &number));
	options->volume.cache_bytes = number;
	return NULL;
}

static bool parse_unsigned(const char *text, int base, unsigned int most, unsigned int *ret)
{
	char *end;
	unsigned long long number = strtoull(text, &end, base);
	*ret = (unsigned int)number;
	return ascii_is_digit(*text) && !*end && number <= most;
}

static struct error *take_umask(struct options *options, const char *value)
{
	options->volume.has_umask = true;
	if (parse_unsigned(value, 8, 0777, &options->volume.ownership.umask))
		return NULL;
	return error_create(EINVAL, "umask: `%s` is not an octal mask such as 027", value);
}

/* An id of all ones stands for none. */
static struct error *parse_id(const char *what, const char *text, unsigned int *ret)
{
	if (parse_unsigned(text, 10, UINT32_MAX - 1, ret))
		return NULL;
	return error_create(EINVAL, "%s: `%s` is not a numeric id, as id(1) prints it", what, text);
}

static struct error *take_uid(struct options *options, const char *value)
{
	return parse_id("uid", value, &options->volume.ownership.owner);
}

static struct error *take_gid(struct options *options, const char *value)
{
	return parse_id("gid", value, &options->volume.ownership.group);
}

static struct error *take_clock(struct options *options, const char *value)
{
	static const char *const names[] = {
		[STAMP_UTC] = "utc", [STAMP_LOCAL] = "local", [STAMP_SECONDS] = "seconds"
	};
	for (enum stamp_style style = 0; style < ARRAY_SIZE(names); style++) {
		if (strcasecmp(value, names[style]) == 0) {
			options->volume.stamp_style = style;
			return NULL;
		}
	}
	return error_create(EINVAL, "clock: `%s` is not utc, local or seconds", value);
}

/* Without the slashes and dots that a shell's completion leaves. */
static const char *tidy_directory(struct arena *arena, const char *text, size_t length)
{
	AUTO_FREE char *copy = xstrndup(text, length);
	AUTO_BUFFER path = { 0 };
	for (char *rest = copy, *part; (part = strtok_r(rest, "/", &rest));) {
		if (!streq(part, "."))
			buffer_printf(&path, "%s%s", path.length ? "/" : "", part);
	}
	return arena_strdup(arena, buffer_string(&path));
}

/* Starts a shift of the directory in "[DIR:]AMOUNT", and returns AMOUNT. */
static const char *take_directory(struct options *options, const char *value, struct shift *ret)
{
	const char *colon = strrchr(value, ':');
	*ret = (struct shift){
		tidy_directory(&options->arena, value, colon ? (size_t)(colon - value) : 0),
		.drift.anchor = TIME_NONE,
	};
	return colon ? colon + 1 : value;
}

static struct error *take_drift(struct options *options, const char *value)
{
	struct shift shift;
	const char *rate = take_directory(options, value, &shift);
	unsigned int ppb;
	if (!parse_unsigned(rate + (*rate == '+' || *rate == '-'), 10, MOST_DRIFT_PPB, &ppb))
		return error_create(
			EINVAL,
			"drift: `%s` is not a whole number of parts per billion, such as"
			" -12500, up to %d either way",
			rate, (int)MOST_DRIFT_PPB);
	shift.drift.ppb = *rate == '-' ? -(int64_t)ppb : ppb;
	vector_push(&options->volume.shifts.list, shift);
	return NULL;
}

static struct error *take_shift(struct options *options, const char *value)
{
	struct shift shift;
	const char *length = take_directory(options, value, &shift);
	TRY(error_prefix(time_length_parse(length + (*length == '+' || *length == '-'), &shift.ns),
			 "shift"));
	if (shift.ns > INT64_MAX)
		return error_create(EINVAL, "shift: `%s` is beyond 64-bit nanoseconds", length);
	shift.ns = *length == '-' ? -shift.ns : shift.ns;
	vector_push(&options->volume.shifts.list, shift);
	return NULL;
}

static const struct {
	const char *prefix;
	struct error *(*take)(struct options *options, const char *value);
} valued_settings[] = {
	{ "index=", take_index },     { "threads=", take_threads }, { "cache=", take_cache },
	{ "clock=", take_clock },     { "shift=", take_shift },	    { "umask=", take_umask },
	{ "uid=", take_uid },	      { "gid=", take_gid },	    { "metadata=", take_metadata },
	{ "sysroot=", take_sysroot }, { "drift=", take_drift },	    { "rules=", take_rules },
	{ "maps=", take_maps },
};

static struct error *take_setting(struct options *options, const char *setting)
{
	for (size_t i = 0; i < ARRAY_SIZE(valued_settings); i++) {
		const char *value = skip_prefix(setting, valued_settings[i].prefix);
		if (value)
			return valued_settings[i].take(options, value);
	}
	struct volume_options *volume = &options->volume;
	if (streq(setting, "follow"))
		volume->follow = true;
	else if (streq(setting, "sync"))
		volume->sync = true;
	else if (streq(setting, "direct_io"))
		options->direct_io = true;
	else if (streq(setting, "auto_unmount") || streq(setting, "noauto_unmount"))
		options->auto_unmount = streq(setting, "auto_unmount");
	else if (*setting)
		vector_push(&options->fuse_options, setting);
	/* Files grow when the kernel asks for their size, which it does not before direct reads. */
	if (volume->follow && options->direct_io)
		return error_create(EINVAL, "follow cannot be combined with direct_io");
	return NULL;
}

/* As in mount(8), an SELinux context with commas is put in double quotes, which stay. */
static bool is_in_quoted_context(const char *setting, const char *end)
{
	static const char opening[] = "context=\"";
	const char *value = memmem(setting, (size_t)(end - setting), opening, strlen(opening));
	return value && !memchr(setting, '=', (size_t)(value - setting)) && end[-1] != '"';
}

/* As in libfuse, a backslash makes the next character, such as a comma, part of the setting. */
static struct error *take_settings(struct options *options, const char *list)
{
	char *setting = arena_strdup(&options->arena, list), *end = setting;
	for (;; list++) {
		if (*list && (*list != ',' || is_in_quoted_context(setting, end))) {
			list += *list == '\\' && list[1];
			*end++ = *list;
			continue;
		}
		*end++ = '\0';
		TRY(take_setting(options, setting));
		if (!*list)
			return NULL;
		setting = end;
	}
}

static struct error *take_format(struct options *options, const char *value)
{
	static const char *const names[] = { [DIFF_TEXT] = "text",
					     [DIFF_CSV] = "csv",
					     [DIFF_JSONL] = "jsonl",
					     [DIFF_FOLDED] = "folded" };
	for (options->format = 0; options->format < ARRAY_SIZE(names); options->format++) {
		if (strcasecmp(value, names[options->format]) == 0)
			return NULL;
	}
	return error_create(EINVAL, "--format: `%s` is not text, csv, jsonl or folded", value);
}

static struct error *take_limit(struct options *options, const char *value)
{
	const double most = 1e12;
	char *end;
	double percent = strtod(value, &end);
	if (end == value || !(percent >= 0 && percent <= most) || (*end && !streq(end, "%")))
		return error_create(
			EINVAL, "--fail-over: `%s` is not a percentage such as 10 or 2.5", value);
	options->has_limit = true;
	options->limit = (uint64_t)(percent * PARTS_PER_PERCENT + 0.5);
	return NULL;
}

static struct error *take_flag(struct options *options, int flag, const char *word)
{
	switch (flag) {
	case 'h':
		options->help = true;
		return NULL;
	case 'V':
		options->version = true;
		return NULL;
	case 'o':
		return take_settings(options, optarg);
	case 'd':
		vector_push(&options->fuse_options, "debug");
		/* fall through */
	case 'f':
		options->foreground = true;
		return NULL;
	case 'l':
		options->long_listing = true;
		return NULL;
	case 'O':
		return parse_size("--offset", optarg, &options->offset);
	case 'L':
		return parse_size("--length", optarg, &options->length);
	case 'F':
		return take_format(options, optarg);
	case 'P':
		return take_limit(options, optarg);
	case ':':
		return error_create(EINVAL, "%s needs a value", word);
	default:
		return optopt ? error_create(EINVAL, "unknown option -%c", optopt)
			      : error_create(EINVAL, "unknown option %s", word);
	}
}

static struct error *take_operands(struct options *options, const char *const *words, size_t count)
{
	for (enum command c = COMMAND_CAT; count && c < ARRAY_SIZE(commands); c++) {
		if (streq(words[0], commands[c].name))
			options->command = c;
	}
	size_t next = options->command != COMMAND_MOUNT;
	if (next >= count)
		return error_create(EINVAL, "TRACE is missing");
	options->volume.trace = words[next++];
	if (count - next < commands[options->command].least)
		return error_create(EINVAL, "%s is missing", commands[options->command].missing);
	if (count - next > commands[options->command].most)
		return error_create(EINVAL, "`%s` is one operand too many", words[count - 1]);
	for (; next < count; next++)
		vector_push(&options->operands, words[next]);
	return NULL;
}

static struct error *check_flags(enum command command, const char *given)
{
	for (; *given; given++) {
		if (strchr("hVo", *given) || strchr(commands[command].flags, *given))
			continue;
		for (const struct option *flag = long_flags; flag->name; flag++) {
			if (flag->val == *given)
				return error_create(EINVAL, "%s takes no --%s",
						    commands[command].name, flag->name);
		}
		return error_create(EINVAL, "%s takes no -%c", commands[command].name, *given);
	}
	return NULL;
}

struct error *options_parse(struct options *options, int argc, char **argv)
{
	*options = (struct options){ .volume.cache_bytes = DEFAULT_CACHE_BYTES,
				     .volume.ownership = { getuid(), getgid() },
				     .auto_unmount = true,
				     .length = UINT64_MAX };
	AUTO_BUFFER given = { 0 };
	AUTO_VECTOR(const char *) words = { 0 };
	/* With the leading dash, operands come in order, whatever POSIXLY_CORRECT says. */
	optind = 0;
	for (int flag; (flag = getopt_long(argc, argv, "-:hVo:fdl", long_flags, NULL)) != -1;) {
		if (flag == 1) {
			vector_push(&words, optarg);
			continue;
		}
		TRY(take_flag(options, flag, argv[optind - 1]));
		buffer_putc(&given, (char)flag);
	}
	for (; optind < argc; optind++)
		vector_push(&words, argv[optind]);
	if (options->help | options->version)
		return NULL;
	TRY(take_operands(options, words.items, words.count));
	return check_flags(options->command, buffer_string(&given));
}

void options_deinit(struct options *options)
{
	arena_deinit(&options->arena);
	shifts_deinit(&options->volume.shifts);
	free(options->operands.items);
	free(options->fuse_options.items);
}
