/*
 * A HotSpot process as a walk sees it, and the reading of its code blobs and methods. The BPF
 * programs compile this header too. Each side defines java_read(), and BPF the three macros.
 */
#pragma once

#include <sprof/runtime/frame.h>

#ifndef JAVA_FUNCTION
#define JAVA_FUNCTION static inline UNUSED
#define JAVA_IS_ON(walk) true
#ifdef __aarch64__
#define JAVA_IS_ARM64 true
#else
#define JAVA_IS_ARM64 false
#endif
#endif

enum java_support {
	JAVA_DEAD_ENDS, /* the layout is unknown, and frame pointers would skip callers */
	JAVA_FRAME_POINTERS, /* the layout is unknown, but -XX:+PreserveFramePointer is on */
	JAVA_WALKED,
};

/* The types of a struct runtime_frame. */
enum java_frame_type {
	JAVA_UNKNOWN,
	JAVA_INTERPRETED, /* the bytecode's index; the Method, its identity and its names' hash */
	JAVA_STUB, /* the address of the blob's name, and the stub's entry or 0 */
	JAVA_INTERPRETER, /* between two methods */
	/* Compiled code has its compile id and an address, which is: */
	JAVA_AT_CALL, /* that of a PcDesc */
	JAVA_IN_BODY, /* that of any instruction */
	JAVA_OUTSIDE_BODY, /* in a prologue or an epilogue */
};

/* The position of an interpreted frame that is at no bytecode. */
#define JAVA_NO_BYTECODE 0xffffffffU

struct java_range {
	u64 start, end;
};

/* Offsets of fields, and sizes, from the process's own VMStructs. */
struct java_layout {
	u16 block_size, block_used;
	u16 blob_name, blob_header_size, blob_frame_size, blob_frame_complete;
	u16 blob_code_begin, blob_code_end;
	u16 nmethod_size, nmethod_method, nmethod_compile_id, nmethod_original_pc;
	u16 nmethod_stubs, nmethod_deopt_handler, nmethod_deopt_mh_handler;
	u16 method_const;
	u16 const_size, const_pool, const_code_size, const_name_index;
	u16 pool_size, pool_holder;
	u16 class_name;
	u16 symbol_refcount;
	u16 has_relative_code; /* a blob's places are offsets from it, and not addresses */
};

#define JAVA_HEAPS 3
#define JAVA_ENTRIES 4

struct __attribute__((may_alias)) java_vm {
	u32 support;
	u32 segment_shift;
	struct java_range code_cache;
	struct java_heap {
		struct java_range range;
		u64 segment_map;
	} heaps[JAVA_HEAPS];
	struct java_range interpreter, return_entries, method_entries, deopt_entries;
	/* The interpreter's entries that build a frame: plain or native, and synchronized or not. */
	struct java_entry {
		struct java_range range;
		/*
		 * On x86_64, the offsets at which it takes the return address off the stack, and puts
		 * it back just before it saves rbp. On arm64, those at which it sets the frame
		 * pointer, and then saves the caller's stack pointer.
		 */
		u16 first_step, second_step;
		u32 is_native;
	} entries[JAVA_ENTRIES];
	struct java_range call_stub; /* by which the VM calls Java */
	u64 adapter_name; /* the name that all adapters between interpreted and compiled code share */
	struct java_layout layout;
	u16 sender_register; /* on arm64, that which passes the caller's stack pointer */
};

struct java_blob {
	u64 start;
	struct java_range code;
	u64 name;
	u64 frame_size; /* in bytes, with the return address; 0 if it is not fixed */
	u64 body; /* where the prologue ends */
	/* The rest is 0 but for compiled methods. */
	u64 method;
	u64 stubs; /* where the jumps to the interpreter and the handlers begin */
	u64 deopt_handler, deopt_mh_handler;
	u32 original_pc; /* the offset in a deoptimized frame of the address that it had */
	u32 compile_id;
};

struct java_method {
	u64 const_method, pool, holder;
	u64 class_name, name;
	struct java_range bytecode;
	u64 identity;
	u64 names_hash; /* 0 if a page was absent, as those of the class archive may be in BPF */
};

#define JAVA_HEADER_LIMIT 512U
#define JAVA_REGISTERS 6

struct java_walk {
	struct java_vm vm;
	u64 pc, sp, fp, link; /* a register that is not known is 0 */
	union {
		u64 registers[JAVA_REGISTERS];
		u64 bytecode_pointer;
		struct {
			u64 r13, rax, rbx, rdi, r11;
		};
		struct {
			u64 x22, x9, x12, x13, x19, x20;
		};
	};
	struct java_scan {
		u64 pc, sp;
		u64 reserved; /* the part of the change in @sp that made room */
		bool is_in_prologue;
	} scan; /* see a64_scan() */
	u64 java_caller_sp; /* that of the frame that called the last Java method */
	bool is_exact;
	bool is_doubtful; /* what was just found may have come to its address since the sample */
	struct java_blob blob;
	struct java_method method;
	struct runtime_frame frame;
	u8 header[JAVA_HEADER_LIMIT + sizeof(u64)];
};

RUNTIME_INLINE bool java_read(struct java_walk *walk, u64 address, void *to, u32 size);

RUNTIME_INLINE bool java_holds(const struct java_range *range, u64 address)
{
	return address - range->start < range->end - range->start;
}

/* Gives 0 on failure. */
JAVA_FUNCTION u64 java_word(struct java_walk *walk, u64 address)
{
	u64 word = 0;

	return JAVA_IS_ON(walk) && java_read(walk, address, &word, sizeof(word)) ? word : 0;
}

RUNTIME_INLINE bool java_read_header(struct java_walk *walk, u64 address, u64 size)
{
	/* The compiler must test the very register that the verifier sees passed on. */
	__asm__("" : "+r"(size));
	return size <= JAVA_HEADER_LIMIT && java_read(walk, address, walk->header, (u32)size);
}

