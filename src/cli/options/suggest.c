#include "suggest.h"

#include <sprof/base/parse.h>

#define LONGEST_WORD 32
#define SHORTEST_PREFIX 3
#define LETTERS_FOR_EACH_SLIP 3

/* The fewest insertions, deletions, replacements and swaps of neighbours that turn @a into @b. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t best = i + j;

			if (i && j)
				best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
					   cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *word)
{
	size_t typed_length = strlen(suggestion->typed), word_length = strlen(word), distance;

	if (typed_length > LONGEST_WORD || word_length > LONGEST_WORD)
		return;
	if (typed_length >= SHORTEST_PREFIX && string_starts_with(word, suggestion->typed))
		distance = 0;
	else
		distance = edit_distance(suggestion->typed, typed_length, word, word_length);
	if (distance * LETTERS_FOR_EACH_SLIP > typed_length)
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = word;
		suggestion->distance = distance;
	}
}
