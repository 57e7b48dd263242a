# The code for pprof's messages, which the export and the loader share.

PPROF_MESSAGES := $(BUILD)/gen/pprof.pb-c

$(BUILD)/src/render/export/pprof.o $(filter $(BUILD)/src/load/pprof/%,$(OBJECTS)): $(PPROF_MESSAGES).h
$(BUILD)/sprof $(BUILD)/libsprof.a: $(PPROF_MESSAGES).o

$(PPROF_MESSAGES).c $(PPROF_MESSAGES).h &: src/profile/pprof.proto | $(BUILD)/gen/command_list.inc
	protoc --proto_path=$(<D) --c_out=$(@D) $<

$(PPROF_MESSAGES).o: $(PPROF_MESSAGES).c $(BUILD)/gen/settings
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<
