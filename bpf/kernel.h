/* The few kernel types that the programs read. CO-RE finds their true layout at load. */
#pragma once

#include <sprof/record/bpf_shared.h>

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define INLINE static inline __attribute__((always_inline, unused))
/* A global function is verified once, on its own, which keeps loading quick. */
#define VERIFIED_ALONE __attribute__((noinline))

#define PF_IO_WORKER 0x10U
#define PF_KTHREAD 0x200000U
#define TASK_DEAD 0x80U
#define VM_EXEC 0x4U
#define VM_MAYSHARE 0x80U
#define VM_HUGETLB 0x400000U
#define PERF_CONTEXT_USER ((u64)-512)
#define PERF_SAMPLE_CALLCHAIN (1U << 5)

enum maple_type {
	maple_leaf_64 = 1,
	maple_arange_64 = 3
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct timespec64 {
	s64 tv_sec;
	long tv_nsec;
};

struct inode {
	void *i_sb;
	unsigned long i_ino;
	unsigned int i_nlink;
	s64 i_size;
	u32 i_generation;
	s64 i_ctime_sec;
	u32 i_ctime_nsec;
};

struct inode___before_6_11 {
	struct timespec64 __i_ctime;
};

struct inode___before_6_6 {
	struct timespec64 i_ctime;
};

struct file {
	struct inode *f_inode;
};

struct maple_tree {
	void *ma_root;
};

typedef struct {
	void *vdso;
} mm_context_t;

struct xol_area {
	unsigned long vaddr;
};

struct uprobes_state {
	struct xol_area *xol_area;
};

struct return_instance {
	unsigned long stack;
	unsigned long orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task {
	struct return_instance *return_instances;
};

struct mm_struct {
	struct maple_tree mm_mt;
	mm_context_t context;
	unsigned long start_code;
	unsigned long end_code;
	struct file *exe_file;
	struct uprobes_state uprobes_state;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	unsigned long vm_flags;
	unsigned long vm_pgoff;
	struct mm_struct *vm_mm;
	struct file *vm_file;
};

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

struct task_struct {
	unsigned int __state;
	unsigned int flags;
	unsigned int on_cpu; /* unsigned, so that libbpf may adapt its size */
	int pid;
	int tgid;
	unsigned long nvcsw;
	unsigned long nivcsw;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct uprobe_task *utask;
};

struct thread_struct___x86 {
	unsigned long fsbase;
};

struct task_struct___x86 {
	struct thread_struct___x86 thread;
};

struct perf_callchain_entry {
	u64 nr;
	u64 ip[];
};

struct perf_sample_data {
	u64 sample_flags;
	u64 period;
	u64 addr;
	struct perf_callchain_entry *callchain;
};

struct hw_perf_event {
	u64 interrupts_seq;
	u64 interrupts;
};

struct perf_event {
	struct hw_perf_event hw;
	struct perf_event *parent;
	u64 id;
};

/* What the context of a perf_event program really points to. */
struct bpf_perf_event_data_kern {
	struct perf_sample_data *data;
	struct perf_event *event;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

/* The recorder sets @settings before loading, and reads and writes @state through a mapping. */
const volatile struct walker_settings settings;
struct walker_state state;

/* Room to copy a kernel structure: reading it whole costs far less than field by field. */
struct copy {
	u64 words[128];
};

/* Copies @pointer's structure. Fields are then read through the result, which may be NULL. */
#define COPY_STRUCT(copy, pointer) \
	((__typeof__(pointer))copy_bytes(copy, pointer, bpf_core_type_size(__typeof__(*(pointer)))))

INLINE void *copy_bytes(struct copy *copy, const void *from, u32 size)
{
	void *result = bpf_probe_read_kernel(copy, MIN(size, sizeof(*copy)), from) ? NULL : copy;

	/* The caller must test the pointer and not the status, which Linux 6.1 cannot follow. */
	barrier_var(result);
	return result;
}

INLINE u64 mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}
