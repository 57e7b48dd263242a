#include "rule.h"

#include <sprof/base/parse.h>

#include <ctype.h>

/*
 * Each list is of words that are separated by spaces. Go, Rust and Java keep whole packages for
 * their standard libraries, so those are listed by their top-level names.
 */
#define SYSTEM_FOLDERS                                                                        \
	"/lib/ /lib32/ /lib64/ /bin/ /sbin/ /usr/lib/ /usr/lib32/ /usr/lib64/ /usr/libexec/ " \
	"/usr/bin/ /usr/sbin/ /usr/share/ /usr/src/debug/ /snap/ /nix/store/ /gnu/store/ "    \
	"/system/ /apex/ /opt/rh/ /opt/java/ /usr/local/go/ /usr/local/cuda node: <frozen"
#define PACKAGE_FOLDERS                                                                         \
	"/site-packages/ /dist-packages/ /lib/python2. /lib/python3. /lib64/python3. /.pyenv/ " \
	"/node_modules/ /.nvm/ /.cargo/registry/ /.cargo/git/ /cargo/registry/ /cargo/git/ "    \
	"/.rustup/ /rustup/toolchains/ /pkg/mod/ /vendor/ /third_party/ /third-party/ /_deps/ " \
	"/.conan/ /.conan2/ /vcpkg_installed/ /vcpkg/ /conda/ /miniconda3/ /anaconda3/ "        \
	"/miniforge3/ /micromamba/ /.sdkman/ /lib/jvm/ /.m2/ /.gradle/ /.linuxbrew/ /sysdeps/ " \
	"/gems/ /.rbenv/"
#define RUNTIME_BINARIES                                                                          \
	"ld-linux ld-musl ld-2. libc.so libc-2. libc.musl libm.so libm-2. libpthread libdl. "     \
	"librt. libstdc++ libc++ libgcc_s libgomp libomp libgfortran libasan libtsan libubsan "   \
	"libjemalloc libtcmalloc libmimalloc libssl. libcrypto. libz.so libstd- libpython "       \
	"python2. python3. libnode. libjvm. libjava. libjli. libjimage. libnio. libnet. libzip. " \
	"libverify. libruby libperl."
#define RUNTIME_PROGRAMS "python python3 node nodejs java ruby perl php php-fpm"

#define TOOLCHAIN_FOLDERS                                                                    \
	"/usr/include/ /usr/local/include/ /include/c++/ /lib/gcc/ /lib/gcc-cross/ "         \
	"/lib/clang/ /sysroot/ /libstdc++-v3/ /libgcc/ /rustc/ /rust/deps/ /usr/src/rustc- " \
	"/lib/rustlib/ /library/core/src/ /library/std/src/ /library/alloc/src/ -linux-gnu/include/"

#define CXX_NAMESPACES                                                                        \
	"std:: __gnu_cxx:: __cxxabiv1:: boost:: absl:: _ZSt _ZNSt _ZNKSt _ZNSs _ZNKSs _ZNSa " \
	"_ZN9__gnu_cxx _ZNK9__gnu_cxx _ZN3std _ZN4core _ZN5alloc _ZN9hashbrown hashbrown::"
/* C++ programs have namespaces called core and alloc too, so the module must be one of Rust's. */
#define RUST_MODULES                                                                           \
	"alloc any array borrow boxed cell char clone cmp collections convert ffi fmt future " \
	"hash hint intrinsics iter mem net num ops option panic panicking pin ptr raw_vec rc " \
	"result slice str string sync task time unicode vec"
#define GO_PACKAGES                                                                             \
	"archive bufio bytes cmp compress container context crypto database debug embed "       \
	"encoding errors expvar flag fmt go hash html image index internal io iter log maps "   \
	"math mime net os path plugin reflect regexp runtime slices sort strconv strings sync " \
	"syscall testing text time unicode unique vendor weak"
