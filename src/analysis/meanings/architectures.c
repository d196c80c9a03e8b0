#include "meanings/architectures.h"

#include <fnmatch.h>
#include <pthread.h>
#include <seccomp.h>

#include "base/interrupt.h"
#include "meanings/vocabulary.h"

/* Each has Debian's name too, with which a kernel's release may end. */
static const struct architecture architectures[] = {
	{ "@(x86_64|amd64)", "x86_64", "x86" },
	{ "@(i[3-6]86|686|686-pae)", "x86" },
	{ "@(aarch64|aarch64_be|arm64)", "aarch64", "arm" },
	/* armv8l is what a 64-bit kernel tells a 32-bit program. */
	{ "@(armv[4-7]*([a-z])|armmp|armmp-lpae)", "arm" },
	{ "@(ppc64|ppc64le|powerpc64|powerpc64le)", "ppc64", "ppc" },
	{ "@(ppc|powerpc)", "ppc" },
	{ "s390x", "s390x", "s390" },
	{ "s390", "s390" },
	{ "riscv64", "riscv64" },
	/* Each ABI of MIPS has numbers of its own. */
	{ "mips64*([a-z0-9])", "mips64", .first_number = 5000, .has_own_errors = true },
	{ "mips*([a-z0-9])", "mips", .first_number = 4000, .has_own_errors = true },
	{ "parisc", "parisc", .has_own_errors = true },
	{ "parisc64", "parisc64", "parisc", .has_own_errors = true },
	{ "@(sparc|sparc64|alpha|alpha-generic)?(-smp)", .has_own_errors = true },
};

static const struct architecture *find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		if (fnmatch(architectures[i].pattern, name, FNM_EXTMATCH) == 0)
			return &architectures[i];
	}
	return NULL;
}

const struct architecture *architecture_of(const struct catalog *catalog,
					   const struct trace_class *trace, const char *release)
{
	const char *machine = trace_class_environment_text(trace, "machine");
	if (machine)
		return find(machine);
	/* LTTng has no such entry. Only x86 has this call, and only 64 bits have compat calls. */
	if (trace_declares(catalog, trace, "syscall_entry_arch_prctl") &&
	    trace_declares(catalog, trace, "compat_syscall_entry_read"))
		return find("x86_64");
	/*
	 * As in 6.1.0-18-amd64 and 5.14.0-362.el9.aarch64. Ubuntu's 4.15.0-686 would be a number.
	 */
	const struct architecture *found = NULL;
	for (const char *at = release; !found && at && (at = strpbrk(at, ".-"));) {
		at++;
		found = streq(at, "686") || streq(at, "alpha") ? NULL : find(at);
	}
	return found;
}

static struct syscall_names *resolve(const char *abi, int32_t first_number)
{
	uint32_t token = seccomp_arch_resolve_name(abi);
	/* That would stand for this machine's. */
	if (!token)
		return NULL;
	struct syscall_names *names = xcalloc(1, sizeof(*names));
	names->first_number = first_number;
	for (int i = 0; i < SYSCALL_NUMBER_COUNT; i++) {
		const char *name = seccomp_syscall_resolve_num_arch(token, first_number + i);
		names->list[i] = text_of(name);
		names->hash = hash_string(names->hash, name ? name : "");
	}
	return names;
}

const struct syscall_names *architecture_syscalls(const struct architecture *architecture,
						  bool of_compat)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static struct syscall_names *made[ARRAY_SIZE(architectures)][2];
	const char *abi = of_compat ? architecture->compat : architecture->native;
	struct syscall_names **names = &made[architecture - architectures][of_compat];
	SCOPED_LOCK(&mutex);
	if (abi && !*names)
		*names = resolve(abi, architecture->first_number);
	return *names;
}
