# The resolver asks through c-ares, and reads messages with glibc's ns_initparse.
PACKAGES += libcares
USER_LIBS += -lresolv
