#include <sprof/symbol/demangle.h>

#include <sprof/base/limits.h>
#include <sprof/base/output.h>
#include <sprof/base/parse.h>

#include <ctype.h>
#include <setjmp.h>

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

struct demangling {
	struct output *out;
	size_t limit;
	jmp_buf too_long;
};

/* Back references let a short name expand without bound, and there is no other way to stop. */
static void on_text(const char *text, size_t length, void *context)
{
	struct demangling *demangling = context;

	if (demangling->out->len + length > demangling->limit)
		longjmp(demangling->too_long, 1);
	output_bytes(demangling->out, text, length);
}

static bool try_demangler(struct output *out, const char *name, int flags,
			  __typeof__(rust_demangle_callback) *demangle)
{
	struct demangling demangling = { out, out->len + LIMIT_NAME_LENGTH };

	if (!setjmp(demangling.too_long))
		if (demangle(name, flags, on_text, &demangling))
			return true;
	out->len = demangling.limit - LIMIT_NAME_LENGTH;
	return false;
}

static void put_demangled(struct output *out, const char *name)
{
	/* "@plt" and symbol versions are no part of the mangling. */
	const size_t length = strcspn(name, "@");
	AUTO_FREE char *mangled = NULL;
	char *llvm_suffix;

	if ((string_starts_with(name, "_Z") || string_starts_with(name, "_R")) &&
	    length <= LIMIT_MANGLED_LENGTH) {
		mangled = string_copy_n(name, length);
		llvm_suffix = strstr(mangled, ".llvm.");
		if (llvm_suffix)
			*llvm_suffix = '\0';
		/* Rust's older names are valid C++ too, so it goes first. */
		if (try_demangler(out, mangled, DMGL_NO_OPTS, rust_demangle_callback) ||
		    try_demangler(out, mangled, DMGL_NO_RECURSE_LIMIT, cplus_demangle_v3_callback))
			name += length;
	}
	output_string(out, name);
}

/* The length of the "operator<<" or "->" at @at, whose brackets pair with nothing; or 0. */
static size_t operator_length(const char *name, const char *at)
{
	static const char *const symbols[] = { "<=>", "<<=", ">>=", "->*", "<<", ">>",
					       "<=",  ">=",  "->",  "<",   ">" };
	const size_t word = strlen("operator");

	if (string_starts_with(at, "->"))
		return strlen("->");
	if (!string_starts_with(at, "operator") ||
	    (at > name && (isalnum((u8)at[-1]) || at[-1] == '_')))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
		if (string_starts_with(at + word, symbols[i]))
			return word + strlen(symbols[i]);
	return 0;
}

/* Returns the '>' that closes the list that @at opens, or NULL. */
static const char *list_end(const char *name, const char *at)
{
	for (size_t depth = 0, parentheses = 0; *at; at++) {
		size_t skipped = operator_length(name, at);

		/* A comparison among the arguments is in parentheses. */
		if (skipped)
			at += skipped - 1;
		else if (*at == '(')
			parentheses++;
		else if (*at == ')' && parentheses)
			parentheses--;
		else if (*at == '<' && !parentheses)
			depth++;
		else if (*at == '>' && !parentheses && !--depth)
			return at;
	}
	return NULL;
}

/* Rust's "<Type as Trait>::method" and "path::<impl Type>" are paths, not arguments. */
static bool opens_arguments(const char *name, const char *at)
{
	return *at == '<' && at > name && at[-1] != '<' && !string_starts_with(at, "<impl ");
}

static void put_folded(struct output *out, const char *name)
{
	for (const char *at = name; *at;) {
		size_t plain = operator_length(name, at);
		const char *end;

		if (plain || !opens_arguments(name, at)) {
			output_bytes(out, at, MAX(plain, 1));
			at += MAX(plain, 1);
			continue;
		}
		end = list_end(name, at);
		output_string(out, end ? "<...>" : at);
		at = end ? end + 1 : "";
	}
}

char *symbol_display_name(const char *raw, bool demangle, bool short_names)
{
	CLEANUP(output_deinit) struct output whole = output_to_memory();
	CLEANUP(output_deinit) struct output folded = output_to_memory();
	const char *name = raw;

	if (demangle) {
		put_demangled(&whole, raw);
		name = output_text(&whole);
	}
	if (short_names) {
		put_folded(&folded, name);
		name = output_text(&folded);
	}
	return string_copy_n(name, LIMIT_NAME_LENGTH);
}
