/* The web server that stands for every host in a demo. */
#ifndef TUI_CLI_DEMO_HOST_H
#define TUI_CLI_DEMO_HOST_H

#include "core/base/error.h"

#define DEMO_HOST_PORT 8080

int demo_host_start(struct error *); /* On loopback, in a process that ends with the caller. */

#endif
