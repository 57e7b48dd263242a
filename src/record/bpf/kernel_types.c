#include "kernel_types.h"

#include <sprof/base/file.h>
#include <sprof/base/strpool.h>

#include <errno.h>

/* What follows this in a program's name for a type tells apart its forms in different kernels. */
#define FLAVOUR_MARK "___"

DEFINE_AUTO(struct btf, btf__free)

struct copier {
	const struct btf *kernel;
	struct btf *copy;
	struct u64_map ids; /* from the kernel's to the copy's */
	int errnum;
};

static bool can_be_named(const struct btf_type *type)
{
	return type->name_off &&
	       (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
}

/* Adding a type may move the others. */
static struct btf_type *copied(const struct copier *copier, u32 id)
{
	return (struct btf_type *)btf__type_by_id(copier->copy, id);
}

/* Copies a type with all that it holds by value. Relocation never follows a pointer. */
static u32 copy_type(struct copier *copier, u32 kernel_id)
{
	const struct btf_type *type = btf__type_by_id(copier->kernel, kernel_id);
	const struct u64_map_slot *known = u64_map_find(&copier->ids, kernel_id);
	u32 id, part;
	int added;

	if (known || !kernel_id || !type)
		return known ? (u32)known->value : 0;
	added = btf__add_type(copier->copy, copier->kernel, type);
	if (added < 0) {
		copier->errnum = -added;
		return 0;
	}
	id = (u32)added;
	u64_map_insert(&copier->ids, kernel_id)->value = id;
	for (u32 i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		part = copy_type(copier, btf_members(type)[i].type);
		btf_members(copied(copier, id))[i].type = part;
	}
	if (btf_is_array(type)) {
		part = copy_type(copier, btf_array(type)->type);
		btf_array(copied(copier, id))->type = part;
		part = copy_type(copier, btf_array(type)->index_type);
		btf_array(copied(copier, id))->index_type = part;
	} else if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type)) {
		part = btf_is_ptr(type) ? 0 : copy_type(copier, type->type);
		copied(copier, id)->type = part;
	}
	return id;
}

static void list_names(const struct btf *programs, struct strpool *names)
{
	for (u32 id = 1; id < btf__type_cnt(programs); id++) {
		const struct btf_type *type = btf__type_by_id(programs, id);
		const char *name = btf__name_by_offset(programs, type->name_off);
		const char *mark = strstr(name, FLAVOUR_MARK);

		if (can_be_named(type))
			strpool_intern_n(names, name, mark ? (size_t)(mark - name) : strlen(name));
	}
}

struct error *kernel_types_write(const struct btf *programs, int fd)
{
	AUTO(btf__free) struct btf *kernel = btf__load_vmlinux_btf();
	AUTO(btf__free) struct btf *copy = kernel ? btf__new_empty() : NULL;
	CLEANUP(strpool_deinit) struct strpool names = { 0 };
	struct copier copier = { kernel, copy };
	const void *bytes;
	u32 size;

	if (!copy)
		return error_errno(errno, "cannot read the kernel's BTF");
	list_names(programs, &names);
	for (u32 id = 1, count = btf__type_cnt(kernel); id < count; id++) {
		const struct btf_type *type = btf__type_by_id(kernel, id);
		const char *name =
			can_be_named(type) ? btf__name_by_offset(kernel, type->name_off) : NULL;

		if (name && strpool_find_n(&names, name, strlen(name)) != NO_ID)
			copy_type(&copier, id);
	}
	u64_map_deinit(&copier.ids);
	bytes = copier.errnum ? NULL : btf__raw_data(copy, &size);
	copier.errnum = bytes ? file_write_all(fd, bytes, size) : copier.errnum ?: ENOMEM;
	return copier.errnum ?
		       error_errno(copier.errnum, "cannot copy types from the kernel's BTF") :
		       NULL;
}
