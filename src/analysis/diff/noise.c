#include "noise.h"

#include <math.h>

/* The chance that sampling noise alone makes any function at all look changed. */
#define FALSE_ALARM_RATE 0.05

/* How many standard deviations a normal variable exceeds with the chance @tail. */
static double normal_quantile(double tail)
{
	double low = 0, high = 40;

	while (high - low > 1e-9) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) / 2 > tail)
			low = middle;
		else
			high = middle;
	}
	return high;
}

/* Bonferroni's bound holds however the comparisons depend on each other. */
double noise_deviations(size_t count)
{
	return normal_quantile(FALSE_ALARM_RATE / 2 / (double)MAX(count, 1));
}

static double sample_weight(double weight, u64 samples, double otherwise)
{
	return samples && weight > 0 ? weight / (double)samples : otherwise;
}

/* Both counts estimate the one rate, so a side with no samples still has its noise. */
double noise_of_sampling(const struct diff *diff, const struct diff_measure *measure, double ratio)
{
	const struct diff_measure *total = &diff->total;
	double before = sample_weight(measure->before, measure->before_samples,
				      sample_weight(total->before, total->before_samples, 1));
	double after = sample_weight(measure->after, measure->after_samples,
				     sample_weight(total->after, total->after_samples, 1));
	double weight = (double)(measure->before_samples + measure->after_samples) /
			(1 / before + ratio / after);

	return sqrt(ratio * weight * (after + ratio * before));
}

/*
 * What Student's t exceeds with a chance of 0.5%. A machine slows its functions together, so this
 * takes no further allowance for their number. From 5 on, the series is within 0.5%.
 */
static double student_quantile(double freedom)
{
	static const double few[] = { 63.657, 9.925, 5.841, 4.604 };
	size_t whole = (size_t)MAX(freedom + 1e-9, 1);

	if (whole <= ARRAY_SIZE(few))
		return few[whole - 1];
	return 2.5758 +
	       (4.9165 + (8.8348 + (12.144 + 12.06 / freedom) / freedom) / freedom) / freedom;
}

/* This is Welch's test. A side that shows no spread is taken to vary as the other's runs do. */
double noise_of_runs(const struct diff *diff, const struct spread spreads[2], double ratio)
{
	const struct spread *before = &spreads[0], *after = &spreads[1];
	double first = ratio * ratio * before->variance, second = after->variance;
	double sum = first + second;

	if (!(sum > 0))
		return 0;
	if (!before->freedom)
		return student_quantile(after->freedom) *
		       sqrt(sum * (1 + (double)diff->after_runs / diff->before_runs));
	if (!after->freedom)
		return student_quantile(before->freedom) *
		       sqrt(sum * (1 + (double)diff->before_runs / diff->after_runs));
	return sqrt(sum) * student_quantile(sum * sum /
					    (first * first / before->freedom +
					     second * second / after->freedom));
}
