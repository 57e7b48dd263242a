#include "causes.h"

#include <regex.h>

/* What a function's name tells. The first are those of enum wait_kind. */
enum sign {
	SIGN_SCHEDULER = WAIT_OTHER,
	SIGN_TIMER,
	SIGN_BLOCK_DEVICE,
	SIGN_INTERRUPT,
	SIGN_SOFTIRQ,
	SIGN_LOCAL_DELIVERY,
	SIGN_TRANSMIT,
	SIGN_THREAD,
	SIGN_GROUP_EXIT,
	SIGN_SWITCH,
	SIGN_JOIN, /* from here on, of functions in user space */
	SIGN_CONDITION,
	SIGN_MUTEX,
	SIGN_SEMAPHORE,
	SIGN_PYTHON_LOCK,
	SIGN_COUNT
};

#define BIT_OF(sign) (1U << (sign))
#define KINDS_MASK (BIT_OF(WAIT_OTHER) - 1)
#define IS_KNOWN BIT_OF(SIGN_COUNT)

/*
 * The stack of a thread that slept before the recording lacks the scheduler's functions, such as
 * io_schedule(), and any function may be inlined. So each kind lists its callers too.
 */
static const char *const patterns[SIGN_COUNT] = {
	[WAIT_LOCK] = "futex|^_*(rt_)?mutex_lock|^rwsem_down|^_*down(_read|_write|$)|^percpu_rwsem|"
		      "_lock_inode_wait|^fcntl_setlk|sys_flock|semtimedop",
	[WAIT_DISK] = "^io_schedule|^(folio_wait|wait_on_page|__folio_lock|__lock_page)|"
		      "^_*(filemap|blk|blkdev|bio|submit_bio|iomap|jbd2|ext4|xfs|xlog|btrfs|f2fs)_|"
		      "^(nfs4?|fuse|zfs|zil)_|fsync|^balance_dirty_pages|^do_swap_page|"
		      "_on_buffer|sys_(sync|msync|fdatasync|io_p?getevents)",
	[WAIT_NETWORK] = "^_*(tcp|udp|udpv6|inet6?|unix|sk|sock|skb|netlink|vsock)_|"
			 "sys_(accept|connect|recv|send)",
	[WAIT_PIPE] = "^(anon_|fifo_)?pipe_|^fifo_open|^wait_for_partner|^[io]pipe_prep",
	[WAIT_SLEEP] = "nanosleep|^common_nsleep|^msleep|^usleep_range|^timerfd_read",
	[WAIT_CHILD] = "^do_wait$|^kernel_wait|sys_wait|^wait_for_vfork_done|^kernel_clone",
	[WAIT_POLL] = "^ep_poll$|epoll_p?wait|^do_(sys_)?poll|^do_select|^core_sys_select|"
		      "sys_(p?poll|p?select)|^io_cqring_wait",
	[WAIT_SIGNAL] = "sigtimedwait|sigsuspend|sys_pause|^signalfd_",
	[SIGN_SCHEDULER] = "schedule|^_*cond_resched|^context_switch|^finish_task_switch|"
			   "^_*(bpf_|trace)|wake_up|wake_function|^complete(_all)?$|_callback$|"
			   "^pollwake|^signal_wake|^complete_signal",
	[SIGN_TIMER] = "^(hrtimer_wakeup|hrtimer_interrupt|__hrtimer_run_queues|process_timeout|"
		       "call_timer_fn|run_timer_softirq)",
	[SIGN_BLOCK_DEVICE] = "^(blk_|bio_endio|nvme_|scsi_|virtblk_)",
	[SIGN_INTERRUPT] = "sysvec|common_interrupt|^el[01][ht]?_(64_)?(irq|fiq|interrupt)|"
			   "handle_irq|^_*irq_exit|^irq_work_|smp_call_function_queue|"
			   "hypervisor_callback",
	[SIGN_SOFTIRQ] = "^(handle_softirqs|_*do_softirq|run_ksoftirqd)",
	[SIGN_LOCAL_DELIVERY] = "^process_backlog",
	[SIGN_TRANSMIT] = "^_*dev_queue_xmit|^ip6?_finish_output",
	/* The ways into the kernel, and the work that a thread does on its way out. */
	[SIGN_THREAD] = "^(entry_SYSCALL|do_syscall_|do_(fast|int80)_|ret_from_fork|kthread$|"
			"(asm_)?exc_|el0t?_(64_|32_)?(sync|svc|da|ia)|do_exit|get_signal|"
			"task_work_run)",
	[SIGN_GROUP_EXIT] = "^zap_other_threads",
	[SIGN_SWITCH] = "^__schedule$",
	[SIGN_JOIN] = "pthread_(clock|timed)?join|thrd_join|(^|[:.])[tT]hread(::|\\.)join|"
		      "_wait_for_tstate_lock",
	[SIGN_CONDITION] =
		"pthread_cond_|cnd_(timed)?wait|[cC]ondvar|condition_variable|"
		"Condition\\.wait|^_queue[._]|(^|[:._])[pP]ark|^runtime\\.note[a-z]*sleep",
	[SIGN_MUTEX] = "[mM]utex|lll_lock_wait|[rR]w[lL]ock|mtx_lock",
	[SIGN_SEMAPHORE] = "sem_(timed|clock)?wait",
	[SIGN_PYTHON_LOCK] = "^PyThread_acquire_lock|^_PySemaphore_|^_PyParkingLot_Park",
};

