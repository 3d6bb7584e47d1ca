# The assembler includes the presets, which the compiler's dependency lists do not show.
$(BUILD)/user/policy/presets.o: policies/base.json policies/coding.json policies/offline-data.json
