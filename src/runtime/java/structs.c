#include "structs.h"

#include <stdio.h>

#define ENTRY_LIMIT 4096
#define STRIDE_LIMIT 128
#define NAME_LIMIT 128

static const char *const export_names[VM_EXPORTS] = {
	[VM_FIELDS] = "gHotSpotVMStructs",
	[VM_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[VM_FIELD_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
	[VM_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[VM_FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[VM_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[VM_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[VM_TYPES] = "gHotSpotVMTypes",
	[VM_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[VM_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[VM_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

struct entry {
	u8 bytes[STRIDE_LIMIT];
	u64 size;
};

bool vm_find_exports(struct elf_file *elf, u64 addresses[VM_EXPORTS])
{
	for (u32 i = 0; i < VM_EXPORTS; i++)
		if (!elf_file_find_export(elf, export_names[i], &addresses[i]))
			return false;
	return true;
}

static bool read_entry(struct target_memory *memory, u64 table, u64 index, struct entry *entry)
{
	return index < ENTRY_LIMIT && entry->size && entry->size <= STRIDE_LIMIT &&
	       target_read(memory, table + index * entry->size, entry->bytes, entry->size);
}

static u64 entry_word(const struct entry *entry, u64 offset)
{
	struct cursor bytes = cursor_make(entry->bytes, entry->size);

	cursor_bytes(&bytes, offset);
	return cursor_u64(&bytes);
}

static void add_value(struct vm_structs *structs, const char *name, u64 value)
{
	u64_map_insert(&structs->values, hash_bytes(name, strlen(name)))->value = value;
}

static void add_stub(struct vm_structs *structs, const char *field, u64 variable)
{
	struct vm_stub stub = { variable };

	field += *field == '_';
	if (strlen(field) >= sizeof(stub.name))
		return;
	memcpy(stub.name, field, strlen(field) + 1);
	vec_push(&structs->stubs, stub);
}

static void read_fields(struct vm_structs *structs, struct target_memory *memory, const u64 *shape)
{
	char type[NAME_LIMIT], field[NAME_LIMIT], name[2 * NAME_LIMIT + 2];
	struct entry entry = { .size = shape[VM_FIELD_STRIDE] };

	for (u64 i = 0; read_entry(memory, shape[VM_FIELDS], i, &entry); i++) {
		u64 type_at = entry_word(&entry, shape[VM_FIELD_TYPE]);
		bool is_static = (u32)entry_word(&entry, shape[VM_FIELD_IS_STATIC]);
		u64 value =
			entry_word(&entry, shape[is_static ? VM_FIELD_ADDRESS : VM_FIELD_OFFSET]);

		if (!type_at)
			return;
		if (!target_read_string(memory, type_at, type, sizeof(type)) ||
		    !target_read_string(memory, entry_word(&entry, shape[VM_FIELD_NAME]), field,
					sizeof(field)))
			continue;
		snprintf(name, sizeof(name), "%s::%s", type, field);
		add_value(structs, name, value);
		if (is_static && strcmp(type, "StubRoutines") == 0)
			add_stub(structs, field, value);
	}
}

static void read_types(struct vm_structs *structs, struct target_memory *memory, const u64 *shape)
{
	struct entry entry = { .size = shape[VM_TYPE_STRIDE] };
	char name[NAME_LIMIT];

	for (u64 i = 0; read_entry(memory, shape[VM_TYPES], i, &entry); i++) {
		u64 name_at = entry_word(&entry, shape[VM_TYPE_NAME]);

		if (!name_at)
			return;
		if (target_read_string(memory, name_at, name, sizeof(name)))
			add_value(structs, name, entry_word(&entry, shape[VM_TYPE_SIZE]));
	}
}

void vm_structs_read(struct vm_structs *structs, struct target_memory *memory,
		     const u64 addresses[VM_EXPORTS], u64 bias)
{
	u64 shape[VM_EXPORTS];

	vm_structs_deinit(structs);
	for (u32 i = 0; i < VM_EXPORTS; i++)
		shape[i] = target_u64(memory, addresses[i] + bias);
	read_fields(structs, memory, shape);
	read_types(structs, memory, shape);
}

void vm_structs_deinit(struct vm_structs *structs)
{
	u64_map_deinit(&structs->values);
	vec_deinit(&structs->stubs);
	structs->has_missed = false;
}

bool vm_has(const struct vm_structs *structs, const char *name)
{
	return u64_map_find(&structs->values, hash_bytes(name, strlen(name)));
}

u64 vm_value(struct vm_structs *structs, const char *names)
{
	while (*names) {
		size_t length = strcspn(names, "|");
		const struct u64_map_slot *slot =
			u64_map_find(&structs->values, hash_bytes(names, length));

		if (slot)
			return slot->value;
		names += length + (names[length] == '|');
	}
	structs->has_missed = true;
	return 0;
}
