/*
 * Finds the file and offset of an address in the kernel's own tree of mappings.
 *
 * So nothing is kept for each process, and nothing goes stale after fork, exec
 * or dlclose. bpf_find_vma() would do it, but only once in an interrupt. The
 * tree is read without its lock: the result is checked, and a race or an
 * unknown layout gives a failure, on which the stack is copied instead.
 */
#pragma once

#include "kernel.h"

/* A node is a parent, then N - 1 pivots, then N slots. Its address carries its type. */
#define MAPLE_NODE_WORDS 32
#define MAPLE_NODE_MASK 0xffULL
#define MAPLE_TYPE(node) ((node) >> 3 & 0xf)
#define MAPLE_RANGE_SLOTS 16
#define MAPLE_ARANGE_SLOTS 10
#define MAPLE_HEIGHT 8

struct mapping {
	u64 start;
	u64 end;
	u64 file_offset;
	u64 file_key; /* 0 for anonymous memory */
};

struct mapping_search {
	u64 mm;
	u64 node[MAPLE_NODE_WORDS];
	u64 child;
};

/* Sets @search->child to the slot of @node that covers @address. */
VERIFIED_ALONE int maple_descend(struct mapping_search *search, u64 node, u64 address)
{
	bool has_gaps = MAPLE_TYPE(node) == bpf_core_enum_value(enum maple_type, maple_arange_64);
	u32 slots = has_gaps ? MAPLE_ARANGE_SLOTS : MAPLE_RANGE_SLOTS, slot = 0;

	if (!search || bpf_probe_read_kernel(search->node, sizeof(search->node),
					     (void *)(node & ~MAPLE_NODE_MASK)))
		return false;
	while (slot < slots - 1 && search->node[1 + slot] && search->node[1 + slot] < address)
		slot++;
	search->child = search->node[(slots + slot) % MAPLE_NODE_WORDS];
	return true;
}

INLINE struct vm_area_struct *find_vma(struct mapping_search *search, u64 address)
{
	struct mm_struct *mm = (struct mm_struct *)search->mm;
	u64 node = (u64)BPF_CORE_READ(mm, mm_mt.ma_root);

	for (int level = 0; level < MAPLE_HEIGHT && maple_descend(search, node, address); level++) {
		if (MAPLE_TYPE(node) == bpf_core_enum_value(enum maple_type, maple_leaf_64))
			return (struct vm_area_struct *)search->child;
		node = search->child;
	}
	return NULL;
}

INLINE u64 modification_time(struct inode *inode)
{
	struct inode___before_6_11 *hidden = (void *)inode;
	struct inode___before_6_7 *plain = (void *)inode;
	struct timespec64 time = { 0 };

	if (bpf_core_field_exists(inode->i_mtime_sec))
		return mix(BPF_CORE_READ(inode, i_mtime_sec), BPF_CORE_READ(inode, i_mtime_nsec));
	if (bpf_core_field_exists(hidden->__i_mtime))
		bpf_core_read(&time, sizeof(time), &hidden->__i_mtime);
	else
		bpf_core_read(&time, sizeof(time), &plain->i_mtime);
	return mix(time.tv_sec, time.tv_nsec);
}

/* Size and time are part of it, so that a file that is rewritten in place gets a new table. */
INLINE u64 key_of_file(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	u64 key = mix(modification_time(inode), BPF_CORE_READ(inode, i_ino));

	key = mix(key, (u64)BPF_CORE_READ(inode, i_sb, s_dev) << 32 |
			       BPF_CORE_READ(inode, i_generation));
	return mix(key, BPF_CORE_READ(inode, i_size));
}

/* Fills @found with the mapping that holds @address, if it has all of @vm_flags. */
VERIFIED_ALONE int mapping_find(struct mapping_search *search, u64 address, u64 vm_flags,
				struct mapping *found)
{
	struct vm_area_struct *vma = search ? find_vma(search, address) : NULL;
	struct mm_struct *mm;
	struct file *file;

	if (!vma || !found)
		return false;
	mm = BPF_CORE_READ(vma, vm_mm);
	file = BPF_CORE_READ(vma, vm_file);
	found->start = BPF_CORE_READ(vma, vm_start);
	found->end = BPF_CORE_READ(vma, vm_end);
	if (file) {
		found->file_offset = BPF_CORE_READ(vma, vm_pgoff) * settings.page_size;
		found->file_key = key_of_file(file);
	} else {
		found->file_offset = 0;
		found->file_key =
			found->start == (u64)BPF_CORE_READ(mm, context.vdso) ? VDSO_FILE_KEY : 0;
	}
	return (u64)mm == search->mm && address >= found->start && address < found->end &&
	       (BPF_CORE_READ(vma, vm_flags) & vm_flags) == vm_flags;
}
