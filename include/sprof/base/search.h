/* Binary search, over anything that has an index. For a sorted VEC, see vec_rank(). */
#pragma once

#include <stddef.h>

/*
 * Returns the first index below @count at which @is_before is false, or @count if there is none.
 * @is_before is an expression of the variable that @index names, and is true of a prefix:
 *
 *	size_t first_not_less = binary_search(i, count, values[i] < wanted);
 */
#define binary_search(index, count, is_before)                           \
	({                                                               \
		size_t low_ = 0, high_ = (count);                        \
		while (low_ < high_) {                                   \
			const size_t(index) = low_ + (high_ - low_) / 2; \
			if (is_before)                                   \
				low_ = (index) + 1;                      \
			else                                             \
				high_ = (index);                         \
		}                                                        \
		low_;                                                    \
	})
