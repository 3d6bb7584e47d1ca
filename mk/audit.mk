# `make bench-audit` times the exports and the verification of a million records.
.PHONY: bench-audit
bench-audit: all $(BUILD)/tests/bench/audit-fill
	@BUILD=$(abspath $(BUILD)) tests/bench/audit/run

$(BUILD)/tests/bench/audit-fill: tests/bench/audit/fill.c \
	$(patsubst %.c,$(BUILD)/%.o,$(wildcard user/audit/*.c user/base/*.c) user/sys/file.c)
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CFLAGS) -o $@ $^ $(USER_LIBS)
