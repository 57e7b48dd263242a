/* Which of HotSpot's fields are read, and what each version calls them. */
#include "java.h"

/* An offset beyond this is no field's. */
#define OFFSET_LIMIT 4096

static u16 offset(struct vm_structs *structs, const char *names)
{
	u64 value = vm_value(structs, names);

	structs->has_missed |= value >= OFFSET_LIMIT;
	return (u16)value;
}

static void find_walk_layout(struct vm_structs *structs, struct java_layout *layout)
{
	*layout = (struct java_layout){
		.block_size = offset(structs, "HeapBlock"),
		.block_used = offset(structs, "HeapBlock::Header::_used"),
		.blob_name = offset(structs, "CodeBlob::_name"),
		.blob_header_size = offset(structs, "CodeBlob::_header_size"),
		.blob_frame_size = offset(structs, "CodeBlob::_frame_size"),
		.blob_frame_complete = offset(structs, "CodeBlob::_frame_complete_offset"),
		.blob_code_begin = offset(structs, "CodeBlob::_code_begin|CodeBlob::_code_offset"),
		.blob_code_end = offset(structs, "CodeBlob::_code_end|CodeBlob::_data_offset"),
		.nmethod_size = offset(structs, "nmethod"),
		.nmethod_method = offset(structs, "CompiledMethod::_method|nmethod::_method"),
		.nmethod_compile_id = offset(structs, "nmethod::_compile_id"),
		.nmethod_original_pc = offset(structs, "nmethod::_orig_pc_offset"),
		.nmethod_stubs = offset(structs, "nmethod::_stub_offset"),
		.nmethod_deopt_handler = offset(structs, "CompiledMethod::_deopt_handler_begin|"
							 "nmethod::_deopt_handler_offset"),
		.nmethod_deopt_mh_handler = offset(structs,
						   "CompiledMethod::_deopt_mh_handler_begin|"
						   "nmethod::_deopt_mh_handler_offset"),
		.method_const = offset(structs, "Method::_constMethod"),
		.const_size = offset(structs, "ConstMethod"),
		.const_pool = offset(structs, "ConstMethod::_constants"),
		.const_code_size = offset(structs, "ConstMethod::_code_size"),
		.const_name_index = offset(structs, "ConstMethod::_name_index"),
		.pool_size = offset(structs, "ConstantPool"),
		.pool_holder = offset(structs, "ConstantPool::_pool_holder"),
		.class_name = offset(structs, "Klass::_name"),
		.symbol_refcount = offset(structs, "Symbol::_refcount|Symbol::_hash_and_refcount"),
		.has_relative_code = !vm_has(structs, "CodeBlob::_code_begin"),
	};
}

static void find_name_layout(struct vm_structs *structs, struct java_name_layout *layout)
{
	*layout = (struct java_name_layout){
		.symbol_length = offset(structs, "Symbol::_length"),
		.symbol_body = offset(structs, "Symbol::_body"),
		.const_flags = offset(structs, "ConstMethod::_flags|ConstMethod::_flags._flags"),
		.const_words = offset(structs, "ConstMethod::_constMethod_size"),
		.nmethod_null_checks = offset(structs, "nmethod::_nul_chk_table_offset"),
		.nmethod_null_checks_end = offset(structs, "nmethod::_nmethod_end_offset|"
							   "nmethod::_handler_table_offset"),
		.nmethod_pcs = offset(structs, "nmethod::_scopes_pcs_offset"),
		.nmethod_scopes = offset(structs, "CompiledMethod::_scopes_data_begin|"
						  "nmethod::_scopes_data_offset"),
	};
	if (vm_has(structs, "ConstantPool::_source_file_name_index"))
		layout->pool_source_index =
			offset(structs, "ConstantPool::_source_file_name_index");
	else
		layout->class_source_index =
			offset(structs, "InstanceKlass::_source_file_name_index");
	if (vm_has(structs, "nmethod::_immutable_data")) {
		layout->immutable_data = offset(structs, "nmethod::_immutable_data");
		layout->immutable_size = offset(structs, "nmethod::_immutable_data_size");
		layout->mutable_data = offset(structs, "CodeBlob::_mutable_data");
		layout->mutable_size = offset(structs, "CodeBlob::_mutable_data_size");
		layout->relocation_size = offset(structs, "CodeBlob::_relocation_size");
	} else {
		layout->nmethod_pcs_end = offset(structs, "nmethod::_dependencies_offset");
		layout->nmethod_metadata = offset(structs, "nmethod::_metadata_offset");
	}
}

bool java_find_layout(struct java_process *process, u32 version)
{
	struct vm_structs *structs = &process->structs;

	structs->has_missed = false;
	find_walk_layout(structs, &process->walk.vm.layout);
	find_name_layout(structs, &process->layout);
	process->layout.excludes_zero = version >= 20;
	process->sightings.has_sweeper = version < 20;
	process->sightings.counters = vm_value(structs, "PerfMemory::_prologue");
	/* JDK 8 has one heap, and calls itself HotSpot 25. */
	return !structs->has_missed && vm_has(structs, "CodeCache::_heaps");
}
