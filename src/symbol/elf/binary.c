#include "binary.h"
#include "folding.h"
#include "symtab.h"

#include <sprof/base/limits.h>
#include <sprof/base/parse.h>
#include <sprof/base/strpool.h>
#include <sprof/symbol/demangle.h>

#include <errno.h>

#define FIXED_BYTES (64 * KIB)

struct binary {
	struct object *object;
	elf_segment_vec segments;
	struct symtab symbols;
	bool stripped;
	struct frame_index *frames; /* may be NULL */
	struct debug_info *debug; /* may be NULL */
	struct go_functions *go; /* NULL unless it stands in for the symbols or for DWARF */
	bool wants_frames; /* inlined ones, or lines */
	enum binary_detail detail;
	struct build_id build_id;
	bool may_fold;
	struct u64_map is_folded; /* by the start of a function that has aliases */
	struct strpool tagged_names;
};

/* Either may be NULL, but not both. */
struct files {
	struct elf_file *program;
	struct elf_file *debug;
};

static void files_close(struct files *files)
{
	elf_file_close(files->program);
	elf_file_close(files->debug);
}

static void read_frames(struct binary *binary, const struct files *files)
{
	if (files->program)
		binary->frames = frame_index_create(files->program, FRAME_EH);
	if (binary->frames && frame_index_count(binary->frames))
		return;
	frame_index_destroy(binary->frames);
	binary->frames =
		frame_index_create(files->debug ? files->debug : files->program, FRAME_DEBUG);
}

static void read_symbols(struct binary *binary, const struct files *files)
{
	struct elf_file *program = files->program;
	const struct elf_section *dynamic = program ? elf_file_find_section(program, ".dynsym") :
						      NULL;
	struct symtab *table = &binary->symbols;
	size_t count = files->debug ? symtab_add_section(table, files->debug, ".symtab") : 0;

	if (!count && program)
		count = symtab_add_section(table, program, ".symtab");
	binary->stripped = !count;
	/* A .symtab that is smaller than .dynsym has been partly stripped. */
	if (dynamic && count * dynamic->header.sh_entsize < dynamic->header.sh_size)
		symtab_add_section(table, program, ".dynsym");
	if (program && binary->stripped)
		symtab_add_mini_debug_info(table, program);
	if (program && (binary->stripped || (binary->wants_frames && !binary->debug)))
		binary->go = go_functions_create(program);
	if (binary->go && binary->stripped)
		symtab_add_go(table, binary->go);
	if (program)
		symtab_add_plt(table, program);
	symtab_finish(table, binary->frames);
	if (program && (binary->stripped || !table->has_locals))
		symtab_trace_ends(table, program);
	if (program && binary->frames && binary->object->key.kind == OBJECT_VDSO)
		symtab_add_jump_targets(table, program, binary->frames);
}

static void read_dwarf(struct binary *binary, const struct files *files,
		       const struct binary_options *options, struct notes *notes)
{
	struct elf_file *file = files->debug && debug_info_is_in(files->debug) ? files->debug :
										 files->program;

	binary->detail = DETAIL_NO_DWARF;
	if (!file || !debug_info_is_in(file))
		return;
	if (options->use_dwarf)
		notes_add(notes, error_context(debug_info_create(binary->object, file,
								 &options->debug, &binary->debug),
					       "no inlined frames or lines"));
	binary->detail = binary->debug ? DETAIL_FULL : DETAIL_UNREAD;
}

static struct error *check_unchanged(struct elf_file *file)
{
	if (file && !elf_file_release(file))
		return error_new("%s changed while it was being read", elf_file_name(file));
	return NULL;
}

static struct error *read_files(struct object *object, const struct files *files,
				const struct binary_options *options, struct notes *notes,
				struct binary **opened)
{
	AUTO(binary_close) struct binary *binary = NEW(struct binary);
	const elf_segment_vec *segments = files->program ? elf_file_segments(files->program) :
							   options->segments;

