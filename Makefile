# Builds build/cordon. The other targets (test, lint, demo, bench, install...) are in mk/.
VERSION := 0.1.0
BUILD ?= build

CLANG ?= clang
BPFTOOL ?= $(shell PATH=$$PATH:/usr/sbin:/sbin command -v bpftool || echo bpftool)
PKG_CONFIG ?= pkg-config

PACKAGES := libbpf libcjson libevent_core libsodium zlib
CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
LDFLAGS ?= -Wl,-z,relro,-z,now
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers
# Deferred, so that `make test` can install pkg-config and the libraries before anything asks for them.
USER_FLAGS = -std=gnu11 -D_GNU_SOURCE -DCORDON_VERSION='"$(VERSION)"' -iquote user -iquote . \
	-isystem $(BUILD)/generated $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))) $(WARNINGS)
USER_LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -pthread -lm
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -iquote . -Wall -Werror \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)

SOURCES ?= $(wildcard user/*/*.c)
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)

.DELETE_ON_ERROR:
.PHONY: all clean
all: $(BUILD)/cordon

include $(sort $(wildcard mk/*.mk))

$(BUILD)/cordon: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@.new $^ $(USER_LIBS) && mv $@.new $@

$(BUILD)/user/%.o: user/%.c
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