/* The word at @offset of the last header. A narrower field is its low part. */
RUNTIME_INLINE u64 java_field(const struct java_walk *walk, u64 offset)
{
	typedef u64 field __attribute__((may_alias, aligned(1)));

	return *(const field *)&walk->header[offset % JAVA_HEADER_LIMIT];
}

#define JAVA_FREE_SEGMENT 0xff
#define JAVA_HOP_LIMIT 32

/* Each byte of a heap's segment map says how far to go back towards the start of its block. */
JAVA_FUNCTION u64 java_find_block(struct java_walk *walk, u64 address)
{
	u64 start = 0, map = 0, segment;

	if (!JAVA_IS_ON(walk))
		return 0;
	for (u32 i = 0; i < JAVA_HEAPS; i++) {
		if (java_holds(&walk->vm.heaps[i].range, address)) {
			start = walk->vm.heaps[i].range.start;
			map = walk->vm.heaps[i].segment_map;
		}
	}
	segment = (address - start) >> (walk->vm.segment_shift % 64);
	for (u32 i = 0; map && i < JAVA_HOP_LIMIT; i++) {
		u8 hop = 0;

		if (!java_read(walk, map + segment, &hop, sizeof(hop)) || hop == JAVA_FREE_SEGMENT)
			break;
		if (!hop)
			return start + (segment << (walk->vm.segment_shift % 64));
		segment -= hop;
	}
	return 0;
}

RUNTIME_INLINE u64 java_blob_field(const struct java_walk *walk, u64 offset)
{
	return java_field(walk, walk->vm.layout.block_size + offset);
}

RUNTIME_INLINE u64 java_blob_place(const struct java_walk *walk, u64 offset)
{
	u64 field = java_blob_field(walk, offset);

	return walk->vm.layout.has_relative_code ? walk->blob.start + (u32)field : field;
}

/* Sets @walk->blob to the live blob whose code holds @address, and leaves its header in @walk. */
JAVA_FUNCTION int java_read_blob(struct java_walk *walk, u64 address)
{
	const struct java_layout *layout;
	struct java_blob *blob;
	u64 block;

	if (!JAVA_IS_ON(walk))
		return false;
	layout = &walk->vm.layout;
	blob = &walk->blob;
	block = java_find_block(walk, address);
	if (!block ||
	    !java_read_header(walk, block, (u64)layout->block_size + layout->nmethod_size) ||
	    !(u8)java_field(walk, layout->block_used))
		return false;
	*blob = (struct java_blob){ block + layout->block_size };
	blob->code.start = java_blob_place(walk, layout->blob_code_begin);
	blob->code.end = java_blob_place(walk, layout->blob_code_end);
	blob->name = java_blob_field(walk, layout->blob_name);
	blob->frame_size = (u32)java_blob_field(walk, layout->blob_frame_size) * sizeof(u64);
	blob->body =
		blob->code.start + (u64)(s16)java_blob_field(walk, layout->blob_frame_complete);
	if ((u16)java_blob_field(walk, layout->blob_header_size) == layout->nmethod_size) {
		blob->method = java_blob_field(walk, layout->nmethod_method);
		blob->compile_id = (u32)java_blob_field(walk, layout->nmethod_compile_id);
		blob->original_pc = (u32)java_blob_field(walk, layout->nmethod_original_pc);
		blob->stubs = blob->start + (u32)java_blob_field(walk, layout->nmethod_stubs);
		blob->deopt_handler = java_blob_place(walk, layout->nmethod_deopt_handler);
		blob->deopt_mh_handler = java_blob_place(walk, layout->nmethod_deopt_mh_handler);
		/* Code that waits to be freed has lost its method. */
		if (!blob->method)
			return false;
	}
	return java_holds(&blob->code, address);
}

RUNTIME_INLINE u64 java_mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* A Symbol's first word holds its length, its first two bytes, and 16 random bits. */
RUNTIME_INLINE u64 java_symbol_mark(struct java_walk *walk, u64 symbol)
{
	return java_word(walk, symbol) & ~(0xffffULL << (walk->vm.layout.symbol_refcount % 8 * 8));
}

/* Sets @walk->method from the Method at @address. */
JAVA_FUNCTION int java_read_method(struct java_walk *walk, u64 address)
{
	const struct java_layout *layout;
	struct java_method *method;
	u64 name_index, code_size, class_mark, name_mark;

	if (!JAVA_IS_ON(walk))
		return false;
	layout = &walk->vm.layout;
	method = &walk->method;
	method->const_method = java_word(walk, address + layout->method_const);
	if (!java_read_header(walk, method->const_method, layout->const_size))
		return false;
	name_index = (u16)java_field(walk, layout->const_name_index);
	code_size = (u16)java_field(walk, layout->const_code_size);
	method->pool = java_field(walk, layout->const_pool);
	method->bytecode.start = method->const_method + layout->const_size;
	method->bytecode.end = method->bytecode.start + code_size;
	method->identity = java_mix(
		java_mix(method->const_method, name_index << 48 | code_size << 32), method->pool);

	method->holder = java_word(walk, method->pool + layout->pool_holder);
	method->class_name = java_word(walk, method->holder + layout->class_name);
	method->name = java_word(walk, method->pool + layout->pool_size + name_index * sizeof(u64));
	class_mark = java_symbol_mark(walk, method->class_name);
	name_mark = java_symbol_mark(walk, method->name);
	method->names_hash = 0;
	if (class_mark && name_mark)
		method->names_hash = java_mix(java_mix(java_mix(0, class_mark), method->class_name),
					      java_mix(java_mix(0, name_mark), method->name));
	return true;
}
