/* Carries bytes both ways between pairs of sockets, and counts them for the supervisor. */
#ifndef CORE_GATEWAY_RELAY_H
#define CORE_GATEWAY_RELAY_H

#include <stdint.h>

struct event_base;
struct relays;

struct relays *relays_new(struct event_base *, int channel);
void relays_add(struct relays *, uint64_t id, int client, int server); /* Takes both sockets. */
void relays_report(struct relays *);
/* Ends the loop once all that the jail sent has been passed on. */
void relays_drain(struct relays *);

#endif
