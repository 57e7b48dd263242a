/* The names of OCaml and of the JVM, for which no C library has a demangler. */
#include "languages.h"

#include <sprof/base/parse.h>

#include <ctype.h>

/* The character that "$XX" at @at stands for, or 0. Only operators are written so. */
static char ocaml_escape(const char *at)
{
	u64 value = 0;

	if (at[0] == '$' && at[1])
		parse_hex((char[]){ at[1], at[2], '\0' }, &value);
	return (char)(value < 0x80 && ispunct((int)value) ? value : 0);
}

/* Modules are parted by "__", and in OCaml 5 by "." or "$" too: "camlStdlib__List$map_310". */
bool demangle_ocaml(const char *name, struct output *out)
{
	if (!string_starts_with(name, "caml") || !isupper((u8)name[strlen("caml")]) ||
	    !(strpbrk(name, ".$") || strstr(name, "__")))
		return false;
	for (const char *at = name + strlen("caml"); *at; at++) {
		const char escaped = ocaml_escape(at);

		if (escaped) {
			output_char(out, escaped);
			at += strlen("XX");
		} else if (string_starts_with(at, "__")) {
			output_char(out, '.');
			at++;
		} else {
			output_char(out, (char)(*at == '$' ? '.' : *at));
		}
	}
	return true;
}

/* JVMTI agents join the signatures of a class and a method: "Ljava/lang/String;indexOf(I)I". */
bool demangle_java(const char *name, struct output *out)
{
	const size_t class_end = strcspn(name, "; (");
	size_t method_end;

	if (name[0] != 'L' || name[class_end] != ';')
		return false;
	method_end = class_end + 1 + strcspn(name + class_end + 1, "(:; ");
	if (name[method_end] != '(')
		return false;
	for (size_t i = 1; i < method_end; i++)
		output_char(out, (char)(name[i] == '/' || name[i] == ';' ? '.' : name[i]));
	return true;
}
