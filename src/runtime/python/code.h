/* The strings and line tables of CPython's code objects. All of their bytes are untrusted. */
#pragma once

#include <sprof/base/cursor.h>

/* Appends @text, whose characters have @width bytes, as UTF-8 with a terminator. */
MUST_CHECK bool python_decode_text(struct cursor text, u32 width, byte_vec *to);

/* The line of the instruction with the index @instruction in the @minor version, or 0. */
u32 python_find_line(u32 minor, struct cursor table, u32 first_line, u32 instruction);
