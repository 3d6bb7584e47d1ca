/* The policies that are built into the binary. */
#pragma once

/* NULL-ended. */
extern const char *const preset_names[];

/* A preset's text, or NULL. */
const char *preset_text(const char *name);
