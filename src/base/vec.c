#include <sprof/base/vec.h>

void *vec_grow_storage(void *data, size_t *cap, size_t needed, size_t size)
{
	size_t grown = MAX(*cap + *cap / 2, 8);

	*cap = MAX(grown, needed);
	return memory_resize(data, *cap, size);
}

void vec_release(void *vec)
{
	void *data;

	/* Every VEC starts with its data pointer, of a type that is unknown here. */
	memcpy(&data, vec, sizeof(data));
	free(data);
}
