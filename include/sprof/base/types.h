/* Fixed-width integers and the small macros that every module uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kernel's own types, so that its structures need no casts and %llu always fits. */
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long long s64;

/* For arrays inside records, which other writers do not always align. */
typedef u64 unaligned_u64 __attribute__((aligned(1), may_alias));

/* Stands for "no entry" wherever a table is indexed by a 32-bit id. */
#define NO_ID UINT32_MAX

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL
#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* These evaluate their arguments twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define SWAP(a, b)                            \
	do {                                  \
		__typeof__(a) swapped_ = (a); \
		(a) = (b);                    \
		(b) = swapped_;               \
	} while (0)
#define ALIGN_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define MUST_CHECK __attribute__((warn_unused_result))
#define NEVER_NULL __attribute__((returns_nonnull))
#define UNUSED __attribute__((unused))
#define FALLTHROUGH __attribute__((fallthrough))
#define PRINTF(format_arg, first_arg) __attribute__((format(printf, format_arg, first_arg)))

static inline double percent_of(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Stands in a callchain for frames that are left out. No code can have this address. */
#define CHAIN_GAP 0x7fffffffffffffffULL
