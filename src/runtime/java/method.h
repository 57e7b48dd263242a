/* A Java method's name, file and lines, and the compressed numbers in which HotSpot keeps tables. */
#pragma once

#include "java.h"

/* A copy, which the caller owns. */
struct method_text {
	char *name; /* "java.util.HashMap.get" */
	char *file; /* "java/util/HashMap.java", or "" */
	VEC(struct method_line {
		u32 position;
		u32 line;
	}) lines;
};

/* Returns NULL if @method cannot be read. The caller checks afterwards that it is still there. */
struct method_text *method_text_read(struct java_process *process,
				     const struct java_method *method);
void method_text_destroy(struct method_text *text);
DEFINE_AUTO(struct method_text, method_text_destroy)

/* The line of the bytecode at @position, or the first for JAVA_NO_BYTECODE; 0 if there is none. */
u32 method_text_line(const struct method_text *text, u32 position);

/* Consumes a number in Pack200's UNSIGNED5 coding. */
u32 java_take_number(const struct java_name_layout *layout, struct cursor *bytes);
