/* Finds the known word that a mistyped one most likely stands for. */
#pragma once

#include <sprof/base/types.h>

/* Set @typed, and zero the rest. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL until a word is close enough */
	size_t distance;
};

/* Borrows @word if it is the best so far. */
void suggestion_offer(struct suggestion *suggestion, const char *word);
