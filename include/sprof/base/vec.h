/*
 * A typed, growable array. Zero-initialise it. Growth moves the elements, so
 * keep indices and not pointers. The macros evaluate @vec more than once.
 */
#pragma once

#include <sprof/base/memory.h>
#include <sprof/base/search.h>

#include <string.h>

#define VEC(type)                       \
	struct {                        \
		__typeof__(type) *data; \
		size_t len;             \
		size_t cap;             \
	}

typedef VEC(u8) byte_vec;
typedef VEC(u32) u32_vec;
typedef VEC(u64) u64_vec;

NEVER_NULL void *vec_grow_storage(void *data, size_t *cap, size_t needed, size_t size);
/* The cleanup function behind AUTO_VEC; @vec points to any VEC. */
void vec_release(void *vec);
#define AUTO_VEC CLEANUP(vec_release)

#define vec_item_size(vec) sizeof(__typeof__((vec)->data[0]))

/* Makes room for @count elements in all. */
#define vec_reserve(vec, count)                                                           \
	do {                                                                              \
		size_t needed_ = (count);                                                 \
		if (unlikely(needed_ > (vec)->cap || !(vec)->data))                       \
			(vec)->data = vec_grow_storage((vec)->data, &(vec)->cap, needed_, \
						       vec_item_size(vec));               \
	} while (0)

/* Adds @count uninitialised elements, and returns the first. */
#define vec_extend(vec, count)                         \
	({                                             \
		size_t added_ = (count);               \
		vec_reserve(vec, (vec)->len + added_); \
		(vec)->len += added_;                  \
		(vec)->data + ((vec)->len - added_);   \
	})

#define vec_push(vec, ...)                                          \
	do {                                                        \
		__typeof__((vec)->data[0]) pushed_ = (__VA_ARGS__); \
		*vec_extend(vec, 1) = pushed_;                      \
	} while (0)

/* @items must not point into @vec. */
#define vec_append(vec, items, count)                               \
	do {                                                        \
		size_t appended_ = (count);                         \
		if (appended_)                                      \
			memcpy(vec_extend(vec, appended_), (items), \
			       appended_ *vec_item_size(vec));      \
	} while (0)

/* Sets the length. Every byte of an added element is @byte: 0, or 0xff for NO_ID. */
#define vec_resize(vec, count, byte)                                         \
	do {                                                                 \
		size_t length_ = (count);                                    \
		vec_reserve(vec, length_);                                   \
		if (length_ > (vec)->len)                                    \
			memset((vec)->data + (vec)->len, (byte),             \
			       (length_ - (vec)->len) * vec_item_size(vec)); \
		(vec)->len = length_;                                        \
	} while (0)

#define vec_last(vec) ((vec)->data[(vec)->len - 1])

#define vec_sort(vec, compare)                                                       \
	do {                                                                         \
		if ((vec)->len > 1)                                                  \
			qsort((vec)->data, (vec)->len, vec_item_size(vec), compare); \
	} while (0)

/* @compare takes @context as its third argument. */
#define vec_sort_with(vec, compare, context)                                                    \
	do {                                                                                    \
		if ((vec)->len > 1)                                                             \
			qsort_r((vec)->data, (vec)->len, vec_item_size(vec), compare, context); \
	} while (0)

/* The number of elements whose @field is at most @value, in a @vec that is sorted by it. */
#define vec_rank(vec, field, value) \
	binary_search(middle_, (vec)->len, (vec)->data[middle_].field <= (value))

static inline void u32_reverse(u32 *items, size_t count)
{
	for (size_t i = 0; i < count / 2; i++)
		SWAP(items[i], items[count - 1 - i]);
}

/* Shrinks the storage to the length, once a vector has stopped growing. */
#define vec_fit(vec)                                                                              \
	do {                                                                                      \
		if ((vec)->len) {                                                                 \
			(vec)->cap = (vec)->len;                                                  \
			(vec)->data = memory_resize((vec)->data, (vec)->len, vec_item_size(vec)); \
		}                                                                                 \
	} while (0)

/* Frees the storage, and leaves @vec empty and usable. */
#define vec_deinit(vec)                      \
	do {                                 \
		free((vec)->data);           \
		(vec)->data = NULL;          \
		(vec)->len = (vec)->cap = 0; \
	} while (0)

/* Declares @item, a pointer to each element in turn. The body must not grow @vec. */
#define vec_for_each(item, vec)                                \
	for (__typeof__((vec)->data[0]) *(item) = (vec)->data; \
	     (item) && (item) < (vec)->data + (vec)->len; (item)++)
