/* Files that the build puts into the program. */
#pragma once

/*
 * Defines the bytes @name to @name_end, with a NUL after them, from the file at
 * @path: relative to the project's root, or to the build folder.
 */
#define EMBED_FILE(name, path)                                           \
	__asm__(".pushsection .rodata\n.balign 8\n" #name ":\n"          \
		".incbin \"" path "\"\n" #name "_end:\n.byte 0\n"        \
		".popsection\n");                                        \
	extern const char(name)[] __attribute__((visibility("hidden"))), \
		name##_end[] __attribute__((visibility("hidden")))
