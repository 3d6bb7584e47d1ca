# The gateway links http-parser, and loads libevent's OpenSSL library by name when it first needs TLS.
USER_LIBS += -lhttp_parser

EVENT_OPENSSL_SONAME = $(shell objdump -p $(shell $(CC) -print-file-name=libevent_openssl.so) | sed -n 's/ *SONAME *//p')
$(BUILD)/user/gateway/tls.o $(BUILD)/sanitized/user/gateway/tls.o tidy/user/gateway/tls.c: \
	USER_FLAGS += -DEVENT_OPENSSL_SONAME='"$(EVENT_OPENSSL_SONAME)"'

# The official API clients, for the guest's tests.
SDKS := tests/sdk/node_modules/.package-lock.json
guest-programs: $(SDKS)
$(SDKS): tests/sdk/package-lock.json
	cd $(<D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
	@touch $@

guest-programs: $(BUILD)/tests/cluster.tar
$(BUILD)/tests/cluster.tar: tests/lib/make-cluster $(wildcard /usr/lib/postgresql/*/bin/postgres)
	@mkdir -p $(@D)
	$< $@