	binary->object = object;
	binary->wants_frames = options->use_dwarf;
	binary->build_id = elf_file_build_id(files->program ?: files->debug);
	binary->symbols.anchor_name = options->anchor_name;
	if (segments)
		vec_append(&binary->segments, segments->data, segments->len);
	read_frames(binary, files);
	read_dwarf(binary, files, options, notes);
	read_symbols(binary, files);
	/* A recorder keeps a binary for long, and a reader only for a moment. */
	if (binary->frames && object_setting(object).options.live)
		frame_index_keep_only_ranges(binary->frames);
	if (binary->go && binary->wants_frames && !binary->debug)
		go_functions_read_inlined(binary->go, files->program);
	binary->may_fold = files->program && folding_is_possible(files->program);
	TRY(check_unchanged(files->program));
	TRY(check_unchanged(files->debug));
	*opened = TAKE(binary);
	return NULL;
}

static bool needs_debug_file(const struct elf_file *program, const struct binary_options *options)
{
	return !program || !elf_file_find_section(program, ".symtab") ||
	       (options->use_dwarf && !debug_info_is_in(program));
}

struct error *binary_open(struct object *object, const struct binary_options *options,
			  struct notes *notes, struct binary **opened)
{
	CLEANUP(files_close) struct files files = { 0 };
	AUTO(error_destroy) struct error *missing = elf_file_open(object, &files.program);
	const bool has_segments = options->segments && options->segments->len;
	struct build_id id = files.program ? elf_file_build_id(files.program) :
					     object_build_id(object);
	struct downloader *downloader = options->debug.downloader;

	/* The build id that a recording lists is then that of the file's successor. */
	if (missing && missing->errnum == ESTALE)
		return TAKE(missing);
	if (missing && !has_segments)
		files.program =
			downloader_fetch(downloader, DOWNLOAD_EXECUTABLE, &id, object_name(object));
	if (!files.program && !has_segments)
		return TAKE(missing);
	if (needs_debug_file(files.program, options)) {
		error_destroy(elf_file_open_debug(object, &files.debug));
		if (!files.debug)
			files.debug = downloader_fetch(downloader, DOWNLOAD_DEBUG_FILE, &id,
						       object_name(object));
	}
	if (!files.program && !files.debug)
		return TAKE(missing);
	return read_files(object, &files, options, notes, opened);
}

struct error *binary_read(struct object *object, struct elf_file *file,
			  const struct binary_options *options, struct notes *notes,
			  struct binary **opened)
{
	return read_files(object, &(struct files){ file }, options, notes, opened);
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	debug_info_destroy(binary->debug);
	frame_index_destroy(binary->frames);
	symtab_deinit(&binary->symbols);
	go_functions_destroy(binary->go);
	u64_map_deinit(&binary->is_folded);
	strpool_deinit(&binary->tagged_names);
	vec_deinit(&binary->segments);
	free(binary);
}

static void describe_go(const struct go_functions *table, u64 address,
			struct resolution *resolution)
{
	const char *name = vec_last(&resolution->frames).name;
	struct go_function function;
	struct go_frame frame;
	bool is_inlined = true;

	if (!go_functions_find(table, address, &function))
		return;
	for (resolution->frames.len = 0;
	     is_inlined && resolution->frames.len < LIMIT_INLINE_DEPTH;) {
		is_inlined = go_function_frame(table, &function, &address, &frame);
		vec_push(&resolution->frames,
			 (struct symbol_frame){ frame.name, frame.file, frame.line });
	}
	vec_last(&resolution->frames).name = name;
}

static bool is_folded(struct binary *binary, const struct function_symbol *symbol)
{
	const struct function_symbol *aliases;
	const struct u64_map_slot *known;
	bool folded;

	if (!symbol || !symtab_aliases(&binary->symbols, symbol, &aliases))
		return false;
	known = u64_map_find(&binary->is_folded, symbol->start);
	if (known)
		return known->value;
	folded = folding_is_shown(&binary->symbols, symbol, binary->may_fold, binary->debug);
	u64_map_insert(&binary->is_folded, symbol->start)->value = folded;
	return folded;
}

static void add_tag(struct binary *binary, struct symbol_frame *frame, const char *tag)
{
	AUTO_FREE char *name = string_format("%s%s", frame->name, tag);

	frame->name =
		strpool_text(&binary->tagged_names, strpool_intern(&binary->tagged_names, name));
}

