/* The sort keys that go by a sample's traits, from SORT_PARENT up to SORT_DSO. */
#pragma once

#include <sprof/analysis/histogram.h>

/* The first key whose name starts with @word, or SORT_KEY_COUNT. */
enum sort_key trait_key_find(const char *word);
const char *trait_key_name(enum sort_key key);
const char *trait_key_title(enum sort_key key);

/* Samples with the same value share a row. @functions is from classes_of_functions(). */
u64 trait_key_value(const struct profile *profile, const u32 *functions,
		    const struct bucket_key *bucket, enum sort_key key);
int trait_key_compare(const struct profile *profile, enum sort_key key,
		      const struct bucket_key *left, const struct bucket_key *right);
/* @samples is the number that the row stands for, by which some keys multiply. */
void trait_key_write(const struct profile *profile, const struct bucket_key *bucket,
		     enum sort_key key, u64 samples, struct output *out);
