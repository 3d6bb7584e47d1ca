# `make lint`: the format, clang-tidy, shellcheck and the direction of includes, with warnings as errors.
# Another mk file adds a check as a prerequisite of lint-checks. `make tidy/FILE` checks one C file.
C_FILES = $(shell find bpf user tests $(wildcard demo vmlinux.h) -name node_modules -prune -o -name '*.[ch]' -print)
SHELL_FILES = $(shell grep -rlIE --exclude-dir=.git --exclude-dir=node_modules --exclude-dir='build*' \
	'^.! ?/(usr/)?bin/(env |busybox )?(sh|bash|bats)$$|^. shellcheck shell=' .)
TIDY_FILES ?= $(filter %.c,$(C_FILES))

.PHONY: lint lint-checks lint-format lint-shell lint-includes format

lint: setup
	@$(MAKE) -s -j$(CORES) all
	@$(MAKE) -s -k -j$(CORES) --output-sync=target lint-checks

lint-checks: lint-format lint-includes lint-shell $(TIDY_FILES:%=tidy/%)

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

format:
	clang-format -i $(C_FILES)

lint-includes:
	tests/lib/check-includes

# shellcheck does not follow bats' `load`, so it cannot tell where a test's variables are set or used.
lint-shell:
	shellcheck $(filter-out %.bats,$(SHELL_FILES))
	shellcheck --exclude=SC2034,SC2153,SC2154 $(filter %.bats,$(SHELL_FILES))

# clang-tidy counts on stderr the warnings that it hid in system headers.
tidy = report=$$(clang-tidy --quiet $< -- $(1) 2>&1) || { echo "$$report"; false; }

tidy/bpf/%: bpf/%
	@$(call tidy,$(BPF_FLAGS))

tidy/tests/fuzz/%: TIDY_FLAGS += -Wno-missing-prototypes
tidy/user/%: user/%
	@$(call tidy,$(USER_FLAGS) $(TIDY_FLAGS))

tidy/tests/%: tests/%
	@$(call tidy,$(USER_FLAGS) $(TIDY_FLAGS))
