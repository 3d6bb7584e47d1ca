# `make bench` counts instructions in a guest; K= picks the kernel, and T= some parts of tests/bench/run.
# `make bench HERE=1` measures time on this machine's own kernel instead, and needs root.
.PHONY: bench

bench: $(if $(HERE),,setup)
	@$(MAKE) -s all $(BUILD)/tests/bin/probe $(BUILD)/tests/bin/measure
ifdef HERE
	@PATH=$(abspath $(BUILD)):$(abspath $(BUILD))/tests/bin:$$PATH tests/bench/run $(T)
else
	@BUILD=$(abspath $(BUILD)) tests/guest -k $(K) -i -t 7200 'tests/bench/run $(T)'
endif

guest-programs: $(BUILD)/tests/bin/measure

$(BUILD)/tests/bin/measure: tests/bench/measure.c $(BUILD)/user/sys/file.o $(BUILD)/user/base/buffer.o
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CFLAGS) -static -o $@ $^