struct causes {
	const struct profile *profile;
	regex_t expressions[SIGN_COUNT];
	u32 compiled; /* a bit for each */
	u32 *signs; /* by function */
};

struct causes *causes_create(const struct profile *profile)
{
	struct causes *causes = NEW(struct causes);

	causes->profile = profile;
	causes->signs = NEW_ARRAY(u32, profile->functions.len);
	for (u32 sign = 0; sign < SIGN_COUNT; sign++)
		if (patterns[sign] &&
		    !regcomp(&causes->expressions[sign], patterns[sign], REG_EXTENDED | REG_NOSUB))
			causes->compiled |= BIT_OF(sign);
	return causes;
}

void causes_destroy(struct causes *causes)
{
	for (u32 sign = 0; sign < SIGN_COUNT; sign++)
		if (causes->compiled & BIT_OF(sign))
			regfree(&causes->expressions[sign]);
	free(causes->signs);
	free(causes);
}

static bool is_in_kernel(const struct profile *profile, function_id function)
{
	return profile->objects.data[profile->functions.data[function].object].kind == CODE_KERNEL;
}

static u32 signs_of_function(struct causes *causes, function_id function)
{
	const struct profile *profile = causes->profile;
	const char *name = profile_text(profile, profile->functions.data[function].name);
	u32 *signs = &causes->signs[function];

	if (*signs)
		return *signs;
	*signs = IS_KNOWN;
	for (u32 sign = 0; sign < SIGN_COUNT; sign++)
		if (causes->compiled & BIT_OF(sign) &&
		    is_in_kernel(profile, function) == (sign < SIGN_JOIN) &&
		    !regexec(&causes->expressions[sign], name, 0, NULL, 0))
			*signs |= BIT_OF(sign);
	return *signs;
}

static u32 signs_of_location(struct causes *causes, location_id location)
{
	u32 count, signs = 0;
	const struct profile_frame *frames =
		profile_location_frames(causes->profile, location, &count);

	for (u32 i = 0; i < count; i++)
		signs |= signs_of_function(causes, frames[i].function);
	return signs;
}

bool causes_is_scheduler(struct causes *causes, function_id function)
{
	return signs_of_function(causes, function) & BIT_OF(SIGN_SCHEDULER);
}

bool causes_is_interruption(struct causes *causes, stack_id stack)
{
	const struct profile *profile = causes->profile;
	u32 depth, signs = 0;
	const location_id *locations = profile_stack_locations(profile, stack, &depth);

	for (u32 i = 0;
	     i < depth && is_in_kernel(profile, profile_location_function(profile, locations[i]));
	     i++)
		signs |= signs_of_location(causes, locations[i]);
	return signs & (BIT_OF(SIGN_INTERRUPT) | BIT_OF(SIGN_SWITCH));
}

/* Frames further from the futex are the program's, and their names say nothing of it. */
#define PRIMITIVE_DEPTH 5U
/* Python makes its queues, conditions and joins of one lock, which only its callers tell apart. */
#define PYTHON_PRIMITIVE_DEPTH 12U

static void read_primitive(struct causes *causes, const location_id *locations, u32 depth,
			   struct wait_cause *cause)
{
	u32 signs = 0;

