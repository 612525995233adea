# Links the fuzz targets. tests/fuzz/run calls it, with BUILD, CC and CFLAGS set.
include Makefile

FUZZ = $(BUILD)/tests/fuzz

$(BUILD)/fuzz-%: $(FUZZ)/%.o $(FUZZ)/support.o $(BUILD)/libtui.a $(BUILD)/libfumehood.a
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LDLIBS)

$(BUILD)/fuzz-journal $(BUILD)/fuzz-pack: $(FUZZ)/readers.o
$(BUILD)/fuzz-hello $(BUILD)/fuzz-http $(BUILD)/fuzz-http2: $(FUZZ)/rig.o

-include $(wildcard $(FUZZ)/*.d)
