/*
 * The objects in V8's heap that lead from a function to its name. The BPF programs and the recorder
 * both compile this header, and each defines node_read().
 *
 * A pointer to an object is its address plus one. A small integer is even, and has its value in the
 * upper half. An object begins with a pointer to its map, which holds its type.
 */
#pragma once

#include <sprof/runtime/frame.h>

struct target_memory;
/* Reads all @size bytes of the process, or zeroes them and returns false. */
RUNTIME_INLINE bool node_read(struct target_memory *memory, u64 address, void *to, u32 size);

/* The data of a description. "Shared" is a SharedFunctionInfo: what a function's closures share. */
struct __attribute__((may_alias)) node_layout {
	u32 shared_type, script_type, debug_info_type, scope_type, bytecode_type;
	u32 function_shared; /* these are offsets */
	u32 shared_name, shared_script, shared_flags;
	u32 scope_locals;
	u32 bytecode_start;
	u32 scope_flags_shift;
	u32 bytecode_register, offset_register; /* the interpreter's */
	u32 has_perf_map; /* the process names its compiled code by itself */
};

enum node_offset {
	V8_MAP_TYPE = 12,
	V8_DEBUG_INFO_SCRIPT = 24,
	V8_SCRIPT_SOURCE = 8,
	V8_SCRIPT_NAME = 16,
	V8_SCRIPT_FIRST_LINE = 24,
	V8_SCRIPT_ID = 64,
	V8_SCOPE_FLAGS = 8,
	V8_SCOPE_LOCAL_COUNT = 24,
	V8_STRING_LENGTH = 12,
	V8_STRING_FIRST = 16, /* the characters, or the string that holds them */
	V8_STRING_SECOND = 24, /* a rope's other half, a slice's offset, or external characters */
};

/* The bits of a string's type. */
enum node_string_type {
	V8_STRING_SEQUENTIAL = 0,
	V8_STRING_ROPE = 1,
	V8_STRING_EXTERNAL = 2,
	V8_STRING_SLICE = 3,
	V8_STRING_THIN = 5,
	V8_STRING_FORM = 7,
	V8_STRING_ONE_BYTE = 8,
	V8_STRING_UNCACHED = 16,
	V8_STRING_TYPES = 128,
};

enum node_scope_flags {
	V8_SCOPE_HAS_CLASS_VARIABLE = 1 << 10,
	V8_SCOPE_HAS_NAME = 3 << 12,
	V8_SCOPE_HAS_INFERRED_NAME = 1 << 14,
};

/* A scope with this many locals keeps their names in one hash table. */
#define V8_SCOPE_HASHED_LOCALS 75
#define NODE_NO_TYPE UINT32_MAX
/* Characters that are kept of a name. */
#define NODE_NAME_LIMIT 1024U
/* Strings that lead to the one with the characters. */
#define NODE_STRING_HOPS 3

RUNTIME_INLINE bool node_is_object(u64 value)
{
	return value % sizeof(u64) == 1 && value > 64 * KIB;
}

/* Gives 0 on failure, as does the next. */
RUNTIME_INLINE u64 node_field(struct target_memory *memory, u64 object, u64 offset)
{
	u64 value;

	node_read(memory, object - 1 + offset, &value, sizeof(value));
	return value;
}

RUNTIME_INLINE u32 node_field32(struct target_memory *memory, u64 object, u64 offset)
{
	u32 value;

	node_read(memory, object - 1 + offset, &value, sizeof(value));
	return value;
}

RUNTIME_INLINE s32 node_integer(u64 value)
{
	return (s32)(value >> 32);
}

/* An object that the collector has moved has no type, as its map gives way to its new address. */
RUNTIME_INLINE u32 node_type(struct target_memory *memory, u64 object)
{
	u64 map = node_is_object(object) ? node_field(memory, object, 0) : 0;
	u16 type;

	if (!node_is_object(map) || !node_read(memory, map - 1 + V8_MAP_TYPE, &type, sizeof(type)))
		return NODE_NO_TYPE;
	return type;
}

/* A function of a script. No other in its isolate ever has the same id, wherever it is moved. */
struct node_identity {
	u64 shared;
	u64 script;
	u64 id; /* the script's number, over the function's within it */
};

