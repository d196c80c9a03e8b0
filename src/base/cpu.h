/* Hot loops are compiled twice on x86-64, and the processor decides at run time. */
#ifndef CTFFS_BASE_CPU_H
#define CTFFS_BASE_CPU_H

#include "base/util.h"

/* Define CTFFS_PORTABLE to test what other processors run. */
#if defined(__x86_64__) && !defined(CTFFS_PORTABLE)
#define HAVE_X86_64 1
/* Since 2013: copies of 32 bytes, shifts by any register, and a fast count of leading zeros. */
#define MODERN_CPU __attribute__((target("avx2,bmi,bmi2,lzcnt")))
#define cpu_is_modern() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define MODERN_CPU
#define cpu_is_modern() false
#endif

#define DEFINE_FOR_EACH_CPU(type, name, parameters, arguments, give) \
	static MODERN_CPU NOINLINE type name##_modern parameters \
	{ \
		give name##_inline arguments; \
	} \
	static NOINLINE type name##_baseline parameters \
	{ \
		give name##_inline arguments; \
	} \
	static type name parameters \
	{ \
		give cpu_is_modern() ? name##_modern arguments : name##_baseline arguments; \
	}

/* Define @name, which calls the ALWAYS_INLINE function @name_inline as compiled for this CPU. */
#define FOR_EACH_CPU(type, name, parameters, arguments) \
	DEFINE_FOR_EACH_CPU(type, name, parameters, arguments, return )
#define FOR_EACH_CPU_VOID(name, parameters, arguments) \
	DEFINE_FOR_EACH_CPU(void, name, parameters, arguments, )

#endif
