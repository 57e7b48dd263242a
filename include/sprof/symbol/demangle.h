/* Turns linkage names into the names that reports show. */
#pragma once

#include <sprof/base/output.h>

#include <sys/types.h>

/* Tags end a linkage name, and say what only its file can tell. Recordings store them. */
#define SYMBOL_TAG_ADA "@ada"
#define SYMBOL_TAG_FOLDED "@folded"
/* How the second is shown. */
#define SYMBOL_FOLDED_SUFFIX " (folded)"

/*
 * Some demanglers cannot be stopped, and a short name can expand without bound. They run in a
 * child process, which starts when a name first needs it. Zero-initialise; not thread-safe.
 */
struct demangler {
	pid_t child; /* 0 while there is none */
	int socket;
	u32 failures;
	bool lacks_llvm; /* a name stayed mangled for that reason */
};

/* Ends the child. @notes, which may be NULL, hears if a library was missing. */
void demangler_deinit(struct demangler *demangler, struct notes *notes);

/* Whether @name begins as the mangled names of C++, Rust and D do. */
bool symbol_is_mangled(const char *name);
/* A quick test that symbol_display_name() would return @raw as it is, unless it shortens it. */
bool symbol_is_plain(const char *raw);
/*
 * Returns a copy of @raw, for the caller to free. With @demangle, it is demangled without its
 * parameters. With @short_names, each list of template arguments is "<...>". If @demangler is NULL,
 * the names that need it stay mangled.
 */
NEVER_NULL char *symbol_display_name(struct demangler *demangler, const char *raw, bool demangle,
				     bool short_names);
/* Writes @name with "<...>" for each list of template arguments. */
void symbol_write_short_name(struct output *out, const char *name);