/* Returns false unless @shared is that of a function with a script, which no builtin has. */
RUNTIME_INLINE bool node_identify(struct target_memory *memory, const struct node_layout *layout,
				  u64 shared, struct node_identity *identity)
{
	u64 script;
	u32 type;

	if (node_type(memory, shared) != layout->shared_type)
		return false;
	script = node_field(memory, shared, layout->shared_script);
	type = node_type(memory, script);
	if (type == layout->debug_info_type) {
		script = node_field(memory, script, V8_DEBUG_INFO_SCRIPT);
		type = node_type(memory, script);
	}
	identity->shared = shared;
	identity->script = script;
	identity->id = node_field(memory, script, V8_SCRIPT_ID) |
		       node_field32(memory, shared, layout->shared_flags + sizeof(u32));
	return type == layout->script_type;
}

/* Each worker thread has an isolate that numbers its own scripts, so a key has the address too. */
RUNTIME_INLINE u64 node_key(u64 address, u64 id)
{
	return (address * 0x9e3779b97f4a7c15ULL >> 7 ^ id) * 0xbf58476d1ce4e5b9ULL + address;
}

/*
 * Finds the string that V8's own profiler would call the function: its name, or else that of what
 * it was assigned to. @name may be left empty, or no string. Returns false if it cannot be told.
 */
RUNTIME_INLINE bool node_find_name(struct target_memory *memory, const struct node_layout *layout,
				   u64 shared, u64 *name)
{
	u64 scope = node_field(memory, shared, layout->shared_name), locals, flags, slot;
	u32 type = node_type(memory, scope);

	*name = scope;
	if (type != layout->scope_type)
		return type < V8_STRING_TYPES;
	flags = node_field(memory, scope, V8_SCOPE_FLAGS) >> layout->scope_flags_shift;
	*name = 0;
	/* Scripts, modules and eval have none. */
	if (!(flags & V8_SCOPE_HAS_INFERRED_NAME))
		return true;
	locals = (u32)node_integer(node_field(memory, scope, V8_SCOPE_LOCAL_COUNT));
	slot = layout->scope_locals +
	       ((locals < V8_SCOPE_HASHED_LOCALS ? locals : 1) + locals) * sizeof(u64);
	*name = node_field(memory, scope, slot);
	if (node_type(memory, *name) >= V8_STRING_TYPES ||
	    !node_field32(memory, *name, V8_STRING_LENGTH))
		*name = node_field(memory, scope, slot + 2 * sizeof(u64));
	return (flags & V8_SCOPE_HAS_NAME) && !(flags & V8_SCOPE_HAS_CLASS_VARIABLE);
}

struct node_characters {
	u64 address;
	u32 count;
	u32 width; /* 1 for Latin-1, or 2 for UTF-16 */
};

/* Finds the characters of @string, unless it is no string, or a rope that is still in parts. */
RUNTIME_INLINE bool node_find_characters(struct target_memory *memory, u64 string,
					 struct node_characters *found)
{
	u64 skipped = 0;

	found->count = node_field32(memory, string, V8_STRING_LENGTH);
	for (u32 hop = 0; hop < NODE_STRING_HOPS; hop++) {
		u32 type = node_type(memory, string), form = type & V8_STRING_FORM;

		if (type >= V8_STRING_TYPES || (type & V8_STRING_UNCACHED) ||
		    skipped + found->count > node_field32(memory, string, V8_STRING_LENGTH))
			return false;
		if (form == V8_STRING_SEQUENTIAL || form == V8_STRING_EXTERNAL) {
			found->width = type & V8_STRING_ONE_BYTE ? 1 : 2;
			found->address = form == V8_STRING_EXTERNAL ?
						 node_field(memory, string, V8_STRING_SECOND) :
						 string - 1 + V8_STRING_FIRST;
			found->address += skipped * found->width;
			return true;
		}
		if (form == V8_STRING_SLICE)
			skipped += (u32)node_integer(node_field(memory, string, V8_STRING_SECOND));
		string = node_field(memory, string, V8_STRING_FIRST);
	}
	return false;
}
