/* The records of a jitdump file, which a runtime may still be writing. The file is untrusted. */
#pragma once

#include <sprof/base/cursor.h>

/* The start of a record holds its name; the code after it is not needed. */
#define JITDUMP_PREFIX_SIZE (4 * KIB)

enum jitdump_type {
	JITDUMP_CODE_LOAD = 0,
	JITDUMP_CODE_MOVE = 1,
	JITDUMP_UNWINDING = 4, /* describes the code of the next load */
};

struct jitdump_record {
	u32 type;
	u64 time;
	u64 body_offset;
	u64 body_size;
	struct cursor body; /* as much of it as @prefix holds */
	u8 prefix[JITDUMP_PREFIX_SIZE];
};

struct jitdump_code {
	u64 start;
	u64 end;
	u64 index;
};

/* Whether a mapped file of this @name is how a runtime announces its jitdump. */
bool jitdump_is_name(const char *name);

/* Gives the @offset of the first record. Clears *@use_times if the file has a clock of its own. */
MUST_CHECK bool jitdump_read_header(int fd, u64 *offset, bool *use_times);
/* Reads the record at *@offset and moves that past it, if it is whole in a file of @size bytes. */
MUST_CHECK bool jitdump_read_record(int fd, u64 size, u64 *offset, struct jitdump_record *record);
/* Fails unless @record is a load or a move. The name of a load is then next in its body. */
MUST_CHECK bool jitdump_take_code(struct jitdump_record *record, struct jitdump_code *code);
