/*
 * The symbols that a recording carries: for each object, what was found at the
 * addresses that were hit. docs/file-format.md describes the encoding.
 * A store owns its objects and strings, and refers to no table of objects. Zero-initialise it.
 */
#pragma once

#include "symbol/elf/binary.h"
#include "symbol/jit/jit_table.h"

struct stored_frame {
	str_id name;
	str_id file;
	u32 line;
};

struct stored_address {
	u64 offset;
	u64 start;
	u64 size;
	u32 first_frame; /* outermost first */
	u16 frame_count;
	bool may_be_padding; /* the byte after it is then stored too */
	bool follows_padding; /* it is stored only as that byte; known only while recording */
};

struct stored_object {
	struct object_key key;
	enum binary_detail detail;
	str_id reason; /* why some of its code has no name */
	str_id remedy;
	elf_segment_vec segments;
	VEC(struct stored_address) addresses;
	bool unsorted;
	struct jit_table jit;
	size_t told_count; /* of the addresses, by store_encode_news() */
	bool has_new_jit;
};

struct symbol_store {
	struct strpool strings;
	VEC(struct stored_object *) objects;
	struct hash_index index;
	VEC(struct stored_frame) frames;
};

/* Leaves @store empty and usable. */
void store_deinit(struct symbol_store *store);

/* Returns the entry of @key or NULL; or adds it if it is new. */
struct stored_object *store_find(const struct symbol_store *store, const struct object_key *key);
struct stored_object *store_intern(struct symbol_store *store, const struct object_key *key);

void store_add(struct symbol_store *store, struct stored_object *object, u64 offset,
	       const struct resolution *resolution);
/* Takes ownership of @explanation. */
void store_set_explanation(struct symbol_store *store, struct stored_object *object,
			   struct error *explanation);
/* Returns NULL if @object has none. */
struct error *store_explain(const struct symbol_store *store, const struct stored_object *object);
void stored_object_sort(struct stored_object *object);
/* Returns false if @offset is not stored. */
bool store_resolve(const struct symbol_store *store, struct stored_object *object, u64 offset,
		   struct resolution *resolution);

/* Adds @object of @from to @store, without JIT code and the offsets that are keys of @unwanted. */
void store_copy_object(struct symbol_store *store, const struct symbol_store *from,
		       const struct stored_object *object, const struct u64_map *unwanted);

void store_encode(struct symbol_store *store, byte_vec *to);
/* Encodes the addresses and JIT tables that are new since the last call, or else nothing. */
void store_encode_news(struct symbol_store *store, byte_vec *to);
/* Adds to what @store has, but a JIT table replaces the object's earlier one. */
MUST_CHECK struct error *store_decode(struct symbol_store *store, const void *data, size_t size);
/* Like store_decode(), for a payload that is already decompressed and has no header. */
MUST_CHECK struct error *store_decode_payload(struct symbol_store *store, struct cursor payload);

#define STORE_VERSION 1

/* An address in the payload has its number of frames between two flags. */
#define ADDRESS_NEW_FUNCTION 1U
#define ADDRESS_FRAMES_SHIFT 1
#define ADDRESS_MAY_BE_PADDING (1U << 10)

/* A string in the payload is one of these, or the index of an earlier one plus STRING_FIRST_INDEX. */
enum string_code {
	STRING_AS_BEFORE, /* that of the previous address, or else empty */
	STRING_NEW, /* its bytes and a NUL follow */
	STRING_FIRST_INDEX,
};