#define COMPILER_SUFFIXES ".part. .isra. .constprop. .cold .lto_priv. .llvm. .localalias"
#define JAVA_PACKAGES                                                                         \
	"java. javax. jakarta. jdk. sun. com.sun. kotlin. kotlinx. scala. clojure. groovy. "  \
	"org.apache. org.springframework. org.hibernate. org.eclipse. org.slf4j. org.junit. " \
	"ch.qos. io.netty. io.grpc. com.fasterxml. com.google.common. com.google.gson. "      \
	"com.google.protobuf."

/* What a static link or a text without objects leaves no other way to know. */
#define C_PREFIXES                                                                             \
	"__ _IO_ _int_ _dl_ _Unwind_ _Py Py_ PyEval_ PyObject_ pthread_ tcache_ _Zn _Zd v8:: " \
	"entry_SYSCALL"
/* How perf maps name a runtime's own code. */
#define RUNTIME_STUBS "Builtin: Builtins_ BytecodeHandler: Stub: StubRoutines RegExp:"
#define RUNTIME_ROUTINES "Interpreter call_stub"
#define C_FUNCTIONS                                                                              \
	"_start _init _fini _exit start_thread clone clone3 syscall malloc calloc realloc free " \
	"cfree sysmalloc malloc_consolidate unlink_chunk memcpy memmove memset memcmp memchr "   \
	"strlen strcmp strncmp strcpy strchr strstr strtol strtod qsort qsort_r msort_with_tmp " \
	"printf fprintf sprintf snprintf vfprintf vsnprintf puts fputs fgets fread fwrite "      \
	"fflush fopen fclose read write open close mmap munmap brk sbrk poll select epoll_wait " \
	"nanosleep clock_nanosleep usleep sleep clock_gettime exit sin cos tan exp log pow sqrt"

#define KERNEL_ENTRIES \
	"entry_SYSCALL entry_SYSENTER system_call_fastpath asm_exc_ asm_sysvec_ asm_common_interrupt apic_timer_interrupt ret_from_intr ret_from_fork secondary_startup_64 common_startup_64 el0t_ el0_sync el0_irq el1h_"
#define THREAD_ENTRIES \
	"ret_from_fork ret_from_fork_asm _start __libc_start_main clone clone3 __clone __clone3 __GI___clone __GI___clone3 start_thread thread_start runtime.goexit runtime.goexit.abi0"

/* Declares @word and its @length, for each word of @list. */
#define for_each_word(word, length, list)                                       \
	for (const char *(word) = (list); *(word); (word) += strspn(word, " ")) \
		for (size_t(length) = strcspn(word, " "); (length);             \
		     (word) += (length), (length) = 0)

static bool starts_with_any(const char *text, const char *list)
{
	for_each_word(word, length, list)
		if (strncmp(text, word, length) == 0)
			return true;
	return false;
}

static bool is_any(const char *text, size_t size, const char *list)
{
	for_each_word(word, length, list)
		if (size == length && memcmp(text, word, length) == 0)
			return true;
	return false;
}

/* A relative path may start with a folder of the list, without its slash. */
static bool contains_any(const char *text, const char *list)
{
	size_t size = strlen(text);

	for_each_word(word, length, list)
		if (memmem(text, size, word, length) ||
		    (word[0] == '/' && strncmp(text, word + 1, length - 1) == 0))
			return true;
	return false;
}

/* With -trimpath, Go gives a dependency's files as MODULE@vVERSION/FILE. */
static bool is_go_dependency(const char *path)
{
	const char *version = strstr(path, "@v");

	return version && isdigit((u8)version[2]) && strchr(version, '/');
}

bool rule_is_library_path(const char *path)
{
	const char *name = basename(path);

	return starts_with_any(path, SYSTEM_FOLDERS) || contains_any(path, PACKAGE_FOLDERS) ||
	       starts_with_any(name, RUNTIME_BINARIES) ||
	       is_any(name, strlen(name), RUNTIME_PROGRAMS) || is_go_dependency(path);
}

/* "sort.Slice" and "net/http.(*conn).serve" are, and "go.uber.org/zap.New" is not. */
static bool is_go_standard(const char *name)
{
	size_t path = strcspn(name, "([ "), first = strcspn(name, "/");

	if (first > path || !name[first])
		first = strcspn(name, ".");
	return name[first] && is_any(name, first, GO_PACKAGES) &&
	       !contains_any(name, COMPILER_SUFFIXES);
}

