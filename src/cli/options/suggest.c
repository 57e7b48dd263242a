#include "suggest.h"

#include <sprof/base/parse.h>

#define LONGEST_WORD 32
#define SHORTEST_PREFIX 3
#define LETTERS_FOR_EACH_SLIP 3

void suggestion_offer(struct suggestion *suggestion, const char *word)
{
	size_t typed_length = strlen(suggestion->typed), word_length = strlen(word), distance;

	if (typed_length > LONGEST_WORD || word_length > LONGEST_WORD)
		return;
	if (typed_length >= SHORTEST_PREFIX && string_starts_with(word, suggestion->typed))
		distance = 0;
	else
		distance = edit_distance(suggestion->typed, word);
	if (distance * LETTERS_FOR_EACH_SLIP > typed_length)
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = word;
		suggestion->distance = distance;
	}
}
