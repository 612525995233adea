/*
 * The jail's name server. It asks no resolver itself. The supervisor gives it a placeholder for an
 * address, and after a verdict, the answer of the host's resolver for SRV, TXT and MX.
 */
#ifndef CORE_GATEWAY_NAME_SERVER_H
#define CORE_GATEWAY_NAME_SERVER_H

#include "core/gateway/service.h"

void name_server_start(struct service *, int udp_socket);
/* Takes over a TCP connection from that port of the jail. */
void name_server_accept(struct name_server *, int client, int port);
void name_server_answer(struct name_server *, const struct gateway_order *, int answer_file);

#endif
