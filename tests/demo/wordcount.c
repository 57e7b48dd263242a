/* The workload of `make demo`: it makes up a text, and finds its most frequent word. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORDS 50000
#define VOCABULARY 5000
#define WORD_SIZE 16
#define CPU_SECONDS 2
#define STEP __attribute__((noinline)) static

struct document {
	char text[WORDS * WORD_SIZE];
	const char *words[WORDS];
	size_t count;
};

STEP void write_text(struct document *document)
{
	char *end = document->text;

	for (int i = 0; i < WORDS; i++)
		end += snprintf(end, WORD_SIZE, "word%ld ", random() % (1 + random() % VOCABULARY));
}

STEP void split_words(struct document *document)
{
	char *rest = document->text;

	document->count = 0;
	for (const char *word; (word = strtok_r(rest, " ", &rest));)
		document->words[document->count++] = word;
}

STEP int compare_words(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

STEP const char *longest_run(const struct document *document)
{
	const char *best = "";

	for (size_t i = 0, start = 0, longest = 0; i < document->count; i++) {
		if (strcmp(document->words[i], document->words[start]) != 0)
			start = i;
		if (i - start >= longest) {
			longest = i - start;
			best = document->words[i];
		}
	}
	return best;
}

STEP const char *most_frequent_word(struct document *document)
{
	split_words(document);
	qsort(document->words, document->count, sizeof(*document->words), compare_words);
	return longest_run(document);
}

int main(void)
{
	static struct document document;
	const char *word;

	do {
		write_text(&document);
		word = most_frequent_word(&document);
	} while (clock() < CPU_SECONDS * CLOCKS_PER_SEC);
	printf("the most frequent word is %s\n", word);
}
