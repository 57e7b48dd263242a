/* The workload of `make demo`: it makes up a text, and finds its most frequent word. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORDS 50000
#define VOCABULARY 5000
#define SLOTS 8192
#define WORD_SIZE 16
#define CPU_SECONDS 2
#define STEP __attribute__((noinline))

struct entry {
	const char *word;
	int count;
};

STEP void write_text(char *text)
{
	for (int i = 0; i < WORDS; i++)
		text += snprintf(text, WORD_SIZE, "word%ld ",
				 random() % (1 + random() % VOCABULARY));
}

/* A poor hash, which the profile gives away: most of the time goes to comparing words. */
STEP unsigned int hash_word(const char *word)
{
	unsigned int hash = 0;

	while (*word)
		hash = hash * 7 + (unsigned char)*word++;
	return hash;
}

STEP struct entry *find_entry(struct entry *table, const char *word)
{
	unsigned int slot = hash_word(word) % SLOTS;

	while (table[slot].word && strcmp(table[slot].word, word) != 0)
		slot = (slot + 1) % SLOTS;
	table[slot].word = word;
	return &table[slot];
}

STEP const char *most_frequent_word(char *text)
{
	static struct entry table[SLOTS];
	struct entry best = { "", 0 };

	memset(table, 0, sizeof(table));
	for (const char *word; (word = strtok_r(text, " ", &text));) {
		struct entry *entry = find_entry(table, word);

		if (++entry->count > best.count)
			best = *entry;
	}
	return best.word;
}

int main(void)
{
	static char text[WORDS * WORD_SIZE];
	const char *word;

	do {
		write_text(text);
		word = most_frequent_word(text);
	} while (clock() < CPU_SECONDS * CLOCKS_PER_SEC);
	printf("the most frequent word is %s\n", word);
}
