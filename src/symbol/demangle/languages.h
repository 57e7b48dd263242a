/* The demanglers behind symbol_display_name(). Each writes to @out only if it returns true. */
#pragma once

#include <sprof/base/output.h>
#include <sprof/symbol/demangle.h>

/* Red Hat installs libiberty's headers without a folder. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/*
 * By default libiberty refuses names beyond 1,024 bytes, which real templates pass.
 * It takes under 100 bytes of stack for each byte of a name, and some for each level.
 */
#define LIMIT_MANGLED_LENGTH (8 * KIB)

/* Those that run in the child process. */
enum child_language {
	LANGUAGE_CXX = 1,
	LANGUAGE_RUST,
	LANGUAGE_D,
	LANGUAGE_ADA
};

/* @demangler may be NULL. */
bool demangle_in_child(struct demangler *demangler, enum child_language language, const char *name,
		       struct output *out);
bool demangle_ocaml(const char *name, struct output *out);
bool demangle_java(const char *name, struct output *out);
