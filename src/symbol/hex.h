/* The addresses that begin the lines of kallsyms and of perf maps. */
#pragma once

#include <sprof/base/types.h>

/* Consumes up to 16 hexadecimal digits, after an optional 0x. Returns false if there are none. */
static inline bool hex_consume(char **text, u64 *value)
{
	char *start = *text + ((*text)[0] == '0' && (*text)[1] == 'x' ? 2 : 0), *at = start;

	for (*value = 0; at - start < 16; at++) {
		unsigned int digit = (u8)*at - (unsigned int)'0';
		unsigned int letter = ((u8)*at | 0x20U) - 'a';

		if (digit > 9 && letter > 5)
			break;
		*value = *value << 4 | (digit <= 9 ? digit : letter + 10);
	}
	*text = at;
	return at > start;
}
