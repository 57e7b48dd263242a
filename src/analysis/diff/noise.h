/* The two models of noise: that of sampling, and the spread between runs. */
#pragma once

#include <sprof/analysis/diff.h>

/* How uncertain one side's weight is, as its runs show. Zeroed, they show nothing. */
struct spread {
	double variance;
	u32 freedom; /* the degrees of freedom of @variance */
};

/* How many standard deviations of sampling noise allow for @count comparisons. */
double noise_deviations(size_t count);
/* The standard deviation of after - @ratio * before from sampling, were that truly zero. */
double noise_of_sampling(const struct diff *diff, const struct diff_measure *measure, double ratio);
/* The margin of after - @ratio * before by the spread of the runs; 0 if neither side has one. */
double noise_of_runs(const struct diff *diff, const struct spread spreads[2], double ratio);
