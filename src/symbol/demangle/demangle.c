#include "languages.h"

#include <sprof/base/limits.h>
#include <sprof/base/parse.h>

#include <ctype.h>
#include <setjmp.h>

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

enum attempt {
	DEMANGLED,
	NOT_UNDERSTOOD,
	TOO_LONG
};

static enum attempt try_libiberty(struct output *out, const char *name, int flags,
				  __typeof__(rust_demangle_callback) *demangle)
{
	struct demangling demangling = { out, out->len + LIMIT_NAME_LENGTH };
	enum attempt attempt;

	if (setjmp(demangling.too_long))
		attempt = TOO_LONG;
	else
		attempt = demangle(name, flags, on_text, &demangling) ? DEMANGLED : NOT_UNDERSTOOD;
	if (attempt != DEMANGLED)
		out->len = demangling.limit - LIMIT_NAME_LENGTH;
	return attempt;
}

static bool demangle_cxx_or_rust(struct demangler *demangler, const char *name, struct output *out)
{
	/* Rust's older names are valid C++ too, so it goes first. */
	enum attempt attempt = try_libiberty(out, name, DMGL_NO_OPTS, rust_demangle_callback);

	if (attempt == NOT_UNDERSTOOD)
		attempt =
			try_libiberty(out, name, DMGL_NO_RECURSE_LIMIT, cplus_demangle_v3_callback);
	/* "_ZGV" begins the vector variants of C functions too, which no demangler knows. */
	if (attempt != NOT_UNDERSTOOD || string_starts_with(name, "_ZGV"))
		return attempt == DEMANGLED;
	return demangle_in_child(demangler, name[1] == 'R' ? LANGUAGE_RUST : LANGUAGE_CXX, name,
				 out);
}

static bool is_d(const char *name)
{
	return string_starts_with(name, "_D") &&
	       (isdigit((u8)name[2]) || strcmp(name, "_Dmain") == 0);
}

bool symbol_is_mangled(const char *name)
{
	return string_starts_with(name, "_Z") || is_d(name) ||
	       (string_starts_with(name, "_R") && name[2] && strchr("CINMXY", name[2]));
}

bool symbol_is_plain(const char *raw)
{
	return raw[0] != '_' && raw[0] != 'L' && !string_starts_with(raw, "caml") &&
	       !strchr(raw, '@');
}

/* May shorten @name. */
static bool demangle_any(struct demangler *demangler, char *name, bool is_ada, struct output *out)
{
	char *llvm_suffix = strstr(name, ".llvm.");

	if (is_ada || string_starts_with(name, "_ada_"))
		return demangle_in_child(demangler, LANGUAGE_ADA, name, out);
	if (!symbol_is_mangled(name))
		return demangle_ocaml(name, out) || demangle_java(name, out);
	if (llvm_suffix)
		*llvm_suffix = '\0';
	if (!is_d(name))
		return demangle_cxx_or_rust(demangler, name, out);
	name[strcspn(name, ".")] = '\0';
	return demangle_in_child(demangler, LANGUAGE_D, name, out);
}

/* Removes @tag from the end of @name, and returns whether it was there. */
static bool take_tag(char *name, const char *tag)
{
	if (!string_ends_with(name, tag))
		return false;
	name[strlen(name) - strlen(tag)] = '\0';
	return true;
}

static void put_name(struct demangler *demangler, const char *raw, bool demangle,
		     struct output *out)
{
	AUTO_FREE char *name = string_copy(raw);
	const bool is_folded = take_tag(name, SYMBOL_TAG_FOLDED);
	const bool is_ada = take_tag(name, SYMBOL_TAG_ADA);
	/* "@plt" and symbol versions are no part of the mangling. */
	const size_t length = strcspn(name, "@");
	AUTO_FREE char *mangled = string_copy_n(name, length);

	if (demangle && length <= LIMIT_MANGLED_LENGTH &&
	    demangle_any(demangler, mangled, is_ada, out))
		output_string(out, name + length);
	else
		output_string(out, name);
	if (is_folded)
		output_string(out, SYMBOL_FOLDED_SUFFIX);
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

void symbol_write_short_name(struct output *out, const char *name)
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

char *symbol_display_name(struct demangler *demangler, const char *raw, bool demangle,
			  bool short_names)
{
	CLEANUP(output_deinit) struct output whole = output_to_memory();
	CLEANUP(output_deinit) struct output shortened = output_to_memory();
	const char *name = raw;

	if (!symbol_is_plain(raw)) {
		put_name(demangler, raw, demangle, &whole);
		name = output_text(&whole);
	}
	if (short_names) {
		symbol_write_short_name(&shortened, name);
		name = output_text(&shortened);
	}
	return string_copy_n(name, LIMIT_NAME_LENGTH);
}
