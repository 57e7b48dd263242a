#include "frames.h"

/* The system call, the test of its result, two branches and a return, on any architecture. */
#define CLONE_GAP_SIZE 16

struct frames {
	struct frame_index *index;
	struct cfi_section section;
	struct cfi_reader reader;
	bool has_row;
	u64 gap_start; /* the last stretch that was found to have no FDE */
	u64 gap_end;
};

struct frames *frames_create(struct elf_file *file, enum frame_format format,
			     const struct arch *arch)
{
	struct frame_index *index = frame_index_create(file, format);
	const struct frame_section *section;
	struct frames *frames;

	if (!index)
		return NULL;
	section = frame_index_section(index);
	frames = NEW(struct frames);
	frames->index = index;
	frames->section = (struct cfi_section){ section->data, section->size, section->address,
						format == FRAME_EH, arch };
	cfi_reader_init(&frames->reader, &frames->section);
	return frames;
}

void frames_destroy(struct frames *frames)
{
	if (frames)
		frame_index_destroy(frames->index);
	free(frames);
}

const struct frame_index *frames_index(const struct frames *frames)
{
	return frames->index;
}

static bool open_range(struct frames *frames, const struct frame_range *range)
{
	frames->has_row =
		cfi_reader_open(&frames->reader, range->position, range->start, range->end) &&
		cfi_reader_next(&frames->reader);
	return frames->has_row;
}

/* Opens the FDE of @address, or notes the gap that it lies in. */
static bool open_address(struct frames *frames, u64 address)
{
	size_t rank = frame_index_rank(frames->index, address);
	struct frame_range range;

	frames->gap_start = frames->gap_end = address;
	if (rank && frame_index_get(frames->index, rank - 1, &range) && address < range.end &&
	    open_range(frames, &range))
		return true;
	frames->gap_end = UINT64_MAX;
	for (; rank < frame_index_count(frames->index); rank++) {
		if (frame_index_get(frames->index, rank, &range)) {
			frames->gap_end = range.start;
			break;
		}
	}
	return false;
}

const struct cfi_reader *frames_seek(struct frames *frames, struct rule_query *query)
{
	struct cfi_reader *reader = &frames->reader;
	u64 address = query->address;
	bool in_gap = address >= frames->gap_start && address < frames->gap_end;
	bool ahead = frames->has_row && address >= reader->start && address < reader->fde_end;

	if (in_gap || (!ahead && !open_address(frames, address))) {
		query_limit(query, frames->gap_end);
		return NULL;
	}
	while (frames->has_row && address >= reader->end)
		frames->has_row = cfi_reader_next(reader);
	query_limit(query, frames->has_row ? reader->end : reader->fde_end);
	return frames->has_row ? reader : NULL;
}

void frames_narrow_gap(const struct frames *frames, u64 address, u64 *start, u64 *end)
{
	size_t rank = frame_index_rank(frames->index, address);
	struct frame_range range;

	/* An FDE whose instructions are malformed has no rows, and so is part of the gap. */
	if (rank && frame_index_get(frames->index, rank - 1, &range))
		*start = MAX(*start, range.end <= address ? range.end : range.start);
	if (rank < frame_index_count(frames->index) &&
	    frame_index_get(frames->index, rank, &range) && range.start > address)
		*end = MIN(*end, range.start);
}

bool frames_is_after_clone(struct frames *frames, const struct rule_query *query)
{
	size_t rank = frame_index_rank(frames->index, query->address);
	const struct cfi_reader *reader = &frames->reader;
	struct frame_range parent, child;

	if (!rank || rank == frame_index_count(frames->index) ||
	    !frame_index_get(frames->index, rank - 1, &parent) ||
	    !frame_index_get(frames->index, rank, &child) ||
	    child.start - parent.end > CLONE_GAP_SIZE || !open_range(frames, &child))
		return false;
	/* What follows is where a thread begins. */
	return reader->state.registers[reader->return_register].kind == CFI_UNDEFINED;
}
