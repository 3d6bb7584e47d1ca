# The dashboard's page is built into the binary, and evhttp serves it.
PACKAGES += libevent_extra

$(BUILD)/user/web/assets.o: $(wildcard dashboards/page/*)

# The browser's test drives Chromium with a library from npm.
test-programs boot: $(NODE_TOOLS)