/* The inlined frames and the lines are those of one of the functions, so it gives the name too. */
static void name_folded(struct binary *binary, const struct function_symbol *symbol,
			struct symbol_frame *frame)
{
	if (binary->debug)
		frame->name = debug_info_function_name(binary->debug, symbol->start) ?: frame->name;
	add_tag(binary, frame, SYMBOL_TAG_FOLDED);
}

/* GNAT writes "pkg.name" as "pkg__name", which outside its programs is a name like any in C. */
static void tag_ada_names(struct binary *binary, struct resolution *resolution)
{
	vec_for_each(frame, &resolution->frames)
		if (frame->name[0] != '_' && strstr(frame->name, "__"))
			add_tag(binary, frame, SYMBOL_TAG_ADA);
}

void binary_resolve_address(struct binary *binary, u64 address, struct resolution *resolution)
{
	const struct function_symbol *symbol = symtab_find(&binary->symbols, address);
	struct frame_range range;

	if (symbol)
		resolution_set(resolution, symbol->name, symbol->start,
			       symbol->end - symbol->start);
	else if (binary->frames && frame_index_find(binary->frames, address, &range))
		resolution_set(resolution, "", range.start, range.end - range.start);
	else
		resolution_set(resolution, "", address, 0);
	resolution->may_be_padding =
		!(symbol && symbol->sized) &&
		!(binary->frames && frame_index_find(binary->frames, address, &range));
	/* Stubs have no DWARF, and finding that out would mean listing every unit. */
	if (binary->debug && (symbol ? !string_ends_with(symbol->name, "@plt") : binary->stripped))
		debug_info_describe(binary->debug, address, resolution);
	else if (binary->go && binary->wants_frames)
		describe_go(binary->go, address, resolution);
	if (binary->symbols.has_ada)
		tag_ada_names(binary, resolution);
	if (is_folded(binary, symbol))
		name_folded(binary, symbol, &vec_last(&resolution->frames));
}

void binary_resolve(struct binary *binary, u64 offset, struct resolution *resolution)
{
	u64 address;

	if (!elf_offset_to_address(&binary->segments, offset, &address)) {
		resolution_set(resolution, "", offset, 0);
		return;
	}
	binary_resolve_address(binary, address, resolution);
	resolution->start += offset - address;
}

static struct error *explain_stripped(const struct binary *binary, const char *path)
{
	struct error *error = error_new("%s is stripped", path);
	char id[BUILD_ID_TEXT_SIZE];

	/* Only a build id can tie a debug file to a recording that is already made. */
	if (!binary->build_id.size)
		return error_remedy(error, "record a build that is not stripped");
	if (object_is_packaged(binary->object))
		return debuginfod_suggest(
			error_remedy(error, "install its debug symbols (-dbgsym, -debuginfo)"));
	build_id_format(&binary->build_id, id);
	return error_remedy(
		error,
		"record a build that is not stripped, or copy this one's unstripped file to "
		"/usr/lib/debug/.build-id/%.2s/%s.debug",
		id, id + 2);
}

struct error *binary_explain(const struct binary *binary)
{
	const char *path = object_file_path(binary->object);

	if (binary->object->key.kind == OBJECT_VDSO)
		return error_new("the vDSO names only its entry points");
	if (!binary->stripped)
		return error_new("no symbol of %s covers that code", path);
	return explain_stripped(binary, path);
}

enum binary_detail binary_detail(const struct binary *binary)
{
	return binary->detail;
}

const elf_segment_vec *binary_segments(const struct binary *binary)
{
	return &binary->segments;
}

u64 binary_anchor(const struct binary *binary)
{
	return binary->symbols.anchor;
}

size_t binary_size(const struct binary *binary)
{
	size_t size = FIXED_BYTES + binary->symbols.string_bytes +
		      (binary->symbols.symbols.len + binary->symbols.aliases.len) *
			      sizeof(struct function_symbol);

	if (binary->frames)
		size += frame_index_section(binary->frames)->size +
			frame_index_count(binary->frames) * sizeof(struct frame_range);
	if (binary->go)
		size += go_functions_size(binary->go);
	return size + (binary->debug ? debug_info_size(binary->debug) : 0);
}
