/* Builds a text file into the binary. The compiler's dependency lists do not show it, so a make rule must. */
#pragma once

#define EMBED(symbol, path)                                                                                  \
	__asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection");            \
	extern const char symbol[] __attribute__((visibility("hidden")))
