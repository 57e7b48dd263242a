#include "decoder.h"

#include <sprof/base/memory.h>
#include <sprof/base/thread.h>

const cs_insn *decoder_run(struct decoder *decoder, struct cursor code, u64 address)
{
	uint64_t next = address;

	return cs_disasm_iter(decoder->handle, &code.at, &code.left, &next, decoder->decoded) ?
		       decoder->decoded :
		       NULL;
}

struct decoder *decoder_create(const struct arch *arch)
{
	static pthread_mutex_t first_use = PTHREAD_MUTEX_INITIALIZER;
	static const u8 any_instruction[] = { 0x48, 0x83, 0xec, 0x08 };
	AUTO_FREE struct decoder *decoder = NEW(struct decoder);
	bool is_x86 = arch->id == ARCH_X86_64;

	/* Capstone 4 fills some of its tables at their first use, with no lock. */
	SCOPED_LOCK(&first_use);
	if ((!is_x86 && arch->id != ARCH_ARM64) ||
	    cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, is_x86 ? CS_MODE_64 : CS_MODE_ARM,
		    &decoder->handle) != CS_ERR_OK)
		return NULL;
	cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	decoder->arch = arch;
	decoder->decoded = cs_malloc(decoder->handle);
	if (!decoder->decoded)
		memory_exhausted(sizeof(cs_insn));
	decoder_run(decoder, cursor_make(any_instruction, sizeof(any_instruction)), 0);
	return TAKE(decoder);
}

void decoder_destroy(struct decoder *decoder)
{
	if (!decoder)
		return;
	cs_free(decoder->decoded, 1);
	cs_close(&decoder->handle);
	free(decoder);
}

struct machine_instruction decoder_decode(struct decoder *decoder, struct cursor code, u64 address)
{
	return decoder->arch->id == ARCH_X86_64 ? x86_64_decode(decoder, code, address) :
						  arm64_decode(decoder, code, address);
}
