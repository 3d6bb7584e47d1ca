# The resolver asks through c-ares, and reads messages with glibc's ns_initparse.
PACKAGES += libcares
USER_LIBS += -lresolv

guest-programs: $(BUILD)/tests/database.tar
$(BUILD)/tests/database.tar: tests/lib/make-database
	@mkdir -p $(@D)
	$< >$@
