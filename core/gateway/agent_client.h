/* Serves one connection to the jail's SSH_AUTH_SOCK, one request at a time. */
#ifndef CORE_GATEWAY_AGENT_CLIENT_H
#define CORE_GATEWAY_AGENT_CLIENT_H

struct event_base;

/* Takes over the non-blocking socket and the channel, and closes both when either ends. */
void agent_client_start(struct event_base *, int socket, int channel);

#endif
