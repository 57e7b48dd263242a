/* Frames that are hard to follow on x86_64. The argument chooses which of them work() runs. */
#include <string.h>
#include <sys/mman.h>

#define KEEP __attribute__((noinline))

/* Its frame address is in the red zone, as in OpenSSL's SHA-2. */
void red_zone(void);
__asm__(".text; red_zone: .cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register %rax;"
	"and $-64, %rsp; mov %rax, -8(%rsp);"
	".cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8;" /* the word at rsp - 8, plus 8 */
	"mov $50, %eax; 1: dec %eax; jnz 1b;"
	"mov -8(%rsp), %rsp; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc");

/* push %rbp; mov %rsp, %rbp; then the loop; pop %rbp; ret */
static const char framed_code[] = "\x55\x48\x89\xe5\xb9\xc8\0\0\0\xff\xc9\x75\xfc\x5d\xc3";
/* mov $50, %ecx; 1: dec %ecx; jnz 1b; ret */
static const char bare_code[] = "\xb9\x32\0\0\0\xff\xc9\x75\xfc\xc3";

static void (*volatile chosen)(void) = red_zone;

KEEP static void plain(volatile char *buffer)
{
	chosen();
	*buffer = 0;
}

/* Its array makes it set the frame pointer, which plain() leaves alone. */
KEEP void work(int size)
{
	volatile char buffer[size];

	plain(buffer);
}

int main(int argc, char **argv)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	if (argc != 2 || page == MAP_FAILED)
		return 1;
	if (strcmp(argv[1], "framed_jit") == 0)
		chosen = (void (*)(void))memcpy(page, framed_code, sizeof(framed_code));
	if (strcmp(argv[1], "bare_jit") == 0)
		chosen = (void (*)(void))memcpy(page, bare_code, sizeof(bare_code));
	for (int i = 0; i < 10000; i++)
		work(argc * 16);
}
