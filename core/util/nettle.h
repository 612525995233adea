/* Nettle's hashes. Loading OpenSSL for them would cost a process 400 kB of relocated data. */
#ifndef CORE_UTIL_NETTLE_H
#define CORE_UTIL_NETTLE_H

#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <nettle/version.h>

/* `bytes` is an array of the digest's size. */
#if NETTLE_VERSION_MAJOR < 4
#define NETTLE_FINISH(function, state, bytes) function(state, sizeof(bytes), bytes)
#else
#define NETTLE_FINISH(function, state, bytes) function(state, bytes)
#endif

#endif
