/* Tells the addresses that lead to this host, or no further than its link, from the rest. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ifaddrs;

/* Starts zeroed, and reads the host's addresses when it first needs them. */
struct locality {
	struct ifaddrs *interfaces;
};

#define auto_locality __attribute__((cleanup(locality_free)))

void locality_free(struct locality *locality);

/* Takes IPv4 as ::ffff:a.b.c.d. True too if the host's addresses cannot be read. */
bool locality_holds(struct locality *locality, const uint8_t address[16]);