	for (u32 i = 0, limit = PRIMITIVE_DEPTH; i < MIN(depth, limit); i++) {
		signs |= signs_of_location(causes, locations[i]);
		limit = signs & BIT_OF(SIGN_PYTHON_LOCK) ? PYTHON_PRIMITIVE_DEPTH : limit;
	}
	if (signs & BIT_OF(SIGN_SEMAPHORE) && !(signs & BIT_OF(SIGN_PYTHON_LOCK)))
		signs |= BIT_OF(SIGN_CONDITION);
	cause->is_join = signs & BIT_OF(SIGN_JOIN);
	cause->is_condition = !cause->is_join && signs & BIT_OF(SIGN_CONDITION);
	cause->is_mutex = !cause->is_join && !cause->is_condition &&
			  signs & (BIT_OF(SIGN_MUTEX) | BIT_OF(SIGN_PYTHON_LOCK));
	if (cause->is_join)
		cause->kind = WAIT_CHILD;
}

struct wait_cause causes_of_wait(struct causes *causes, stack_id stack)
{
	const struct profile *profile = causes->profile;
	struct wait_cause cause = { WAIT_UNKNOWN };
	u32 depth, at = 0, kinds = 0;
	const location_id *locations = profile_stack_locations(profile, stack, &depth);

	/* The function nearest the scheduler decides: a read of a file may wait for a lock. */
	for (; at < depth; at++) {
		function_id function = profile_location_function(profile, locations[at]);

		if (!is_in_kernel(profile, function))
			break;
		if (!(profile->functions.data[function].flags & FUNCTION_UNNAMED))
			cause.kind = WAIT_OTHER;
		kinds = kinds ?: signs_of_location(causes, locations[at]) & KINDS_MASK;
	}
	if (kinds)
		cause.kind = (enum wait_kind)__builtin_ctz(kinds);
	cause.is_kernel_thread = at && at == depth;
	if (cause.kind == WAIT_LOCK)
		read_primitive(causes, locations + at, depth - at, &cause);
	return cause;
}

static enum waker_kind kind_of_interrupt(u32 signs)
{
	if (signs & BIT_OF(SIGN_BLOCK_DEVICE))
		return WAKER_DISK;
	return signs & BIT_OF(WAIT_NETWORK) ? WAKER_NETWORK : WAKER_INTERRUPT;
}

/*
 * A thread is blamed only on the evidence of its own way into the kernel, with no interrupt after
 * it. A soft interrupt counts as one unless it delivers the packet that the thread is sending to
 * this host.
 */
struct wake_cause causes_of_wake(struct causes *causes, u32 index)
{
	const struct profile_waker *waker = &causes->profile->wakers.data[index];
	struct wake_cause cause = { waker->pid ? WAKER_UNKNOWN : WAKER_INTERRUPT, WAIT_OTHER };
	u32 depth, seen = 0, handler = 0;
	const location_id *locations =
		profile_stack_locations(causes->profile, waker->stack, &depth);

	for (u32 i = 0; i < depth && !(seen & (BIT_OF(SIGN_INTERRUPT) | BIT_OF(SIGN_THREAD)));
	     i++) {
		u32 signs = signs_of_location(causes, locations[i]);

		seen |= signs;
		if (signs & (BIT_OF(SIGN_SOFTIRQ) | BIT_OF(SIGN_INTERRUPT)))
			handler = handler ?: seen;
		else if (signs & BIT_OF(SIGN_TRANSMIT) && handler & BIT_OF(SIGN_LOCAL_DELIVERY))
			handler = 0;
	}
	if (!handler && seen & BIT_OF(SIGN_GROUP_EXIT))
		return (struct wake_cause){ WAKER_NONE, WAIT_OTHER };
	if ((handler ?: seen) & BIT_OF(SIGN_TIMER))
		return (struct wake_cause){ WAKER_TIMER, WAIT_OTHER };
	if (handler || !waker->pid)
		cause.kind = kind_of_interrupt(handler ?: seen);
	else if (seen & BIT_OF(SIGN_THREAD))
		cause.kind = WAKER_THREAD;
	if ((handler ?: seen) & BIT_OF(WAIT_NETWORK))
		cause.through = WAIT_NETWORK;
	else if ((handler ?: seen) & BIT_OF(WAIT_PIPE))
		cause.through = WAIT_PIPE;
	return cause;
}