/* Functions that are written in assembly may have no package in their names. */
static bool is_go_assembly(const char *file)
{
	return string_ends_with(file, ".s") &&
	       (strstr(file, "/src/runtime/") || strstr(file, "/src/internal/") ||
		starts_with_any(file, "runtime/ internal/"));
}

static bool is_standard_path(const char *name)
{
	const char *module = starts_with_any(name, "core:: alloc::") ? strchr(name, ':') + 2 : NULL;

	return module ? is_any(module, strcspn(module, ":"), RUST_MODULES) :
			starts_with_any(name, CXX_NAMESPACES);
}

/* In Rust's "<TYPE as TRAIT>::method", the type decides, unless it is primitive or generic. */
static bool is_standard_name(const char *name)
{
	const char *type = name + strspn(name, "<&*[(");
	const char *trait = name[0] == '<' ? strstr(name, " as ") : NULL;

	if (starts_with_any(type, "mut const dyn") && type[strcspn(type, " :<")] == ' ')
		type = strchr(type, ' ') + 1;
	if (trait && !memmem(name, (size_t)(trait - name), "::", 2))
		type = trait + strlen(" as ");
	return is_standard_path(type) || is_go_standard(name);
}

bool rule_is_toolchain_code(const char *name, const char *file)
{
	if (!file[0])
		return is_standard_name(name);
	if (string_ends_with(file, ".go") || string_ends_with(file, ".s"))
		return is_go_standard(name) || is_go_assembly(file);
	return contains_any(file, TOOLCHAIN_FOLDERS) ||
	       strcmp(basename(file), "<autogenerated>") == 0;
}

/* Perf maps and other profilers put the path in the name: "JS:*f /a/b.js:1", "f (/a/b.py:1)". */
static bool has_library_path(const char *name)
{
	for (const char *at = strpbrk(name, " (:"); at; at = strpbrk(at + 1, " (:"))
		if (starts_with_any(at + 1, SYSTEM_FOLDERS))
			return true;
	return contains_any(name, PACKAGE_FOLDERS);
}

/* Code with no symbol is named after its file: "libz.so.1+0x20". */
static bool is_in_shared_library(const char *name)
{
	const char *suffix = strstr(name, ".so.");

	return suffix && isdigit((u8)suffix[strlen(".so.")]) && strstr(suffix, "+0x");
}

bool rule_is_bare_library_name(const char *name)
{
	return is_in_shared_library(name) ||
	       (strstr(name, "+0x") && starts_with_any(name, RUNTIME_BINARIES));
}

bool rule_is_library_name(const char *name)
{
	if (has_library_path(name) || starts_with_any(name, RUNTIME_STUBS) ||
	    is_any(name, strlen(name), RUNTIME_ROUTINES))
		return true;
	/* These are how gfortran, Cython and Python name the user's functions. */
	if (strstr(name, "_MOD_") || string_starts_with(name, "__pyx_") ||
	    string_ends_with(name, "__"))
		return false;
	return starts_with_any(name, C_PREFIXES) ||
	       is_any(name, strcspn(name, ".@"), C_FUNCTIONS) ||
	       string_starts_with(name, "operator new") ||
	       string_starts_with(name, "operator delete") || rule_is_java_library(name);
}

bool rule_is_kernel_entry(const char *name)
{
	return starts_with_any(name, KERNEL_ENTRIES);
}

bool rule_is_thread_entry(const char *name)
{
	return is_any(name, strcspn(name, "@"), THREAD_ENTRIES);
}

bool rule_is_java_library(const char *name)
{
	/* Other profilers write "java/util/Map.get", or the descriptor "Ljava/util/Map;.get". */
	AUTO_FREE char *dotted = string_copy(name + (name[0] == 'L' && strchr(name, '/')));

	for (char *slash = strchr(dotted, '/'); slash; slash = strchr(slash, '/'))
		*slash = '.';
	return starts_with_any(dotted, JAVA_PACKAGES);
}
