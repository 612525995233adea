#include "core/supervisor/peer.h"

void peer_flush(struct peer *peer)
{
	if (wire_flush(&peer->wire) < 0)
		buffer_free(&peer->wire.out);
	if (peer->wire.out.length)
		event_add(peer->writable, NULL);
}

void peer_send(struct peer *peer, enum frame_type type, const void *data, size_t length)
{
	bool was_idle = !peer->wire.out.length;

	wire_add(&peer->wire, type, data, length);
	if (was_idle)
		peer_flush(peer);
}

void peer_notify(struct peer *peer, const struct ipc_notice *notice)
{
	ipc_add_notice(&peer->wire, notice);
	event_add(peer->writable, NULL);
}
