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
	u64 root;
	u64 vdso;
	u64 code_start; /* of the program, as it was loaded */
	u64 code_end;
	u64 child;
	struct copy copy;
};

INLINE void search_begin(struct mapping_search *search, const struct task_struct *task)
{
	search->mm = (u64)task->mm;
	search->root = (u64)task->mm->mm_mt.ma_root;
	search->vdso = (u64)task->mm->context.vdso;
	search->code_start = task->mm->start_code;
	search->code_end = task->mm->end_code;
}

/* Sets @search->child to the slot of @node that covers @address. */
VERIFIED_ALONE int maple_descend(struct mapping_search *search, u64 node, u64 address)
{
	bool has_gaps = MAPLE_TYPE(node) == bpf_core_enum_value(enum maple_type, maple_arange_64);
	u32 slots = has_gaps ? MAPLE_ARANGE_SLOTS : MAPLE_RANGE_SLOTS, slot = 0;
	const u64 *words = search ? copy_bytes(&search->copy, (void *)(node & ~MAPLE_NODE_MASK),
					       MAPLE_NODE_WORDS * sizeof(u64)) :
				    NULL;

	if (!words)
		return false;
	while (slot < slots - 1 && words[1 + slot] && words[1 + slot] < address)
		slot++;
	search->child = words[(slots + slot) % MAPLE_NODE_WORDS];
	return true;
}

INLINE struct vm_area_struct *find_vma(struct mapping_search *search, u64 address)
{
	u64 node = search->root;

	for (int level = 0; level < MAPLE_HEIGHT && maple_descend(search, node, address); level++) {
		if (MAPLE_TYPE(node) == bpf_core_enum_value(enum maple_type, maple_leaf_64))
			return (struct vm_area_struct *)search->child;
		node = search->child;
	}
	return NULL;
}

/* From Linux 6.13, this bit says that somebody has read the time. */
#define I_CTIME_QUERIED (1U << 31)

INLINE u64 change_time(const struct inode *inode)
{
	const struct inode___before_6_11 *hidden = (const void *)inode;
	const struct inode___before_6_6 *plain = (const void *)inode;

	if (bpf_core_field_exists(inode->i_ctime_sec))
		return mix(inode->i_ctime_sec, inode->i_ctime_nsec & ~I_CTIME_QUERIED);
	if (bpf_core_field_exists(hidden->__i_ctime))
		return mix(hidden->__i_ctime.tv_sec, hidden->__i_ctime.tv_nsec);
	return mix(plain->i_ctime.tv_sec, plain->i_ctime.tv_nsec);
}

/* With the change time, which nothing can set, a file that is rewritten gets a new table. */
INLINE bool hash_inode(struct copy *copy, struct file *file, u64 *key)
{
	struct inode *original = BPF_CORE_READ(file, f_inode);
	/* Lock debugging can put this field beyond what a copy holds. */
	u32 generation = BPF_CORE_READ(original, i_generation);
	const struct inode *inode = COPY_STRUCT(copy, original);

	if (!inode)
		return false;
	*key = mix(mix(change_time(inode), inode->i_ino), inode->i_size);
	*key = mix(mix(*key, (u64)inode->i_sb), generation);
	return true;
}

/* Huge pages have a file behind them, and so has the memory that a JIT maps twice. */
INLINE bool is_anonymous(const struct vm_area_struct *vma)
{
	struct file *file = vma->vm_file;

	return !file || (vma->vm_flags & VM_HUGETLB) ||
	       ((vma->vm_flags & VM_MAYSHARE) && !BPF_CORE_READ(file, f_inode, i_nlink));
}

/* Fills @found with the mapping that holds @address, if it has all of @vm_flags. */
VERIFIED_ALONE int mapping_find(struct mapping_search *search, u64 address, u64 vm_flags,
				struct mapping *found)
{
	struct vm_area_struct *original = search ? find_vma(search, address) : NULL;
	const struct vm_area_struct *vma = original ? COPY_STRUCT(&search->copy, original) : NULL;

	if (!vma || !found || (u64)vma->vm_mm != search->mm || address < vma->vm_start ||
	    address >= vma->vm_end || (vma->vm_flags & vm_flags) != vm_flags)
		return false;
	*found = (struct mapping){ vma->vm_start, vma->vm_end };
	if (is_anonymous(vma)) {
		found->file_key = found->start == search->vdso ? VDSO_FILE_KEY : 0;
		return true;
	}
	found->file_offset = vma->vm_pgoff * settings.page_size;
	return hash_inode(&search->copy, vma->vm_file, &found->file_key);
}
