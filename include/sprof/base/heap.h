/*
 * A binary heap in a VEC, for merging runs of records that are each in time order already.
 * An element has a @time and, to break ties, an @order. The earliest is at index 0.
 */
#pragma once

#include <sprof/base/vec.h>

#define heap_precedes(a, b) ((a).time < (b).time || ((a).time == (b).time && (a).order < (b).order))

#define heap_push(heap, ...)                                                        \
	do {                                                                        \
		const __typeof__((heap)->data[0]) new_ = (__VA_ARGS__);             \
		size_t hole_ = (heap)->len;                                         \
		vec_push(heap, new_);                                               \
		for (; hole_ && heap_precedes(new_, (heap)->data[(hole_ - 1) / 2]); \
		     hole_ = (hole_ - 1) / 2)                                       \
			(heap)->data[hole_] = (heap)->data[(hole_ - 1) / 2];        \
		(heap)->data[hole_] = new_;                                         \
	} while (0)

/* Restores the order after the first element was given a later time, or replaced by the last. */
#define heap_sift_down(heap)                                                                  \
	do {                                                                                  \
		__typeof__((heap)->data[0]) *const all_ = (heap)->data, moved_ = all_[0];     \
		size_t hole_ = 0;                                                             \
		for (size_t child_; (child_ = 2 * hole_ + 1) < (heap)->len; hole_ = child_) { \
			child_ += child_ + 1 < (heap)->len &&                                 \
				  heap_precedes(all_[child_ + 1], all_[child_]);              \
			if (!heap_precedes(all_[child_], moved_))                             \
				break;                                                        \
			all_[hole_] = all_[child_];                                           \
		}                                                                             \
		all_[hole_] = moved_;                                                         \
	} while (0)
