/* Listening TCP sockets. An address is 16 bytes, with IPv4 as ::ffff:a.b.c.d. */
#pragma once

#include <stdint.h>

/* Returns a non-blocking descriptor or a negative errno. Port 0 takes a free one. */
int listener_open(const uint8_t address[16], uint16_t port);

/* Where `fd` listens. Fails with -ENOTSOCK for anything but a TCP socket that does. */
int listener_place(int fd, uint8_t ret_address[16], uint16_t *ret_port);
